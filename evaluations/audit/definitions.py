"""The names that code defines, read from its tokens by rules that the languages share."""

# ruff: noqa: SIM905

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from evaluations.audit.material import Excerpt
from evaluations.audit.tokens import Sort, Token


class Role(StrEnum):
    FUNCTION = "function"
    TYPE = "type"
    PARAMETER = "parameter"
    ATTRIBUTE = "attribute"
    VALUE = "value"  # A constant or variable of a module.
    LOCAL = "local"
    KEY = "key"
    ERROR = "error"  # The type of one that gold raises.
    FILE = "file"
    TEXT = "text"


@dataclass(frozen=True)
class Definition:
    name: str
    role: Role
    line: int
    signature: str = ""  # Of the function or type, or of a parameter's function. Never a body.
    owner: str = ""  # The type that it is a member of.
    function: str = ""  # Of a parameter.


_FUNCTION_WORDS = frozenset("def defp defmacro function fn func fun".split())
_TYPE_WORDS = frozenset(
    "class struct enum interface trait type object record module defmodule protocol union mixin".split()
)
_VALUE_WORDS = frozenset("const let var val define".split())
_NOT_A_RESULT_TYPE = frozenset(
    "return new await throw else yield in of case typeof not and or go defer".split()
)
_OWN_OBJECTS = ("self", "this", "cls", "exports", "prototype", "proto")
_ONLY_BY_KEYWORD = frozenset("python ruby elixir lua rust php kotlin scala swift".split())
_SCOPE = re.compile(
    rf"\b(?:(?:{'|'.join(sorted(_TYPE_WORDS))}|impl(?:<.*?>)?(?: \S+ for)?)\s+(?:class\s+)?(\w+)"
    rf"|(?:{'|'.join(sorted(_FUNCTION_WORDS))})\b)|\)[^;]*\{{\s*$|=>"
)
MAX_SIGNATURE_TOKENS = 400


def definitions_in(language: str, excerpt: Excerpt, tokens: Sequence[Token]) -> Iterator[Definition]:
    reader = _Reader(language, excerpt, tokens)
    for index, token in enumerate(tokens):
        if token.sort == Sort.NAME:
            yield from reader.at(index)


