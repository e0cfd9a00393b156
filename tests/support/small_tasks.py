"""Agent tasks made from a few files, and patches for them."""

import json
import sys
from dataclasses import dataclass, field

from evaluations.recipes.config import parse_config
from evaluations.records import TaskRecord
from evaluations.task_types.base import Importing
from evaluations.task_types.repository.agent import AGENT
from evaluations.trees.files import File
from tests.support.shop import diff, hand_in

PYTEST = (
    f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -p no:cacheprovider "
    "--junitxml={report} {test_files}"
)


@dataclass(frozen=True)
class SmallTask:
    base: dict
    gold: dict
    tests: dict
    command: str = PYTEST
    prompt: str = "Mend it."
    more: dict = field(default_factory=dict)

    def patch(self, files, over=None):
        return b"".join(diff(path, text, (over or self.base).get(path)) for path, text in files.items())

    @property
    def config(self):
        return f"[repos.small]\ninstall = []\ntest = {json.dumps(self.command)}\n"

    @property
    def record(self):
        return TaskRecord(
            origin="small",
            key="small-1",
            task_type="agent",
            prompt=self.prompt,
            repo="small",
            gold_patch=self.patch(self.gold),
            test_patch=self.patch(self.tests, self.base | self.gold),
            files={"base": {path: File(text.encode()) for path, text in self.base.items()}},
            **self.more,
        )

    def content(self, mirror):
        """The task with no database, for what needs no run."""
        return AGENT.build(self.record, Importing(mirror, parse_config(self.config), None))

    def grader(self):
        """Imports the task, and gives a function that grades a patch of whole files."""
        from evaluations.services.tasks.importing import import_records

        (task,) = import_records("small", [self.record], config_text=self.config)
        return lambda files: hand_in(task, self.patch(files))
