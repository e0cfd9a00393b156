"""SWE-bench's predictions: JSONL, a JSON list, or a JSON object keyed by instance."""

from collections.abc import Iterator

from evaluations.formats.files.fields import Fields
from evaluations.formats.sources import Source, has_fields
from evaluations.formats.swebench_tasks import instance_id
from evaluations.records import Prediction, ReadOptions


def recognises(source: Source) -> bool:
    return has_fields(source, "model_patch") or has_fields(source, "instance_id", "model_name_or_path")


def read(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    for origin, raw in source.rows():
        row = Fields(origin, raw)
        task = instance_id(row)
        if options.task not in ("", task):
            continue
        tool = options.tool_name or row.word("model_name_or_path")
        if not tool:
            raise row.error("model_name_or_path is missing. Add it, or name the tool with --tool_name.")
        if "model_patch" not in row:
            raise row.error("model_patch is missing. Write null where the tool gave no patch.")
        yield Prediction(
            origin=origin,
            task=task,
            tool=tool,
            task_type=options.task_type or row.word("task_type"),
            patch=row.answer("model_patch"),
            sample=row.number("sample") if row.word("sample") else None,
            against_base=row.get("against_base") is True,
        )
