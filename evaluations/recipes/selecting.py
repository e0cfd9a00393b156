"""Choosing the files that {test_files} stands for."""

import posixpath
import re

from evaluations.recipes.project import Project
from evaluations.records import TaskRecord
from evaluations.reports.ids import files_named, names_a_file

_DATA_FOLDER = re.compile(
    r"(?:^|/)(?:test[-_]?data|regrtest_data|__(?:fixtures|mocks|snapshots)__|example_scripts|node_modules"
    r"|third[-_]?party|src/test/resources)/",
    re.IGNORECASE,
)
_MAYBE_DATA = re.compile(r"(?:^|/)(?:data|fixtures?|resources|samples|roots|snapshots|helpers?|support)/")
_FIXTURES = re.compile(r"(?:^|/)(?:fixtures?|(?:tests?|testing)/data)/")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|testing|specs?|__tests__|e2e)/", re.IGNORECASE)
_TEST_NAME = re.compile(
    r"^(?:unit)?tests?[-_.]|^unit-|^Test[A-Z]|[-_.](?:tests?|spec|unittest|cy)\.\w+$|(?:Tests?|TestCase|IT|Spec)\.\w+$"
)
_PYTHON_TESTS = r"^[ \t]*(?:async )?def test|^class \w*Test|^class .*\(.*Test|^from .*test.* import \*"
_JVM_TESTS = r"@(?:[\w.]*Test\w*|RunWith|Suite)\b|\bextends\s+\w*(?:Test|Spec)|:\s*\w*(?:Test|Spec)\w*\("
_DEFINES_TESTS = {
    extension: re.compile(pattern, re.MULTILINE)
    for extensions, pattern in {
        ".py": _PYTHON_TESTS,
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts": r"\b(?:describe|it|test|suite)(?:\.\w+)*\s*[(`]",
        ".java .kt .groovy .scala": _JVM_TESTS,
        ".c .cc .cpp .cxx": r"\b(?:\w*TEST\w*|SCENARIO|main)\s*\(",
        ".go": r"^func (?:Test|Example|Fuzz)",
        ".rs": r"#\[(?:\w+::)*\w*test\b",
        ".rb .php .cs .swift .ex .exs .sh .bats .t .pl .lua .dart .R .jl": r"(?i)test|describe",
    }.items()
    for extension in extensions.split()
}


def is_test_module(path: str, project: Project) -> bool:
    """Whether a runner can be pointed at this file: not data, not a helper, and not deleted."""
    folder, name = posixpath.split(path)
    pattern = _DEFINES_TESTS.get(posixpath.splitext(name)[1])
    if pattern is None or path not in project or name == "conftest.py" or _DATA_FOLDER.search(path):
        return False
    if _FIXTURES.search(path) and f"{folder}/__init__.py" not in project:
        return False
    named, placed = _TEST_NAME.search(name), _TEST_FOLDER.search(path)
    if not named and not (placed and not _MAYBE_DATA.search(path)) and not name.endswith(".rs"):
        return False
    if pattern.search(project.text(path)):
        return True
    # A well-named file may make its tests by other means, such as a macro or a plain script.
    return bool(named) and not _MAYBE_DATA.search(path) and not name.endswith((".go", ".java"))


def choose_test_files(record: TaskRecord, project: Project, hidden_paths: list[str]) -> list[str]:
    """The files that the dataset's ids name, and the test patch's modules unless those cover every id."""
    listed = [*(record.fail_to_pass or []), *(record.pass_to_pass or [])]
    named = files_named(listed, project.paths)
    if named and all(names_a_file(test) for test in record.fail_to_pass or []):
        return named
    return sorted({*named, *(path for path in hidden_paths if is_test_module(path, project))})
