"""Edit tasks: the rest of the fix is in place, and one named file is left to change."""

from dataclasses import replace

from evaluations.patches.parts import edit_start, without_part
from evaluations.records import TaskRecord
from evaluations.task_types.base import Content
from evaluations.task_types.repository import AGENT_NAME, EDIT_NAME
from evaluations.task_types.repository.base import RepositoryType
from evaluations.trees.mirror import Mirror
from evaluations.trees.paths import show_path
from evaluations.wording import some


class EditType(RepositoryType):
    name = EDIT_NAME
    label = "Edit"
    summary = "The rest of the fix is in place. The assistant changes one named file as the prompt says."
    has_upstream_base = True
    gives_away = AGENT_NAME

    def pose(self, mirror: Mirror, record: TaskRecord, content: Content) -> Content:
        patches = (content.base_tree, record.gold_patch, record.part_patch)
        start, path = edit_start(mirror, *patches)
        return replace(
            content,
            start_tree=start,
            prompt=_whole_prompt(record.prompt, path),
            data=content.data
            | {
                "file": path,
                "edit_prompt": record.prompt,
                "protected": self.is_protected(mirror, content)(path),
            },
            trees=content.trees | {"upstream_base": without_part(mirror, *patches)},
        )

    def record_of(self, mirror: Mirror, content: Content) -> TaskRecord:
        return replace(super().record_of(mirror, content), prompt=self.written_prompt(content))

    def written_prompt(self, content: Content) -> str:
        return content.data.get("edit_prompt", content.prompt)

    def with_prompt(self, content: Content, prompt: str) -> Content:
        whole = _whole_prompt(prompt, content.data["file"])
        return replace(content, prompt=whole, data=content.data | {"edit_prompt": prompt})

    def file_to_edit(self, content: Content) -> str:
        return content.data["file"]

    def unfit(self, content: Content) -> str:
        if content.data["protected"]:
            return f"The file to edit, {content.data['file']}, is protected, so no change to it would count."
        return super().unfit(content)

    def flags(self, mirror: Mirror, content: Content, solution_tree: str) -> list[str]:
        flags = super().flags(mirror, content, solution_tree)
        changed = set(map(show_path, mirror.changes(content.start_tree, solution_tree)))
        if others := sorted(changed - {show_path(content.data["file"])}):
            flags.append(f"Changes more than the task's file: {some(others)}.")
        return flags


def _whole_prompt(written: str, path: str) -> str:
    return f"{written.rstrip()}\n\nChange only the file `{path}`, and leave the tests alone."


EDIT = EditType()
