"""A repository's own lint and type checks, run on a resolved patch. They never touch its verdict."""

import json
import posixpath
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from evaluations.digests import digest_of
from evaluations.sandbox import Command, SandboxSpec
from evaluations.task_types.base import Content, RunContext

SECONDS = 300
# By check: its command, and the files that show that a project uses it, each with what it must hold.
PYTHON_CHECKS = {
    "lint": [
        ("ruff check --no-fix .", {"ruff.toml": "", ".ruff.toml": "", "pyproject.toml": "[tool.ruff"}),
        ("flake8", {".flake8": "", "setup.cfg": "[flake8]", "tox.ini": "[flake8]"}),
    ],
    "types": [
        ("mypy", {"mypy.ini": "", ".mypy.ini": "", "pyproject.toml": "[tool.mypy", "setup.cfg": "[mypy]"})
    ],
}
NPM_SCRIPTS = {
    "lint": ("lint", "check:lint", "test:lint"),
    "types": ("typecheck", "type-check", "check:type", "check:types", "test:types"),
}
OTHER_CHECKS = {"go.mod": {"lint": "go vet ./..."}}
MOST_REMEMBERED = 10_000

# By task content and sandbox: the checks that gold passes.
_gold_passes: dict[str, list[str]] = {}


def detect_checks(read: Callable[[str], bytes | None]) -> dict[str, str]:
    """From the files at a project's top. One whose program is missing fails on gold, and so never counts."""
    found: dict[str, str] = {}
    for name, candidates in PYTHON_CHECKS.items():
        for command, signs in candidates:
            if any(
                (text := read(path)) is not None and sign.encode() in text for path, sign in signs.items()
            ):
                found.setdefault(name, command)
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        scripts = json.loads(read("package.json") or "{}").get("scripts", {})
        for name, usual in NPM_SCRIPTS.items():
            # A script that mends the code would pass whatever it was given.
            if script := next(
                (s for s in usual if s in scripts and not re.search("--(fix|write)", scripts[s])), ""
            ):
                found.setdefault(name, f"npm run {script}")
    for manifest, checks in OTHER_CHECKS.items():
        if read(manifest) is not None:
            found = checks | found
    return found


def checks_of(context: RunContext, content: Content) -> Mapping[str, str]:
    if content.recipe.checks is not None:
        return content.recipe.checks
    folder = content.recipe.workdir
    return detect_checks(
        lambda name: context.mirror.read_file(content.gold_tree, posixpath.normpath(f"{folder}/{name}"))
    )


def run_checks(
    context: RunContext, content: Content, spec: SandboxSpec, solution_tree: str
) -> dict[str, bool]:
    """Whether the patch passes each check that gold passes. No hidden test is in either tree."""
    if not content.gold_tree or not (checks := checks_of(context, content)):
        return {}
    key = digest_of(content.gold_tree, spec.tree, spec.recipe.to_json(), dict(checks))
    if (counted := _gold_passes.get(key)) is None:
        on_gold = _run(context, spec, content.gold_tree, checks, " on gold")
        counted = [name for name, passed in on_gold.items() if passed]
        if len(_gold_passes) >= MOST_REMEMBERED:
            _gold_passes.clear()
        _gold_passes[key] = counted
    return _run(context, spec, solution_tree, {name: checks[name] for name in counted}, "") if counted else {}


def _run(
    context: RunContext, spec: SandboxSpec, tree: str, checks: Mapping[str, str], where: str
) -> dict[str, bool]:
    """One that met a limit is unknown, and so is every one after it."""
    recipe, passed = spec.recipe, {}
    with context.sandbox(spec, tree) as sandbox:
        for name, script in checks.items():
            command = Command(script, min(recipe.timeout_seconds, SECONDS), recipe.workdir, recipe.env)
            ended = context.run(sandbox, f"{name}{where}", command)
            if ended.limit:
                break
            passed[name] = ended.code == 0
    return passed
