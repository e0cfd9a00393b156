"""What all of Goldrun's commands share: flags, output, exit codes and first-use set-up."""

import json
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from evaluations.errors import InputError, PlatformError, RecipeError
from evaluations.models import SAMPLE_SLUG, Benchmark
from webapp.first_use import prepare_database


def add_flag(parser: ArgumentParser, name: str, **options: Any) -> None:
    """Add `--task_type` and `--task-type` alike."""
    spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
    parser.add_argument(*spellings, dest=name, **options)


def find_benchmark(slug: str | None) -> Benchmark:
    """The named benchmark, or the only one besides the sample."""
    known = {benchmark.slug: benchmark for benchmark in Benchmark.objects.order_by("slug")}
    choices = f"There are: {', '.join(known)}." if known else "There is none yet: import one first."
    if slug:
        if slug not in known:
            raise InputError(f"There is no benchmark {slug!r}. {choices}")
        return known[slug]
    candidates = [benchmark for benchmark in known.values() if benchmark.slug != SAMPLE_SLUG] or list(
        known.values()
    )
    if len(candidates) != 1:
        raise InputError(f"Say which benchmark with --benchmark. {choices}")
    return candidates[0]


class GoldrunCommand(BaseCommand):
    """Subclasses write `add_arguments` and `run`, print with `row`, and raise `InputError` for exit code 2."""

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
        except InputError as error:
            raise CommandError(str(error), returncode=2) from error
        except (PlatformError, RecipeError) as error:
            raise CommandError(str(error), returncode=1) from error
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

    def _print_table(self) -> None:
        if not self._table:
            return
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False)
        for name in self._table[0]:
            table.add_column(name.replace("_", " ").capitalize(), overflow="fold")
        for row in self._table:
            table.add_row(*(Text(_cell(value)) for value in row.values()))
        console = Console(width=None if self.stdout.isatty() else 400, force_terminal=self.stdout.isatty())
        with console.capture() as captured:
            console.print(table)
        self.stdout.write("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _cell(value: Any) -> str:
    text = "-" if value is None else ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
