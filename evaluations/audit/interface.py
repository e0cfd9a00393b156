"""The section of a prompt that states what the tests rely on: names, signatures and messages."""

import re
from collections.abc import Sequence

from evaluations.audit.definitions import Role
from evaluations.audit.needs import Need

HEADING = "## Interface"
LEAD = "The tests rely on these names and messages, so use them exactly."

_SECTION = re.compile(rf"(?:\A|\n+){HEADING}\r?\n\s*{re.escape(LEAD)}\s*(?:^- .*(?:\n|\Z))*", re.MULTILINE)


def interface_section(needs: Sequence[Need]) -> str:
    """Markdown, or "" where the tests need nothing new."""
    with_signature = {need.signature for need in needs if need.role in (Role.FUNCTION, Role.TYPE)}
    lines = [
        _line(need) for need in needs if need.role != Role.PARAMETER or need.signature not in with_signature
    ]
    return "\n".join([HEADING, "", LEAD, "", *dict.fromkeys(lines)]) if lines else ""


def without_interface(prompt: str) -> str:
    return _SECTION.sub("\n", prompt).strip()


def with_interface(prompt: str, section: str) -> str:
    """The prompt with this section in place of any that it had."""
    return f"{without_interface(prompt)}\n\n{section}".strip() if section else prompt


def code(text: str) -> str:
    """As inline code in Markdown, whatever it holds."""
    text = text.replace("\n", "\\n")
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _line(need: Need) -> str:
    where = f"- In {code(need.gold_path)}" + (f", on {code(need.owner)}" if need.owner else "")
    if need.role == Role.FILE:
        return f"- A new file, {code(need.gold_path)}"
    if need.role == Role.TEXT:
        note = ", where braces stand for a value" if re.search(r"\{\w*\}", need.signature) else ""
        return f"{where}: the text {code(need.signature)}{note}"
    if need.signature:
        made = f", with {code(need.constructor)}" if need.constructor else ""
        return f"{where}: {code(need.signature)}{made}"
    return f"{where}: the {need.noun} {code(need.text)}"
