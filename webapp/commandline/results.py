"""A submission's result, as commands print it."""

from typing import Any

from evaluations.models import Run, Submission


def result_fields(submission: Submission, run: Run) -> dict[str, Any]:
    return {
        "submission": submission.pk,
        "sample": submission.sample,
        "task": submission.task.key,
        "task_type": submission.task.task_type,
        "tool": submission.tool.name,
        "verdict": submission.override or run.verdict or None,
        "reason": run.reason,
        "repairs": submission.repairs,
        "ignored_paths": submission.ignored_paths,
        "counted": submission.counted,
        "cached": run.cached_from_id is not None,
        "flags": submission.flags,
        "metrics": run.metrics,
        "run": run.pk,
        "sandbox": run.sandbox or None,
    }
