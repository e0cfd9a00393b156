"""Which tasks wait for a maintainer's look, and what the maintainer then does with each."""

from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, Min, Q

from evaluations.audit.findings import FindingKind
from evaluations.digests import digest_of
from evaluations.errors import InputError
from evaluations.models import Benchmark, Run, Task, Validation, Version
from evaluations.models.audits import StoredFinding
from evaluations.models.reviews import HistoryEntry
from evaluations.run_kinds import RunKind
from evaluations.services.grading import counting, solutions
from evaluations.services.tasks import auditing, candidates, retiring, versions
from evaluations.services.tasks.shared_failures import SharedFailure, shared_failures
from evaluations.wording import count

Action = HistoryEntry.Action

MAX_PROMPT_CHARS = 200_000


class Overtaken(InputError):
    """The task is no longer as the maintainer saw it. Nothing was changed."""


@dataclass(frozen=True)
class Seen:
    """What a maintainer had before them when they decided."""

    digest: str
    answers: int  # The submissions that they were told a new prompt would make outdated.

    @classmethod
    def of(cls, task: Task) -> "Seen":
        question = task.version.question_digest if task.version else ""
        aside = "" if task.is_in_use else task.state
        return cls(digest_of(question, aside), task.submissions.standing().count())


@dataclass(frozen=True)
class Item:
    task: Task
    findings: list[StoredFinding]  # The open ones.
    shared: SharedFailure | None
    kept: bool  # A maintainer has kept it, and there has been nothing new to see since.

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(FindingKind(finding.kind).label for finding in self.findings))


def items_of(benchmark: Benchmark) -> list[Item]:
    """The candidates that are ready and audited, and ready tasks that findings or results put in doubt."""
    tasks = benchmark.tasks.all()
    findings: dict[int, list[StoredFinding]] = {}
    for finding in auditing.open_findings_in(benchmark).defer("stored_evidence", "detail"):
        findings.setdefault(finding.task_id, []).append(finding)
    shared = shared_failures(tasks)
    checked = Q(state=Task.State.PROPOSED, validation__state=Validation.State.READY)
    listed = tasks.filter(checked | Q(state=Task.State.READY)).exclude(
        pk__in=auditing.unaudited(tasks.filter(state=Task.State.PROPOSED)).values("pk")
    )
    keeps = HistoryEntry.objects.filter(task__benchmark=benchmark, action=Action.KEEP)
    kept_at = dict(keeps.order_by().values_list("task").annotate(Max("created_at")))
    return [
        Item(
            task,
            findings.get(task.pk, []),
            shared.get(task.pk),
            task.pk in kept_at and kept_at[task.pk] >= _last_news(task, shared.get(task.pk)),
        )
        for task in listed
        if task.state == Task.State.PROPOSED or task.pk in findings or task.pk in shared
    ]


def waiting(benchmark: Benchmark) -> list[Task]:
    return [item.task for item in items_of(benchmark) if not item.kept]


def why_not_mended(task: Task) -> str:
    """Why the prompt cannot be edited, or "" if it can."""
    if auditing.is_audited(task) and task.type.prompt_is_for_pasting:
        return ""
    return f"The prompt of {task} is made from the task itself, so it cannot be edited here."


def mend(task: Task, user: User, prompt: str, seen: Seen) -> int:
    """Give the task another prompt, and say how many submissions that made outdated."""
    with transaction.atomic():
        outdated = _mend(_locked(task, seen), user, prompt, seen)
    auditing.audit_quietly(task)
    return outdated


def keep(task: Task, user: User, seen: Seen, prompt: str | None = None) -> int:
    """Mend the prompt if it differs, accept a candidate, and note that a maintainer has looked.

    Open findings stay open. Returns how many submissions became outdated.
    """
    with transaction.atomic():
        task = _locked(task, seen)
        if task.state == Task.State.RETIRED:
            raise InputError(f"{task} is retired. Restore it first.")
        outdated = 0 if prompt is None else _mend(task, user, prompt, seen)
        if task.state == Task.State.PROPOSED:
            candidates.accept_proposed(task, user)
        retiring.record(task, user, Action.KEEP)
    auditing.audit_quietly(task)
    return outdated


@transaction.atomic
def retire(task: Task, user: User, reason: str, seen: Seen) -> None:
    """A task that nobody has accepted has no results to keep, so its candidate is dropped."""
    task = _locked(task, seen)
    if task.state == Task.State.PROPOSED and (candidate := candidates.behind(task)):
        candidates.drop(candidate, retiring.checked_reason(reason))
    else:
        retiring.retire(task, user, reason)


def _last_news(task: Task, shared: SharedFailure | None) -> datetime:
    question = solutions.current_version(task).question_digest
    asked = Version.objects.filter(task=task, question_digest=question).aggregate(at=Min("created_at"))
    probed = Run.objects.filter(version__task=task, kind=RunKind.PROBE).aggregate(at=Max("finished_at"))
    return max(filter(None, [asked["at"], probed["at"], shared and shared.since]))


def _locked(task: Task, seen: Seen) -> Task:
    task = counting.lock_task(task.pk)
    if Seen.of(task).digest != seen.digest:
        acts = [Action.MEND, Action.KEEP, Action.RETIRE, Action.UNRETIRE]
        last = task.history.filter(action__in=acts).last()
        who = f" The last entry in its history: {last}." if last else ""
        raise Overtaken(f"{task} changed while you had it open, so nothing was saved.{who}")
    return task


def _mend(task: Task, user: User, prompt: str, seen: Seen) -> int:
    written = task.type.written_prompt(solutions.current_version(task).content)
    prompt = prompt.replace("\r\n", "\n").strip()
    # A browser changes line ends, which must not cost a task its submissions.
    if prompt.splitlines() == written.strip().splitlines():
        return 0
    if reason := why_not_mended(task):
        raise InputError(reason)
    if not 0 < len(prompt) <= MAX_PROMPT_CHARS:
        raise InputError(f"A prompt has 1 to {MAX_PROMPT_CHARS:,} characters, not {len(prompt):,}.")
    if (answers := task.submissions.standing().count()) > seen.answers:
        raise Overtaken(
            f"Nothing was saved, because {task} now has {count(answers, 'submission')} that a new prompt "
            "would make outdated. Save again if you still want that."
        )
    before = set(task.submissions.standing().values_list("pk", flat=True))
    versions.set_prompt(task, prompt)
    if candidate := candidates.behind(task):
        candidates.note_prompt(candidate, task.task_type, prompt)
    outdated = len(before - set(task.submissions.standing().values_list("pk", flat=True)))
    said = f" That made {count(outdated, 'submission')} outdated." if outdated else ""
    number = solutions.current_version(task).number
    retiring.record(task, user, Action.MEND, f"It is now version {number}.{said}")
    Benchmark.touch(task.benchmark_id)
    return outdated
