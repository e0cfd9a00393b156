"""Goldrun against EvoEval's official evaluator, on one subset's samples, with equal workers and both warm.

Warm means that the expected answers are already computed. Goldrun grades in containers with its result
cache off, and its time is that of the whole `goldrun grade` command. Memory is read from Linux's /proc.
"""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.peers import run
from tests.support.needs import SHARED_DATA
from tests.support.shop import command_line

PINS = ("evoeval==0.1.0", "evalplus==0.2.0")
WARM_UP = (
    "import sys; from evoeval.evaluate import *; "
    "get_groundtruth(get_evo_eval(sys.argv[1]), get_evo_eval_plus_hash(sys.argv[1]))"
)
GRADER_SIGN = b'sys.modules["grader"]'  # In the command line of Goldrun's processes in containers.


@dataclass(frozen=True)
class Measured:
    passes: dict[str, bool]
    seconds: float
    peak_mb: float


def resident_mb(session: int, sign: bytes) -> float:
    """Of a session's processes and those whose command line holds `sign`. Shared pages count each time."""
    pages = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(process.name)) == session or (
                sign and sign in (process / "cmdline").read_bytes()
            ):
                pages += int((process / "statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def watch(process: subprocess.Popen, sign: bytes = b"") -> float:
    """Wait for the process, and return the most memory that it was seen to hold."""
    peak = 0.0
    while process.poll() is None:
        peak = max(peak, resident_mb(process.pid, sign))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.25)
    if process.returncode:
        raise RuntimeError(f"{process.args!r} ended with {process.returncode}.")
    return peak


def official(arguments: argparse.Namespace, subset: str, folder: Path) -> tuple[Measured, float]:
    """Also the seconds until its results are written: a watchdog thread then keeps it up to 20 s longer."""
    python = arguments.peers / "evoeval/bin/python"
    if not python.exists():
        run(sys.executable, "-m", "venv", arguments.peers / "evoeval")
        run(python, "-m", "pip", "install", *PINS)
    (folder / f"{subset}.jsonl").write_bytes(gzip.decompress(arguments.problems.read_bytes()))
    samples = shutil.copyfile(arguments.samples, folder / "samples.jsonl")
    env = os.environ | {"EVOEVAL_OVERRIDE_PATH": str(folder), "XDG_CACHE_HOME": str(folder)}
    run(python, "-c", WARM_UP, subset, env=env)

    options = ["--dataset", subset, "--samples", samples, "--parallel", str(arguments.workers)]
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started = time.time()
    peak = watch(
        subprocess.Popen(
            [python, "-m", "evoeval.evaluate", *options], env=env, start_new_session=True, **quiet
        )
    )
    seconds = time.time() - started
    results = folder / "samples_eval_results.json"
    rows = json.loads(results.read_text(), parse_int=str)["eval"]
    passes = {f"{subset}/{task}": tries[0]["base_status"] == "pass" for task, tries in rows.items()}
    return Measured(passes, seconds, peak), results.stat().st_mtime - started


def ours(arguments: argparse.Namespace, folder: Path) -> Measured:
    settings = {"GOLDRUN_RESULT_CACHE": "off", "GOLDRUN_CONCURRENCY": str(arguments.workers)}
    goldrun = command_line(folder / "home", GOLDRUN_SANDBOX="docker", **settings)
    goldrun("import", arguments.problems, "--benchmark", "evoeval")
    goldrun("validate")

    with (folder / "rows.jsonl").open("w+") as output:
        command = ["grade", arguments.samples, "--tool_name", "Timed", "--json"]
        started = time.time()
        peak = watch(goldrun.start(*command, stdout=output, stderr=None, start_new_session=True), GRADER_SIGN)
        seconds = time.time() - started
        output.seek(0)
        rows = [json.loads(line) for line in output]
    return Measured({row["task"]: row["verdict"] == "resolved" for row in rows}, seconds, peak)


def main() -> None:
    data = SHARED_DATA / "evoeval"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=Path, default=data / "problems/EvoEval_difficult.jsonl.gz")
    parser.add_argument("--samples", type=Path, default=data / "samples/gpt-4/EvoEval_difficult.jsonl")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--peers", type=Path, default=Path(sys.prefix, "peers"), help="where it is installed")
    arguments = parser.parse_args()
    if not (arguments.problems.is_file() and arguments.samples.is_file()):
        print("Skipped: give --problems and --samples. docs/function-tasks.md says where they are published.")
        return
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as name:
        subset = arguments.problems.name.removesuffix(".jsonl.gz")
        goldrun = ours(arguments, Path(name))
        peer, until_results = official(arguments, subset, Path(name))

    print(f"{subset}, {len(peer.passes)} problems, {arguments.workers} workers")
    for label, side in (("Official evaluator", peer), ("Goldrun", goldrun)):
        print(
            f"{label:<20}{side.seconds:7.1f} s   {sum(side.passes.values()):3} pass   "
            f"peak {side.peak_mb:5.0f} MB ({side.peak_mb / arguments.workers:.0f} MB a worker)"
        )
    print(f"Goldrun is {peer.seconds / goldrun.seconds:.2f} times as fast (target: at least 4).")
    print(
        f"Up to the official evaluator's results ({until_results:.1f} s), "
        f"{until_results / goldrun.seconds:.2f} times."
    )
    differing = [task for task, passed in peer.passes.items() if goldrun.passes.get(task) != passed]
    print(f"Verdicts that differ: {', '.join(differing) or 'none'}")


if __name__ == "__main__":
    main()
