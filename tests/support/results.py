"""Benchmarks full of results, written straight to the database so that nothing has to run."""

import datetime
import random
import uuid
from collections import Counter

import pytest

SIGNS = {
    "1": {"verdict": "resolved"},
    "0": {"verdict": "unresolved", "cause": "missed_targets"},
    "b": {"verdict": "unresolved", "cause": "broke_tests"},
    "n": {"verdict": "not_applied"},
    "t": {"verdict": "timed_out"},
    "e": {"verdict": "error"},
    "?": {"verdict": ""},
}


def add_tasks(slug, facts, task_type="agent"):
    """Ready tasks, one for each dictionary of fields in `facts`, or so many plain ones."""
    from evaluations.models import Benchmark, Store, Task, Version

    benchmark, _ = Benchmark.objects.get_or_create(slug=slug, defaults={"name": slug.capitalize()})
    store, _ = Store.objects.get_or_create(benchmark=benchmark, name="results")
    start = benchmark.tasks.filter(task_type=task_type).count()
    tasks = Task.objects.bulk_create(
        Task(benchmark=benchmark, task_type=task_type, **{"key": f"task-{number}", "state": "ready"} | fields)
        for number, fields in enumerate([{}] * facts if isinstance(facts, int) else facts, start)
    )
    versions = Version.objects.bulk_create(
        Version(task=task, number=1, store=store, recipe={}) for task in tasks
    )
    for task, version in zip(tasks, versions, strict=True):
        task.version = version
    Task.objects.bulk_update(tasks, ["version"], batch_size=500)
    Benchmark.touch(benchmark.pk)
    return tasks


def add_results(tasks, tool_name, signs, **fields):
    """A counted submission for each of `SIGNS`, and none for "-". A field may be a function of nothing."""
    from evaluations.models import Benchmark, Submission, Tool
    from evaluations.services.storage.assets import save_bytes

    tool, _ = Tool.objects.get_or_create(name=tool_name)
    patch = save_bytes(b"")
    submissions = Submission.objects.bulk_create(
        Submission(
            task_id=task.pk,
            version_id=task.version_id,
            tool_id=tool.pk,
            patch_id=patch.pk,
            identity=uuid.uuid4().hex,
            **{"counted": True}
            | SIGNS[sign]
            | {name: value() if callable(value) else value for name, value in fields.items()},
        )
        for task, sign in zip(tasks, signs, strict=True)
        if sign != "-"
    )
    Benchmark.touch(tasks[0].benchmark_id)
    return submissions


def add_field(slug, tools, tasks, seed=1):
    """Many tools of differing skill and price, on tasks with every fact that a filter reads."""
    chance = random.Random(seed)
    facts = [
        {
            "repo": ["billing", "search", "mobile", "gateway", "reports"][number % 5],
            "language": ["python", "typescript"][number % 2],
            "difficulty": ["easy", "medium", "hard"][number % 3],
            "tags": [["bug"], ["feature"], ["bug", "security"], []][number % 4],
            "gold_lines": chance.choice([3, 8, 20, 60, 150, 400]),
            "date": datetime.date(2024, 1, 1) + datetime.timedelta(days=number * 600 // tasks),
        }
        for number in range(tasks)
    ]
    made = add_tasks(slug, facts)
    ease = [chance.random() for _ in made]
    for number in range(tools):
        skill, price = 0.85 - 0.6 * number / tools, chance.uniform(0.1, 2)
        add_results(
            made,
            f"Tool {number + 1}",
            ["1" if (easy + chance.random()) / 2 < skill else chance.choice("000bnt") for easy in ease],
            cost_usd=lambda price=price: price * chance.uniform(0.5, 1.5),
            seconds=lambda skill=skill: 300 * skill * chance.uniform(0.5, 1.5),
        )
    return made


def assert_board_is_fresh(benchmark, task_type="agent", **filters):
    """The board that this process has kept up to date says all that one computed from nothing does."""
    from evaluations.scoring.board import make_board
    from evaluations.scoring.filters import Filters, narrow
    from evaluations.services.boards.leaderboards import board_of
    from evaluations.services.boards.result_tables import layout_of, load_sheet

    def content(board):
        sheet = board.sheet
        lines = [(tool, repr(line)) for tool, line in sheet.lines.items()]
        measures = Counter(sheet.votes), Counter(sheet.footprints), board.quality
        return board.rows, board.columns, sheet.tasks, lines, sheet.unisolated, sheet.validating, measures

    fresh = make_board(narrow(load_sheet(benchmark, task_type), Filters(**filters)), layout_of(task_type))
    assert content(board_of(benchmark, task_type, Filters(**filters))) == content(fresh)


@pytest.fixture
def duel(db):
    """Twelve tasks of the benchmark `duel`: Strong solved ten, and Weak two, one of them alone."""
    facts = [
        {
            "repo": ["api", "web", "cli"][number // 4],
            "language": "python" if number < 8 else "go",
            "difficulty": "hard" if number % 2 else "easy",
            "tags": ["bug"] if number < 3 else [],
            "gold_lines": 5 if number < 6 else 50,
            "date": datetime.date(2025, number + 1, 15),
        }
        for number in range(12)
    ]
    tasks = add_tasks("duel", facts)
    add_results(tasks, "Strong", "111111111100", cost_usd=2.0, seconds=90)
    add_results(tasks, "Weak", "10000bbnnt01", cost_usd=0.5, seconds=120)
    return tasks
