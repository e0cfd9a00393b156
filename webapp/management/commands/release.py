from argparse import ArgumentParser
from typing import Any

from evaluations.errors import InputError
from evaluations.services.boards import releases
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.commandline.first_use import administrator


class Command(GoldrunCommand):
    help = "Annotate, withdraw or reinstate a release. Its figures never change."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "note", metavar="TEXT", help="an empty text removes it")
        acts = parser.add_mutually_exclusive_group()
        acts.add_argument("--withdraw", metavar="REASON")
        acts.add_argument("--reinstate", action="store_true")

    def run(self, name: str, note: str | None, withdraw: str | None, reinstate: bool, **options: Any) -> None:
        if not (release := releases.find_release(find_benchmark(options["benchmark"]), name)):
            raise InputError("Name the release.")
        if withdraw is not None and not withdraw.strip():
            raise InputError("Give a reason for withdrawing it. Its readers will see it.")
        releases.annotate(release, administrator(), note=note, withdrawal="" if reinstate else withdraw)
        self.row({"release": name} | {n: getattr(release, n) for n in ("selection", "note", "withdrawal")})
