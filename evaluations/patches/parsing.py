"""Reading a unified diff as assistants and people really write it.

A repair is made only if it loses nothing. Whatever may be a change but cannot be read as one becomes the
file's `problem`, so that no part of a patch is ever skipped in silence.
"""

import codecs
import re

from evaluations.errors import LimitError, NotADiff, NotApplied
from evaluations.limits import check_size, limits, setting_name
from evaluations.patches import left_out
from evaluations.patches.headers import git_names, side_name, strip_prefixes, tidy, unquote
from evaluations.patches.patch import BinaryChange, FilePatch, Hunk, Patch
from evaluations.text import wide_encoding
from evaluations.trees.paths import path_problem, show_path

__all__ = ["FilePatch", "Hunk", "Patch", "parse_patch"]

PROSE = "Ignored text around the diff."
NO_PREFIXES = "Read file names that lack the a/ and b/ prefixes."

_HUNK = re.compile(rb"@@ +-(\d{1,9})(?:,(\d{1,9}))? +\+(\d{1,9})(?:,(\d{1,9}))? *@@ ?(.*)", re.DOTALL)
_GIT_FIELD = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|index|(?:dis)?similarity index"
    rb"|(?:rename|copy) (?:from|to)) (.*)"
)
_STUB = re.compile(rb"Binary files? (.{1,9000}) differs?")
_WRAPPER = re.compile(rb"```|~~~|</[\w-]+>\s*$|\*\*\* End")
_BULLET = re.compile(rb"- \S")
_COLOUR = re.compile(rb"\x1b\[[\d;]{0,20}m")


def parse_patch(raw: bytes) -> Patch:
    """Read a patch. A blank one has no files.

    Raises `NotADiff` for other text, `NotApplied` for an unsafe path, and `LimitError`.
    """
    check_size("The patch", len(raw), "patch_mb")
    repairs: list[str] = []
    text = _undo_encoding(raw, repairs)
    if not text.strip():
        return Patch([], [])
    reader = _Reader(text, repairs)
    reader.read()
    if not reader.files:
        raise NotADiff(_why_not_a_diff(text))
    if reader.other_edit:
        raise NotApplied(f"{reader.other_edit}, beside the diff. Hand in all changes as one diff.")
    return Patch(reader.files + reader.only_named, list(dict.fromkeys(repairs)))


def _undo_encoding(raw: bytes, repairs: list[str]) -> bytes:
    if encoding := (wide_encoding(raw) or "").upper():
        try:
            raw = raw.decode(encoding).encode()
        except UnicodeError:
            raise NotADiff(f"The patch starts as {encoding} text but is damaged. Save it again.") from None
        repairs.append(f"Converted the patch from {encoding[:6]}.")
    if raw.startswith(codecs.BOM_UTF8):
        raw = raw.removeprefix(codecs.BOM_UTF8)
        repairs.append("Removed a byte order mark (BOM).")
    if b"\n" not in raw.rstrip() and b"\r+++ " in raw:
        raw = raw.replace(b"\r", b"\n")
        repairs.append("Converted line ends from CR.")
    if re.search(rb"^\x1b\[[\d;]{0,20}m(?:diff --git|---) ", raw, re.MULTILINE):
        raw = _COLOUR.sub(b"", raw)
        repairs.append("Removed terminal colour codes.")
    return raw


def _why_not_a_diff(text: bytes) -> str:
    start = quote_line(text.strip().partition(b"\n")[0])
    if re.search(rb"^\*\*\* (Begin Patch|.*\n--- )", text, re.MULTILINE):
        return f"This is not a unified diff: it starts with {start}. Make one with `git diff`."
    if re.search(rb"^@@ -\d", text, re.MULTILINE):
        return (
            "This is not a diff that can be applied: its hunks have no `---` and `+++` lines to name a file."
        )
    return f"This is not a diff: it starts with {start} and names no changed file. Make one with `git diff`."


def quote_line(line: bytes) -> str:
    """A line of a patch or file, short enough for a message."""
    text = show_path(line.rstrip(b"\r\n")[:400].decode(errors="surrogateescape"))
    return f'"{text[:80]}…"' if len(text) > 80 else f'"{text}"'


