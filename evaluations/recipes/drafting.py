"""Drafting benchmark.toml from a LiveSWEBench checkout, whose source is read as data and never run."""

import ast
import re
import warnings
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.recipes.ecosystems.gradle import REPORTS as GRADLE_REPORTS
from evaluations.recipes.writing import repo_table
from evaluations.text import decode_text

_SOURCE = "liveswebench/util/repo.py"
_HEADER = """\
# Drafted from the commands in a LiveSWEBench checkout. Try each recipe before you rely on it:
# databases, and quirks that depend on a task's number, are not drafted.
"""
_TOUCHES = re.compile(r"diff --git a/([\w./-]*)")
# Steps that set up the host, which the image does here.
_HOST_STEP = re.compile(r"nvm |python3? -m venv |(?:source|\.) \S*activate$|export JAVA_HOME=|rm -rf build$")
_ADAPTED = (
    (r"^mkdir (?!-)", "mkdir -p "),
    (r"^pytest\b", "pytest --continue-on-collection-errors --junitxml={report}"),
    (r"^ctest\b", "ctest --output-junit {report}"),
    (r"\bruntests\.py\b", "runtests.py --verbosity 2"),
    (r"^\./gradlew (?:clean )?", "./gradlew --offline --continue "),
    (r"\bnpm run test\S*$", r"\g<0> -- --verbose"),
    (r"\bpnpm run test\S*$", r"\g<0> --verbose"),
    (r"\{groups\}", "--reporter=list {test_files}"),
)


def draft_config(folder: Path) -> str | None:
    """The draft for the checkout that `folder` is, or lies in. None if there is no such checkout."""
    places = [folder.resolve(), *folder.resolve().parents[:4]]
    source = next((place / _SOURCE for place in places if (place / _SOURCE).is_file()), None)
    if source is None:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(decode_text(source.read_bytes(), _SOURCE))
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InputError(f"{_SOURCE} cannot be read as Python: {error}. Give --config instead.") from None
    calls = [
        node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) == "Repo"
    ]
    repos = {repo["name"]: repo for repo in map(_literals, calls) if isinstance(repo.get("name"), str)}
    return "\n".join([_HEADER, *(_table(name, repo) for name, repo in repos.items())]) if repos else None


def _literals(call: ast.Call) -> dict[str, Any]:
    found = {}
    for keyword in call.keywords:
        try:
            found[keyword.arg or ""] = ast.literal_eval(keyword.value)
        except (ValueError, TypeError):
            continue  # It is computed, and would have to be run.
    return found


def _steps(commands: Any) -> list[str]:
    listed = commands if isinstance(commands, list) else [commands]
    return [step for step in listed if isinstance(step, str) and step.strip() and not _HOST_STEP.match(step)]


def _one_shell(steps: list[str]) -> list[str]:
    """Upstream's steps share a shell, and ours do not, so those after a `cd` stay together."""
    first = next(
        (index for index, step in enumerate(steps) if step.startswith(("cd ", "export "))), len(steps)
    )
    return [*steps[:first], *([" && ".join(steps[first:])] if steps[first:] else [])]


def _test_keys(commands: Any) -> dict[str, Any]:
    steps = _steps(commands)
    for pattern, replacement in _ADAPTED:
        steps = [re.sub(pattern, replacement, step) for step in steps]
    keys: dict[str, Any] = {"test": " && ".join(steps)} if steps else {}
    return keys | ({"reports": [GRADLE_REPORTS]} if any("gradlew" in step for step in steps) else {})


def _image_keys(commands: str) -> dict[str, str]:
    node, java = re.search(r"nvm install (\d+)", commands), re.search(r"java_home -v (\d+)", commands)
    if node and "pip install" in commands:
        copy = f"COPY --from=node:{node[1]}-bookworm /usr/local /usr/local"
        return {"dockerfile": f"FROM python:3.12-bookworm\n{copy}"}
    if node:
        return {"image": f"node:{node[1]}"}
    return {"image": f"gradle:jdk{java[1]}"} if java else {}


def _table(name: str, repo: dict[str, Any]) -> str:
    keys: dict[str, Any] = {}
    if isinstance(repo.get("github_path"), str):
        keys["url"] = f"https://github.com/{repo['github_path']}.git"
    keys |= _image_keys(repr(repo))
    if install := _one_shell(_steps(repo.get("install_cmd"))):
        keys["install"] = (["corepack enable"] if "pnpm" in repr(install) else []) + install
    keys["build"] = _one_shell(_steps(repo.get("pre_test_cmd")))
    if isinstance(repo.get("ignore"), str):
        keys["ide_ignore"] = repo["ignore"].split()
    overrides, notes = [], ""
    for field in ("test_cmd", "test_regex_cmd"):
        for sign, commands in (repo[field] if isinstance(repo.get(field), dict) else {}).items():
            touches = _TOUCHES.match(str(sign).replace("\\/", "/"))
            if sign == "default":
                keys |= _test_keys(commands)
            elif touches and touches[1].strip("/"):
                overrides.append({"when": {"touches": f"{touches[1].strip('/')}/**"}} | _suite_keys(commands))
            else:
                notes += f"# Not drafted: test patches that hold {sign!r} run {_steps(commands)[-1:]!r}.\n"
    return notes + repo_table(name, keys | {"overrides": overrides})


def _suite_keys(commands: Any) -> dict[str, Any]:
    if not isinstance(commands, dict):
        return _test_keys(commands)
    keys, server = _test_keys(commands.get("test")), commands.get("server")
    if isinstance(server, dict) and server.get("command") and server.get("ready_string"):
        keys["server"] = {"command": str(server["command"]), "ready": str(server["ready_string"])}
    return keys