class _Reader:
    def __init__(self, language: str, excerpt: Excerpt, tokens: Sequence[Token]) -> None:
        self.language, self.excerpt, self.tokens = language, excerpt, tokens
        self.parameter_lists: set[int] = set()
        self.code_lines = {
            token.line for at, token in enumerate(tokens) if token.sort != Sort.MARK and self.starts_line(at)
        }

    def text(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def starts_line(self, index: int) -> bool:
        return index == 0 or self.tokens[index - 1].last_line < self.tokens[index].line

    def at(self, index: int) -> Iterator[Definition]:
        token = self.tokens[index]
        before = "" if self.starts_line(index) else self.text(index - 1)
        if token.opener in self.parameter_lists:
            return
        if before in _TYPE_WORDS and self.text(index - 2) != "." and self.text(index + 1) not in ("*", ","):
            yield Definition(token.text, Role.TYPE, token.line, self.signature(index, index + 1))
        elif (opening := self.parameters_of(index, before)) is not None:
            yield from self.function(index, opening)
        elif role := self.assigned(index, before):
            owner = self.owner(token.line) if role == Role.ATTRIBUTE else ""
            yield Definition(token.text, role, token.line, owner=owner)

    def parameters_of(self, index: int, before: str) -> int | None:
        """Where the parameters open, if a function is defined here."""
        after = self.text(index + 1)
        if before in _FUNCTION_WORDS and after != ".":
            ahead = range(index + 1, min(index + 40, len(self.tokens))) if after in "<[" else [index + 1]
            return next((at for at in ahead if self.text(at) == "("), index)
        if after in ("=", ":") and self.language != "python":  # A function as a value.
            at = index + 2 + (self.text(index + 2) == "async")
            if self.text(at) == "function":
                return at + 1 if self.text(at + 1) == "(" else at + 2
            if self.text(at) == "(" and self.text(self.closing(at) + 1) in ("=>", ":") and after == "=":
                return at
            return at if self.text(at + 1) == "=>" and after == "=" else None
        if after != "(":
            return None
        if before in (".", ":") and self.text(index - 3) in _FUNCTION_WORDS:
            return index + 1
        if self.language in _ONLY_BY_KEYWORD or before in _NOT_A_RESULT_TYPE:
            return None
        if self.language == "go":
            return (
                index + 1
                if self.excerpt.lines[self.tokens[index].line].startswith("func (") and (before == ")")
                else None
            )
        if before and self.tokens[index - 1].sort == Sort.MARK and before not in (">", "]", "*", "&", "::"):
            return None
        end = self.closing(index + 1)
        follows = self.text(end + 1)
        declared = follows == ";" and before.isidentifier()
        return index + 1 if declared or follows in ("{", ":", "throws", "const", "noexcept", "=>") else None

    def function(self, index: int, opening: int) -> Iterator[Definition]:
        token = self.tokens[index]
        signature, owner = self.signature(index, opening), self.owner(token.line)
        is_member = self.text(index - 1) == "." or self.text(index + 1) == ":"
        role = Role.LOCAL if self.scope(token.line) is None and not is_member else Role.FUNCTION
        yield Definition(token.text, role, token.line, signature, owner)
        if self.text(opening) != "(":
            return
        self.parameter_lists.add(opening)
        in_default = False
        for at in range(opening + 1, self.closing(opening)):
            each = self.tokens[at]
            if each.opener == opening and each.text in ("=", ","):
                in_default = each.text == "="
            direct = each.opener == opening or self.text(each.opener) == "{"
            leads = self.text(at - 1) in ("(", ",", "{", "$") or self.text(at + 1) in (",", ")", "=")
            if each.sort == Sort.NAME and direct and leads and not in_default and self.text(at - 1) != ":":
                yield Definition(each.text, Role.PARAMETER, each.line, signature, owner, token.text)

    def assigned(self, index: int, before: str) -> Role | None:
        token, after = self.tokens[index], self.text(index + 1)
        inside, leads = self.text(token.opener), self.starts_line(index)
        if before in (".", "->", "@"):
            # What is set on another object was defined by that object's type.
            holder = self.text(index - 2)
            is_own = before == "@" or holder in _OWN_OBJECTS or (holder[:1].isupper() and not inside)
            is_set = after == "=" or (after == ":" and self.starts_line(index - 2))
            return Role.ATTRIBUTE if is_own and is_set else None
        if inside == "{" and after == ":" and (leads or before in ("{", ",")) and self.language != "python":
            return Role.ATTRIBUTE if self.scope(token.line) else Role.KEY
        if inside in ("(", "[") and not (self.language == "go" and leads):
            return None
        scope = self.scope(token.line) if after in ("=", ":=", ":", ";", ",", "(", "}") or leads else None
        is_field = scope and self.language != "python" and (leads or after in (";", ",", "}"))
        if before in _VALUE_WORDS or after in ("=", ":=") or (leads and after == ":") or is_field:
            scope = self.scope(token.line)
            return Role.LOCAL if scope is None else Role.ATTRIBUTE if scope else Role.VALUE
        return None

    def outer_lines(self, line: int) -> Iterator[str]:
        """The lines that this one is indented under, from the inside out."""
        lines = self.excerpt.lines
        indent = _indent(lines[line])
        for number in range(line - 1, -1, -1):
            if not indent:
                return
            if (
                number in self.code_lines
                and _indent(lines[number]) < indent
                and lines[number].strip()[0] != ")"
            ):
                indent = _indent(lines[number])
                yield lines[number][:300]
        if indent:
            yield self.excerpt.heading

    def scope(self, line: int) -> str | None:
        """The type that the line lies directly in, "" at the top of a module, and None within a function."""
        for outer in self.outer_lines(line):
            if found := _SCOPE.search(outer):
                if outer is self.excerpt.heading and _indent(outer) + 4 < _indent(self.excerpt.lines[line]):
                    return None
                if outer is self.excerpt.heading and re.match(r"\s*(async )?def ", self.excerpt.lines[line]):
                    return found[1] or ""  # Git names the method before, which tells nothing.
                return found[1]
        return ""

    def owner(self, line: int) -> str:
        found = (_SCOPE.search(outer) for outer in self.outer_lines(line))
        return next((each[1] for each in found if each and each[1]), "")

    def closing(self, opening: int) -> int:
        outer, limit = self.tokens[opening].opener, min(len(self.tokens), opening + MAX_SIGNATURE_TOKENS)
        return next((at for at in range(opening + 1, limit) if self.tokens[at].opener == outer), limit - 1)

    def signature(self, index: int, opening: int) -> str:
        """From the start of the name's line up to where a body could begin."""
        first = index
        while not self.starts_line(first) and self.text(first - 1) not in ("{", ";", ","):
            first -= 1
        last = self.closing(opening) if self.text(opening) == "(" else max(index, opening - 1)
        last = opening if self.text(opening + 1) == "=>" else last
        stops = ("{", ";", "=", "=>", "do", ",", *((":",) if self.language == "python" else ()))
        outer = self.tokens[index].opener
        while last + 1 < len(self.tokens) and self.language not in ("lua", "ruby"):  # No mark opens a body.
            ahead = self.tokens[last + 1]
            if ahead.opener <= outer and (ahead.text in stops or ahead.line > self.tokens[last].line):
                break
            last += 1
        written = ""
        for at in range(first, last + 1):
            token, previous = self.tokens[at], self.tokens[at - 1]
            touches = (previous.line, previous.column + len(previous.text)) == (token.line, token.column)
            written += token.text if touches or at == first else f" {token.text}"
        return re.sub(r"(?<=\() |,? (?=\))", "", written) + (" => ..." if self.text(last + 1) == "=>" else "")


def _indent(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())
