"""Lists a checkout's modules and public names, with their arguments.

At a release, store the list for later releases to be held against:
`python -m tests.compatibility.public_names > tests/compatibility/releases/VERSION.txt`
"""

import ast
import inspect
import os
from enum import Enum
from importlib import import_module
from pathlib import Path

PACKAGES = ("evaluations", "workers", "webapp")
# Importing these starts them.
PROGRAMS = ("webapp.__main__",)


def arguments_of(value):
    """Such as `task, tool=, *, user=, **`, where `=` marks a default. None for what takes no arguments."""
    if not callable(value):
        return None
    if inspect.isclass(value) and issubclass(value, Enum):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    words = []
    for each in parameters:
        if each.kind == each.KEYWORD_ONLY and not {"*", "*args"} & set(words):
            words.append("*")
        plain = each.name + "=" * (each.default is not each.empty)
        words.append({each.VAR_POSITIONAL: "*args", each.VAR_KEYWORD: "**"}.get(each.kind, plain))
    return words


def _defined(body):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in getattr(node, "targets", None) or [node.target]:
                yield from ((name.id, node) for name in ast.walk(target) if isinstance(name, ast.Name))


def _lines(prefix, owner, body):
    for name, node in dict(_defined(body)).items():
        if name.startswith("_") or name == "Meta" or not hasattr(owner, name):
            continue
        value = getattr(owner, name)
        words = arguments_of(value) if isinstance(node, ast.FunctionDef | ast.ClassDef) else None
        yield prefix + name + ("" if words is None else f"({', '.join(words)})")
        if isinstance(node, ast.ClassDef):
            yield from _lines(f"{prefix}{name}.", value, node.body)


def public_names(root):
    for path in sorted(path for package in PACKAGES for path in (root / package).rglob("*.py")):
        name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        if name not in PROGRAMS:
            yield name
            yield from _lines(f"{name}:", import_module(name), ast.parse(path.read_bytes()).body)


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    django.setup()
    print("\n".join(public_names(Path.cwd())))
