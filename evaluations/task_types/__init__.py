"""Task types, in the order in which pages list them."""

from typing import TYPE_CHECKING

from evaluations.registry import Registry

if TYPE_CHECKING:
    from evaluations.task_types.base import TaskType

TASK_TYPES: "Registry[TaskType]" = Registry(
    agent="evaluations.task_types.agent:AGENT",
    edit="evaluations.task_types.edit:EDIT",
    autocomplete="evaluations.task_types.autocomplete:AUTOCOMPLETE",
    function="evaluations.task_types.function:FUNCTION",
    iterative="evaluations.task_types.iterative:ITERATIVE",
    terminal="evaluations.task_types.terminal:TERMINAL",
)
