"""Filling in a test command's placeholders."""

import posixpath
import re
import shlex

from evaluations.recipes.recipe import Suite

PLACEHOLDERS = ("report", "test_files", "test_modules")

_PLACEHOLDER = re.compile(rf"(?<!\$)\{{({'|'.join(PLACEHOLDERS)})\}}")
_TOKEN = re.compile(rf"{_PLACEHOLDER.pattern}|\\.|\$\(|['\"()]|(?<!\S)#[^\n]*", re.DOTALL)
_SOURCE_ROOT = re.compile(r"^(?:.*/)?src/\w+/(?:java|kotlin|groovy|scala)/|^src/")


def module_name(path: str) -> str:
    """The dotted name of a Python module or a JVM class."""
    stem = posixpath.splitext(_SOURCE_ROOT.sub("", path))[0]
    return stem.removesuffix("/__init__").replace("/", ".")


def each_of(words: str, command: str) -> str:
    """Shell that runs `command` for `$each` of the words, all of them, and fails if any did."""
    return f'failed=0; for each in {words}; do {command} || failed=1; done; exit "$failed"'


def suite_command(suite: Suite, report_path: str) -> str:
    """The shell command of a suite. Every value stays one word, even where the recipe put it in quotes."""
    values = {
        "report": [report_path],
        "test_files": [f"./{path}" if path.startswith(("-", "@")) else path for path in suite.test_files],
        "test_modules": [module_name(path).lstrip("-") for path in suite.test_files],
    }
    quotes = [""]  # The open quote at each level of parentheses.

    def fill(match: re.Match[str]) -> str:
        token, quote = match[0], quotes[-1]
        if match[1]:
            words = values[match[1]]
            if not quote or all(shlex.quote(word) == word for word in words):
                return shlex.join(words)
            return quote + shlex.quote(" ".join(words)) + quote
        if token[0] == "#" and quote:
            return "#" + _TOKEN.sub(fill, token[1:])
        if token == "\\'" and quote == "'":
            quotes[-1] = ""
        elif token in ("'", '"') and quote in ("", token):
            quotes[-1] = "" if quote else token
        elif (token == "$(" and quote != "'") or (token == "(" and not quote):
            quotes.append("")
        elif token == ")" and not quote and len(quotes) > 1:
            quotes.pop()
        return token

    return _TOKEN.sub(fill, suite.test)
