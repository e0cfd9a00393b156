"""Upload to verdict, against the tests alone and against other graders, and how that scales."""

import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

from benchmarks import peers
from benchmarks.library import Library
from benchmarks.peers import Timing
from benchmarks.running import Site
from benchmarks.services import GOLDRUN, Process, start_redis, wait_until
from tests.support.shop import FIX, command_line, make_shop, prices_with, write_predictions

Graders = dict[str, Callable[[int], Timing]]

PATCHES = 21
PEER_STEP = 10  # The slow graders get patches 0, 10 and 20, of which the last is wrong.
WARM_UP = (100, 101)


def upload(site: Site, task_id: int, library: Library, number: int) -> Timing:
    site.pause()
    return site.grade(task_id, library.patch(number)[0], f"Tool {number}")


def against_peers(library: Library, folder: Path, peers_folder: Path) -> None:
    with ExitStack() as stack:
        image = stack.enter_context(peers.installed_image(library))
        site = Site(folder / "latency", stack)
        task_id = site.add(*library.write_dataset("plain", [library.row()]))
        for number in WARM_UP:
            upload(site, task_id, library, number)
        quick: Graders = {
            "Tests alone": lambda number: peers.tests_alone(library, image, number),
            "Goldrun": lambda number: upload(site, task_id, library, number),
        }
        slow: Graders = {
            "swebench": lambda number: peers.swebench(library, image, folder, peers_folder, number),
            "harbor": lambda number: peers.harbor(library, image, folder, peers_folder, number),
            "Installing each time": lambda number: peers.reinstalling(library, folder, number),
        }
        timings = _in_turn(library, quick, slow)
        peak_mb = site.memory_mb("VmHWM")
    tests, ours = (median(timing.seconds for timing in timings[name]) for name in quick)
    print(f"Tests alone            {tests:6.2f} s")
    print(f"Goldrun                {ours:6.2f} s  {ours / tests:5.2f} x the tests (target: at most 1.15)")
    print(f"  peak memory {peak_mb:.0f} MB for web and worker together")
    for name in filter(timings.__contains__, slow):
        whole = median(timing.seconds for timing in timings[name])
        line = f"{name:22} {whole:6.2f} s  {whole / ours:5.1f} x Goldrun (target: at least 10)"
        if busy := median(timing.seconds_before_teardown or 0 for timing in timings[name]):
            line += f"; without its teardown {busy:.2f} s, {busy / ours:.1f} x"
        print(line)
    print("Every grader that ran gave the same verdicts.")


def _in_turn(library: Library, quick: Graders, slow: Graders) -> dict[str, list[Timing]]:
    """The graders alternate, so that a machine whose speed drifts treats them all alike."""
    timings: dict[str, list[Timing]] = {name: [] for name in quick | slow}
    for number in range(PATCHES):
        for name, grade in (quick | slow if number % PEER_STEP == 0 else quick).items():
            if name not in timings:
                continue
            try:
                timings[name].append(grade(number))
            except RuntimeError as error:
                if name in quick:
                    raise
                print(f"{name} could not be run. {error}")
                del timings[name]
                continue
            if timings[name][-1].resolved != library.patch(number)[1]:
                raise SystemExit(f"{name} gave patch {number} the wrong verdict.")
    return timings


def repository_size(library: Library, folder: Path) -> None:
    """Our overhead is the time from upload to verdict, less the test command's own."""
    with ExitStack() as stack:
        site = Site(folder / "sizes", stack)
        overheads = []
        for name, commit in {"small": library.commit, "large": library.ten_times_larger()}.items():
            task_id = site.add(*library.write_dataset(name, [library.row(commit=commit)]))
            each = []
            for number in (*WARM_UP, *range(PATCHES)):
                whole = upload(site, task_id, library, number).seconds
                each.append(whole - sum(seconds for _, seconds in site.test_steps()))
            overheads.append(median(each[len(WARM_UP) :]))
        small, large = overheads
        print(f"Overhead {small * 1000:.0f} ms; ten times the repository, {large * 1000:.0f} ms")
        print(f"  {large / small:.2f} x (target: at most 1.5)")


