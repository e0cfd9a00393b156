"""The fault drill: grade patches while workers, engines, Redis, PostgreSQL and the network fail.

Run it as root with `make drill`. It starts all of these by itself, in network namespaces of its own, and
copies GOLDRUN_DEFAULT_IMAGE from the usual engine. It stops by itself, and exits with 1 if a verdict is
wrong, lost or doubled, or if a worker does not recover.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.drill.batches import PATIENCE_SECONDS, SMALLEST_BATCH, SQLITE_TRIGGER, Ledger, sqlite_query
from benchmarks.drill.faults import FAULTS
from benchmarks.drill.hosts import POOLS, Host, Team, write_benchmark
from benchmarks.drill.load import report_load
from benchmarks.services import GOLDRUN

SCENES = ("team", "serve", "grade")
DATABASE_CRASHES = ("crash-postgres", "keep-postgres-down")
KILLS = 12
SUBMISSIONS_A_KILL = 6
LONGEST_SECONDS = 2 * 60 * 60


def team_scene(team: Team, submissions: int, faults: list[str]) -> None:
    """A batch that has every host build its snapshot, a calm one to measure, and then one for each fault."""
    team.await_sound_workers()
    team.hand_in(SMALLEST_BATCH, with_slow=True).await_success()

    def share(batches_left: int) -> int:
        return max((submissions - len(team.ledger.handed_in)) // batches_left, SMALLEST_BATCH)

    report_load(team, share(len(faults) + 1))
    for number, name in enumerate(faults):
        victim, tried_again = team.workers[number % len(team.workers)], team.ledger.tried_again()
        grading = team.keep_busy(victim, share(len(faults) - number))
        print(f"  {team.ledger.finished():4} done: {name} ({victim.pool})", end="", flush=True)
        began = time.monotonic()
        FAULTS[name](team, victim)
        ended = time.monotonic()
        team.await_sound_workers()
        recovery = time.monotonic() - ended
        if name in DATABASE_CRASHES and grading.process.wait(PATIENCE_SECONDS):
            print(" (the waiting command is run again)", end="")  # It outlasts only a crash between results.
            grading.start()
        grading.await_success()
        tried_again = team.ledger.tried_again() - tried_again
        print(
            f" for {ended - began:.0f} s, recovered in {recovery:.0f} s, {tried_again} tried again",
            flush=True,
        )
    team.stop_workers()


def lone_scene(host: Host, name: str, importing: list[object], stack: ExitStack) -> Ledger:
    """The defaults: SQLite and no Redis, with one process that is killed again and again."""
    program = host.start(name, *importing)
    stack.callback(program.kill)
    program.await_success()
    ledger, chance = Ledger(sqlite_query(host.folder / name), SQLITE_TRIGGER, host.folder), random.Random(1)
    size = KILLS * SUBMISSIONS_A_KILL
    grade = [*GOLDRUN, "grade", ledger.next_batch(size)]
    program = host.start(name, *grade)
    stack.callback(program.kill)
    ledger.await_stored()
    if name == "serve":
        program.kill()
        program = host.start(name, *GOLDRUN, "serve", "--no-sample")
        stack.callback(program.kill)
    for _ in range(KILLS):
        ledger.await_verdicts(ledger.finished() + 2)
        time.sleep(chance.random() / 2)
        if ledger.finished() == size:
            raise SystemExit("The batch ended before the last kill.")
        program.kill_and_start()
    ledger.await_verdicts()
    program.await_success() if name == "grade" else program.stop()
    return ledger


def drill(folder: Path, arguments: argparse.Namespace, stack: ExitStack) -> bool:
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)  # PostgreSQL runs as its own user.
    scenes = arguments.only or SCENES
    hosts = [Host(folder, f"host{n + 1}", stack) for n in range(len(POOLS) if "team" in scenes else 1)]
    with ThreadPoolExecutor() as copying:
        list(copying.map(lambda host: host.engine.copy_image(os.environ["GOLDRUN_DEFAULT_IMAGE"]), hosts))
    importing, sound = write_benchmark(folder), True
    for name in scenes:
        print(f"{name}:", flush=True)
        began = time.monotonic()
        with ExitStack() as scene:
            if name == "team":
                team = Team(folder, hosts, importing, scene)
                team_scene(team, arguments.submissions, arguments.faults)
                ledger = team.ledger
            else:
                ledger = lone_scene(hosts[0], name, importing, scene)
            sound &= ledger.report(sum(host.engine.containers() for host in hosts))
        print(f"  It took {time.monotonic() - began:.0f} s.", flush=True)
    return sound


def main() -> None:
    parser = argparse.ArgumentParser(prog="make drill", description=__doc__)
    parser.add_argument("--submissions", type=int, default=1000, help="in the team's scene")
    parser.add_argument("--only", nargs="+", choices=SCENES, help="these scenes")
    parser.add_argument(
        "--faults", nargs="*", choices=FAULTS, default=list(FAULTS), help="with none, it only measures"
    )
    parser.add_argument("--folder", type=Path, help="a new folder for the data and logs, which are then kept")
    arguments = parser.parse_args()
    if os.geteuid() or not os.environ.get("GOLDRUN_DEFAULT_IMAGE"):
        parser.error("Run it as root, with GOLDRUN_DEFAULT_IMAGE naming a local image that has Python.")
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        signal.signal(number, lambda number, _: sys.exit(f"Stopped by {signal.Signals(number).name}."))
    signal.alarm(LONGEST_SECONDS)
    with ExitStack() as stack:
        folder = arguments.folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="drill-")))
        sound = drill(folder.absolute(), arguments, stack)
    sys.exit(not sound)


main()
