"""Audits a dataset's row by itself, with no repository and no container."""

from evaluations.audit.checking import Auditor
from evaluations.audit.findings import Finding
from evaluations.audit.material import from_patches
from evaluations.errors import InputError, NotApplied
from evaluations.records import TaskRecord
from evaluations.task_types import TASK_TYPES


def audit_record(record: TaskRecord) -> list[Finding]:
    """Of the start tree it knows only the lines that the patches show."""
    task_type = TASK_TYPES[record.task_type]
    if not task_type.has_repository_recipe:
        return []
    try:
        read = from_patches(
            record.gold_patch, record.test_patch, record.fail_to_pass or (), record.part_patch
        )
    except (InputError, NotApplied) as error:
        raise InputError(f"{record.origin}: a patch of {record.key} cannot be read. {error}") from error
    return Auditor(read, prompt_holds_answer=not task_type.prompt_is_for_pasting).findings(record.prompt)
