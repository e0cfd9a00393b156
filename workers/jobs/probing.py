"""The job that runs the hidden tests on wrong versions of gold, and reports those that still resolve."""

import math
import time
from dataclasses import replace
from itertools import islice

from django.db import transaction

from evaluations.audit.mutants import mutants_of
from evaluations.errors import InputError, PlatformError
from evaluations.payloads import ProbePayload
from evaluations.services.storage import mirrors
from evaluations.services.tasks import auditing
from evaluations.task_types.base import Content
from evaluations.verdicts import Verdict
from evaluations.wording import count
from workers.claims import Claim
from workers.context import WorkerContext

# A mutant may loop for ever, so it gets a few times what gold took, and not the recipe's whole limit.
PATIENCE = 5
MIN_SECONDS = 30


def probe(claim: Claim) -> None:
    version, asked = claim.run.version, ProbePayload.from_json(claim.run.payload)
    assert version
    task, content = version.task, version.content
    if reason := auditing.why_not_probed(task):
        raise InputError(reason)
    assert task.validation
    findings = task.validation.findings
    context = WorkerContext(claim, mirror := mirrors.open_mirror(version))
    fields = context.run_fields(task.type.sandbox_spec(mirror, content))

    def resolves(name: str, under: Content, tree: str) -> bool:
        claim.step_prefix = f"{name}: "
        graded = task.type.graded_tree(mirror, under, tree)
        outcome = task.type.execute(context, under, graded, findings)
        if under is not content:  # A mutant that the wider suite catches does not resolve the task.
            outcome = task.type.look_further(context, content, graded, findings, outcome)
        return task.type.judge(under, findings, outcome).verdict == Verdict.RESOLVED

    began = time.monotonic()
    gold = task.type.whole_gold(content) or content.gold_tree
    if not resolves("Gold", content, gold):
        raise PlatformError("Gold itself fails here and now, so a mutant that fails would show nothing.")
    quick = hurried(content, time.monotonic() - began)

    mutants = mutants_of(
        mirror, content.start_tree, content.gold_tree, task.type.is_protected(mirror, content)
    )
    tried, survivors = 0, []
    for tried, mutant in enumerate(islice(mutants, asked.mutants), start=1):
        finding = mutant.finding()
        claim.step_prefix = ""
        with claim.open(f"Mutant {tried}") as log:
            log.write(finding.evidence.diff.encode())
        if resolves(f"Mutant {tried}", quick, mutant.applied_to(mirror, gold)):
            survivors.append(finding)
        if time.monotonic() - began > asked.seconds:
            break
    reason = f"Tried {count(tried, 'mutant')} of gold, of which {len(survivors):,} still resolved the task."
    if next(mutants, None):
        reason += " The budget left others untried."
    with transaction.atomic():
        claim.finish(reason=reason, **fields)
        auditing.record_probe(version, survivors)


def hurried(content: Content, gold_seconds: float) -> Content:
    seconds = min(max(MIN_SECONDS, math.ceil(PATIENCE * gold_seconds)), content.recipe.timeout_seconds)
    return replace(content, recipe=replace(content.recipe, timeout_seconds=seconds))
