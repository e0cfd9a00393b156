"""LiveSWEBench's `autocomplete_prompts`: a patch's headers, with snippets in place of each hunk's body."""

import codecs
import re

from evaluations.records import Snippets

HUNK_HEADER = re.compile(r"@@ -\d+(,\d+)? \+\d+(,\d+)? @@")
DASHES = re.compile(r"\s*-{3,}\s*")


def parse_snippets(text: str) -> list[Snippets]:
    """One entry per hunk. In the form with lines of dashes, entries have no path and pair by order."""
    lines = re.split(r"\r?\n", text)
    if not any(HUNK_HEADER.match(line) for line in lines):
        groups: list[list[str]] = [[]]
        for line in lines:
            if DASHES.fullmatch(line):
                groups.append([])
            elif line.strip():
                groups[-1].append(line.strip())
        return [Snippets(group) for group in groups if group]

    hunks: list[Snippets] = []
    path, in_hunk = "", False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith("diff --git "):
            path, in_hunk = _path(re.split(r' (?="?b/)', line)[-1]), False
        elif line.startswith("--- ") and following.startswith("+++ "):
            named = line if following.startswith("+++ /dev/null") else following
            path, in_hunk = _path(named[4:]), False
        elif HUNK_HEADER.match(line):
            hunks.append(Snippets([], path))
            in_hunk = True
        elif in_hunk and line.strip():
            hunks[-1].lines.append(line.strip())
    return hunks


def write_snippets(part_patch: str, snippets: list[Snippets]) -> str:
    """The prompts file for a patch, which `parse_snippets` reads back."""
    if not any(hunk.path for hunk in snippets):
        return "---\n".join("".join(f"{line}\n" for line in hunk.lines) for hunk in snippets)
    waiting = list(snippets)
    written = []
    path, in_hunk = "", False
    lines = part_patch.removesuffix("\n").split("\n")
    for line, following, third in zip(lines, [*lines[1:], ""], [*lines[2:], "", ""], strict=False):
        if line.startswith("diff --git "):
            in_hunk = False
        elif line.startswith("--- ") and following.startswith("+++ ") and HUNK_HEADER.match(third):
            named = line if following.startswith("+++ /dev/null") else following
            path, in_hunk = _path(named[4:]), False
        if HUNK_HEADER.match(line):
            in_hunk = True
            written.append(line)
            if hunk := next((hunk for hunk in waiting if hunk.path == path), None):
                waiting.remove(hunk)
                written += hunk.lines
        elif not in_hunk:
            written.append(line)
    return "".join(f"{line}\n" for line in written)


def _path(written: str) -> str:
    name = written.partition("\t")[0].rstrip("\r")
    if len(name) > 1 and name[0] == name[-1] == '"':
        try:
            raw = codecs.decode(name[1:-1].encode(errors="surrogateescape"), "unicode_escape")
            name = raw.encode("latin-1").decode(errors="surrogateescape")
        except UnicodeError:
            return name
    return re.sub(r"^[ab]/", "", name)
