from argparse import ArgumentParser
from typing import Any

from evaluations.errors import InputError
from evaluations.services.cleaning import deleting
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.commandline.first_use import administrator


class Command(GoldrunCommand):
    help = "Stop mining a repository, and remove its candidates."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "with_tasks", action="store_true", help="delete its tasks and their submissions too")

    def run(self, name: str, with_tasks: bool, **options: Any) -> None:
        benchmark = find_benchmark(options["benchmark"])
        mined = {each.name: each for each in benchmark.mined_repositories.all()}
        if name not in mined:
            raise InputError(
                f"{benchmark.slug} does not mine {name!r}. It mines: {', '.join(mined) or 'none'}."
            )
        went = deleting.remove_repository(mined[name], administrator(), with_tasks=with_tasks)
        self.row({"repository": name, "removed": went})
