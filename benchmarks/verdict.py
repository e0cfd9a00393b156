"""From an upload to its verdict, against the very test commands that Goldrun ran for it."""

from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.grading import WARM_UP, upload
from benchmarks.library import Library
from benchmarks.running import Site


def against_its_tests(library: Library, folder: Path, patches: int) -> None:
    """A right patch also gets the repository's other tests, in a second sandbox. A wrong one does not."""
    timings: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    with ExitStack() as stack:
        image = stack.enter_context(peers.installed_image(library))
        site = Site(folder / "verdict", stack)
        task_id = site.add(*library.write_dataset("whole", [library.row()], other_tests=True))
        for number in WARM_UP:
            upload(site, task_id, library, number)
        for number in range(patches):
            ours = upload(site, task_id, library, number)
            site.pause()
            alone = [peers.tests_alone(library, image, number, command) for command, _ in site.test_steps()]
            if {ours.resolved, all(each.resolved for each in alone)} != {library.patch(number)[1]}:
                raise SystemExit(f"Patch {number} got the wrong verdict.")
            timings[ours.resolved].append((ours.seconds, sum(each.seconds for each in alone)))
    for right, label in ((False, "A wrong patch, hidden tests"), (True, "A right patch, all tests")):
        whole, tests = map(median, zip(*timings[right], strict=True))
        print(f"{label:28} {whole:5.2f} s, the tests alone {tests:5.2f} s")
        print(f"  {whole / tests:.2f} x (target: at most 1.15)")
