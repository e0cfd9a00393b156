"""Wrong versions of gold, which good tests would reject."""

import difflib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, zip_longest

from evaluations.audit.behaviour import behaviour_of
from evaluations.audit.findings import Evidence, Finding, FindingKind
from evaluations.audit.interface import code
from evaluations.audit.material import MAX_FILE_BYTES
from evaluations.audit.tokens import Sort, Token, tokenise
from evaluations.mining.paths import IN_GOLD, is_written_by_hand, language_of
from evaluations.patches.hunks import split_lines
from evaluations.patches.parsing import parse_patch
from evaluations.patches.patch import FilePatch, Hunk
from evaluations.trees.mirror import Entry, Mirror

MAX_PARTS = 40  # Of one file, since each means parsing it again.

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPPOSITES = {"==": "!=", "===": "!==", "and": "or", "&&": "||", "True": "False", "true": "false"}
_OPPOSITES |= {"+": "-", "+=": "-=", "min": "max"}
_OPPOSITES |= {new: old for old, new in _OPPOSITES.items()}
_DECLARES = re.compile(r"\s*(import|from|use|using|package|def|class|const|let|var|export|pass|#|@)\b")


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int  # In gold's file, counted from 1.
    what: str  # Completes "The tests still pass ...".
    gold: tuple[bytes, ...]  # The file's lines.
    replaced: int  # How many lines from `line` on give way to `lines`.
    lines: tuple[bytes, ...]

    @property
    def content(self) -> bytes:
        return b"".join(
            [*self.gold[: self.line - 1], *self.lines, *self.gold[self.line - 1 + self.replaced :]]
        )

    def applied_to(self, mirror: Mirror, gold_tree: str) -> str:
        entry = mirror.entry(gold_tree, self.path)
        assert entry
        return mirror.edit(gold_tree, {self.path: Entry(entry.mode, mirror.write_blob(self.content))})

    def finding(self) -> Finding:
        sides = (_text(self.gold), _text(split_lines(self.content)))
        diff = list(difflib.unified_diff(*sides, f"a/{self.path}", f"b/{self.path}", lineterm=""))
        lost = _text(self.gold[self.line - 1 : self.line - 1 + self.replaced])
        return Finding(
            FindingKind.WEAK_TESTS,
            "\n".join([self.path, *(line for line in diff[2:] if not line.startswith("@@"))]),
            f"The tests still pass {self.what}, at line {self.line} of {self.path}.",
            Evidence(
                gold=[line.strip() for line in lost if re.search(r"\w", line)],
                gold_path=self.path,
                diff="\n".join([*diff, ""]),
            ),
        )


def mutants_of(
    mirror: Mirror, start: str, gold: str, is_protected: Callable[[str], bool]
) -> Iterator[Mutant]:
    """Every hunk left out, and then small changes, taking the sorts in turn so that a budget tries each."""
    sources = [
        _Source(file, mirror.read_file(gold, file.path) or b"")
        for file in (parse_patch(mirror.diff(start, gold)).files if start != gold else [])
        if file.new_path
        and file.hunks
        and is_written_by_hand(file.path, IN_GOLD)
        and not is_protected(file.path)
    ]
    sources = [source for source in sources if source.tokens]
    by_path = {source.path: source for source in sources}
    hunks = [mutant for source in sources for mutant in source.without_hunks()]
    small = _in_turn(
        [_in_turn(sort) for sort in zip(*(source.small_changes() for source in sources), strict=True)]
    )
    seen = set()
    for mutant in chain(hunks[:10], _in_turn([hunks[10:], small])):
        if (key := by_path[mutant.path].behaviour_with(mutant)) and (mutant.path, key) not in seen:
            seen.add((mutant.path, key))
            yield mutant


def _in_turn(groups: Sequence[Sequence[Mutant]]) -> list[Mutant]:
    return [mutant for row in zip_longest(*groups) for mutant in row if mutant]


def _text(lines: Collection[bytes]) -> list[str]:
    return [line.rstrip(b"\r\n").decode(errors="replace") for line in lines]


