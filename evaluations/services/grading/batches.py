"""Takes in many answers at once. Bad input is found before anything is stored."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache

from django.contrib.auth.models import User

from evaluations.errors import InputError, LimitError, NotADiff
from evaluations.models import Benchmark, Run, Submission, Task, Tool
from evaluations.records import Prediction
from evaluations.services.grading import solutions, submitting
from evaluations.services.people.tools import check_tool_name, find_tool, tool_named
from evaluations.task_types import DEFAULT_TASK_TYPE
from evaluations.tool_names import spelling
from evaluations.wording import some


class UnknownTask(InputError):
    """The benchmark has no task of that key and type."""


class TaskFinder:
    """Finds a benchmark's tasks by key, or by a key's end where its subset was left out."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark
        self.by_key: dict[str, dict[str, Task]] = defaultdict(dict)
        self.spellings: dict[str, set[str]] = defaultdict(set)
        for task in benchmark.tasks.accepted().exclude(version=None):
            self.by_key[task.key][task.task_type] = task
            self.spellings[task.key.casefold()].add(task.key)
            if task.subset:
                self.spellings[task.key.removeprefix(f"{task.subset}/").casefold()].add(task.key)

    def find(self, key: str, task_type: str = "", hint: str = "") -> Task:
        """Without a type, the task's only one, else the default one. `hint` may name the subset."""
        if not key and len(self.by_key) != 1:
            raise InputError("Say which task this answers, with --task KEY.")
        spelt = self.spellings.get(key.casefold(), set()) if key else set(self.by_key)
        keys = [key] if key in self.by_key else sorted(spelt)
        if hint and key not in self.by_key:
            keys = self._in_hinted_subset(keys, hint.casefold())
        if len(keys) > 1:
            raise InputError(f"{key} could be {some(keys)}. Say which subset is meant, with --subset.")
        if not keys:
            close = get_close_matches(key, list(self.by_key)[:2000], 1)
            hint = f" The closest is {close[0]}." if close else ""
            raise UnknownTask(f"The benchmark {self.benchmark.slug} has no task {key}.{hint}")
        types = self.by_key[keys[0]]
        task_type = task_type or (next(iter(types)) if len(types) == 1 else DEFAULT_TASK_TYPE)
        if task_type not in types:
            raise UnknownTask(f"{keys[0]} has no {task_type} task, only {', '.join(types)}. See --task_type.")
        return types[task_type]

    def _in_hinted_subset(self, keys: list[str], hint: str) -> list[str]:
        subsets = {key: next(iter(self.by_key[key].values())).subset.casefold() for key in keys}
        named = [key for key in keys if subsets[key] == hint] or [
            key for key in keys if subsets[key].startswith(hint)
        ]
        # Subsets of one family repeat ids, so answers to a sibling must not be graded on these problems.
        family, separator, _ = hint.partition("_")
        return named or [
            key for key in keys if not (separator and subsets[key].startswith(family + separator))
        ]


@dataclass(frozen=True)
class Entry:
    task: Task
    prediction: Prediction  # With its tool's name and sample number settled.


def plan_batch(
    benchmark: Benchmark, predictions: Iterable[Prediction], on_unknown: Callable[[str], object] | None = None
) -> list[Entry]:
    """Pair each answer with its task. An unknown task is bad input, unless `on_unknown` takes them."""
    benchmark.refuse_if_archived()
    finder = TaskFinder(benchmark)
    settled_name = _tool_name_settler()
    seen: Counter[tuple[int, str]] = Counter()
    entries = []
    for prediction in predictions:
        try:
            task = finder.find(prediction.task, prediction.task_type, getattr(prediction, "hint", ""))
            name = settled_name(check_tool_name(prediction.tool))
            if prediction.alone and not task.chain:
                refusal = submitting.try_answer(task, prediction, None).refusal
                if isinstance(refusal, NotADiff | LimitError):
                    raise refusal
        except InputError as error:
            if on_unknown and isinstance(error, UnknownTask):
                on_unknown(f"{prediction.origin}: {error}")
                continue
            raise type(error)(f"{prediction.origin}: {error}") from error
        sample = seen[task.pk, name] if prediction.sample is None else prediction.sample
        seen[task.pk, name] += 1
        entries.append(Entry(task, replace(prediction, tool=name, sample=sample)))
    for entry in entries:
        _check_link(entry, seen)
    return entries