class _Reader:
    def __init__(self, text: bytes, repairs: list[str]) -> None:
        self.lines = text.split(b"\n")
        if self.lines[-1]:
            repairs.append("Added the missing final newline.")
        else:
            self.lines.pop()
        self.at = 0
        self.files: list[FilePatch] = []
        self.only_named: list[FilePatch] = []  # Files that differ, says the diff, without showing how.
        self.other_edit = ""  # Where the first edit in another format is.
        self.from_git = b"diff --git " in text
        self.repairs = repairs
        self.max_files = limits().patch_files
        self.crlf = False  # Whether the present file's headers show that CRLF was added in transit.
        self.open = False  # Whether a line that looks like a change would belong to the present file.

    def peek(self, ahead: int = 0) -> bytes:
        at = self.at + ahead
        line = self.lines[at] if at < len(self.lines) else b""
        return line.removesuffix(b"\r") if self.crlf else line

    def read(self) -> None:
        while self.at < len(self.lines):
            line = self.peek()
            if line.startswith((b"diff --cc ", b"diff --combined ")):
                raise NotApplied(f"Line {self.at + 1} starts the diff of a merge. Diff against one commit.")
            if line.startswith(b"diff --git ") or self._names_ahead(0, indented=True):
                self._read_file()
            elif line.startswith(b"@@") and self.files:
                self._read_hunk(self.files[-1])
            else:
                self._skip(line.rstrip(b"\r"))
                self.at += 1

    def _names_ahead(self, ahead: int, indented: bool = False) -> bool:
        first = self.peek(ahead).lstrip() if indented else self.peek(ahead)
        return first.startswith(b"--- ") and self.peek(ahead + 1).startswith(b"+++ ")

    def _skip(self, line: bytes) -> None:
        if _HUNK.match(line):
            raise NotADiff(f"The hunk at line {self.at + 1} has no `---` and `+++` lines to name its file.")
        if stub := _STUB.fullmatch(line):
            old, _, new = stub[1].partition(b" and ")
            file = FilePatch(binary=True)
            self._name(file, None, (side_name(b"--- " + old), side_name(b"+++ " + (new or old))))
            self._add(file)
        elif kind := left_out.other_format(line):
            self.other_edit = self.other_edit or f"Line {self.at + 1} of the patch starts {kind}"
        elif _WRAPPER.match(line):
            self.open = False
            self.repairs.append("Removed a Markdown fence or tag around the diff.")
        elif line == b"-- ":  # The signature of `git format-patch`.
            self.open = False
        elif self.open and line[:1] in (b"+", b"-") and not _BULLET.match(line) and line.strip(b"-"):
            self._fail(self.files[-1], f"line {self.at + 1} of the patch is a change outside any hunk")
        elif named := left_out.named_file(line, self.from_git):
            if left_out.is_litter(named.path):
                self.repairs.append(f"Ignored {quote_line(line)}: the diff does not hold that file.")
            else:
                self.only_named.append(named)
        elif line.strip() and not line.startswith((b"diff ", b"Index: ", b"=====")):
            self.repairs.append(PROSE)

    def _fail(self, file: FilePatch, problem: str) -> None:
        file.problem = file.problem or problem

    def _add(self, file: FilePatch) -> None:
        for path in (file.old_path, file.new_path):
            if path is not None and (problem := path_problem(path)):
                raise NotApplied(f"The path {show_path(path)[:300] or '(blank)'} {problem}.")
        file.other_paths = [path for path in file.other_paths if not path_problem(path)]
        self.files.append(file)
        if len(self.files) > self.max_files:
            limit = f"{self.max_files:,} files ({setting_name('patch_files')})"
            raise LimitError(f"The patch changes more than the limit of {limit}.")

    def _read_file(self) -> None:
        self.crlf = self.lines[self.at].endswith(b"\r")
        if self.crlf:
            self.repairs.append("Removed CRLF line ends that were added in transit.")
        file, start = FilePatch(line_ends_lost=self.crlf), self.at + 1
        fields: dict[bytes, bytes] = {}
        from_git = sides = None
        if self.peek().startswith(b"diff --git "):
            from_git = git_names(self.peek().removeprefix(b"diff --git "))
            self.at += 1
            while found := _GIT_FIELD.fullmatch(self.peek()):
                fields[found[1]] = found[2]
                self.at += 1
        if self._names_ahead(0, indented=True):
            old_line, new_line = self.peek().lstrip().rstrip(b"\r"), self.peek(1).rstrip(b"\r")
            sides = side_name(old_line), side_name(new_line)
            old, new = side_name(old_line, by_date=False), side_name(new_line, by_date=False)
            if (
                old and new and not all(sides)
            ):  # `diff -N` names a missing file too, which shows the prefixes.
                from_git = old, new
            self.at += 2
        elif _STUB.fullmatch(self.peek()) or self.peek() == b"GIT binary patch":
            file.binary = True
            self.at += 1
            file.binary_change = self._read_binary()
            self._read_binary()  # The way back, which is never taken.
            if file.binary_change is None and self.lines[self.at - 1].startswith(b"GIT"):
                self._fail(file, "its binary content is missing")
        if not fields.keys() & {b"rename to", b"copy to"} or not fields.keys() & {
            b"rename from",
            b"copy from",
        }:
            self._name(file, from_git, sides)
        if file.moved and not sides:
            self._fail(file, f"the header at line {start} of the patch names two files, but no rename")
        self._use_fields(file, fields)
        if not file.path:
            raise NotApplied(f"The header at line {start} of the patch names no file.")
        self._add(file)
        self.open = True

    def _name(
        self, file: FilePatch, from_git: tuple[str, str] | None, sides: tuple[str | None, str | None] | None
    ) -> None:
        old, new = sides or from_git or (None, None)
        if old is not None and new is not None:
            file.old_path, file.new_path, file.other_paths, prefixed = strip_prefixes(old, new)
            if file.moved and not from_git and not path_problem(file.old_path):
                # As in `diff -u shop.py.orig shop.py`. Only git's headers can rename.
                file.other_paths, file.old_path = [file.old_path], file.new_path
        elif only := old or new:
            if from_git and only in from_git:
                *paths, file.other_paths, prefixed = strip_prefixes(*from_git)
                path = paths[old is None]
            else:
                prefixed = only.startswith(("a/", "b/"))
                path = tidy(only[2:] if prefixed else only)
                file.other_paths = [] if prefixed else strip_prefixes(only, only)[2]
            file.old_path, file.new_path = (None, path) if old is None else (path, None)
        else:
            return
        if not prefixed:
            self.repairs.append(NO_PREFIXES)

    def _use_fields(self, file: FilePatch, fields: dict[bytes, bytes]) -> None:
        def mode(*names: bytes) -> int | None:
            value = next((fields[name].strip() for name in names if name in fields), b"")
            return int(value, 8) if re.fullmatch(rb"[0-7]{3,6}", value) else None

        for verb in (b"rename", b"copy"):
            if verb + b" from" in fields and verb + b" to" in fields:
                file.old_path, file.new_path = (
                    unquote(fields[verb + b" from"]),
                    unquote(fields[verb + b" to"]),
                )
                file.copied, file.other_paths = verb == b"copy", []
        if b"new file mode" in fields:
            file.old_path, file.new_path = None, file.path
        elif b"deleted file mode" in fields:
            file.old_path, file.new_path = file.old_path or file.path, None
        file.old_mode = mode(b"old mode", b"deleted file mode")
        file.new_mode = mode(b"new mode", b"new file mode")
        if found := re.fullmatch(rb"([0-9a-f]{7,40})\.\.[0-9a-f]+( [0-7]{6})?", fields.get(b"index", b"")):
            file.old_id = found[1].decode()
            file.old_mode = int(found[2], 8) if found[2] else file.old_mode

    def _read_binary(self) -> BinaryChange | None:
        if not (found := re.fullmatch(rb"(literal|delta) (\d{1,18})", self.peek())):
            return None
        self.at += 1
        lines = []
        while (line := self.peek())[:1].isalpha() and b" " not in line:
            lines.append(line)
            self.at += 1
        if not line:
            self.at += 1
        return BinaryChange(found[1] == b"delta", int(found[2]), lines)

    def _read_hunk(self, file: FilePatch) -> None:
        header = _HUNK.match(self.peek())
        self.at += 1
        counts = (int(header[2] or 1), int(header[4] or 1)) if header else None
        body = self._body(counts)
        counted = _counted_length(body, counts) if counts else None
        if counted is not None and _is_surplus(body[:counted], body[counted:]):
            if any(line.strip() for line in body[counted:]):
                self.repairs.append(
                    f"Corrected wrong hunk counts in {file.name}." if body[counted] else PROSE
                )
            kept, recounted = body[:counted], False
        else:
            kept, recounted = _without_blank_end(body, (b"", b" ", b"\r")), True
        number = len(file.hunks) + 1
        self.at += len(body)
        self.open = True
        if recounted:
            self.repairs.append(f"Corrected wrong hunk counts in {file.name}.")
            if self._is_broken_off(kept, body, counts):
                line = f"line {self.at + 1} of the patch, {quote_line(self.peek())}"
                self._fail(file, f"hunk {number} breaks off at {line}, which lacks a leading space, + or -")
        # An empty last line may be context that lost its space, or only a gap before what follows.
        if any(line[:1] in (b" ", b"-") for line in kept):
            kept = _without_blank_end(kept, (b"",))
        if not (lines := _hunk_lines(kept)):
            self._fail(file, f"hunk {number} has no lines")
        starts = (int(header[1]), int(header[3])) if header else (0, 0)
        heading = header[5].decode(errors="replace").strip() if header else ""
        file.hunks.append(Hunk(*starts, lines, heading, header is not None, recounted))

    def _body(self, counts: tuple[int, int] | None) -> list[bytes]:
        """Every line ahead that could belong to the hunk, whatever its header counts."""
        body: list[bytes] = []
        old_left, new_left = counts or (-1, -1)
        for ahead in range(len(self.lines) - self.at):
            line = self.peek(ahead)
            if line[:1] not in b" +-\\" and line != b"\r":
                break
            counted = old_left == new_left == 0
            if counted and line == b"-- " and self.peek(ahead + 1)[:1] not in (b" ", b"+", b"-", b"@"):
                break
            if self._names_ahead(ahead) and (counted or self.peek(ahead + 2).startswith(b"@@")):
                # Without context, a hunk may end by changing "-- x" to "++ y" just before the next one.
                names = side_name(line), side_name(self.peek(ahead + 1))
                basenames = {name.rpartition("/")[2] for name in names if name is not None}
                if (old_left, new_left) != (1, 1) or len(basenames) < 2:
                    break
            body.append(line)
            old_left -= line[:1] not in (b"+", b"\\")
            new_left -= line[:1] not in (b"-", b"\\")
        return body

    def _is_broken_off(self, kept: list[bytes], body: list[bytes], counts: tuple[int, int] | None) -> bool:
        """Whether the text right after a miscounted hunk may be more of it."""
        line = self.peek()
        if (
            not line
            or _WRAPPER.match(line)
            or line.startswith((b"@@", b"diff ", b"--- ", b"Index: ", b"index "))
        ):
            return False
        growth = sum((line[:1] == b"+") - (line[:1] == b"-") for line in kept)
        return len(kept) == len(body) and counts is not None and growth != counts[1] - counts[0]


