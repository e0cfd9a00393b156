from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.services.storage.backups import back_up
from webapp.commandline.base import GoldrunCommand, add_flag


class Command(GoldrunCommand):
    help = "Write everything to one zip file. The site can stay up meanwhile."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="FILE")
        add_flag(parser, "replace", action="store_true", help="overwrite the file if it exists")

    def run(self, path: Path, replace: bool, **options: Any) -> None:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file, such as {path / 'goldrun.zip'}.")
        if path.exists() and not replace:
            raise InputError(f"{path} exists. Name another file, or overwrite it with --replace.")
        counts = back_up(path)
        self.row({"path": str(path.absolute()), "rows": sum(counts.values()), "bytes": path.stat().st_size})
