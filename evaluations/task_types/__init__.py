"""Task types, in the order in which pages list them."""

from typing import TYPE_CHECKING

from evaluations.registry import Registry
from evaluations.task_types.repository import AGENT_NAME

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

# The type that is meant where a key has tasks of several types and none is named.
DEFAULT_TASK_TYPE = AGENT_NAME


def live_task_types() -> list[str]:
    """The types that headless assistants and ORS clients can work on."""
    return [name for name, each in TASK_TYPES.items() if each.open_to_assistants]


def types_that_give_away(task_type: str) -> list[str]:
    """The types whose tasks show most of the answer to this type's task of the same key."""
    return [name for name, each in TASK_TYPES.items() if each.gives_away == task_type]
