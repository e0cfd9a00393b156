"""Imports of reported scores, and undoing one."""

from collections.abc import Iterable, Sequence

from django.contrib.auth.models import User
from django.db import transaction

from evaluations.digests import digest_of
from evaluations.errors import InputError
from evaluations.models import Benchmark, ReportedScore, Task, Tool
from evaluations.models.changes import ScoreImport
from evaluations.records import ScoreRecord
from evaluations.services.boards.reported_scores import ScoreKeeper
from evaluations.services.people import changes, tools
from evaluations.wording import count, some


def store_scores(benchmark: Benchmark, scores: Sequence[ScoreRecord], user: User | None) -> list[Task]:
    """Call it in a transaction. The same scores as last time are no further import."""
    keeper = ScoreKeeper(benchmark, user)
    scores = keeper.without_repeats(scores)
    digest = digest_of([[each.task, each.task_type, each.tool, each.score] for each in scores])
    latest = benchmark.score_imports.first()
    if latest is None or latest.digest != digest:
        origin = some(list(dict.fromkeys(each.origin.partition(", ")[0] for each in scores)))
        latest = benchmark.score_imports.create(origin=origin, digest=digest, scores=len(scores))
        changes.record(benchmark, user, f"imported {count(len(scores), 'reported score')} from {origin}.")
    keeper.score_import_id = latest.pk
    known = set(Tool.objects.values_list("pk", flat=True))
    tasks = list(dict.fromkeys(map(keeper.store, scores)))
    latest.new_tool_ids += [tool.pk for tool in keeper.tools.values() if tool.pk not in known]
    latest.save(update_fields=["new_tool_ids"])
    return tasks


def find(benchmark: Benchmark, number: int) -> ScoreImport:
    if not (found := benchmark.score_imports.filter(pk=number).first()):
        raise InputError(f"{benchmark} has no import {number} of scores. It may have been undone already.")
    return found


@transaction.atomic
def undo(score_import: ScoreImport, user: User | None) -> str:
    """Each of its scores goes back to what another import gave, or else goes. Returns what happened."""
    benchmark = _locked(score_import.benchmark)
    if not ScoreImport.objects.filter(pk=score_import.pk).delete()[0]:
        raise InputError("That import has been undone already.")
    gone, kept = [], 0
    for score in ReportedScore.objects.filter(task__benchmark=benchmark):
        others = [entry for entry in score.imports if entry[0] != score_import.pk]
        if others == score.imports:
            continue
        if not others:
            gone.append(score)
            continue
        score.imports, (_, score.score, score.origin) = others, others[-1]
        score.save()
        kept += 1
    said = _remove(benchmark, gone)
    if kept:
        said += f" {count(kept, 'score')} kept the value from another import."
    tools.forget_if_bare(score_import.new_tool_ids)
    changes.record(benchmark, user, f"undid the import of {score_import.origin}. {said}")
    return said


@transaction.atomic
def remove_score(score: ReportedScore, user: User | None) -> str:
    """For one wrong row, and for scores that were stored before imports were kept on record."""
    benchmark = _locked(score.task.benchmark)
    what = f"the reported score of {score.score:.0%} for {score.tool} on {score.task}"
    said = _remove(benchmark, [score])
    changes.record(benchmark, user, f"removed {what}.")
    return said


def _locked(benchmark: Benchmark) -> Benchmark:
    """In the order in which an import locks."""
    list(benchmark.tasks.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    benchmark.refresh_from_db(from_queryset=Benchmark.objects.select_for_update(no_key=True))
    benchmark.refuse_if_archived()
    return benchmark


def _remove(benchmark: Benchmark, scores: Iterable[ReportedScore]) -> str:
    removed = sum(ReportedScore.objects.filter(pk=score.pk).delete()[0] for score in scores)
    bare = benchmark.tasks.filter(state=Task.State.LISTED, version=None, reported_scores=None)
    tasks = bare.delete()[1].get(Task._meta.label, 0)
    Benchmark.touch(benchmark.pk)
    with_tasks = f", and {count(tasks, 'task')} known from no other source" if tasks else ""
    return f"Removed {count(removed, 'reported score')}{with_tasks}."
