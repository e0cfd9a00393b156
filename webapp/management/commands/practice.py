from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.sample.practice import write_practice
from webapp.commandline.base import GoldrunCommand


class Command(GoldrunCommand):
    help = "Write a small git repository and some answers to its tasks, to try Goldrun on."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="a new folder, or an empty one")

    def run(self, folder: Path, **options: Any) -> None:
        try:
            written = write_practice(folder.absolute())
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
        for path, holds in written.items():
            self.row({"path": str(path), "holds": holds}, {"name": path.name, "holds": holds})
