"""Wrong code to put in the place of an autocomplete hunk, to see whether any test notices."""

import re
from collections.abc import Iterator
from itertools import islice

from evaluations.audit.behaviour import behaviour_of
from evaluations.audit.mutants import Mutant
from evaluations.audit.tokens import Sort, Token, tokenise
from evaluations.mining.paths import language_of
from evaluations.patches.hunks import split_lines

MAX_VERSIONS = 4

_NOTHING = {"python": "None", "go": "nil", "ruby": "nil", "lua": "nil", "elixir": "nil", "swift": "nil"}
_CONDITION = re.compile(r"(\s*(?:\} )?(?:else )?(?:if|elif|while) ?)(.+?)( ?[:{]|(?<=\)))\s*")
_OPPOSITES = {
    "==": "!=",
    "!=": "==",
    "===": "!==",
    "!==": "===",
    "and": "or",
    "or": "and",
    "&&": "||",
    "||": "&&",
}


def wrong_versions(path: str, content: bytes, first: int, length: int) -> list[Mutant]:
    """The hunk is `length` lines of gold's file from the index `first` on. Each version can be parsed."""
    gold = tuple(split_lines(content))
    texts = [line.rstrip(b"\r\n").decode(errors="surrogateescape") for line in gold]
    language = language_of(path)
    tokens = [each for each in tokenise(language, texts) if first <= each.line < first + length]
    mutants = (
        Mutant(
            path,
            index + 1,
            "",
            gold,
            replaced,
            tuple(f"{line}\n".encode(errors="surrogateescape") for line in lines),
        )
        for index, replaced, lines in _changes(language, texts, tokens, first, length)
    )
    useless = ("", behaviour_of(path, content))
    return list(
        islice((each for each in mutants if behaviour_of(path, each.content) not in useless), MAX_VERSIONS)
    )


def _changes(
    language: str, texts: list[str], tokens: list[Token], first: int, length: int
) -> Iterator[tuple[int, int, list[str]]]:
    """Each is an index, how many lines from there give way, and the lines that take their place."""
    if not tokens:
        return
    values = list(_values(tokens))
    outermost = {each.line for each in tokens if each.opener <= tokens[0].opener and each.sort != Sort.MARK}
    # Leaving out a mere definition breaks whatever imports it, which says nothing about its value.
    only_defines = outermost <= {mark.line for mark, _ in values if mark.text == "="}
    if not only_defines and _is_balanced(tokens):
        stand_in = [texts[tokens[0].line][: tokens[0].column] + "pass"] if language == "python" else []
        yield first, length, [] if tokens[0].opener >= 0 else stand_in
    for line in sorted({each.line for each in tokens}):
        if found := _CONDITION.fullmatch(texts[line]):
            negated = f"not ({found[2]})" if language == "python" else f"(!({found[2]}))"
            yield line, 1, [f"{found[1]}{negated}{found[3]}"]
    for mark, value in values:
        wrong = _NOTHING.get(language, "null")
        if len(value) == 1 and value[0].sort == Sort.STRING:
            wrong = '"0.0.wrong"'
        elif len(value) == 1 and value[0].text in (wrong, "False", "false"):
            wrong = "True" if language == "python" else "true"
        elif len(value) == 1 and value[0].text.isdecimal():
            wrong = str(int(value[0].text[:9]) + 1)
        last = value[-1]
        rest = texts[last.line][last.column + len(last.text) :] if last.line == last.last_line else ""
        lead = texts[mark.line][: mark.column + len(mark.text)]
        yield mark.line, last.last_line - mark.line + 1, [f"{lead} {wrong}{rest}"]
    for each in tokens:
        if each.sort != Sort.STRING and each.text in _OPPOSITES:
            text = texts[each.line]
            yield (
                each.line,
                1,
                [text[: each.column] + _OPPOSITES[each.text] + text[each.column + len(each.text) :]],
            )


def _values(tokens: list[Token]) -> Iterator[tuple[Token, list[Token]]]:
    """Each `=` or `return`, with the whole of the value after it."""
    for index, mark in enumerate(tokens):
        if mark.sort != Sort.STRING and mark.text in ("=", "return"):
            value: list[Token] = []
            for each in tokens[index + 1 :]:
                before = value[-1] if value else mark
                ends = each.text in (";", ",") or (each.line > before.last_line and each.text not in ")]}")
                if each.opener < mark.opener or (each.opener == mark.opener and ends):
                    break
                value.append(each)
            if value and _is_balanced(value):
                yield mark, value


def _is_balanced(tokens: list[Token]) -> bool:
    marks = [each.text for each in tokens if each.sort == Sort.MARK]
    return all(marks.count(one) == marks.count(other) for one, other in zip("([{", ")]}", strict=True))
