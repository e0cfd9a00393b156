"""Messages that pages share with commands, reworded for someone who has a form and no command line."""

FIELDS = {"--tool_name": "Tool", "--task_type": "Task type", "--subset": "Subset"}
ON_ITS_PAGE = "Hand it in on its task's own page."

# Whole phrases first, where no field stands for the flag.
PHRASES = {
    "Say which task this answers, with --task KEY.": f"It does not name its task. {ON_ITS_PAGE}",
    "so it needs --task to say which problem it solves.": f"which does not name its problem. {ON_ITS_PAGE}",
    "a solution folder needs --task.": "a solution folder is handed in on its task's own page.",
    "Say which chain they answer and which tool wrote them, with --task PROBLEM/LANGUAGE and --tool_name.": (
        "Hand each in on its checkpoint's own page."
    ),
    "Clone that, and name it with --problems.": "Import a zip of that repository instead.",
    "--problems must name": "The problems must be in",
    ", the file that --config names.": ".",
    "Give --config instead.": "Fill in benchmark.toml instead.",
    "Give one, such as with --tool_name.": "Give it one.",
    "or give --task_type.": "or choose the task type.",
    "Mend the recipe, or run `goldrun validate --again`.": "Mend the recipe, or validate the task again.",
    **{flag: f"the field “{label}”" for flag, label in FIELDS.items()},
}


def without_flags(message: str) -> str:
    """A message with no flag comes back as it is, so one that is marked as safe stays so."""
    for phrase, wording in PHRASES.items():
        if phrase in str(message):
            message = str(message).replace(phrase, wording)
    return message