def _counted_length(body: list[bytes], counts: tuple[int, int]) -> int | None:
    """How many lines make up exactly what the header counts, if any number does."""
    old_left, new_left = counts
    for length, line in enumerate(body):
        if line[:1] == b"\\":
            continue
        if old_left == new_left == 0:
            return length
        old_left -= line[:1] != b"+"
        new_left -= line[:1] != b"-"
    return len(body) if old_left == new_left == 0 else None


def _is_surplus(counted: list[bytes], rest: list[bytes]) -> bool:
    """Whether the lines past a hunk's count can be left out without losing a change."""
    written = [line for line in rest if line.strip()]
    if not written:
        return True
    after_gap = not rest[0].rstrip(b"\r")
    if all(line[:1] == b" " for line in written):
        return after_gap or (bool(counted) and counted[-1][:1] == b" ")
    is_list = _BULLET.match(written[0]) and all(_BULLET.match(line) or line[:1] == b" " for line in written)
    return after_gap and bool(is_list)


def _without_blank_end(lines: list[bytes], blanks: tuple[bytes, ...]) -> list[bytes]:
    end = len(lines)
    while end and lines[end - 1] in blanks:
        end -= 1
    return lines[:end]


def _hunk_lines(body: list[bytes]) -> list[bytes]:
    lines: list[bytes] = []
    for line in body:
        if line[:1] != b"\\":
            lines.append((b" " + line if line in (b"", b"\r") else line) + b"\n")
        elif lines:
            lines[-1] = lines[-1].removesuffix(b"\n")
    return lines
