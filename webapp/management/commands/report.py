from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.scoring.filters import NO_FILTERS
from evaluations.services.boards.leaderboards import choose_type
from evaluations.services.boards.releases import find_release
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.presenters.boards.address import Address
from webapp.presenters.boards.report import report_page


class Command(GoldrunCommand):
    help = "Write which tool to choose, with the evidence and the doubts, as one HTML page."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="FILE")
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "task_type", metavar="TYPE")
        add_flag(parser, "release", metavar="NAME", help="a frozen release, in place of today's results")

    def run(self, path: Path, **options: Any) -> None:
        benchmark = find_benchmark(options["benchmark"])
        address = Address(benchmark, NO_FILTERS, find_release(benchmark, options["release"]))
        page, decision = report_page(address, choose_type(benchmark, options["task_type"]))
        try:
            path.write_text(page, "utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
        fields = {"leader": decision.leader, "decided": decision.decided, "path": str(path.absolute())}
        if self.json:
            self.row(fields | {"recommendation": decision.recommendation})
        else:
            self.stdout.write(f"{decision.recommendation}\nThe report is in {fields['path']}.")
