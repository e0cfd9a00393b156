"""What an assistant in a live sandbox is told."""

from evaluations.models import Tool, Version

STATIC_FOLDER = "/static"


def episode_prompt(version: Version, tool: Tool | None = None) -> str:
    task_type = version.task.type
    where = task_type.where_to_work
    if task_type.assets_tree(version.content):
        where += f" The task's data files are in {STATIC_FOLDER}."
    prompt = f"{version.prompt.rstrip()}\n\n{where}".rstrip()
    return tool.setup.prompt(prompt) if tool else prompt
