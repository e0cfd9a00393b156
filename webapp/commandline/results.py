"""A submission's result, as commands print it."""

from typing import Any

from evaluations.models import Run, Submission
from evaluations.services.people.visibility import whole_result


def result_fields(submission: Submission, run: Run) -> dict[str, Any]:
    result = whole_result(submission)
    return {
        "submission": submission.pk,
        "sample": submission.sample,
        "task": submission.task.key,
        "task_type": submission.task.task_type,
        "tool": submission.tool.name,
        "verdict": result.verdict or None,
        "reason": result.reason,
        "repairs": submission.repairs,
        "ignored_paths": submission.ignored_paths,
        "counted": submission.counted,
        "cached": run.cached_from_id is not None,
        "flags": submission.flags,
        "metrics": run.metrics,
        "run": run.pk,
        "sandbox": run.sandbox or None,
    }
