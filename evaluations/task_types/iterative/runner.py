"""Runs a checkpoint's hidden tests. It is copied into the sandbox, and works on Python 3.9 and later.

Its one argument is a JSON file with the job. The results go to the file that the job names, with each
test's markers, which a JUnit report would lose.
"""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from typing import Any

MESSAGE_CHARACTERS = 4000


class Recorder:
    """A pytest plug-in. A test that was collected counts as an error until it has run."""

    def __init__(self) -> None:
        self.tests: dict[str, dict[str, Any]] = {}
        self.collection_errors: list[str] = []

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.collection_errors.append(f"{report.nodeid}: {report.longreprtext.strip().splitlines()[-1]}")

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            markers = [marker.name for marker in item.iter_markers()]
            self.tests[item.nodeid] = {"status": "error", "markers": markers, "message": ""}

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = self.tests[report.nodeid]
        if test["message"]:  # The first failure stands, whether of a subtest or of a phase.
            return
        if report.failed:
            test["status"] = "failed" if report.when == "call" else "error"
            test["message"] = report.longreprtext[-MESSAGE_CHARACTERS:] or "It failed with no message."
        elif hasattr(report, "wasxfail"):
            test["status"] = "xfailed" if report.skipped else "xpassed"
        elif report.skipped:
            test["status"] = "skipped"
        elif report.when == "call":
            test["status"] = "passed"


def use_packages(packages: str, folder: str) -> None:
    """Put a Python that has the submission's packages first on PATH. The tests' own Python stays as it is."""
    import glob
    import venv

    venv.EnvBuilder(symlinks=True).create(folder)
    known = [path for path in sys.path if path.endswith("-packages")]
    [site] = glob.glob(os.path.join(glob.escape(folder), "lib", "python*", "site-packages"))
    with open(os.path.join(site, "submission.pth"), "w") as file:
        file.writelines(f"import site; site.addsitedir({path!r})\n" for path in [packages, *known])
    os.environ["PATH"] = os.pathsep.join([os.path.join(folder, "bin"), os.environ["PATH"]])


def main() -> int:
    del sys.path[0]
    with open(sys.argv[1], encoding="utf-8") as file:
        job = json.load(file)
    python = sys.executable
    if os.path.isdir(job["packages"]):
        use_packages(job["packages"], job["environment"])
        python = os.path.join(job["environment"], "bin", "python")
    if job["script"]:
        os.execvp("bash", ["bash", job["script"], os.getcwd()])

    import pytest

    # Tests change folder and PATH, and mend only paths that end in .py, so every path is absolute.
    program, *rest = job["start"]
    program = python if program == "python" else shutil.which(program) or program
    recorder = Recorder()
    code = pytest.main([f"--entrypoint={shlex.join([program, *rest])}", *job["arguments"]], [recorder])
    if os.path.lexists(job["report"]):
        os.remove(job["report"])
    with open(job["report"], "w", encoding="utf-8") as file:
        json.dump(vars(recorder), file)
    return int(code)


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # A test's server thread must not keep the run alive.
