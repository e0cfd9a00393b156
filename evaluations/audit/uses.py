"""The names and strings that a task's target tests use."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from evaluations.audit.definitions import Role, definitions_in
from evaluations.audit.material import ChangedFile, Excerpt, Material
from evaluations.audit.tokens import Sort, Token

_RUNNER_CALLS = ("it", "test", "describe", "context", "suite", "TEST_CASE", "SECTION", "DisplayName")
_TEST_FUNCTION = re.compile(r"(\s*)(?:async )?(?:def|func|fn|(?:public )?void) ([Tt]est\w*)\(")


class Use(Enum):
    BARE = auto()
    MEMBER = auto()  # After a dot.
    LABEL = auto()  # A keyword argument, or a key in a literal.
    QUOTED = auto()  # A string that is the name, or a dotted path that ends in it.


@dataclass(frozen=True)
class Literal:
    text: str  # As it is written, with its quotes.
    path: str


@dataclass
class Uses:
    names: dict[str, dict[Use, str]] = field(default_factory=dict)  # For each way, the file that has it.
    literals: list[Literal] = field(default_factory=list)

    def add(self, name: str, use: Use, path: str) -> None:
        self.names.setdefault(name, {}).setdefault(use, path)

    def path_of(self, name: str, *uses: Use) -> str:
        """The test file that uses the name in one of these ways, or ""."""
        return next((path for use, path in self.names.get(name, {}).items() if use in uses), "")


def uses_of(material: Material) -> Uses:
    """Only lines that the test patch adds count, since the others are in the start tree."""
    uses = Uses()
    own = set()  # Names that the tests define for themselves.
    passed_over = _other_tests(material)
    for file in material.tests:
        if not file.language:  # Expected output, such as a snapshot.
            uses.literals += [Literal(line, file.path) for line in file.added]
        for excerpt, tokens in file.tokenised:
            lines = excerpt.added - _lines_of(passed_over, excerpt)
            _collect(uses, file, tokens, lines)
            for each in definitions_in(file.language, excerpt, tokens):
                if each.role != Role.KEY and not _is_import(excerpt.lines[each.line]):
                    own.add(each.name)
    for name in own:
        uses.names.get(name, {}).pop(Use.BARE, None)
    return uses


def unquoted(literal: str) -> str:
    return re.sub(r"^(?:[a-zA-Z@]{0,2}#*[\"'`]+|:(?=\w))|[\"'`]+#*$", "", literal)


def literals_in(tokens: Sequence[Token], lines: frozenset[int]) -> Iterator[tuple[int, str]]:
    """The strings on these lines, by the index of their token. Of a long one, only those lines."""
    for index, token in enumerate(tokens):
        if token.sort == Sort.STRING:
            parts = [part for at, part in enumerate(token.text.split("\n"), token.line) if at in lines]
            if parts:
                yield index, "\n".join(parts)


def _is_import(line: str) -> bool:
    return bool(re.search(r"\brequire\(|^\s*import\b", line))


def _collect(uses: Uses, file: ChangedFile, tokens: Sequence[Token], lines: frozenset[int]) -> None:
    for index, token in enumerate(tokens):
        if token.sort != Sort.NAME or token.line not in lines:
            continue
        before = tokens[index - 1].text if index else ""
        after = tokens[index + 1].text if index + 1 < len(tokens) else ""
        inside = tokens[token.opener].text if token.opener >= 0 else ""
        if before in (".", "->", "::"):
            use = Use.MEMBER
        elif before in ("(", ",", "{") and (after == ":" or (after == "=" and inside != "{")):
            use = Use.LABEL
        else:
            use = Use.BARE
        uses.add(token.text, use, file.path)
    for index, text in literals_in(tokens, lines):
        lead = ["", "", "", *(token.text for token in tokens[max(index - 3, 0) : index])]
        if lead[-3] != "." and lead[-2] in _RUNNER_CALLS and lead[-1] == "(":
            continue  # A test's title.
        uses.literals.append(Literal(text, file.path))
        if named := re.fullmatch(r"(?:[\w.]+[.:])?([^\W\d]\w*)", unquoted(text)):
            uses.add(named[1], Use.QUOTED, file.path)


def _other_tests(material: Material) -> set[str]:
    """Test functions that no target's id names. None, unless the ids do name some of the functions."""
    lines = (line for file in material.tests for excerpt in file.excerpts for line in excerpt.lines)
    names = {found[2] for line in lines if (found := _TEST_FUNCTION.match(line))}
    targets = set(re.findall(r"\w+", " ".join(material.targets)))
    # Django's runner names a test by its docstring, if it has one.
    all_named = all(re.search(r"(?i)\btest", target.rpartition("::")[2]) for target in material.targets)
    return names - targets if names & targets and all_named else set()


def _lines_of(functions: set[str], excerpt: Excerpt) -> set[int]:
    lines, indent = set(), None
    for number, line in enumerate(excerpt.lines):
        if found := _TEST_FUNCTION.match(line):
            indent = len(found[1]) if found[2] in functions else None
        elif indent is not None and re.match(rf"\s{{0,{indent}}}[^\s)]", line):
            indent = None
        if indent is not None:
            lines.add(number)
    return lines
