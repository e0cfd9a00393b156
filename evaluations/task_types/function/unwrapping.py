"""Finding the program in an assistant's chat answer."""

import ast
import re

FENCE = re.compile(r"^[ \t>]*(```|~~~)", re.MULTILINE)
DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign)


def unwrap(text: str, entry_point: str, prompt: str = "") -> str | None:
    """The last fenced block that defines the function, after the earlier blocks that only define other names.

    Text that begins with the `prompt` keeps it, since a completion may rely on its imports and helpers.
    None means that the text is Python as it stands, or that no block defines the function.
    """
    if not FENCE.search(text) or _parsed(text) is not None:
        return None
    from markdown_it import MarkdownIt  # Here, so that commands start without it.

    kept = [prompt] if text.startswith(prompt) and prompt and _parsed(prompt) else []
    chat = text.removeprefix(prompt) if kept else text
    blocks = [token.content for token in MarkdownIt("js-default").parse(chat) if token.type == "fence"]
    defines = re.compile(
        rf"^((async\s+)?def\s+{re.escape(entry_point)}\s*\(|{re.escape(entry_point)}\s*=)", re.M
    )
    answers = [at for at, block in enumerate(blocks) if defines.search(block)]
    if not answers:
        return None
    mentions = re.compile(rf"\b{re.escape(entry_point)}\s*\(")  # An earlier try, or an example of its use.
    helpers = [
        block for block in blocks[: answers[-1]] if _only_defines(block) and not mentions.search(block)
    ]
    return "\n".join([*kept, *helpers, blocks[answers[-1]]])


def _only_defines(code: str) -> bool:
    module = _parsed(code)
    return module is not None and all(isinstance(statement, DEFINITIONS) for statement in module.body)


def _parsed(code: str) -> ast.Module | None:
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
