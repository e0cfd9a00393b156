from argparse import ArgumentParser
from typing import Any

from evaluations.services.boards import score_imports
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.commandline.first_use import administrator


class Command(GoldrunCommand):
    help = "Undo an import of reported scores. With no number, list the imports."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", nargs="?", type=int, metavar="IMPORT")
        add_flag(parser, "benchmark", metavar="SLUG")

    def run(self, number: int | None, **options: Any) -> None:
        benchmark = find_benchmark(options["benchmark"])
        if number is not None:
            detail = score_imports.undo(score_imports.find(benchmark, number), administrator())
            self.row({"import": number, "detail": detail})
            return
        for each in benchmark.score_imports.all():
            date = each.created_at.date()
            self.row({"import": each.pk, "origin": each.origin, "scores": each.scores, "date": date})
        if not benchmark.score_imports.exists():
            self.progress(f"{benchmark.slug} has no import of scores to undo.")
