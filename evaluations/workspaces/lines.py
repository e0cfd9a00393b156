"""The lines that an evaluator copies into a terminal.

Each is a throwaway git alias, which git runs in its own shell at the top of the repository. So one line
serves bash, zsh and PowerShell alike, provided that it holds no quotation mark of its own.
"""

import re

from evaluations.errors import InputError
from evaluations.workspaces.handout import AUTHOR_ADDRESS

KEPT_FOLDERS = ("node_modules", ".venv*/", "venv*/", "*.egg-info/")

# A copy of the index gathers new and uncommitted files, and leaves the evaluator's own staging alone.
_GATHER = (
    "set -f; export GIT_INDEX_FILE=.git/hand-in; cp -p .git/index .git/hand-in"
    " && git add -u && git add -A . :!*node_modules/* :!*site-packages/*"
)


def _alias(name: str, script: str) -> str:
    return f"git -c 'alias.{name}=!{script}' {name}"


def _in_this_task(commit: str) -> str:
    return f"git cat-file -e {commit} || {{ echo This folder does not hold this task.; exit 1; }}"


def _plain(url: str) -> str:
    if not re.fullmatch(r"[\w.:/\[\]%~-]+", url, re.ASCII):
        raise InputError("The site's address holds characters that cannot go into a command.")
    return url


def clone_line(url: str) -> str:
    return f"git clone {_plain(url)}"


def push_line(url: str, commit: str) -> str:
    identity = "-c user.name=Evaluator -c user.email=evaluator@goldrun.invalid"
    work = f"c=$(git {identity} commit-tree -p {commit[:12]} -m Work $(git write-tree))"
    push = f"git push -q --no-verify {_plain(url)} $c:refs/heads/work"
    return _alias("hand-in", f"{_in_this_task(commit[:12])}; {_GATHER} && {work} && {push}")


def patch_line(commit: str, file_name: str) -> str:
    """Git writes the file itself, because PowerShell's `>` would encode it anew."""
    write = f"git diff-index --cached -p -M --binary --output=../{file_name} {commit[:12]}"
    return _alias("patch", f"{_in_this_task(commit[:12])}; {_GATHER} && {write} && echo Wrote ../{file_name}")


def move_on_line(url: str) -> str:
    """Replaces the whole `.git`, so that no commit, stash or object of the last task is left."""
    steps = [
        "rm -rf .git/next",
        f"git clone -q -n {_plain(url)} .git/next",
        "mv .git/next/.git .git-next",
        "rm -rf .git",
        "mv .git-next .git",
        "git reset -q --hard",
        "git clean -qffdx " + " ".join(f"-e {folder}" for folder in KEPT_FOLDERS),
        "echo Ready.",
    ]
    is_ours = f"git log --all --max-parents=0 --format=%ae | grep -q {AUTHOR_ADDRESS}"
    guard = f"{is_ours} || {{ echo This folder is not a Goldrun workspace.; exit 1; }}"
    return _alias("move-on", f"set -f; {guard}; {' && '.join(steps)}")
