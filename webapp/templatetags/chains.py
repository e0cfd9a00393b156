"""Parts of the pages of iterative tasks."""

from django import template

from evaluations.models import Task
from evaluations.services.grading.chains import tasks_of

register = template.Library()
register.simple_tag(tasks_of, name="chain_tasks")


@register.filter
def checkpoint_number(task: Task) -> str:
    return task.key.rpartition("/")[2]
