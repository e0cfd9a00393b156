"""Agent tasks: the base commit and the issue's text."""

from evaluations.records import TaskRecord
from evaluations.task_types.base import Content
from evaluations.task_types.repository import AGENT_NAME
from evaluations.task_types.repository.base import RepositoryType
from evaluations.trees.mirror import Mirror


class AgentType(RepositoryType):
    name = AGENT_NAME
    label = "Agent"
    summary = "The assistant gets a description of the problem and the whole repository, and works by itself."
    where_to_work = "Resolve this by changing the repository in the working folder."
    asks_for_whole_fix = True

    def pose(self, mirror: Mirror, record: TaskRecord, content: Content) -> Content:
        return content


AGENT = AgentType()
