from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from evaluations.scoring.comparison import compare, find_tool
from evaluations.scoring.export import comparison_record
from evaluations.services.boards.leaderboards import choose_type, sheet_of
from evaluations.services.boards.releases import find_release
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark

PROVEN_WORSE = 3


class Command(GoldrunCommand):
    help = "Test whether one tool is really better than another, on the tasks that both finished."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("a", metavar="A", help="a tool's name")
        parser.add_argument("b", metavar="B", help="another tool's name")
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "task_type", metavar="TYPE")
        add_flag(parser, "release", metavar="NAME", help="a frozen release, in place of today's results")
        add_flag(parser, "fail_if_worse", action="store_true", help="exit with 3 if A is proven worse than B")

    def run(self, **options: Any) -> None:
        benchmark = find_benchmark(options["benchmark"])
        task_type = choose_type(benchmark, options["task_type"])
        release = find_release(benchmark, options["release"])
        for caveat in release.caveats() if release else []:
            self.progress(caveat)
        sheet = sheet_of(benchmark, task_type, release)
        found = compare(sheet, find_tool(sheet, options["a"]), find_tool(sheet, options["b"]))
        shown = {
            "only a": found.only_a,
            "only b": found.only_b,
            "both": found.both,
            "neither": found.neither,
            "left out": found.left_out,
            "difference": f"{found.difference:+.1%}",
            "95% interval": f"{found.low:+.1%} to {found.high:+.1%}",
            "p": f"{found.p_value:.3g}",
            "test": found.test,
        }
        if not self.json:
            self.stdout.write(found.sentence + "\n\n")
        self.row(comparison_record(found), shown)
        if options["fail_if_worse"] and found.winner == found.b:
            raise CommandError(f"{found.a.name} is worse than {found.b.name}.", returncode=PROVEN_WORSE)
