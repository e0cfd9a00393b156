from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from evaluations.services.cleaning import benchmark_settings
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.commandline.first_use import administrator

FIELDS = ("slug", "name", "description", "archived")


class Command(GoldrunCommand):
    help = "Rename, archive or reopen a benchmark, and print its settings."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "name")
        add_flag(parser, "slug", help="a new one; the old one keeps working")
        add_flag(parser, "description")
        add_flag(parser, "archived", action=BooleanOptionalAction, help="make it read-only, or reopen it")

    def run(self, **options: Any) -> None:
        benchmark = find_benchmark(options["benchmark"])
        benchmark_settings.change(benchmark, administrator(), **{name: options[name] for name in FIELDS})
        self.row({name: getattr(benchmark, name) for name in FIELDS})
