"""Signs, in the text around a diff, of changes that the diff itself does not hold."""

import re

from evaluations.patches.headers import tidy
from evaluations.patches.patch import FilePatch
from evaluations.trees.paths import decode_path, path_problem

_OTHER_FORMATS = {
    "a SEARCH/REPLACE block": re.compile(rb"\s*(?:<{4,}|-{5,}) ?(?:SEARCH|ORIGINAL)>?\s*$"),
    "an edit in the format of apply_patch": re.compile(rb"\*\*\* (?:Update|Add|Delete) File: "),
    "a context diff": re.compile(rb"\*\*\* \d+(?:,\d+)? \*\*\*\*$"),
    "a tool's call to edit a file": re.compile(rb"\s*<(?:old_str(?:ing)?|write_to_file|replace_in_file)>"),
}
_ONLY_IN = re.compile(rb"Only in (.{1,4000}?): (.{1,300})")
_DIFFERS = re.compile(rb"(?:Files \S+ and|File \S+ is a [a-z ]+ while file) (\S+) (?:differ|is a [a-z ]+)")
_LITTER = re.compile(
    r"(?:^|/)(?:__pycache__|node_modules|\.(?:git|hg|venv|tox|idea|vscode|coverage|DS_Store|\w+_cache)"
    r"|[^/]+\.(?:py[co]|orig|rej|bak|egg-info|sw[op])|[^/]+~)(?:/|$)"
)


def other_format(line: bytes) -> str:
    """What kind of edit this line starts, if it is one that is no unified diff."""
    return next((name for name, start in _OTHER_FORMATS.items() if start.match(line)), "")


def named_file(line: bytes, in_git_diff: bool) -> FilePatch | None:
    """The file that `diff -r` mentions in this line in place of its content."""
    if only := _ONLY_IN.fullmatch(line):
        if in_git_diff and not re.fullmatch(rb"[ab.]|\S*/\S*", only[1]):
            return None  # Git never writes such a line, so this is a sentence.
        named = only[1].rstrip(b"/") + b"/" + only[2]
    elif differs := _DIFFERS.fullmatch(line):
        named = differs[1]
    else:
        return None
    path = tidy(decode_path(named.lstrip(b"/").partition(b"/")[2] or named))
    if path_problem(path):
        path = path.rpartition("/")[2]
    problem = "the diff says that this differs, but does not hold it. Use `git diff` or `diff -ruN`"
    return FilePatch(path, path, problem=problem)


def is_litter(path: str) -> bool:
    return _LITTER.search(path) is not None
