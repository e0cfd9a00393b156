"""Tells a change that can alter what code does from one to its comments, docs or type annotations."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from evaluations.audit.material import text_of
from evaluations.audit.tokens import Sort, Token, tokenise
from evaluations.digests import digest_of
from evaluations.mining.paths import language_of

_IMPORTS_FOR_TYPES = ("typing", "typing_extensions", "__future__", "collections.abc")


def behaviour_of(path: str, content: bytes) -> str:
    """A digest that comments, layout and annotations do not change. "" if it cannot be parsed."""
    language = language_of(path)
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings(action="ignore"):
                return digest_of(ast.dump(_WithoutTypes().visit(ast.parse(content))))
        except (SyntaxError, ValueError, RecursionError):
            return ""
    tokens = tokenise(language, text_of(content).split("\n"))
    return digest_of([token.text for token in (_untyped(tokens) if language == "typescript" else tokens)])


class _WithoutTypes(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        for name in ("annotation", "returns"):
            if hasattr(node, name):
                setattr(node, name, None)
        return super().generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        if node.value is None or "TypeAlias" in ast.unparse(node.annotation):
            return None
        return self.visit(ast.Assign([node.target], node.value))

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        called = ast.unparse(node.value.func) if isinstance(node.value, ast.Call) else ""
        return None if called.endswith(("TypeVar", "ParamSpec")) else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_cast = re.fullmatch(r"((t|typing)\.)?cast", ast.unparse(node.func)) and len(node.args) == 2
        return self.visit(node.args[1]) if is_cast else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test).endswith("TYPE_CHECKING") else self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        is_overload = any(ast.unparse(each).endswith("overload") for each in node.decorator_list)
        return None if is_overload else self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        return None if all(each.name in _IMPORTS_FOR_TYPES for each in node.names) else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module in _IMPORTS_FOR_TYPES else node


def _untyped(tokens: Sequence[Token]) -> Iterator[Token]:
    """TypeScript without its interfaces, type aliases, and the types of parameters, results and variables."""
    index, asking = 0, set()  # The brackets in which a `?` still waits for its `:`.
    while index < len(tokens):
        token = tokens[index]
        ahead = [each.text for each in tokens[index : index + 3]] + ["", ""]
        at = 1 if ahead[0] in ("export", "import") else 0
        starts_line = not index or tokens[index - 1].line < token.line
        if starts_line and ahead[at] in ("interface", "type") and re.match(r"[\w{]", ahead[at + 1]):
            index = _end_of(tokens, index, ())
        elif ahead[:2] == ["?", ":"] or (
            token.text == ":" and token.opener not in asking and _types(tokens, index)
        ):
            index = _end_of(tokens, index + (token.text == "?"), ("=", ",", "{", "=>", ";"))
        else:
            if token.sort == Sort.MARK and token.text == "?" and ahead[1] not in (".", "?"):
                asking.add(token.opener)
            elif token.text == ":":
                asking.discard(token.opener)
            index += 1
            yield token


def _types(tokens: Sequence[Token], colon: int) -> bool:
    opener = tokens[colon].opener
    in_parameters = opener >= 0 and tokens[opener].text == "("
    return in_parameters or tokens[colon - 1].text == ")" or tokens[colon - 2].text in ("const", "let", "var")


def _end_of(tokens: Sequence[Token], start: int, stops: Sequence[str]) -> int:
    """The first token after a type, which ends at one of `stops`, with its bracket or with its statement."""
    outer, angles = tokens[start].opener, 0
    for index in range(start + 1, len(tokens)):
        token, before = tokens[index], tokens[index - 1]
        if token.opener > outer:
            continue
        angles += (token.text == "<") - (token.text == ">")
        goes_on = before.text in ("=", "|", "&", ":") or token.text in ("|", "&", ")", "]", "}", ">")
        ends = token.text in stops or token.line > before.line
        if token.opener < outer or (ends and not goes_on and angles <= 0):
            return index
    return len(tokens)
