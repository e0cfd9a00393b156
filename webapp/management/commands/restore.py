from argparse import ArgumentParser
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Benchmark, Worker
from evaluations.services.queueing.queue import lease_seconds
from evaluations.services.storage.backups import restore
from webapp.commandline.base import GoldrunCommand, add_flag


class Command(GoldrunCommand):
    help = "Fill the database from a backup, which may come from either kind of database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="FILE")
        add_flag(parser, "replace", action="store_true", help="delete what the database holds now")

    def run(self, path: Path, replace: bool, **options: Any) -> None:
        if not replace and (Benchmark.objects.exists() or User.objects.count() > 1):
            raise InputError("This database is not empty. To delete all that it holds, add --replace.")
        lately = timezone.now() - timedelta(seconds=lease_seconds())
        if worker := Worker.objects.filter(seen_at__gt=lately).first():
            raise InputError(
                f"A worker on {worker.host} answered in the last {lease_seconds()} seconds. "
                "Stop the site and every worker first."
            )
        counts = restore(path)
        self.row({"rows": sum(counts.values()), "benchmarks": Benchmark.objects.count()})
