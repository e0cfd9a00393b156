"""Virtual environments, dependency folders and IDE litter, which are no part of an answer."""

import re
from collections.abc import Collection, Iterable

DEPENDENCY_FOLDERS = re.compile(r"node_modules|bower_components|\.venv|\.tox|\.nox|\.eggs|.+\.egg-info")
LITTER_FOLDERS = re.compile(
    r"__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.ipynb_checkpoints|\.gradle|site-packages|__MACOSX"
    r"|\.(idea|vscode|vs|history|cursor|windsurf|codeium|claude|codex|gemini|amazonq|navie|appmap|aider\..+)"
)
LITTER_FILES = re.compile(
    r"\.DS_Store|Thumbs\.db|desktop\.ini|\._.+|\.aider\..+|\.coverage|\..+\.sw[op]|.+\.py[co]"
)
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta/history")


def find_litter(new_paths: Collection[str], start_paths: Iterable[str]) -> dict[str, str]:
    """Those of the new paths that stay out, each with the folder or file that it is listed under.

    A folder that the start tree has is the project's own, whatever it is called.
    """
    own: set[str] = set()
    for path in start_paths:
        while (path := path.rpartition("/")[0]) and path not in own:
            own.add(path)
    environments = {
        path.removesuffix(f"/{mark}")
        for path in new_paths
        for mark in ENVIRONMENT_MARKS
        if path.endswith(f"/{mark}")
    }
    found = {}
    for path in new_paths:
        names = path.split("/")
        folder = ""
        for name in names[:-1]:
            folder = f"{folder}/{name}" if folder else name
            named = DEPENDENCY_FOLDERS.fullmatch(name) or LITTER_FOLDERS.fullmatch(name)
            if folder not in own and (named or folder in environments):
                found[path] = f"{folder}/"
                break
        else:
            # Some package managers make their folder a link.
            if LITTER_FILES.fullmatch(names[-1]) or DEPENDENCY_FOLDERS.fullmatch(names[-1]):
                found[path] = path
    return found