class _Source:
    def __init__(self, file: FilePatch, content: bytes) -> None:
        self.path, self.hunks, self.language = file.path, file.hunks, language_of(file.path)
        self.lines = tuple(split_lines(content))
        self.texts = [line.removesuffix(b"\n").decode(errors="surrogateescape") for line in self.lines]
        self.tokens = tokenise(self.language, self.texts) if len(content) <= MAX_FILE_BYTES else []
        self.behaviour = behaviour_of(self.path, content)

    def behaviour_with(self, mutant: Mutant) -> str:
        """ "" if it does what gold does, or cannot even be parsed."""
        behaviour = behaviour_of(self.path, mutant.content)
        return "" if behaviour == self.behaviour else behaviour

    def mutant(self, index: int, what: str, replaced: int, lines: Sequence[bytes] = ()) -> Mutant:
        return Mutant(self.path, index + 1, what, self.lines, replaced, tuple(lines))

    def without_hunks(self) -> Iterator[Mutant]:
        for hunk in self.hunks:
            yield self.undone(hunk, 0, len(hunk.lines))

    def undone(self, hunk: Hunk, first: int, end: int) -> Mutant:
        """With the changes among these of the hunk's lines taken back."""
        changed = [at for at in range(first, end) if hunk.lines[at][:1] != b" "]
        part = hunk.lines[changed[0] : changed[-1] + 1]
        index = max(hunk.new_start - 1, 0) + sum(line[:1] != b"-" for line in hunk.lines[: changed[0]])
        shown = next((line for line in part if line[:1] == b"+" and re.search(rb"\w", line)), part[0])
        what = f"with gold's change to {code(_text([shown[1:]])[0].strip()[:100])} left out"
        old = [line[1:] for line in part if line[:1] != b"+"]
        return self.mutant(index, what, sum(line[:1] != b"-" for line in part), old)

    def small_changes(self) -> list[list[Mutant]]:
        """By sort: boundaries, parts of hunks, statements, opposites and numbers."""
        parts = [part for part in islice(self.without_parts(), MAX_PARTS) if self.behaviour_with(part)]
        lines = {index for part in parts for index in range(part.line - 1, part.line - 1 + part.replaced)}
        added = [token for token in self.tokens if token.line in lines and token.sort != Sort.STRING]
        numbers = {
            each.text: str(int(each.text) + 1) for each in added if re.fullmatch(r"[0-9]{1,9}", each.text)
        }
        swaps = [
            [self.swapped(token, table[token.text]) for token in added if self.can_swap(token, table)]
            for table in (_BOUNDARIES, _OPPOSITES, numbers)
        ]
        return [swaps[0], parts, list(self.without_statements(added)), *swaps[1:]]

    def can_swap(self, token: Token, table: dict[str, str]) -> bool:
        """An operator has a space on each side, unlike the brackets of a generic type."""
        around = self.texts[token.line][token.column - 1 : token.column + len(token.text) + 1]
        return token.text in table and (token.sort != Sort.MARK or around.rstrip() == f" {token.text}")

    def swapped(self, token: Token, new: str) -> Mutant:
        text = self.texts[token.line]
        changed = text[: token.column] + new + text[token.column + len(token.text) :]
        line = changed.encode(errors="surrogateescape") + b"\n"
        before, after = (code(_text([each])[0].strip()[:100]) for each in (self.lines[token.line], line))
        return self.mutant(token.line, f"with {after} in place of {before}", 1, [line])

    def without_parts(self) -> Iterator[Mutant]:
        for hunk in self.hunks:
            for is_context, group in groupby(enumerate(hunk.lines), lambda each: each[1][:1] == b" "):
                if not is_context:
                    run = [at for at, _ in group]
                    yield self.undone(hunk, run[0], run[-1] + 1)

    def without_statements(self, added: Sequence[Token]) -> Iterator[Mutant]:
        for index, group in groupby(added, lambda token: token.line):
            marks = [token.text for token in group]
            balanced = all(
                marks.count(one) == marks.count(other) for one, other in zip("([{", ")]}", strict=True)
            )
            text = self.texts[index]
            if balanced and re.match(r"\s*[\w$]", text) and not _DECLARES.match(text) and marks[-1] != ":":
                what = f"with the line {code(_text([self.lines[index]])[0].strip()[:100])} left out"
                yield self.mutant(index, what, 1)
