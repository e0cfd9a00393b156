"""Work that has arrived for a workspace, and becomes a submission when its evaluator confirms it."""

from typing import IO, Any

from django.db import transaction

from evaluations.errors import InputError, LimitError, NotADiff
from evaluations.limits import MB, check_size, limits
from evaluations.models import Submission
from evaluations.models.workspaces import Draft, Workspace
from evaluations.records import Prediction
from evaluations.services.evaluating import workspaces
from evaluations.services.grading import counting, solutions, submitting
from evaluations.services.grading.solutions import Checked
from evaluations.services.queueing import queue
from evaluations.services.storage import mirrors
from evaluations.workspaces.arrivals import without_litter
from evaluations.workspaces.leftovers import Change, repeated_paths
from evaluations.workspaces.pushes import read_pushed_tree
from evaluations.workspaces.zips import is_zip, read_zip

MAX_LEFT_OUT = 200


def draft_of(workspace: Workspace) -> Draft | None:
    return Draft.objects.filter(workspace=workspace).first()


def draft_number(workspace: Workspace) -> int:
    """The draft's id, or 0, without loading its patch."""
    return Draft.objects.filter(workspace=workspace).values_list("pk", flat=True).first() or 0


def receive_push(workspace: Workspace, pack: IO[bytes], commit: str) -> Draft:
    handout = workspaces.handout_of(workspace)
    earlier = [each.start_tree for each in workspaces.earlier_handouts(workspace)]
    arrival = read_pushed_tree(pack, commit, handout, earlier)
    patch = handout.mirror.diff(handout.start_tree, arrival.tree)
    return _keep(workspace, Draft.Way.PUSH, patch, arrival.left_out)


def receive_file(workspace: Workspace, stream: IO[bytes]) -> Draft:
    """Take a patch, a zip of the folder or the solution itself, whatever the file is called."""
    handout = workspaces.handout_of(workspace)
    zipped = is_zip(stream.read(4))
    stream.seek(0)
    if zipped:
        arrival = read_zip(
            stream, handout.mirror, handout.start_tree, handout.added_paths, workspace.version.prompt
        )
        patch = handout.mirror.diff(handout.start_tree, arrival.tree)
        return _keep(workspace, Draft.Way.ZIP, patch, arrival.left_out)
    patch = stream.read(limits().patch_mb * MB + 1)
    check_size("The patch", len(patch), "patch_mb")
    if solutions.read_answer(workspace.task, "The solution", patch).text:
        return _keep(workspace, Draft.Way.PATCH, patch, [])
    return _keep(workspace, Draft.Way.PATCH, *without_litter(handout, patch))


def check_draft(workspace: Workspace, draft: Draft) -> Checked:
    """What the draft would be graded as. Its trees are then in this host's mirror."""
    parent = solutions.parent_for(workspace.task, workspace.tool)
    return submitting.try_answer(workspace.task, _prediction(workspace, draft), parent)


def leftovers(workspace: Workspace, checked: Checked) -> tuple[Submission, list[str]] | None:
    """The evaluator's last submission and the files in which the draft repeats it, if there are any."""
    task = workspace.task
    own = Submission.objects.filter(user=workspace.user, task__benchmark=task.benchmark_id)
    last = own.order_by("pk").last()
    if last is None or checked.judgement or (last.task_id, last.tool_id) == (task.pk, workspace.tool_id):
        return None
    earlier = Change(*solutions.trees_of(last))
    drafted = Change(mirrors.open_mirror(workspace.version), checked.start_tree, checked.solution_tree)
    paths = repeated_paths(earlier, drafted) if earlier.solution_tree else []
    return (last, paths) if paths else None


@transaction.atomic
def confirm(workspace: Workspace, draft_id: int, **details: Any) -> Submission:
    """Hand in the draft that the evaluator saw. Confirming twice hands it in once."""
    _lock(workspace)
    if workspace.submission:
        return workspace.submission
    _check_current(workspace)
    draft = draft_of(workspace)
    if draft is None or draft.pk != draft_id:
        raise InputError("Something newer has arrived since you looked. Check it, then confirm again.")
    prediction = _prediction(workspace, draft)
    submission = submitting.submit(workspace.task, workspace.tool, prediction, user=workspace.user, **details)
    workspaces.close(workspace, Workspace.State.HANDED_IN)
    workspace.submission = submission
    workspace.save(update_fields=["submission"])
    return submission


def _prediction(workspace: Workspace, draft: Draft) -> Prediction:
    return solutions.read_answer(workspace.task, "The draft", bytes(draft.patch))


def _keep(workspace: Workspace, way: Draft.Way, patch: bytes, left_out: list[str]) -> Draft:
    check_size("The patch", len(patch), "patch_mb")
    _check_current(workspace)
    draft = Draft(workspace=workspace, way=way, patch=patch, left_out=left_out[:MAX_LEFT_OUT])
    if isinstance(refusal := check_draft(workspace, draft).refusal, NotADiff | LimitError):
        raise refusal
    with transaction.atomic():
        _lock(workspace)
        _check_current(workspace)
        Draft.objects.filter(workspace=workspace).delete()
        draft.save()
        queue.expect_run(workspace.task.version_id)
    return draft


def _lock(workspace: Workspace) -> None:
    task = counting.lock_task(workspace.task_id)
    workspace.refresh_from_db()
    workspace.task = task


def _check_current(workspace: Workspace) -> None:
    if workspace.state != Workspace.State.OPEN:
        raise InputError("This workspace is closed. Open the task again from the queue.")
    if workspaces.is_stale(workspace):
        raise InputError(workspaces.STALE)
