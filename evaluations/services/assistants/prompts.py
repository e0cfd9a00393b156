"""What an assistant in a live sandbox is told."""

from evaluations.models import Version

STATIC_FOLDER = "/static"


def episode_prompt(version: Version) -> str:
    task_type = version.task.type
    where = task_type.where_to_work
    if task_type.assets_tree(version.content):
        where += f" The task's data files are in {STATIC_FOLDER}."
    return f"{version.prompt.rstrip()}\n\n{where}".rstrip()
