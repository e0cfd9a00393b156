"""The benchmarks take too long for the suite, but code that moves must not leave them unable to start."""

import subprocess
import sys

from tests.support.shop import ROOT


def test_every_module_of_the_benchmarks_loads(tmp_path, monkeypatch):
    monkeypatch.setenv("GOLDRUN_HOME", str(tmp_path))
    paths = [path.relative_to(ROOT) for path in (ROOT / "benchmarks").rglob("[a-z]*.py")]
    modules = sorted(".".join(path.with_suffix("").parts) for path in paths)
    assert "benchmarks.cached" in modules
    script = f"import benchmarks.scale, {', '.join(modules)}"  # The first sets Django up.
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
