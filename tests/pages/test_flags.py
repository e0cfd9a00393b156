import ast
import re
from pathlib import Path

import evaluations
from webapp.presenters.flags import without_flags

ERRORS = {"InputError", "UnknownTask", "LimitError", "RecipeError", "error", "Kind"}
FLAG = re.compile(r"(?<![\w-])--[a-z]")


def messages_in(path):
    for call in ast.walk(ast.parse(path.read_text())):
        if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] in ERRORS:
            texts = (node.value for node in ast.walk(call) if isinstance(node, ast.Constant))
            yield from (text for text in texts if isinstance(text, str))


def test_every_shared_error_that_names_a_flag_has_a_wording_for_pages():
    """A command that is quoted whole, in backticks, is no flag to pass."""
    files = Path(evaluations.__file__).parent.rglob("*.py")
    flagged = [text for path in files for text in messages_in(path) if FLAG.search(re.sub("`.*?`", "", text))]
    assert len(flagged) > 10
    assert [text for text in flagged if FLAG.search(without_flags(text))] == []
