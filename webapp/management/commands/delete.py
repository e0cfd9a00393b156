from argparse import ArgumentParser
from typing import Any

from evaluations.errors import InputError
from evaluations.services.cleaning.deleting import contents_of
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.commandline.first_use import administrator
from workers.process.pruning import delete_benchmark


class Command(GoldrunCommand):
    help = "Delete a benchmark for good, with its source, patches, logs and releases."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_flag(parser, "benchmark", metavar="SLUG", required=True)
        add_flag(parser, "yes", action="store_true", help="without it, only say what would go")

    def run(self, benchmark: str, yes: bool, **options: Any) -> None:
        found = find_benchmark(benchmark)
        if found.slug != benchmark:
            raise InputError(f"Nothing was deleted. To delete {found}, name it as --benchmark {found.slug}.")
        contents = contents_of(found)
        if not yes:
            raise InputError(f"This would delete {found.slug} for good, with its {contents}. Add --yes.")
        self.row({"benchmark": found.slug, "freed_bytes": delete_benchmark(found, administrator())})
        self.progress(f"Deleted {found.slug}, with its {contents}.")
