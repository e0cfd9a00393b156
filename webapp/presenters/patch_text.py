"""A patch as plain marked lines, for pages that show it beside a form."""

from evaluations.wording import count

MAX_SHOWN_LINES = 1500
LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk", "d": "file"}


def marked_lines(patch: bytes) -> list[tuple[str, str]]:
    lines = patch.decode(errors="replace").replace("\r", "").removesuffix("\n").split("\n")
    marked = [
        (LINE_KINDS.get(line[:1], ""), line[:500])
        for line in lines[:MAX_SHOWN_LINES]
        if not line.startswith(("index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null"))
    ]
    rest = len(lines) - MAX_SHOWN_LINES
    return marked + ([("hunk", f"And {count(rest, 'more line')}.")] if rest > 0 else [])