def submit_planned(
    entries: list[Entry],
    *,
    user: User | None = None,
    keep: bool = False,
    on_stored: Callable[[Run | None], object] = lambda run: None,
) -> list[Submission]:
    """Store a planned batch, and return its submissions in its order. n samples on a task declare n."""
    tools = {name: tool_named(name, user) for name in dict.fromkeys(e.prediction.tool for e in entries)}
    declared = Counter((entry.task.pk, entry.prediction.tool) for entry in entries)
    links: dict[tuple[int, str, int | None], Submission] = {}
    submissions: dict[int, Submission] = {}
    turns = _turns(entries)
    for index, entry in sorted(enumerate(entries), key=lambda pair: (pair[1].task.position, turns[pair[0]])):
        task, prediction = entry.task, entry.prediction
        tool, parent = tools[prediction.tool], None
        if previous := solutions.previous_in_chain(task):
            parent = links.get((previous.pk, tool.name, prediction.sample)) or _stored_parent(entry, tool)
        submissions[index] = links[task.pk, tool.name, prediction.sample] = submitting.store(
            task,
            tool,
            prediction,
            submitting.try_answer(task, prediction, parent),
            user=user,
            parent=parent,
            turn=turns[index],
            keep=keep,
            declared_attempts=declared[task.pk, tool.name],
        )
        on_stored(submissions[index].run)
    return [submissions[index] for index in range(len(entries))]


def submit_batch(
    benchmark: Benchmark,
    predictions: Iterable[Prediction],
    *,
    user: User | None = None,
    on_unknown: Callable[[str], object] | None = None,
) -> list[Submission]:
    return submit_planned(plan_batch(benchmark, predictions, on_unknown), user=user)


def _tool_name_settler() -> Callable[[str], str]:
    """Gives a stored tool's own name, and for a new tool the spelling that the batch used first."""
    new: dict[str, str] = {}

    @cache
    def settled_name(name: str) -> str:
        return tool.name if (tool := find_tool(name)) else new.setdefault(spelling(name), name)

    return settled_name


def _turns(entries: list[Entry]) -> dict[int, int]:
    """Tasks whose gold took longest go first, so that no slot works on alone at the batch's end."""
    golds = Task.objects.filter(benchmark__in={entry.task.benchmark_id for entry in entries}).values_list(
        "pk", "validation__gold_run__started_at", "validation__gold_run__finished_at"
    )
    seconds = {pk: (end - start).total_seconds() for pk, start, end in golds if start and end}
    order = sorted(range(len(entries)), key=lambda index: -seconds.get(entries[index].task.pk, 0))
    return {index: turn for turn, index in enumerate(order)}


def _stored_parent(entry: Entry, tool: Tool | None) -> Submission | None:
    try:
        return submitting.parent_of(entry.task, tool, entry.prediction)
    except InputError as error:
        if entry.prediction.files is not None:
            return None  # A whole tree needs nothing to build on.
        raise InputError(f"{entry.prediction.origin}: {error}") from error


def _check_link(entry: Entry, in_batch: Counter[tuple[int, str]]) -> None:
    task, prediction = entry.task, entry.prediction
    if not task.chain:
        return
    previous = solutions.previous_in_chain(task)
    if previous and in_batch[previous.pk, prediction.tool]:
        return
    parent = _stored_parent(entry, find_tool(prediction.tool))
    if prediction.alone and isinstance(
        refusal := submitting.try_answer(task, prediction, parent).refusal, NotADiff | LimitError
    ):
        raise InputError(f"{prediction.origin}: {refusal}")
