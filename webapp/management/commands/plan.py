from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from evaluations.models import Benchmark
from evaluations.scoring.board import Board, make_board
from evaluations.scoring.layout import Layout
from evaluations.scoring.planning import make_plan
from evaluations.scoring.sheet import Sheet
from evaluations.services.boards.leaderboards import board_of, choose_type
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark


class Command(GoldrunCommand):
    help = "Say how many tasks show a gap between two tools four times in five, and what they would cost."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "task_type", metavar="TYPE")
        add_flag(
            parser, "gap", type=float, required=True, help="the lead to find, such as 0.15 for 15 points"
        )
        add_flag(
            parser,
            "disagreement",
            type=float,
            help="the share of tasks that one tool alone solves; by default, as observed so far",
        )

    def run(self, gap: float, disagreement: float | None, **options: Any) -> None:
        plan = make_plan(_board(options["benchmark"], options["task_type"]), gap, disagreement)
        if self.json:
            self.row(asdict(plan))
        else:
            self.stdout.write("\n".join(plan.sentences))


def _board(slug: str | None, task_type: str | None) -> Board:
    """A plan can come before any benchmark."""
    if not slug and not Benchmark.objects.exists():
        return make_board(Sheet("", [], {}), Layout())
    benchmark = find_benchmark(slug)
    return board_of(benchmark, choose_type(benchmark, task_type))
