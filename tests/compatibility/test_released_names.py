import ast
import subprocess
import sys
from functools import reduce
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import pytest

from evaluations.compatibility.table import MOVED
from tests.compatibility.public_names import PACKAGES, arguments_of

ROOT = Path(__file__).parents[2]
RELEASES = sorted((Path(__file__).parent / "releases").glob("*.txt"))


def refusal(old, new):
    """Why some call that fitted the old arguments does not fit the new, or ""."""

    def positional(words):
        return [word.rstrip("=") for word in takewhile(lambda word: not word.startswith("*"), words)]

    def required(words):
        return {word for word in words if word.isidentifier()}

    if positional(new)[: len(positional(old))] != positional(old):
        return "its positional arguments changed"
    if added := required(new) - required(old):
        return f"it now needs {sorted(added)}"
    lost = {word.rstrip("=") for word in old} - {word.rstrip("=") for word in new} - {"*"}
    if "**" in new:
        lost &= {"*args"}
    return f"it no longer takes {sorted(lost)}" if lost else ""


def fault(line):
    name, bracket, arguments = line.partition("(")
    module, _, attributes = name.partition(":")
    try:
        value = reduce(getattr, attributes.split(".") if attributes else [], import_module(module))
    except (ImportError, AttributeError) as error:
        return str(error)
    if not bracket:
        return ""
    old, new = [word for word in arguments.rstrip(")").split(", ") if word], arguments_of(value)
    return "it cannot be called" if new is None else refusal(old, new)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_every_released_name_still_imports_and_takes_its_old_arguments(release):
    lines = release.read_text().splitlines()
    assert len(lines) > 1000
    assert [f"{line}: {why}" for line in lines if (why := fault(line))] == []


@pytest.mark.parametrize(
    ("old", "new", "fits"),
    [
        ("a b=", "a b= c= * d=", True),
        ("a * b=", "a **", True),
        ("a b", "b a", False),
        ("a b=", "a b", False),
        ("a", "a * b", False),
        ("a * b=", "a", False),
        ("a **", "a * b=", False),
    ],
)
def test_the_check_tells_a_break_from_an_addition(old, new, fits):
    assert (not refusal(old.split(), new.split())) == fits


def test_the_table_holds_only_released_names():
    released = {line.partition("(")[0] for path in RELEASES for line in path.read_text().splitlines()}
    assert set(MOVED) - released == set()


def test_an_old_name_is_the_same_object_as_its_new_one():
    from workers.bench import WorkerBench

    from evaluations.services import standing
    from evaluations.services.grading import counting
    from workers.context import WorkerContext

    assert (standing.recount, WorkerBench) == (counting.recount, WorkerContext)


def test_an_old_name_works_as_a_program_s_first_import():
    script = "from webapp.cli import main; import sys; sys.argv[1:] = ['--help']; main()"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert "usage: goldrun" in done.stdout, done.stderr


def test_goldrun_itself_uses_no_old_name():
    """The type checker and the import contracts cannot follow one."""
    used = {
        name
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom)
        for each in node.names
        for name in (node.module, f"{node.module}.{each.name}", f"{node.module}:{each.name}")
    }
    assert used & set(MOVED) == set()
