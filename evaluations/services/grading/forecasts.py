"""Says beforehand what handing in would do: whether an answer is there already, and whether it will count."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import StrEnum

from evaluations.errors import InputError
from evaluations.models import Submission, Task, Tool
from evaluations.services.grading import counting, solutions, submitting
from evaluations.services.grading.batches import Entry
from evaluations.services.people.tools import find_tool
from evaluations.wording import count


class Fate(StrEnum):
    COUNTS = "counts"
    NOT_COUNTED = "not_counted"
    ALREADY_THERE = "already_there"


def why_not_counted(task: Task, tool: Tool | None, parent: Submission | None = None) -> str:
    """A sentence if one more answer by this tool would be graded but not counted, or else ""."""
    if tool is None or not task.is_in_use:  # The page says why a task takes no answers at all.
        return ""
    if not counting.places_left(task, tool.pk):
        answers = task.submissions.answers().filter(tool=tool).count()
        has = f"{count(answers, 'answer')} that count{'s' * (answers == 1)}"
        return f"This attempt will be graded, but it will not count: {tool} already has {has} on this task."
    if parent is None:
        with suppress(InputError):
            parent = solutions.parent_for(task, tool)
    if parent and not counting.would_build_on_counted(parent, tool.pk):
        return "This attempt will be graded, but it will not count: the work that it builds on does not."
    return ""


def fates_of(entries: Sequence[Entry], on_each: Callable[[Entry], object] = lambda entry: None) -> list[Fate]:
    """For each entry of a planned batch, in its order."""
    tools = {name: find_tool(name) for name in {entry.prediction.tool for entry in entries}}
    declared = Counter((entry.task.pk, entry.prediction.tool) for entry in entries)
    places: dict[tuple[int, str], int] = {}
    sent: dict[tuple[int, str], set[tuple[int | None, str]]] = defaultdict(set)
    links: dict[tuple[int, str, int | None], tuple[Fate, Submission | None]] = {}
    fates = {}
    for index, entry in sorted(enumerate(entries), key=lambda pair: pair[1].task.position):
        on_each(entry)
        task, prediction = entry.task, entry.prediction
        tool, pair = tools[prediction.tool], (task.pk, prediction.tool)
        if pair not in places:
            places[pair] = counting.places_left(task, tool.pk if tool else 0, declared[pair])
        before, parent = Fate.ALREADY_THERE, None
        if previous := solutions.previous_in_chain(task):
            if link := links.get((previous.pk, prediction.tool, prediction.sample)):
                before, parent = link
            else:
                with suppress(InputError):
                    parent = submitting.parent_of(task, tool, prediction)
        patch = prediction.patch or b""
        if prediction.text is not None or prediction.files is not None:
            patch = submitting.try_answer(task, prediction, parent).patch
        digest, version = hashlib.sha256(patch).hexdigest(), solutions.current_version(task)
        known = None
        if tool and before == Fate.ALREADY_THERE:  # An answer that builds on a new one is new.
            start_tree = solutions.start_tree_after(version, parent)
            identity = submitting.identity_of(tool, version, digest, start_tree, prediction.sample or 0)
            known = submitting.stored_as(identity)[1]
        stranded = before == Fate.NOT_COUNTED or (
            tool and parent and not counting.would_build_on_counted(parent, tool.pk)
        )
        if known or (prediction.sample, digest) in sent[pair]:
            fate = Fate.ALREADY_THERE
        elif stranded or not places[pair]:
            fate = Fate.NOT_COUNTED
        else:
            fate = Fate.COUNTS
            places[pair] -= 1
        sent[pair].add((prediction.sample, digest))
        links.setdefault((task.pk, prediction.tool, prediction.sample), (fate, known))
        fates[index] = fate
    return [fates[index] for index in range(len(entries))]


def newest_submission_id() -> int:
    """Note it before storing a batch, for `describe_stored`."""
    return Submission.objects.order_by("-pk").values_list("pk", flat=True).first() or 0


def describe_stored(submissions: Sequence[Submission], newest_before: int) -> str:
    """What storing a batch really did."""
    new = {each.pk: each for each in submissions if each.pk > newest_before}
    said = f"Handed in {count(len(new), 'submission')}."
    if uncounted := sum(not each.counted for each in new.values()):
        said += f" {uncounted:,} of them will not count."
    if known := len(submissions) - len(new):
        said += f" {known:,} {'was' if known == 1 else 'were'} already there."
    return said
