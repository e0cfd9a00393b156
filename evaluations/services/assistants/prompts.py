"""What an assistant in a live sandbox is told."""

from evaluations.models import Version

FUNCTION_FOLDER = "/app"
STATIC_FOLDER = "/static"
WHERE_TO_WORK = {
    "function": f"Write your answer in solution.py in the working folder: {FUNCTION_FOLDER}/solution.py.",
    "agent": "Resolve this by changing the repository in the working folder.",
    "edit": "The repository is in the working folder.",
    "iterative": "Write the program in the working folder, building on whatever is already there.",
}


def episode_prompt(version: Version) -> str:
    """A terminal task's instruction stands alone, as it does under Harbor."""
    where = WHERE_TO_WORK.get(version.task.task_type, "")
    if "assets" in version.trees:
        where += f" The task's data files are in {STATIC_FOLDER}."
    return f"{version.prompt.rstrip()}\n\n{where}".rstrip()
