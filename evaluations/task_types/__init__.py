"""Task types, in the order in which pages list them."""

from typing import TYPE_CHECKING

from evaluations.registry import Registry

if TYPE_CHECKING:
    from evaluations.task_types.base import TaskType

TASK_TYPES: "Registry[TaskType]" = Registry(
    agent="evaluations.task_types.repository.agent:AGENT",
    edit="evaluations.task_types.repository.edit:EDIT",
    autocomplete="evaluations.task_types.repository.autocomplete:AUTOCOMPLETE",
    function="evaluations.task_types.function.task_type:FUNCTION",
    iterative="evaluations.task_types.iterative.task_type:ITERATIVE",
    terminal="evaluations.task_types.terminal:TERMINAL",
)
