"""A board that is brought up to date after each change equals one that is computed from nothing."""

import random
import uuid

import pytest
from django.db import transaction

from evaluations.models import Benchmark, ReportedScore, Run, Submission, Tool
from evaluations.models.merge_reviews import MergeReview
from evaluations.services.boards import leaderboards, result_tables
from evaluations.services.cleaning import tool_merging
from evaluations.services.grading import counting
from evaluations.services.storage.assets import save_bytes
from tests.support.results import SIGNS, add_results, add_tasks, assert_board_is_fresh

VIEWS = [{}, {"repo": ("api",)}, {"common": True}, {"source": ("graded",), "tool": ("A", "B")}]


class Changes:
    """What can happen to results. Only the services tell the board of it."""

    def __init__(self, tasks, chance):
        self.tasks, self.chance = tasks, chance

    def tool(self):
        return Tool.objects.get_or_create(name=self.chance.choice("ABCDE"))[0]

    def submission(self):
        return self.chance.choice(Submission.objects.order_by("pk"))

    def change(self, submission, **fields):
        Submission.objects.filter(pk=submission.pk).update(**fields)
        counting.refresh(submission)
        counting.recount(submission.task_id, submission.tool_id)

    def hand_in(self):
        task = self.chance.choice(self.tasks)
        submission = task.submissions.create(
            version=task.version,
            tool=self.tool(),
            patch=save_bytes(b""),
            identity=uuid.uuid4().hex,
            declared_attempts=self.chance.choice([1, 3]),
        )
        for would_merge in self.chance.choices([True, False], k=2):
            MergeReview.objects.create(
                task=task, version=task.version, submission=submission, would_merge=would_merge
            )
        self.grade(submission)

    def grade(self, submission=None):
        submission, chance = submission or self.submission(), self.chance
        sizes = ("files", "lines", "gold_files", "gold_lines", "outside_gold")
        footprint = {name: chance.randint(0, 9) for name in sizes} | {"adds_tests": chance.random() < 0.5}
        Run.objects.create(
            benchmark=submission.task.benchmark,
            kind="grade",
            status="finished",
            version=submission.version,
            submission=submission,
            sandbox="local" if chance.random() < 0.1 else "docker",
            metrics={"footprint": footprint, "plus": chance.random() < 0.5},
            **SIGNS[chance.choice("11110bne?")],
        )
        self.change(submission)

    def override(self):
        self.change(self.submission(), override=self.chance.choice(["resolved", "unresolved", ""]))

    def withdraw(self):
        self.change(self.submission(), withdrawn=True)

    def correct(self):
        self.change(self.submission(), cost_usd=self.chance.random(), seconds=self.chance.random())

    def merge_tools(self):
        if (source := self.tool()) != (target := self.tool()):
            tool_merging.merge(source, target, None)


@pytest.mark.parametrize(("task_type", "chained"), [("agent", False), ("function", False), ("agent", True)])
def test_an_updated_board_equals_one_computed_afresh(db, task_type, chained):
    facts = [
        {"repo": ["api", "web"][n % 2]}
        | ({"chain": f"problem-{n // 2}", "position": n % 2} if chained else {})
        for n in range(6)
    ]
    tasks, chance = add_tasks("updated", facts, task_type), random.Random(f"{task_type} {chained}")
    benchmark, changes = tasks[0].benchmark, Changes(tasks, chance)
    for task in tasks[:3]:
        ReportedScore.objects.create(task=task, tool=changes.tool(), score=0.5)
    Benchmark.touch(benchmark.pk)
    changes.hand_in()
    steps = [changes.hand_in, changes.grade, changes.override, changes.withdraw, changes.correct]
    for _ in range(20):
        for step in chance.choices([*steps, changes.merge_tools], [8, 6, 3, 2, 2, 1], k=chance.randint(1, 3)):
            with transaction.atomic():
                step()
        for view in (VIEWS[0], chance.choice(VIEWS[1:])):
            assert_board_is_fresh(benchmark, task_type, **view)


def test_after_a_verdict_only_that_task_is_read_and_only_that_tool_is_scored_again(db, monkeypatch):
    tasks = add_tasks("updated", 4)
    (first, *_), _ = add_results(tasks, "A", "0011"), add_results(tasks, "B", "0101")
    before = leaderboards.board_of(tasks[0].benchmark, "agent")
    read, read_tasks = [], result_tables._read_tasks
    monkeypatch.setattr(
        result_tables, "_read_tasks", lambda *given: read.extend(given[1]) or read_tasks(*given)
    )
    Submission.objects.filter(pk=first.pk).update(override="resolved")
    counting.refresh(first)
    after = leaderboards.board_of(tasks[0].benchmark, "agent")
    assert [(row.tool.name, row.score) for row in after.rows] == [("A", 0.75), ("B", 0.5)]
    assert [task.id for task in read] == [tasks[0].pk]
    assert [tool for tool in after.totals if after.totals[tool] is not before.totals[tool]] == [first.tool_id]
