"""What each line of a source file is, as far as its language's lexer can tell."""

import re
from dataclasses import dataclass

from evaluations.mining.paths import language_of

MAX_LEXED_BYTES = 500_000

_IMPORT = re.compile(
    r"\s*(import\b(?![.(]\S|\s*=)|from\s+[\w.]+\s+import\b|#\s*include\b"
    r"|(pub )?use\s+[\w\\:]+|using\s+[\w.: ]+;"
    r"|package\s+[\w.]+|require(_relative|_once)?\b|export\s+[*{].*\bfrom\b"
    r"|(const|let|var)\s+[\w{}, :]+=\s*require\()"
)
_DEFINITION = re.compile(
    r"\b(?:def|class|function|fn|struct|interface|enum|impl|func(?: \([^)]*\))?|fun)\s+(\w+)"
    r"|^\s*(?:[\w:<>,*&\[\]]+\s+){0,6}[*&]?(?!(?:if|for|while|switch|catch|with|elif)\b)"
    r"([\w:]+)\s*\([^;]*\)[\w ,]*\{\s*$"
    r"|^(?:[\w:<>,*&]+\s+){1,6}[*&]?([\w:]+)\s*\([^;]*$"
)
_ASSIGNED_FUNCTION = re.compile(
    r"\s*(?:(?:export|const|let|var|static)\s+)*(?:[\w$]+\.)*([\w$]+)\s*[=:]\s*(?:async\s+)?"
    r"(?:function\b|(?:\(.*\)|\w+)(?::[^=]+)?\s*=>)"
)
# Where a function or class has no name, the word before its brackets is one of these.
_NOT_NAMES = ("default", "function", "async", "extends", "return", "exports", "new", "func")
_ANNOTATION = re.compile(r"\s*(?!(else|try|finally|except|lambda)\b)[\w.]+\s*:[^=]*[^=,\s]\s*")
_TOKEN = re.compile(r"\w+|[^\w\s()\[\]{}'\"`]+|\S")
_CARRIES_ON = re.compile(r"[.)\]}{?:,|]|[-+*/%] |&&|(and|or)\b")


@dataclass
class Line:
    text: str
    code: str = ""  # Without comments and documentation, and with each string's content blanked.
    is_import: bool = False
    in_string: bool = False  # It starts inside one.

    @property
    def is_real_code(self) -> bool:
        return bool(self.code.strip()) and not self.is_import

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())

    def opens(self, brackets: str) -> int:
        """How many more of these brackets, given in pairs, it opens than closes."""
        return sum(map(self.code.count, brackets[::2])) - sum(map(self.code.count, brackets[1::2]))


def read_lines(path: str, content: bytes) -> list[Line]:
    """Numbered as git numbers them. A file that is too large to be written by hand gives none."""
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment, String

    if len(content) > MAX_LEXED_BYTES:
        return []
    text = content.decode(errors="replace").replace("\r", "").removeprefix("\ufeff")
    lines = [Line(line) for line in text.split("\n")]
    number = 0
    for _, kind, value in get_lexer_by_name(language_of(path)).get_tokens_unprocessed(f"{text}\n"):
        prose = kind in String.Doc or (kind in Comment and kind not in Comment.Preproc)
        for index, piece in enumerate(value.split("\n")):
            number += bool(index)
            if number < len(lines):
                lines[number].in_string |= bool(index) and kind in String
                if not prose:
                    lines[number].code += re.sub(r"\S", "s", piece) if kind in String else piece
    depth = 0
    for line in lines:
        line.is_import = depth > 0 or bool(
            line.code.strip() and not line.in_string and _IMPORT.match(line.text)
        )
        depth = max(depth + line.opens("(){}"), 0) if line.is_import else 0
    return lines


def statement_snippets(lines: list[Line], language: str) -> list[str]:
    """The first few tokens of each statement, and never the whole of one."""
    brackets = "()[]{}" if language == "python" else "()[]"  # Elsewhere, braces hold statements.
    snippets: list[str] = []
    depth, continued = 0, False
    if lines and lines[0].code.lstrip().startswith((")", "]")):
        return []  # The end of a statement that began elsewhere, such as a signature's result type.
    for line in lines:
        text = line.text.strip()[: len(line.code.strip())]  # Without a comment at its end.
        tokens = list(_TOKEN.finditer(text))
        carries_on = depth > 0 or continued or line.in_string or _CARRIES_ON.match(text)
        is_annotation = language == "python" and not depth and _ANNOTATION.fullmatch(line.code)
        if re.search(r"\w", text) and not (carries_on and snippets) and not is_annotation:
            shown = min(3, len(tokens) if line.opens("()[]") > 0 else (len(tokens) + 1) // 2)
            snippet = text[: tokens[shown - 1].end() if len(tokens) > 1 else (len(text) + 1) // 2]
            # Marks alone, such as the `#` of `#endif`, suggest nothing.
            snippets += [snippet] if re.search(r"\w", snippet) else []
        depth = max(depth + line.opens(brackets), 0)
        continued = line.code.rstrip().endswith(("\\", "=", "&&", "||", "+"))
    return snippets


def enclosing_name(lines: list[Line], number: int) -> str:
    """The function or class that the line at this index defines or lies in, or ""."""
    indent = None
    for line in reversed(lines[: number + 1]):
        if not line.is_real_code or line.in_string or line.code.strip()[0] in "{)#":
            continue
        if indent is None or line.indent < indent:
            indent = line.indent
            found = _ASSIGNED_FUNCTION.match(line.code[:300]) or _DEFINITION.search(line.code[:300])
            if found and (name := found[found.lastindex or 0]) not in _NOT_NAMES:
                return name
    return ""
