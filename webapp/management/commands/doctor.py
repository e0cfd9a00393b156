from argparse import ArgumentParser
from typing import Any

from evaluations.errors import InputError, PlatformError
from webapp.commandline.base import GoldrunCommand
from webapp.logs import mask
from workers.diagnosis import CHECKS, diagnose


class Command(GoldrunCommand):
    help = "Check git, Docker, the database, the broker and the disk. Exits with 1 if a check fails."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"only these: {', '.join(CHECKS)}")

    def run(self, checks: list[str], **options: Any) -> None:
        if unknown := [name for name in checks if name not in CHECKS]:
            raise InputError(f"There is no check {unknown[0]!r}. There are: {', '.join(CHECKS)}.")
        failed = []
        for name in checks or CHECKS:
            diagnosis = diagnose(name)
            found, remedy = mask(diagnosis.found), mask(diagnosis.remedy)
            if self.json:
                self.row({"check": name, "state": diagnosis.state, "found": found, "remedy": remedy})
            else:
                self.stdout.write(f"{name:<10}{diagnosis.state:<9}{found}")
                if remedy:
                    self.stdout.write(f"{'':<19}{remedy}")
            if diagnosis.state == "failed":
                failed.append(name)
        if failed:
            raise PlatformError(f"These checks failed: {', '.join(failed)}.")
