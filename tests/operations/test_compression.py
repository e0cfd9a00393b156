"""Test results, findings and logs are stored compressed, and plain rows still read."""

import json
import random

import pytest
from django.db.models import JSONField, TextField, Value
from django.db.models.functions import Cast

from evaluations.models import Benchmark, LogChunk, Run, StoredOutcome, Validation
from evaluations.services.storage import logs
from evaluations.verdicts import Findings, Outcome

TESTS = [f"tests/test_prices.py::test_größe[{number}]" for number in range(1000)]
LOG = "".join(f"{test} PASSED\n" for test in TESTS).encode()


@pytest.fixture
def run(db):
    return Run.objects.create(benchmark=Benchmark.objects.create(slug="shop"), kind="grade")


def stored_share(model, column, value):
    return len(model.objects.values_list(Cast(column, TextField()), flat=True).get()) / len(json.dumps(value))


def test_an_outcome_takes_under_a_fifth_and_a_plain_one_still_reads(run):
    outcome = Outcome(tests=dict.fromkeys(TESTS, "passed"), messages={TESTS[0]: "a\0b"})
    StoredOutcome.objects.create(run=run, data=outcome.to_json())
    outcome.messages[TESTS[0]] = "a\\x00b"
    assert (
        Run.objects.get().outcome == outcome and stored_share(StoredOutcome, "data", outcome.to_json()) < 0.2
    )
    StoredOutcome.objects.update(data=Value(outcome.to_json(), JSONField()))
    assert (
        Run.objects.get().outcome == outcome and stored_share(StoredOutcome, "data", outcome.to_json()) > 0.8
    )


def test_findings_take_under_a_fifth_however_often_they_are_saved(db, shop):
    findings = Findings(required=TESTS)
    shop.load(shop.record())[0].version.validations.create(stored_findings=findings.to_json())
    Validation.objects.get().save()
    assert Validation.objects.get().findings == findings
    assert stored_share(Validation, "stored_findings", findings.to_json()) < 0.2


def test_a_log_reads_across_plain_compressed_and_incompressible_chunks(run):
    step = run.steps.create(name="Test", size=len(LOG))
    LogChunk.objects.create(step=step, start=0, end=len(LOG), data=LOG)
    writer, noise = logs.LogWriter(step), random.Random(1).randbytes(500)
    for part in (LOG, noise, b"."):
        writer.write(part)
        writer.flush()
    sizes = [len(chunk.data) for chunk in step.chunks.order_by("start")]
    assert sizes[1] < len(LOG) / 5 and sizes[2:] == [500, 1]
    whole = LOG + LOG + noise + b"."
    assert b"".join(logs.stream_log(step)) == whole
    for start in (len(LOG) - 5, len(LOG) + 5, 2 * len(LOG) - 5):
        assert logs.read_log(step, start, 20) == whole[start : start + 20]
