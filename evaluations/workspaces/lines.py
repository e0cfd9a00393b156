"""The lines that an evaluator copies into a terminal.

Each is a throwaway git alias, which git runs in its own shell at the top of the repository. So one line
serves bash, zsh and PowerShell alike, provided that it holds no quotation mark of its own.
"""

import re
from collections.abc import Sequence

from evaluations.errors import InputError
from evaluations.workspaces.handout import AUTHOR_ADDRESS

KEPT_FOLDERS = ("node_modules", ".venv*/", "venv*/", "*.egg-info/")
_OTHER_FOLDER = "{ echo This folder does not hold this task.; exit 1; }"

# A copy of the index gathers new and uncommitted files, and leaves the evaluator's own staging alone.
_GATHER = (
    "set -f; export GIT_INDEX_FILE=.git/hand-in; cp -p .git/index .git/hand-in"
    " && git add -u && git add -A . :!*node_modules/* :!*site-packages/*"
)


# What the assistant has committed is in the index already, and most of an environment is no package.
_DROP_LITTER = (
    "git diff-index --cached -z --name-only --diff-filter=A $b --"
    " *node_modules/* *site-packages/* *__pycache__/* .venv/* */.venv/*"
    " $(git diff-index --cached --name-only --diff-filter=A $b -- */pyvenv.cfg"
    " | sed -e s,pyvenv.cfg,*, -e s,[[:space:]],?,g) | git update-index -z --force-remove --stdin"
)


def _alias(name: str, script: str) -> str:
    return f"git -c 'alias.{name}=!{script}' {name}"


def _in_this_task(commit: str, url: str = "", earlier: Sequence[str] = ()) -> str:
    """A folder that holds one of the `earlier` commits fetches this one, which changes none of its files."""
    known = " || ".join(f"git cat-file -e {each[:12]}" for each in earlier)
    fetch = f" || {{ {{ {known}; }} 2>/dev/null && git fetch -q {_plain(url)}; }}" if earlier else ""
    return f"git cat-file -e {commit[:12]} 2>/dev/null{fetch} || {_OTHER_FOLDER}"


def _plain(url: str) -> str:
    if not re.fullmatch(r"[\w.:/\[\]%~-]+", url, re.ASCII):
        raise InputError("The site's address holds characters that cannot go into a command.")
    return url


def clone_line(url: str) -> str:
    return f"git clone {_plain(url)}"


def push_line(url: str, commit: str, earlier: Sequence[str] = ()) -> str:
    identity = "-c user.name=Evaluator -c user.email=evaluator@goldrun.invalid"
    work = f"c=$(git {identity} commit-tree -p {commit[:12]} -m Work $(git write-tree))"
    push = f"git push -q --no-verify {_plain(url)} $c:refs/heads/work"
    return _alias("hand-in", f"{_in_this_task(commit, url, earlier)}; {_GATHER} && {work} && {push}")


def patch_line(commit: str, file_name: str, url: str = "", earlier: Sequence[str] = ()) -> str:
    return _patch_line(f"{_in_this_task(commit, url, earlier)}; b={commit[:12]}", file_name)


def patch_line_for_any(starts: Sequence[str], file_name: str) -> str:
    """For a folder that need not be a workspace: a patch against the first of these trees that it holds."""
    find = (
        f"for b in {' '.join(each[:12] for each in starts)}; do git cat-file -e $b 2>/dev/null && break; done"
    )
    return _patch_line(f"{find}; git cat-file -e $b 2>/dev/null || {_OTHER_FOLDER}", file_name)


def _patch_line(find_base: str, file_name: str) -> str:
    """Git writes the file itself, because PowerShell's `>` would encode it anew."""
    write = f"git diff-index --cached -p -M --binary --output=../{file_name} $b"
    return _alias(
        "patch", f"{find_base}; {_GATHER} && {_DROP_LITTER} && {write} && echo Wrote ../{file_name}"
    )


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
