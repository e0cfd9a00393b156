"""What to tell someone who imports SWE-bench rows, before any time is spent on validating them."""

from collections.abc import Collection

from evaluations.formats.files.fields import Fields
from evaluations.records import TaskRecord
from evaluations.wording import some

# SWE-bench's names for its parsers, without "parse_log_".
READABLE = {
    *("pytest", "pytest_options", "pytest_v2", "django", "sympy", "seaborn", "matplotlib", "astroid"),
    *("flask", "marshmallow", "pvlib", "pyvista", "sqlfluff", "xarray", "pydicom", "requests", "pylint"),
    *("astropy", "scikit", "sphinx", "jest", "vitest", "tap", "calypso", "carbon", "grommet", "react_pdf"),
    *("eslint", "highlightjs", "prismjs", "p5js", "lighthouse", "doctest", "googletest", "gotest", "cargo"),
    *("maven", "gradle_custom"),
}
SHOWN_COLUMNS = 20


def notes_on(row: Fields, record: TaskRecord, used: Collection[str]) -> list[str]:
    """Each follows a count of the rows that it holds for."""
    notes = []
    parser = row.word("log_parser")
    if not record.recipe:
        notes.append(
            "without an `image` and an `eval_script`. "
            "The recipe is detected from the repository, except where benchmark.toml gives it."
        )
    elif parser and parser.removeprefix("parse_log_") not in READABLE:
        notes.append(
            f"with the `log_parser` {parser[:60]}, for a runner that Goldrun has no reader for. "
            "Expect a quarantine, unless `test` in benchmark.toml writes a JUnit report or the task is set "
            "to manual review."
        )
    if unused := row.names_besides(used):
        notes.append(f"with columns that are not used: {some(unused, SHOWN_COLUMNS)}.")
    return notes
