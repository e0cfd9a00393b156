"""Samples for function tasks: rows with a solution or a completion, or EvoEval's folders of programs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evaluations.errors import InputError
from evaluations.formats.files.fields import Fields
from evaluations.formats.files.rows import read_bytes
from evaluations.formats.sources import Source, has_fields
from evaluations.records import Prediction, ReadOptions
from evaluations.task_types.function import FUNCTION_NAME
from evaluations.text import decode_text

FOLDER_DEPTH = 4
PROBLEM_FOLDER = re.compile(r"(?!checkpoint_)(.+)_(\d+)", re.I)
MODEL_FOLDER = re.compile(r"(.+)_temp_\d+(\.\d+)?")
PROGRAM = re.compile(r"\d+\.py", re.I)
PUBLISHED_SUBSET = re.compile(
    r"EvoEval_(difficult|creative|subtle|combine|tool_use|verbose|concise)|HumanEval(Plus)?", re.I
)
TOOL_FIELDS = ("tool_name", "model_name_or_path", "model")


def recognises(source: Source) -> bool:
    if source.is_folder:
        return any(_programs(source))
    if source.path.suffix.lower() == ".py":
        return True
    return any(has_fields(source, "task_id", answer) for answer in ("solution", "completion"))


def read(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    if source.is_folder:
        predictions = _from_folder(source, options)
    elif source.path.suffix.lower() == ".py":
        predictions = _from_program(source, options)
    else:
        predictions = _from_rows(source, options)
    for prediction in predictions:
        # The row and --task may each leave out the subset.
        shorter, longer = sorted((prediction.task, options.task or prediction.task), key=len)
        if f"/{longer}".endswith(f"/{shorter}"):
            yield replace(prediction, task=longer)


def _hint(name: str) -> str:
    """The subset that a file or folder is named after, if it is one of the published ones."""
    found = PUBLISHED_SUBSET.search(name)
    return found[0] if found else ""


def _key(task_id: str, options: ReadOptions) -> str:
    if options.subset and not (task_id.startswith(f"{options.subset}/") and task_id.count("/") > 1):
        return f"{options.subset}/{task_id}"
    return task_id


def _from_rows(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    for origin, row in source.rows():
        fields = Fields(origin, row)
        answers = [name for name in ("solution", "completion") if name in fields]
        if not answers:
            raise fields.error("it has neither a solution nor a completion.")
        # A null answer is a model that said nothing, which is a result and not a broken file.
        answer = next((name for name in answers if fields.text(name)), "completion")
        yield Prediction(
            origin=origin,
            task=_key(fields.word("task_id", required=True), options),
            tool=options.tool_name or next(filter(None, map(fields.word, TOOL_FIELDS)), ""),
            task_type=FUNCTION_NAME,
            text={answer: fields.text(answer)},
            hint=_hint(source.stem),
        )


def _programs(source: Source) -> Iterator[Path]:
    return (
        path
        for path in source.walk(FOLDER_DEPTH)
        if PROGRAM.fullmatch(path.name) and PROBLEM_FOLDER.fullmatch(path.parent.name)
    )


def _from_folder(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    """`<model>_temp_0.0/<dataset>/EvoEval_7/0.py`, entered at any level."""
    for path in _programs(source):
        program = source.child(path)
        problem, dataset, *above = path.absolute().parents
        model = MODEL_FOLDER.fullmatch(above[0].name) if above else None
        yield Prediction(
            origin=program.name,
            task=_key("/".join(problem.name.rsplit("_", 1)), options),
            tool=options.tool_name or (model[1] if model else ""),
            task_type=FUNCTION_NAME,
            text={"solution": _text(program)},
            sample=int(path.stem),
            hint=_hint(dataset.name),
        )


def _from_program(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    if not options.task:
        raise InputError(f"{source.name} is one solution, so it needs --task to say which problem it solves.")
    yield Prediction(
        origin=source.name,
        task=_key(options.task, options),
        tool=options.tool_name,
        task_type=FUNCTION_NAME,
        text={"solution": _text(source)},
    )


def _text(source: Source) -> str:
    return decode_text(read_bytes(source.path, source.name, "patch_mb"), source.name)
