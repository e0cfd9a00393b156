"""The tools of an ORS episode: their names, descriptions and arguments."""

from typing import Any

from pydantic import AliasChoices, BaseModel, Field

BASH_SECONDS = 300
PATH = "An absolute path, or one relative to the working folder."


class Bash(BaseModel):
    """Run a shell command in the working folder. Each call is a new shell, stopped after 300 seconds."""

    command: str


class StrReplace(BaseModel):
    """Replace text that occurs exactly once in a file."""

    path: str = Field(description=PATH)
    old_str: str = Field(min_length=1)
    new_str: str = ""


class View(BaseModel):
    """Show a file with line numbers, or list a folder."""

    path: str = Field(description=PATH)
    view_range: list[int] | None = Field(
        None, min_length=2, max_length=2, description="The first and last line; -1 is the file's end."
    )


class CreateFile(BaseModel):
    """Write a file, replacing any that is there."""

    path: str = Field(description=PATH)
    content: str = Field(validation_alias=AliasChoices("content", "file_text"))


class SubmitAnswer(BaseModel):
    """Hand in the work for grading against hidden tests. This ends the episode."""


SUBMIT = "submit_answer"
TOOLS: dict[str, type[BaseModel]] = {
    "bash": Bash,
    "str_replace": StrReplace,
    "view": View,
    "create_file": CreateFile,
    SUBMIT: SubmitAnswer,
}


def tool_list() -> list[dict[str, Any]]:
    return [
        {"name": name, "description": tool.__doc__, "input_schema": tool.model_json_schema()}
        for name, tool in TOOLS.items()
    ]
