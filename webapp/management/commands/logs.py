import re
from argparse import ArgumentParser
from codecs import iterdecode
from typing import Any

from evaluations.errors import InputError
from evaluations.models import Run
from evaluations.reports.lines import without_escapes
from evaluations.services.storage import logs
from webapp.commandline.base import GoldrunCommand

CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")


class Command(GoldrunCommand):
    help = "Print a run's log, step by step, as far as it has come."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("number", type=int, metavar="RUN", help="as `validate` and `grade` print it")

    def run(self, number: int, **_: Any) -> None:
        if not (run := Run.objects.filter(pk=number).first()):
            raise InputError(f"There is no run {number}.")
        steps = logs.steps_of(run)
        if self.json:
            for step in steps:
                fields = {"run": run.pk, "step": step.name, "try": step.try_number, "command": step.command}
                self.row(
                    fields
                    | {"exit_code": step.exit_code, "log": logs.read_log(step).decode(errors="replace")}
                )
        else:
            for text in iterdecode(logs.stream_steps(steps), "utf-8", "replace"):
                self.stdout.write(_harmless(text), ending="")
        ending = f"{run}: {run.verdict or run.status}. {run.reason}".rstrip()
        self.progress(_harmless(ending if steps else f"{ending} It has no log."))


def _harmless(text: str) -> str:
    """A patch can print anything, and control characters would command the terminal."""
    return CONTROLS.sub("", without_escapes(text))
