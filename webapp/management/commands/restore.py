from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from evaluations.errors import InputError
from evaluations.models import Benchmark
from evaluations.services.storage.backups import restore
from webapp.commandline.base import GoldrunCommand, add_flag
from workers.process.presence import who_is_up


class Command(GoldrunCommand):
    help = "Fill the database from a backup, which may come from either kind of database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="FILE")
        add_flag(parser, "replace", action="store_true", help="delete what the database holds now")

    def run(self, path: Path, replace: bool, **options: Any) -> None:
        if not replace and (Benchmark.objects.exists() or User.objects.count() > 1):
            raise InputError("This database is not empty. To delete all that it holds, add --replace.")
        if up := who_is_up():
            raise InputError(f"{up} Stop the site, the scheduler and every worker first.")
        counts = restore(path)
        self.row({"rows": sum(counts.values()), "benchmarks": Benchmark.objects.count()})
