"""From what a tool handed in to its solution tree."""

from dataclasses import dataclass, field
from typing import Any

from evaluations.errors import InputError, LimitError, NotADiff, NotApplied
from evaluations.models import Submission, Task, Tool, Version
from evaluations.patches.applying import apply_patch, was_made_for
from evaluations.patches.parsing import parse_patch
from evaluations.records import Prediction
from evaluations.services.storage import assets, mirrors
from evaluations.text import decode_text
from evaluations.trees.mirror import Mirror
from evaluations.verdicts import Judgement, Verdict
from evaluations.wording import some

UPSTREAM_BASE_NOTE = "Applied to LiveSWEBench's own base, which the patch was written against."
LENIENT_NOTE = 'Applied only because this benchmark has apply = "lenient".'
SUBMISSION_FIELDS = ("start_tree", "solution_tree", "repairs", "ignored_paths", "flags", "applied_leniently")


@dataclass(frozen=True)
class Checked:
    """A patch and what applying it gave. With a `refusal` it did not apply, and has no solution tree."""

    patch: bytes
    start_tree: str
    solution_tree: str = ""
    repairs: list[str] = field(default_factory=list)
    ignored_paths: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    refusal: InputError | None = None
    applied_leniently: bool = False

    @property
    def judgement(self) -> Judgement | None:
        """The verdict, where there is nothing to run."""
        if self.refusal:
            return Judgement(Verdict.NOT_APPLIED, str(self.refusal))
        if self.solution_tree != self.start_tree:
            return None
        if self.ignored_paths:
            return Judgement(
                Verdict.EMPTY, f"The patch changes only protected files: {some(self.ignored_paths)}."
            )
        return Judgement(Verdict.EMPTY, "The patch changes nothing.")

    def submission_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SUBMISSION_FIELDS}


def read_answer(task: Task, name: str, content: bytes) -> Prediction:
    """What a person pasted or uploaded: a patch, or the solution itself where the task's type takes one."""
    if task.type.takes_pasted_solution and content.strip() and not _is_diff(content):
        return Prediction(name, task.key, text={"solution": decode_text(content, name)})
    return Prediction(name, task.key, patch=content, alone=True)


def _is_diff(content: bytes) -> bool:
    try:
        parse_patch(content)
    except NotApplied as error:
        return not isinstance(error, NotADiff)
    return True


def apply_to(
    version: Version,
    mirror: Mirror,
    start_tree: str,
    patch: bytes,
    *,
    lenient: bool,
    against_base: bool = False,
) -> Checked:
    """Try the start tree and the type's upstream base, exactly first. A refusal is returned, not raised."""
    task_type, content = version.task.type, version.content
    protected = task_type.is_protected(mirror, content)
    upstream = task_type.upstream_base(mirror, content) or start_tree
    against_base = against_base and not was_made_for(mirror, start_tree, patch)
    trees = list(dict.fromkeys([upstream, start_tree] if against_base else [start_tree, upstream]))
    refusal: InputError | None = None
    for loosely in (False, True) if lenient else (False,):
        for tree in trees:
            try:
                applied = apply_patch(mirror, tree, patch, protected=protected, lenient=loosely)
            except (NotApplied, LimitError) as error:
                refusal = refusal or error
                continue
            if applied.tree == tree:
                return Checked(patch, start_tree, start_tree, applied.repairs, applied.ignored_paths)
            solution, own_repairs = task_type.repair(mirror, content, applied.tree)
            repairs = [*applied.repairs, *own_repairs, *([UPSTREAM_BASE_NOTE] if tree != start_tree else [])]
            if applied.lenient:
                repairs.append(LENIENT_NOTE)
            flags = task_type.flags(mirror, content, solution)
            return Checked(
                patch, start_tree, solution, repairs, applied.ignored_paths, flags, None, applied.lenient
            )
    return Checked(patch, start_tree, refusal=refusal)


def reapply(submission: Submission, version: Version, mirror: Mirror, *, lenient: bool) -> Checked:
    patch = assets.read_bytes(submission.patch)
    return apply_to(
        version, mirror, submission.start_tree, patch, lenient=lenient, against_base=submission.against_base
    )


def trees_of(submission: Submission) -> tuple[Mirror, str, str]:
    """A mirror with the submission's start tree and solution tree, which is "" if the patch did not apply."""
    version = (submission.run.version if submission.run else None) or submission.version
    mirror = mirrors.open_mirror(version)
    solution = submission.solution_tree
    if solution and not mirror.has(solution):
        solution = reapply(submission, version, mirror, lenient=True).solution_tree
    return mirror, submission.start_tree, solution


def previous_in_chain(task: Task) -> Task | None:
    if not task.chain:
        return None
    chain = Task.objects.filter(benchmark_id=task.benchmark_id, task_type=task.task_type, chain=task.chain)
    return chain.filter(position__lt=task.position).order_by("position").last()


def parents_for(task: Task, tool: Tool | None, sample: int | None = None) -> list[Submission]:
    """The tool's submissions on the checkpoint before that an answer may build on, the likeliest first.

    That is a counted one which has not been continued yet, because only work built on it can count. Once
    there is none, the tool is on a further pass through the chain, which goes on from its latest.
    """
    if not (previous := previous_in_chain(task)):
        return []
    earlier = list(previous.submissions.standing().filter(tool=tool).order_by("pk"))
    if not earlier:
        raise InputError(f"{task.key} builds on {previous.key}. Hand that in first, for the same tool.")
    earlier = [each for each in earlier if each.sample == sample] or earlier
    continued = set(task.submissions.answers().filter(tool=tool).values_list("parent_id", flat=True))
    first = [each for each in earlier if each.counted and each.pk not in continued]
    return first + [each for each in reversed(earlier) if each not in first]


def parent_for(task: Task, tool: Tool | None, sample: int | None = None) -> Submission | None:
    """The submission whose tree the tool gets to work on. None at a chain's start."""
    return next(iter(parents_for(task, tool, sample)), None)


def start_tree_after(version: Version, parent: Submission | None) -> str:
    return (parent.solution_tree or parent.start_tree) if parent else version.start_tree


def start_tree_for(task: Task, tool: Tool | None) -> str:
    """The tree that this tool starts from. It is in the mirror of the task's version."""
    return start_tree_after(current_version(task), parent_for(task, tool))


def current_version(task: Task) -> Version:
    if task.version_id and not Task.version.is_cached(task):
        task.version = Version.objects.select_related("store").get(pk=task.version_id)
    if task.version is None:
        raise InputError(f"{task} is known only from reported scores. Import the task itself first.")
    task.version.task = task
    return task.version
