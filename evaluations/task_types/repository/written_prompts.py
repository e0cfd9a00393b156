"""The part of a repository task's prompt that a person wrote, and that a maintainer may replace."""

from dataclasses import replace

from evaluations.task_types.base import Content


def edit_prompt(written: str, path: str) -> str:
    return f"{written.rstrip()}\n\nChange only the file `{path}`, and leave the tests alone."


def written_prompt(content: Content) -> str:
    return content.data.get("edit_prompt", content.prompt)


def with_prompt(content: Content, written: str) -> Content:
    """The same task with that part replaced."""
    if "file" not in content.data:
        return replace(content, prompt=written)
    whole = edit_prompt(written, content.data["file"])
    return replace(content, prompt=whole, data=content.data | {"edit_prompt": written})
