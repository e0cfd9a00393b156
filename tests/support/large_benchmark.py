"""A benchmark of validated tasks that ten tools have answered. One task is imported, and the rest copy it."""

import random
import uuid
from dataclasses import replace

from django.db import connection, transaction
from django.db.models import OuterRef, Subquery

from evaluations.digests import digest_of
from evaluations.models import (
    Benchmark,
    ReportedScore,
    Run,
    StoredOutcome,
    Submission,
    Task,
    Tool,
    Validation,
    Version,
)
from evaluations.services.storage.assets import save_bytes
from evaluations.services.tasks.importing import import_records
from evaluations.verdicts import Findings, Outcome
from tests.support.small_tasks import SmallTask

TOOLS = 10
TESTS = 200
SMALL = SmallTask(
    base={"shop.py": "def total():\n    return 0\n"},
    gold={"shop.py": "def total():\n    return 1\n"},
    tests={"test_shop.py": "from shop import total\n\n\ndef test_total():\n    assert total() == 1\n"},
)
WORDS = (
    "invoice order customer refund discount currency address parser header cache session token empty nested "
    "missing invalid unicode default strict partial rounds rejects keeps merges loads dumps sorts raises "
    "with without after before twice negative large field schema list date zone limit retry lock page query"
)


def made_up_tests(number: int) -> list[tuple[str, str]]:
    """Files and names, of words drawn at random so that they compress no better than a real suite's."""
    chance, words = random.Random(1), WORDS.split()
    files = [f"tests/unit/test_{word}_handling.py" for word in words[: max(number // 50, 1)]]
    return sorted(
        (chance.choice(files), "_".join(["test", *chance.sample(words, chance.randint(3, 6)), str(at)]))
        for at in range(number)
    )


@transaction.atomic
def fill(tasks: int, *, outcomes: bool = False) -> Benchmark:
    (first,) = import_records(f"tasks-{tasks}", [SMALL.record], config_text=SMALL.config)
    benchmark, tests = first.benchmark, ["::".join(test) for test in made_up_tests(TESTS)]
    copies = Task.objects.bulk_create(
        Task(benchmark=benchmark, key=f"small-{number}", task_type="agent", repo="small")
        for number in range(2, tasks + 1)
    )
    versions = [first.version, *Version.objects.bulk_create(_copy(first.version, task) for task in copies)]
    findings = Findings(required=tests, fail_to_pass=tests[:3]).to_json()
    validations = [each.validations.create(state="ready", stored_findings=findings) for each in versions]
    golds = Run.objects.bulk_create(
        _run(benchmark, each, kind="reference", role="gold") for each in validations
    )
    benchmark.tasks.update(
        state="ready",
        was_ready=True,
        version=Subquery(Version.objects.filter(task=OuterRef("pk")).values("pk")),
        validation=Subquery(Validation.objects.filter(version__task=OuterRef("pk")).values("pk")),
    )
    Validation.objects.filter(version__task__benchmark=benchmark).update(
        gold_run=Subquery(Run.objects.filter(validation=OuterRef("pk")).values("pk"))
    )
    graded = [run for number in range(TOOLS) for run in _answer(benchmark, validations, number)]
    Submission.objects.filter(task__benchmark=benchmark).update(
        run=Subquery(Run.objects.filter(submission=OuterRef("pk")).values("pk"))
    )
    if outcomes:
        passed = Outcome(tests=dict.fromkeys(tests, "passed")).to_json()
        rows = (StoredOutcome(run_id=run.pk, data=passed) for run in golds + graded)
        StoredOutcome.objects.bulk_create(rows, batch_size=200)
    if connection.vendor == "postgresql":  # It would do so by itself before long.
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
    return benchmark


def report_scores(benchmark: Benchmark) -> Benchmark:
    """One for each submission. Those on every other task disagree with it."""
    answers = Submission.objects.filter(task__benchmark=benchmark).values_list("task", "tool")
    ReportedScore.objects.bulk_create(
        ReportedScore(task_id=task, tool_id=tool, score=task % 2, origin="A sheet") for task, tool in answers
    )
    return benchmark


def _copy(version: Version, task: Task) -> Version:
    content = replace(version.content, data=version.data | {"key": task.key})
    fields = vars(content) | {"recipe": version.recipe}
    return Version(
        task=task,
        number=1,
        store_id=version.store_id,
        digest=digest_of(fields),
        question_digest=version.question_digest,
        **fields,
    )


def _run(benchmark: Benchmark, validation: Validation, **fields: object) -> Run:
    return Run(
        benchmark_id=benchmark.pk,
        version_id=validation.version_id,
        validation_id=validation.pk,
        status="finished",
        **fields,
    )


def _answer(benchmark: Benchmark, validations: list[Validation], tool_number: int) -> list[Run]:
    tool, patch = Tool.objects.get_or_create(name=f"Tool {tool_number}")[0], save_bytes(b"")
    metrics = {"targets": 3, "missed_targets": 0, "broken": 0, "required": TESTS}
    submissions = Submission.objects.bulk_create(
        Submission(
            task_id=each.version.task_id,
            version_id=each.version_id,
            tool_id=tool.pk,
            patch_id=patch.pk,
            identity=uuid.uuid4().hex,
            start_tree=each.version.start_tree,
            solution_tree=each.version.gold_tree,
            verdict="resolved",
            metrics=metrics,
            counted=True,
        )
        for each in validations
    )
    return Run.objects.bulk_create(
        _run(benchmark, validation, kind="grade", submission_id=submission.pk, verdict="resolved")
        for validation, submission in zip(validations, submissions, strict=True)
    )
