"""Takes the hunks that test nothing out of a newly mined autocomplete task."""

from collections.abc import Collection
from dataclasses import asdict, replace

from django.db import transaction

from evaluations.metrics import TrialMetrics
from evaluations.mining.derived import without_hunks
from evaluations.models import Benchmark, Run, Task
from evaluations.models.mining import Candidate
from evaluations.models.workspaces import Workspace
from evaluations.records import CHECKED_GAPS
from evaluations.services.grading import counting
from evaluations.services.queueing import queue
from evaluations.services.storage import mirrors
from evaluations.services.tasks import mining, versions
from evaluations.task_types.base import Importing


def drop_gaps(run: Run, untested: Collection[int]) -> bool:
    """Give the task a version without the gaps at these indexes, which cancels the run that found them.

    False means that nothing was done, since someone has begun on the task as it is.
    """
    version = run.version
    assert version
    task, content, mirror = version.task, version.content, mirrors.open_mirror(version)
    gaps = task.type.gaps(content)
    dropped = {
        (mirror.path_shown_as(content.gold_tree, gaps[index]["path"]), gaps[index]["hunk"])
        for index in untested
    }
    whole = task.type.export_record(mirror, content)
    patch, snippets = without_hunks(whole.part_patch, whole.snippets, dropped)
    record = replace(whole, part_patch=patch, snippets=snippets, data=CHECKED_GAPS)
    importing = Importing(mirror, mining.config_of(task.benchmark), lambda _: content.base_tree)
    narrowed = replace(task.type.build(record, importing), recipe=content.recipe)
    left = task.type.gaps(narrowed)
    with transaction.atomic():
        task = counting.lock_task(task.pk)
        if not queue.held([run.lease]).filter(pk=run.pk).exists():
            return False
        if task.submissions.exists() or Workspace.objects.filter(task=task):
            return False
        # So whoever waits for this validation follows it to the next.
        Run.objects.filter(pk=run.pk).update(metrics=TrialMetrics(works=True, warnings=[]))
        mirrors.save_trees(version.store, versions.trees_in(narrowed))
        versions.set_content(task, narrowed)
        Task.objects.filter(pk=task.pk).update(
            title=task.type.title(record, narrowed)[:200],
            gold_lines=sum(len(gap["added"]) for gap in left),
            gold_files=len({gap["path"] for gap in left}),
        )
        # Or accepting the candidate again would bring them back.
        Candidate.objects.filter(
            repository__benchmark=task.benchmark_id,
            repository__name=record.repo,
            task_num=record.task_num or 0,
        ).update(autocomplete_patch=patch, snippets=[asdict(each) for each in snippets])
        Benchmark.touch(task.benchmark_id)
    return True
