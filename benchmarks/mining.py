"""From a repository to its ready tasks, against the installs and test runs that this cannot do without."""

import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks import peers
from benchmarks.library import FAULTY, SOUND, TESTS, Library
from benchmarks.library import SOURCE as LIBRARY_SOURCE
from evaluations.task_types.repository.base import REPEATS
from tests.support.shop import command_line, git

SOURCE = "src/marshmallow/sizes.py"
FUNCTION = "def fits_{number}(text):\n    return len(text) {sign} {number}\n"
TEST = (
    "\n\ndef test_fits_{number}_at_its_limit():\n"
    "    from marshmallow import sizes\n\n"
    '    assert sizes.fits_{number}("a" * {number})\n'
)
MESSAGE = (
    "Let fits_{number} accept a text that is exactly at its limit\n\n"
    "The function `fits_{number}` in `marshmallow.sizes` refuses a text of exactly {number} characters, so "
    "users must shorten a value that is allowed. It should accept such a text, and no longer one."
)


def with_history(library: Library, folder: Path, fixes: int) -> Library:
    """A copy with so many planted faults, and for each a commit that mends it and adds its test."""
    git(folder.parent, "clone", "-q", "--no-tags", library.folder, folder)
    planted = folder / LIBRARY_SOURCE  # The library's own fault would fail some tests in every commit.
    planted.write_text(planted.read_text().replace(FAULTY, SOUND))
    numbers = range(1, fixes + 1)
    for mended in (0, *numbers):
        functions = (FUNCTION.format(number=n, sign="<=" if n <= mended else "<") for n in numbers)
        (folder / SOURCE).write_text("\n\n".join(functions))
        with (folder / TESTS[0]).open("a") as tests:
            tests.write(TEST.format(number=mended) if mended else "")
        git(folder, "add", ".")
        git(folder, "commit", "-qm", MESSAGE.format(number=mended) if mended else "Add size checks")
    return Library(folder, git(folder, "rev-parse", "HEAD"))


def work_alone(library: Library, tasks: int) -> tuple[float, float]:
    """Seconds for one install, and for each task's tests before and after its fix, all in one container."""
    with peers.installed_image(library) as image:
        lines = []
        for back in range(tasks):
            lines.append(f"git checkout -q {library.commit}~{back} -- {TESTS[0]}")
            for commit, code in ((back, 0), (back + 1, 1)):
                lines.append(f"git checkout -q {library.commit}~{commit} -- {SOURCE}")
                lines.append("rm -f src/marshmallow/__pycache__/sizes.*")  # Both may be of one second.
                lines += [f"{{ {peers.timed()}; }} | grep '^{code} '"] * REPEATS
        said = peers.run("docker", "run", "--rm", "--network=none", image, "sh", "-ec", "\n".join(lines))
        install = peers.run("docker", "run", "--rm", "--network=none", image, "cat", peers.INSTALL_TIME)
    return int(install) / 1e9, sum(int(line.split()[1]) for line in said.splitlines()) / 1e9


def seconds_by_step(home: Path) -> Counter[str]:
    question = (
        "SELECT name, SUM(julianday(finished_at) - julianday(started_at)) * 86400 "
        "FROM evaluations_step WHERE finished_at IS NOT NULL GROUP BY name"
    )
    with closing(sqlite3.connect(home / "goldrun.sqlite3")) as database:
        return Counter(dict(database.execute(question)))


def to_ready_tasks(library: Library, folder: Path, tasks: int) -> None:
    """Both sides run one thing at a time. Goldrun's time is that of the whole `goldrun mine` command."""
    project, home = with_history(library, folder / "project", tasks), folder / "mining"
    goldrun = command_line(home, GOLDRUN_SANDBOX="docker", GOLDRUN_CONCURRENCY="1")
    goldrun("token", "admin")  # Makes the database.
    config = Path(str(project.write_dataset("mining", [])[-1]))
    # An install of its own, so that no snapshot of an earlier part is reused.
    config.write_text(config.read_text() + f'env = {{ BENCH = "mining-{folder.name}" }}\n')
    started = time.monotonic()
    mined = goldrun(
        "mine", "bench/library", "--benchmark", "mined", "--config", config, "--until-ready", tasks
    )
    whole = time.monotonic() - started
    if sum(row["task_type"] == "agent" and row["state"] == "ready" for row in mined.rows) != tasks:
        raise SystemExit(f"Fewer than {tasks} tasks are ready. {mined.stderr}")
    install, tests = work_alone(project, tasks)
    print(f"One install ({install:.1f} s) and {2 * REPEATS * tasks} test runs alone {install + tests:6.1f} s")
    print(f"Goldrun, to {tasks} ready tasks {whole:6.1f} s")
    print(f"  {whole / (install + tests):.2f} x (target: at most 1.3)")
    steps = seconds_by_step(home)
    for name, seconds in [*steps.most_common(), ("Between steps", whole - steps.total())]:
        print(f"  {seconds:6.1f} s  {name}")
