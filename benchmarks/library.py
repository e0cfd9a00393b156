"""One real library with a planted fault, and distinct patches for it, for every grader to judge."""

import json
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.shop import diff, git

RELEASE = "marshmallow==3.26.1"
INSTALL = "pip install -e . pytest==8.3.5 simplejson tzdata"
SOURCE = "src/marshmallow/validate.py"
TESTS = ["tests/test_validate.py", "tests/test_fields.py"]  # Up to a second's worth.
TARGET = "tests/test_validate.py::test_length_takes_its_maximum"

SOUND, FAULTY = "length > self.max:", "length >= self.max:"
HIDDEN = '\n\ndef test_length_takes_its_maximum():\n    assert validate.Length(max=2)("ab") == "ab"\n'


@dataclass(frozen=True)
class Library:
    folder: Path
    commit: str

    def patch(self, number: int) -> tuple[bytes, bool]:
        """A patch unlike any other, and whether it is right. Every third is wrong."""
        right = number % 3 != 2
        line = f"{SOUND if right else 'length > self.max + 1:'}  # Attempt {number}"
        text = (self.folder / SOURCE).read_text()
        return diff(SOURCE, text.replace(FAULTY, line), text), right

    @property
    def test_patch(self) -> bytes:
        text = (self.folder / TESTS[0]).read_text()
        return diff(TESTS[0], text + HIDDEN, text)

    def row(self, key: str = "library-1", commit: str = "") -> dict[str, object]:
        """As a SWE-bench row."""
        return {
            "instance_id": key,
            "repo": "bench/library",
            "base_commit": commit or self.commit,
            "problem_statement": "Length refuses a value of exactly its maximum.",
            "patch": self.patch(0)[0].replace(b"  # Attempt 0", b"").decode(),
            "test_patch": self.test_patch.decode(),
        }

    def write_dataset(
        self, name: str, rows: list[dict[str, object]], other_tests: bool = False
    ) -> list[object]:
        """The arguments that make `goldrun import` store these rows. No peer runs the other tests."""
        dataset, config = self.folder.parent / f"{name}.jsonl", self.folder.parent / f"{name}.toml"
        dataset.write_text("\n".join(map(json.dumps, rows)))
        config.write_text(
            f'[repos."bench/library"]\nurl = {json.dumps(str(self.folder))}\ninstall = ["{INSTALL}"]\n'
            f'test = "pytest --junitxml={{report}} {" ".join(TESTS)}"\n'
            + ("" if other_tests else "regression_seconds = 0\n")
        )
        return [dataset, "--benchmark", name, "--config", config]

    def commit_on_top(self, files: dict[str, str]) -> str:
        """A commit with these further files. The checkout stays as it was."""
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        git(self.folder, "add", ".")
        git(self.folder, "commit", "-qm", "Add files")
        commit = git(self.folder, "rev-parse", "HEAD")
        git(self.folder, "tag", commit[:12])
        git(self.folder, "reset", "-q", "--hard", self.commit)
        return commit

    def ten_times_larger(self) -> str:
        names = git(self.folder, "ls-files").splitlines()
        texts = {name: (self.folder / name).read_text(errors="replace") for name in names}
        return self.commit_on_top(
            {f"copies/{n}/{name}.txt": f"{text}\n{n}\n" for n in range(9) for name, text in texts.items()}
        )


def fetch_library(folder: Path) -> Library:
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", "marshmallow"]
    subprocess.run([*download, "--dest", folder / "sdist", RELEASE], check=True)
    with tarfile.open(next((folder / "sdist").glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "unpacked", filter="data")
    checkout = Path(shutil.move(next((folder / "unpacked").iterdir()), folder / "library"))
    text = (checkout / SOURCE).read_text()
    assert text.count(SOUND) == 1
    (checkout / SOURCE).write_text(text.replace(SOUND, FAULTY))
    git(checkout, "init", "-q")
    git(checkout, "add", ".")
    git(checkout, "commit", "-qm", "Start")
    return Library(checkout, git(checkout, "rev-parse", "HEAD"))
