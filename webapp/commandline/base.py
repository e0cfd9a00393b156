"""What all of Goldrun's commands share: flags, output, exit codes and first-use set-up."""

import json
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import BaseCommand, CommandError
from django.utils.text import capfirst

from evaluations.configuration import configured
from evaluations.errors import InputError, PlatformError, RecipeError
from evaluations.full_disk import REMEDY, full_disk_sentence
from evaluations.models import SAMPLE_SLUG, Benchmark, Run
from evaluations.models.fields import storable
from evaluations.services.storage.database import prepare_database

if TYPE_CHECKING:
    from workers.process.waiting import OwnRuns


def add_flag(parser: ArgumentParser, name: str, **options: Any) -> None:
    """Add `--task_type` and `--task-type` alike."""
    spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
    parser.add_argument(*spellings, dest=name, **options)


def find_benchmark(slug: str | None, *, to_change: bool = False) -> Benchmark:
    """The named benchmark, or the only one besides the sample and those that are archived."""
    benchmark = _named_or_only(slug)
    if to_change:
        benchmark.refuse_if_archived()
    return benchmark


def _named_or_only(slug: str | None) -> Benchmark:
    known = {benchmark.slug: benchmark for benchmark in Benchmark.objects.order_by("slug")}
    choices = f"There are: {', '.join(known)}." if known else "There is none yet: import one first."
    if slug:
        if not (found := Benchmark.at_slug(storable(slug))):
            raise InputError(f"There is no benchmark {slug!r}. {choices}")
        return found
    others = [benchmark for benchmark in known.values() if benchmark.slug != SAMPLE_SLUG]
    candidates = [each for each in others if not each.archived] or others or list(known.values())
    if len(candidates) != 1:
        raise InputError(f"Say which benchmark with --benchmark. {choices}")
    return candidates[0]


def benchmark_slug(slug: str | None) -> str:
    """The slug to import into, which may be a new one. Nothing goes into the sample unasked."""
    if slug:
        return found.slug if (found := Benchmark.at_slug(storable(slug))) else slug
    others = list(
        Benchmark.objects.filter(archived=False).exclude(slug=SAMPLE_SLUG).values_list("slug", flat=True)
    )
    if len(others) != 1:
        raise InputError("Say which benchmark with --benchmark. A new slug creates one.")
    return others[0]


def read_config(path: Path | None) -> dict[str, Any]:
    """A --config file, as the arguments that `import_records` takes."""
    if path is None:
        return {}
    from evaluations.recipes.config import parse_config
    from evaluations.text import decode_text

    if path.is_dir():
        from evaluations.recipes.drafting import draft_config

        if not (draft := draft_config(path)):
            raise InputError(f"{path} is a folder, but no LiveSWEBench checkout to draft recipes from.")
        return {"config_text": draft}
    try:
        text = decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    folder = path.absolute().parent
    parse_config(text, folder, str(path))
    return {"config_text": text, "config_folder": folder}


class GoldrunCommand(BaseCommand):
    """Subclasses write `run`, print with `row`, and raise `InputError` to exit with 2."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }
    needs_database = True

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> Any:
        parser = super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)
        parser.add_argument("--json", action="store_true", help="print one JSON object a line")
        return parser

    def handle(self, *args: Any, **options: Any) -> None:
        self.json = options["json"]
        self._table: list[dict[str, Any]] = []
        try:
            if self.needs_database:
                prepare_database()
            self.run(**options)
        except (InputError, PlatformError, RecipeError) as error:
            if sentence := full_disk_sentence(error.__cause__ or error.__context__, configured().home):
                raise CommandError(f"{sentence} {REMEDY}", returncode=1) from error
            raise CommandError(str(error), returncode=2 if isinstance(error, InputError) else 1) from error
        finally:
            self._print_table()

    def run(self, *args: Any, **options: Any) -> None:
        raise NotImplementedError

    def row(self, fields: dict[str, Any], shown: dict[str, Any] | None = None) -> None:
        """Print one result: `fields` with --json, else a table row of `shown`, or of all the fields."""
        if self.json:
            self.stdout.write(json.dumps(fields, default=str))
            self.stdout.flush()
        else:
            self._table.append(shown or fields)

    def progress(self, message: str) -> None:
        self.stderr.write(message, style_func=str)

    def waiting(self, own: "OwnRuns", runs: Sequence[Run]) -> Iterator[Run]:
        """The runs as they end, in order. On a terminal, a counter shows how far they are."""
        for done, run in enumerate(own.as_they_end(runs, self.progress), start=1):
            if self.stderr.isatty():
                counter = f"{done:,} of {len(runs):,} runs" if done < len(runs) else ""
                self.stderr.write(f"\r\x1b[K{counter}", style_func=str, ending="\r")
            yield run

    def _print_table(self) -> None:
        if not self._table:
            return
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False)
        for name in self._table[0]:
            table.add_column(capfirst(name.replace("_", " ")), overflow="fold")
        for row in self._table:
            table.add_row(*(Text(_cell(value)) for value in row.values()))
        console = Console(width=None if self.stdout.isatty() else 400, force_terminal=self.stdout.isatty())
        with console.capture() as captured:
            console.print(table)
        self.stdout.write("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _cell(value: Any) -> str:
    text = "-" if value is None else ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
