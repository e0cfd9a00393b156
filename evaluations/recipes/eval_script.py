"""The recipe of a SWE-bench 5 row, which brings its own image and script."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from evaluations.errors import InputError

FOLDER = "/testbed"

_START, _END = ">>>>> Start Test Output", ">>>>> End Test Output"
_HEREDOC = re.compile(r"""(?<!<)<<-? ?["']?([A-Za-z_]\w*)""")
# The script resets and patches the tests itself. Our tree has them in place, and has no history.
_GIT = re.compile(
    r"git (?:-c \S+ )*(?:apply|checkout|restore|reset|clean|stash|status|show|diff|log|config|rm)\b"
)
_SHELL_SET_UP = re.compile(r"#!|set -\w+(?: pipefail)?$")
_PIPEFAIL = re.compile(r"^\s*set (?:-\w+ )*-\w*o pipefail\b", re.MULTILINE)
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")


def recipe_from_row(row: Mapping[str, Any]) -> dict[str, Any]:
    """Keys of benchmark.toml, or none for a row without an image. The test command gives the exit code."""
    image, script = row.get("image"), row.get("eval_script")
    if not image or not script:
        return {}
    if not isinstance(image, str) or not isinstance(script, str):
        raise InputError("Its image and eval_script must be text.")
    test_paths = set(
        re.findall(r"^(?:\+\+\+ b|--- a)/([^\t\r\n]+)", str(row.get("test_patch") or ""), re.MULTILINE)
    )
    kept = []
    heredoc_end, dropping = "", False
    for line in re.split(r"\r?\n", script):
        if heredoc_end:
            heredoc_end = "" if line.strip() == heredoc_end else heredoc_end
        elif _END in line:
            break
        else:
            heredoc = _HEREDOC.search(line)
            heredoc_end = heredoc[1] if heredoc else ""
            dropping = _START in line or _is_ours_to_do(line.strip(), test_paths)
        if not dropping:
            kept.append(line)
    test = "\n".join(kept).strip()
    if not test:
        raise InputError("Its eval_script has no test command.")
    if _PIPEFAIL.search(script) and _PIPE.search(test) and not _PIPEFAIL.search(test):
        test = f"set -o pipefail\n{test}"  # Or a last `| cat` would give the exit code.
    # Scripts install the project again, which must not wait for a network that is not there.
    env = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    if re.search(r"\btox\b", test):
        env["PYTEST_ADDOPTS"] = "-rA"  # The image has it in its tox.ini, which our tree replaces.
    return {"image": image, "folder": FOLDER, "install": [], "build": [], "env": env, "test": test}


def _is_ours_to_do(line: str, test_paths: set[str]) -> bool:
    if line.startswith("rm "):
        try:
            return not test_paths.isdisjoint(shlex.split(line))
        except ValueError:
            return False
    return bool(_GIT.match(line) or _SHELL_SET_UP.match(line))
