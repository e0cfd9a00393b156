from argparse import ArgumentParser
from typing import Any

from evaluations.scoring import wording
from evaluations.scoring.export import row_record
from evaluations.scoring.filters import Filters
from evaluations.services.boards.leaderboards import board_of, choose_type, fair_note, unscored_note
from evaluations.services.boards.releases import find_release
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark


class Command(GoldrunCommand):
    help = "Print one task type's leaderboard."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "task_type", metavar="TYPE")
        add_flag(parser, "release", metavar="NAME", help="a frozen release, in place of today's results")
        add_flag(parser, "fair", action="store_true", help="only tasks whose audit has no open finding")

    def run(self, **options: Any) -> None:
        benchmark = find_benchmark(options["benchmark"])
        task_type = choose_type(benchmark, options["task_type"])
        release = find_release(benchmark, options["release"])
        board = board_of(benchmark, task_type, Filters(fair=options["fair"]), release)
        if note := fair_note(benchmark, task_type, release=release):
            self.progress(note)
        for caveat in release.caveats() if release else []:
            self.progress(caveat)
        if not release and (note := unscored_note(benchmark, task_type)):
            self.progress(note)
        if note := wording.provisional_note(board):
            self.progress(f"{note} A worker, or `goldrun validate`, does the work that is queued.")
        if not board.rows:
            self.progress(f"No tool has a result on a ready {task_type} task of {benchmark.slug} yet.")
        elif not self.json:
            self.stdout.write(wording.headline(board) + "\n\n")
        for row in board.rows:
            shown = {
                "rank": row.rank,
                "tool": row.tool.name,
                "score": wording.score_text(row) + (" (provisional)" if row.provisional else ""),
                "95% interval": wording.interval(row),
                "could rank": wording.rank_range(row),
                "solved": f"{wording.amount(row.solved)}/{row.tasks:,}",
                "attempted": row.attempted,
            }
            own = {column.label: wording.figure_text(row.figures.get(column.key)) for column in board.columns}
            self.row(row_record(row), shown | own)
