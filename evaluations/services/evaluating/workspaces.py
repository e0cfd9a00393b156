"""Handing a task to one person, and the clone URL that goes with it."""

import secrets
import shlex
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from evaluations.configuration import configured
from evaluations.errors import InputError
from evaluations.models import Submission, Task, Tool, Version
from evaluations.models.workspaces import Draft, Workspace
from evaluations.services.grading import counting, solutions
from evaluations.services.people import permissions, visibility
from evaluations.services.storage import mirrors
from evaluations.workspaces.handout import Handout, hand_out

State = Workspace.State
STALE = "This task has changed since its workspace was made. Start it again."


class Taken(InputError):
    """Someone else has this task for this tool."""


def lifetime() -> timedelta:
    return timedelta(days=configured().workspace_days)


def unfinished() -> QuerySet[Workspace]:
    """Open workspaces, less those whose task was handed in some other way, such as by `goldrun test`."""
    since = Submission.objects.filter(
        task=OuterRef("task"),
        tool=OuterRef("tool"),
        user=OuterRef("user"),
        created_at__gt=OuterRef("created_at"),
    )
    return Workspace.objects.filter(~Exists(since), state=State.OPEN)


def held() -> QuerySet[Workspace]:
    return unfinished().filter(expires_at__gt=timezone.now())


def held_by_another(task: Task, tool: Tool | None, user: User) -> Workspace | None:
    return held().filter(task=task, tool=tool).exclude(user=user).select_related("user").first()


def refuse_if_held(task: Task, tool: Tool | None, user: User) -> None:
    """An answer from someone else would be the tool's first, and the holder's work would not count."""
    if other := held_by_another(task, tool, user):
        raise Taken(
            f"{other.user.get_username()} is working on {task} with {tool}, and your answer would take the "
            "place of theirs. They or a maintainer can release the task on the Evaluate page."
        )


def check_open_to(user: User, task: Task, tool: Tool | None = None) -> None:
    task.benchmark.refuse_if_archived()
    if task.state == Task.State.QUARANTINED or not task.is_in_use:
        raise InputError(f"{task} is {Task.State(task.state).label.lower()}, so no answer to it would count.")
    if earlier := visibility.locked_behind(user, task, tool):
        raise InputError(f"Hand in {earlier.key} first.")


@transaction.atomic
def take(task: Task, tool: Tool, user: User, *, unless_answered: bool = False) -> Workspace:
    """This person's open workspace on the task, made, renewed or started again as need be."""
    task = counting.lock_task(task.pk)
    check_open_to(user, task, tool)
    version, start_tree = solutions.current_version(task), solutions.start_tree_for(task, tool)
    if other := held_by_another(task, tool, user):
        raise Taken(f"{other.user.get_username()} is working on {task} with {tool}.")
    if unless_answered and task.submissions.answers().filter(tool=tool).exists():
        raise Taken(f"{task} has just been handed in for {tool}.")
    mine = unfinished().filter(task=task, tool=tool, user=user).first()
    if mine is None or is_stale(mine):
        for old in task.workspaces.filter(tool=tool, state=State.OPEN):
            close(old, State.RELEASED)
        task.workspaces.filter(tool=tool, user=user, state=State.SKIPPED).update(state=State.RELEASED)
        spoiled = visibility.spoiled_by(user, task)
        if spoiled and not spoiled.submissions.answers().filter(tool=tool).exists():
            visibility.open_prompt(user, task)
        mine = Workspace(task=task, tool=tool, user=user, start_tree=start_tree)
    if not mine.pk or is_expired(mine):
        mine.salt = secrets.token_hex(16)
    mine.version, mine.expires_at = version, timezone.now() + lifetime()
    mine.save()
    return mine


def is_expired(workspace: Workspace) -> bool:
    return workspace.expires_at <= timezone.now()


def is_stale(workspace: Workspace) -> bool:
    """Whether the task now has another prompt or start tree than this workspace was made from."""
    task = workspace.task
    try:
        version = solutions.current_version(task)
        start_tree = solutions.start_tree_for(task, workspace.tool)
    except InputError:
        return True
    return (version.question_digest, start_tree) != (workspace.version.question_digest, workspace.start_tree)


def close(workspace: Workspace, state: Workspace.State) -> None:
    """End the hold and the clone URL. Any draft goes too."""
    if Workspace.objects.filter(pk=workspace.pk, state=State.OPEN).update(state=state):
        Draft.objects.filter(workspace=workspace).delete()
        workspace.state = state


def revoke_url(workspace: Workspace) -> None:
    """Give the workspace a new clone URL. The old one stops at once."""
    workspace.salt = secrets.token_hex(16)
    workspace.save(update_fields=["salt"])


def secret_of(workspace: Workspace) -> str:
    """Signed, not stored, so that the page can show it again and a copy of the database gives nothing."""
    signature = salted_hmac("workspace", f"{workspace.pk}:{workspace.salt}", algorithm="sha256")
    return f"{workspace.pk}-{signature.hexdigest()[:32]}"


def find_by_secret(secret: str) -> Workspace | None:
    number = secret.partition("-")[0]
    if not (number.isascii() and number.isdecimal() and len(number) < 16):
        return None
    workspace = held().select_related("task__benchmark", "version", "tool", "user").filter(pk=number).first()
    if workspace is None or not constant_time_compare(secret, secret_of(workspace)):
        return None
    return workspace if permissions.may_evaluate(workspace.user, workspace.task.benchmark) else None


def handout_of(workspace: Workspace) -> Handout:
    return _handout(workspace.version, workspace.start_tree, workspace.tool)


def handout_for(task: Task, tool: Tool | None) -> Handout:
    """What a workspace would hold, without taking the task."""
    return _handout(solutions.current_version(task), solutions.start_tree_for(task, tool), tool)


def earlier_handouts(workspace: Workspace) -> list[Handout]:
    """Those of the checkpoints that this one builds on, the latest first. Work may go on in their folders."""
    found, step = [], solutions.parent_for(workspace.task, workspace.tool)
    while step:
        found.append(_handout(step.version, step.start_tree, workspace.tool))
        step = step.parent
    return found


def starts_of(task: Task) -> list[str]:
    """The trees and commits that a folder for this task may have begun as, the likeliest first."""
    handout, content = handout_for(task, None), solutions.current_version(task).content
    elsewhere = task.type.upstream_base(handout.mirror, content) or task.type.base_commit(content)
    return list(dict.fromkeys(filter(None, [handout.tree, handout.start_tree, elsewhere])))


def _handout(version: Version, start_tree: str, tool: Tool | None) -> Handout:
    return hand_out(
        mirrors.open_mirror(version),
        start_tree,
        version.content.recipe.ide_ignore,
        tool.setup if tool else None,
    )


def install_commands(version: Version) -> list[str]:
    recipe = version.content.recipe
    moves = [f"cd {shlex.quote(recipe.workdir)}"] if recipe.install and recipe.workdir != "." else []
    return [*moves, *recipe.install]


def describe_start(task: Task, handout: Handout, tool: Tool | None = None) -> dict[str, Any]:
    """All that `goldrun prepare` needs beside the commit itself. None of it is hidden from an evaluator."""
    version = solutions.current_version(task)
    return {
        "commit": handout.commit,
        "prompt": tool.setup.prompt(version.prompt) if tool else version.prompt,
        "file": task.type.file_to_edit(version.content),
        "gaps": task.type.gaps(version.content),
        "install": install_commands(version),
        "ide_files": handout.added_paths,
        "settings": tool.setup.settings if tool else {},
    }
