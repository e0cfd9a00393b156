import shutil
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.services.tasks import exporting
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark

FILE_SUFFIXES = (".zip", ".json", ".jsonl")


class Command(GoldrunCommand):
    help = "Write a benchmark's tasks, predictions or results as LiveSWEBench's or SWE-bench's files."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a new folder, or a new .zip, .jsonl or .json file")
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "format", choices=list(exporting.FORMATS), default="liveswebench-tasks")
        add_flag(
            parser,
            "task_type",
            default="",
            help="this type alone; SWE-bench's formats default to the benchmark's first",
        )

    def run(self, path: Path, benchmark: str | None, task_type: str, **options: Any) -> None:
        found, format_name, suffix = find_benchmark(benchmark), options["format"], path.suffix.lower()
        try:
            if path.exists() and (suffix in FILE_SUFFIXES or path.is_file() or any(path.iterdir())):
                raise InputError(f"{path} exists already. Name a new file, or a new or empty folder.")
            # Written aside first, so that an export that fails leaves nothing.
            with tempfile.TemporaryDirectory(prefix="goldrun-export-") as temporary:
                draft = Path(temporary, "export")
                if suffix in FILE_SUFFIXES:
                    with draft.open("wb") as out:
                        name = exporting.export_file(found, format_name, out, task_type, suffix == ".zip")
                    if name.endswith(".zip") and suffix != ".zip":
                        raise InputError(
                            f"This export is several files. Name a folder or a .zip, not {path}."
                        )
                    path.parent.mkdir(parents=True, exist_ok=True)
                    written = [Path(shutil.move(draft, path))]
                else:
                    files = exporting.export(found, format_name, draft, task_type)
                    shutil.copytree(draft, path, dirs_exist_ok=True)
                    written = [path / file.relative_to(draft) for file in files]
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
        for file in written:
            self.row({"path": str(file)})
