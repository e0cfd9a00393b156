"""A task type that Goldrun knows nothing about: mend a shell script so that it prints a given line."""

import pytest

from evaluations.recipes.recipe import Recipe
from evaluations.records import TaskRecord
from evaluations.sandbox import Command, SandboxSpec
from evaluations.task_types import TASK_TYPES
from evaluations.task_types.base import Content, Reference, TaskType
from evaluations.trees.files import File
from evaluations.trees.mirror import EMPTY_TREE
from evaluations.verdicts import Cause, Findings, Judgement, Outcome, TestStatus, Verdict

SCRIPT = "greet.sh"


class GreetingType(TaskType):
    """It has only what `TaskType` requires, so every trait has its default."""

    name = "greeting"
    label = "Greeting"
    summary = "Make a script print the right line."

    def build(self, record, importing):
        def printing(line):
            return importing.mirror.make_tree({SCRIPT: File(f"echo {line}\n".encode())})

        return Content(
            start_tree=printing("nothing"),
            prompt=record.prompt,
            recipe=Recipe(timeout_seconds=60),
            gold_tree=printing(record.data["line"]),
            data=record.data,
        )

    def sandbox_spec(self, mirror, content):
        return SandboxSpec(content.recipe, EMPTY_TREE)

    def references(self, content):
        return [Reference("gold", content.gold_tree)]

    def execute(self, bench, content, tree, findings):
        printed = bytearray()
        with bench.sandbox(self.sandbox_spec(bench.mirror, content), tree) as sandbox:
            bench.run(sandbox, "Greet", Command(f"sh {SCRIPT}", 60), printed.extend)
        right = printed.decode().strip() == content.data["line"]
        return Outcome(tests={"greets": TestStatus.PASSED if right else TestStatus.FAILED})

    def validate(self, content, outcomes):
        if outcomes["gold"][0].tests["greets"] != TestStatus.PASSED:
            return Findings(quarantine="The reference does not greet.")
        return Findings(required=["greets"], fail_to_pass=["greets"])

    def judge(self, content, findings, outcome):
        if outcome.tests["greets"] == TestStatus.PASSED:
            return Judgement(Verdict.RESOLVED, "It greets.")
        return Judgement(Verdict.UNRESOLVED, "It prints something else.", Cause.MISSED_TARGETS)


GREETING = GreetingType()


def greeting_patch(line):
    return f"--- a/{SCRIPT}\n+++ b/{SCRIPT}\n@@ -1 +1 @@\n-echo nothing\n+echo {line}\n".encode()


@pytest.fixture
def toy_type():
    TASK_TYPES.register(GREETING.name, f"{__name__}:GREETING")
    yield GREETING
    TASK_TYPES.unregister(GREETING.name)


def load_greetings(*lines):
    from evaluations.services.tasks.importing import import_records

    records = [
        TaskRecord("test", line, GREETING.name, f"Have {SCRIPT} print {line}.", data={"line": line})
        for line in lines
    ]
    return import_records("toys", records)