def throughput(library: Library, folder: Path) -> None:
    """Worker processes with one slot each, on Redis."""
    with ExitStack() as stack:
        redis, url = start_redis(folder)
        stack.callback(redis.stop)
        settings = {"GOLDRUN_SANDBOX": "docker", "GOLDRUN_RESULT_CACHE": "off", "GOLDRUN_CONCURRENCY": "1"}
        goldrun = command_line(folder / "throughput", REDIS_URL=url, **settings)
        goldrun("import", *library.write_dataset("plain", [library.row()]))

        def rate(first: int, count: int) -> float:
            rows = [("library-1", f"Tool {n}", library.patch(n)[0]) for n in range(first, first + count)]
            with goldrun.start(
                "grade", write_predictions(folder / "batch.jsonl", *rows), "--json"
            ) as grading:
                grading.stderr.readline()  # The batch is stored.
                started = time.monotonic()
                assert len(grading.stdout.readlines()) == count
                return count / (time.monotonic() - started)

        def start_worker(name: str) -> Process:
            log = folder / f"worker-{name}.log"
            worker = Process([*GOLDRUN, "worker"], log, env=goldrun.env)
            stack.callback(worker.stop)
            wait_until(lambda: "ready" in log.read_text(), "the worker")
            return worker

        start_worker("first")
        rate(1000, 3)
        alone, together = [], []
        for turn in range(1, 6):  # In turns, because a machine's speed drifts.
            alone.append(rate(1000 + 100 * turn, 10))
            second = start_worker(f"second-{turn}")
            rate(2000 + 100 * turn, 6)
            together.append(rate(3000 + 100 * turn, 20))
            second.stop()
        print(f"One worker {median(alone) * 60:.0f} patches a minute, two {median(together) * 60:.0f}")
        ratios = [two / one for one, two in zip(alone, together, strict=True)]
        print(f"  {median(ratios):.2f} x, from {min(ratios):.2f} to {max(ratios):.2f} (target: at least 1.7)")
    with peers.installed_image(library) as image, ThreadPoolExecutor(2) as pool:

        def seconds(at_once: int) -> float:
            return mean(pool.map(lambda n: peers.tests_alone(library, image, n).seconds, range(at_once)))

        ceiling = median(2 * seconds(1) / seconds(2) for _ in range(7))
    print(f"  The tests alone, two at once, reach {ceiling:.2f} x on these {os.cpu_count()} processors")


def memory(folder: Path, runs: int) -> None:
    with ExitStack() as stack:
        site = Site(folder / "memory", stack)
        tasks, config = make_shop(folder / "shop").write_dataset(folder)
        task_id = site.add(tasks, "--benchmark", "shop", "--config", config)
        sizes = []
        for tenth in range(10):
            numbers = range(tenth * runs // 10, (tenth + 1) * runs // 10)
            uploads = [
                site.upload(task_id, prices_with(f"{FIX}    # {n}\n"), f"Tool {n % 20}") for n in numbers
            ]
            assert {site.verdict(submission) for submission in uploads} == {"resolved"}
            sizes.append(site.memory_mb())
        print(f"Memory after each tenth of {runs:,} runs, in MB: {' '.join(f'{size:.0f}' for size in sizes)}")
        print(f"  last {sizes[-1] / sizes[0]:.2f} x the first (target: flat)")


def disk(library: Library, folder: Path) -> None:
    """The data folder and the snapshots' own layers, for tasks on twenty different commits."""
    goldrun = command_line(folder / "disk", GOLDRUN_SANDBOX="docker")
    commits = [
        library.commit_on_top({f"src/marshmallow/extra_{n}.py": f"NUMBER = {n}\n" * 200}) for n in range(20)
    ]
    sizes = []
    for count in (1, 20):
        arguments = library.write_dataset(
            "disk", [library.row(f"library-{n}", commits[n]) for n in range(count)]
        )
        # An install of its own, so that no layer of an earlier part is reused and left uncounted.
        Path(arguments[-1]).write_text(
            Path(arguments[-1]).read_text() + f'env = {{ BENCH = "{folder.name}" }}\n'
        )
        before = _layer_bytes()
        goldrun("import", *arguments)
        assert {row["state"] for row in goldrun("validate").rows} == {"ready"}
        layers = _layer_bytes() - before + (sizes[0][0] if sizes else 0)
        sizes.append((layers, int(subprocess.check_output(["du", "-sb", folder / "disk"]).split()[0])))
    for count, (layers, data) in zip(("One task", "Twenty"), sizes, strict=True):
        print(f"{count}: {layers / 1e6:.1f} MB of snapshots, {data / 1e6:.1f} MB of data")
    print(f"  {sum(sizes[1]) / sum(sizes[0]):.2f} x, leaving out the base image (target: under 2)")


def _layer_bytes() -> int:
    import docker

    return docker.from_env().df()["LayersSize"]
