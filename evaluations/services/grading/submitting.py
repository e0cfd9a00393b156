"""Takes in one answer and sets it on its way to a verdict."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from evaluations.digests import digest_of
from evaluations.errors import InputError, LimitError, NotApplied
from evaluations.models import Run, Submission, Task, Tool, Version
from evaluations.payloads import GradePayload
from evaluations.records import Prediction
from evaluations.run_kinds import RunKind
from evaluations.services.boards import reported_scores
from evaluations.services.grading import (
    counting,
    regrading,
    reviewing,
    run_endings,
    run_lifecycle,
    solutions,
    validating,
)
from evaluations.services.grading.solutions import Checked
from evaluations.services.people import visibility
from evaluations.services.queueing import queue
from evaluations.services.storage import assets, mirrors
from evaluations.verdicts import Verdict


def check(task: Task, prediction: Prediction, tool: Tool | None = None) -> Checked:
    """Apply an answer and store nothing. Raises `NotApplied` or `LimitError` if it cannot be graded."""
    checked = try_answer(task, prediction, parent_of(task, tool, prediction))
    if checked.refusal:
        raise checked.refusal
    return checked


def parent_of(task: Task, tool: Tool | None, prediction: Prediction) -> Submission | None:
    """What an answer builds on: of the attempts at the checkpoint before, the likeliest that it fits."""
    parents = solutions.parents_for(task, tool, prediction.sample)
    if len(parents) < 2:
        return next(iter(parents), None)
    return next((each for each in parents if not try_answer(task, prediction, each).refusal), parents[0])


def try_answer(task: Task, prediction: Prediction, parent: Submission | None) -> Checked:
    version = solutions.current_version(task)
    mirror = mirrors.open_mirror(version)
    start_tree = solutions.start_tree_after(version, parent)
    patch, files = prediction.patch or b"", prediction.files
    try:
        if prediction.text is not None:
            patch = "\n".join(prediction.text.values()).encode(errors="replace")
            files = task.type.files_from_text(version.content, prediction.text)
        if files is not None:
            patch = mirror.diff(start_tree, mirror.make_tree(files))
    except (NotApplied, LimitError) as refusal:
        return Checked(patch, start_tree, refusal=refusal)
    lenient = task.benchmark.lenient
    return solutions.apply_to(
        version, mirror, start_tree, patch, lenient=lenient, against_base=prediction.against_base
    )


def submit(
    task: Task,
    tool: Tool,
    prediction: Prediction,
    *,
    user: User | None = None,
    parent: Submission | None = None,
    graded_by: Run | None = None,
    **details: Any,
) -> Submission:
    """Store an answer and queue its run. One that does not apply is stored too, as `not_applied`.

    `details` are the submission's own fields, such as `source`, `declared_attempts`, `cost_usd` and `notes`.
    `graded_by` is a run that judges the answer where the work was done; then nothing is queued.
    """
    parent = parent or parent_of(task, tool, prediction)
    checked = try_answer(task, prediction, parent)
    if isinstance(checked.refusal, LimitError):
        raise checked.refusal
    return store(task, tool, prediction, checked, user=user, parent=parent, graded_by=graded_by, **details)


@transaction.atomic
def store(
    task: Task,
    tool: Tool,
    prediction: Prediction,
    checked: Checked,
    *,
    user: User | None,
    parent: Submission | None,
    graded_by: Run | None = None,
    turn: int | None = None,
    keep: bool = False,
    **details: Any,
) -> Submission:
    """The same answer sent again adds nothing, though it is graded again if its run gave no result.

    After a withdrawal, or a request for one, it is a new attempt.
    """
    version = solutions.current_version(task)
    locked = counting.lock_task(task.pk)
    if locked.version_id != version.pk:
        raise InputError(f"{task} was changed a moment ago. Hand the answer in again.")
    if locked.state == Task.State.PROPOSED:
        raise InputError(f"{task} has not been accepted yet, so it takes no answers.")
    patch = assets.save_bytes(checked.patch)
    sample = prediction.sample or 0
    identity = identity_of(tool, version, patch.digest, checked.start_tree, sample, graded_by)
    earlier = task.submissions.filter(tool=tool).count()
    identity, known = stored_as(identity) if earlier else (identity, None)
    if known:
        ungraded = known.run and (
            known.run.status == Run.Status.CANCELLED or known.run.verdict == Verdict.ERROR
        )
        if (ungraded or keep) and regrading.regradable(task).filter(pk=known.pk).exists():
            known.run = run_lifecycle.rerun(known, keep=keep, turn=turn or 0)
        return known

    submission = Submission.objects.create(
        task=task,
        version=version,
        tool=tool,
        user=user,
        parent=parent,
        patch=patch,
        against_base=prediction.against_base,
        identity=identity,
        sample=sample,
        attempt=earlier + 1,
        needs_review=bool(checked.flags),
        **checked.submission_fields(),
        **{"saw_gold": user is not None and visibility.has_seen_gold(user, task)} | details,
    )
    if task.chain:  # The next task starts from this tree, on whichever host.
        mirrors.save_trees(version.store, [checked.solution_tree])
    if graded_by:
        graded_by.submission, graded_by.validation_id = submission, locked.validation_id
        graded_by.save(update_fields=["submission", "validation"])
        run = graded_by
    else:
        run = _queue_grading(submission, locked, checked, turn, keep)
    if submission.attempt == 1 and task.reported_scores.exists():
        reported_scores.adopt_scores(task.benchmark_id, tool)
    counting.admit(submission, run, locked)
    return submission


def identity_of(
    tool: Tool,
    version: Version,
    patch_digest: str,
    start_tree: str,
    sample: int,
    graded_by: Run | None = None,
) -> str:
    """The same whenever the same answer is sent again."""
    answer = (version.task_id, version.question_digest, patch_digest, start_tree, sample)
    return digest_of(tool.pk, *answer, graded_by and graded_by.pk)


def stored_as(identity: str) -> tuple[str, Submission | None]:
    """The identity under which an answer is or would be stored, past any withdrawn ones, and its row."""
    same = Submission.objects.select_related("run")
    while (known := same.filter(identity=identity).first()) and (known.withdrawn or known.withdrawal_asked):
        identity = digest_of(identity, known.pk)
    return identity, known


def _queue_grading(submission: Submission, task: Task, checked: Checked, turn: int | None, keep: bool) -> Run:
    if turn is None:
        turn = Run.objects.filter(
            status__in=Run.OPEN, user=submission.user, submission__tool=submission.tool
        ).count()
    if not task.validation_id:
        validating.request_validation(task, turn=turn)
        task.refresh_from_db()
    judgement = task.type.judge_unrun(checked.judgement) if task.state == Task.State.READY else None
    run = queue.enqueue(
        submission.task.benchmark,
        RunKind.GRADE,
        GradePayload(keep=keep),
        submission.user,
        version=submission.version,
        submission=submission,
        validation_id=task.validation_id,
        turn=turn,
        status=Run.Status.QUEUED if task.validation_id and not judgement else Run.Status.WAITING,
    )
    if judgement:
        run_endings.end(run, Run.Status.FINISHED, **judgement.run_fields())
        run.refresh_from_db()
    return run


@transaction.atomic(savepoint=False)
def record_applying(submission: Submission, version: Version, checked: Checked, *, in_doubt: bool) -> None:
    """Store what the patch gave in a run that has just ended, which a changed task can make something new.

    The submission's flags are then those of its patch and of that run. An earlier run's are gone.
    """
    task = counting.lock_task(submission.task_id)
    stored = Submission.objects.filter(pk=submission.pk)
    flags, tree = stored.values_list("flags", "solution_tree").get()
    finished = submission.runs.filter(status=Run.Status.FINISHED).order_by("pk")
    raised = list(finished.values_list("flags", flat=True))
    of_runs = {flag for each in raised for flag in each}
    now = [*(flag for flag in checked.flags if flag not in of_runs), *(raised[-1] if raised else [])]
    changes = checked.submission_fields() | {"flags": now}
    if in_doubt or set(now) - set(flags):
        changes["needs_review"] = True
    stored.update(**changes)
    if flags and not now and not in_doubt:
        reviewing.release_unless_in_doubt(submission)
    if task.chain and checked.solution_tree != tree:
        mirrors.save_trees(version.store, [checked.solution_tree])
        counting.recount(task.pk, submission.tool_id)
