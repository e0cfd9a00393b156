"""A log beside the gold run's, without the differences that any two runs have."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from evaluations.trees.git import run_git
from webapp.presenters.diffs import Excerpt, cut_excerpt
from webapp.presenters.logs import as_text

ROWS_AT_ONCE = 600


def _temporary_path(found: re.Match[str]) -> str:
    """A file's own name can be a real difference, so only its folders go."""
    name = found[0].rpartition("/")[2]
    generated = "." not in name or name.startswith("tmp") or re.search(r"\d{4}|[0-9a-f]{8}", name)
    return "<temporary>" if generated else f"<temporary>/{name}"


# Each pattern starts with a literal or a digit and looks behind afterwards, which lets `re` skip ahead.
TEMPORARY_PATH = re.compile(
    r"/(?<![\w.]/)(?:private/)?(?:tmp|var/tmp|var/folders|dev/shm)/[^\s'\"`:,;()<>\[\]]+"
)
MASKS = [
    (re.compile(pattern), mask)
    for pattern, mask in [
        (r"/goldrun-[\w.-]+-[0-9a-f]{8}\b", "/<sandbox>"),
        (r"0x(?<!\w0x)[0-9a-fA-F]{6,16}\b", "<address>"),
        (r"@(?<=[A-Za-z;]@)(?=[a-f]*\d)[0-9a-f]{6,8}\b", "@<address>"),
        (r":(?:(?<=127\.0\.0\.1:)|(?<=localhost:)|(?<=0\.0\.0\.0:)|(?<=\[::1\]:))[3-6]\d{4}\b", ":<port>"),
        (
            r"\d(?<![\w.]\d)(?:\d{3}-\d\d-\d\d[T ]\d|)\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
            r"|\d(?<![\w.]\d)\d{0,8}(?:\.\d+)? ?(?:[mµun]?s|secs?|seconds?|min)\b",
            "<time>",
        ),
    ]
]


def mask(text: str) -> str:
    """Hide times, temporary paths and addresses. Every line keeps its number."""
    text = TEMPORARY_PATH.sub(_temporary_path, text)
    for pattern, replacement in MASKS:
        text = pattern.sub(replacement, text)
    return text


def compare_logs(gold: bytes, ours: bytes, start: int = 0, alike: Sequence[str] = ()) -> Excerpt:
    """`alike` are names that stand for the same thing: those of each run's control tests."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for side, log in (("gold", gold), ("ours", ours)):
            text = mask(as_text(log).replace("\r\n", "\n"))
            for word in alike:
                text = re.sub(re.escape(word), "<control>", text, flags=re.IGNORECASE)
            (folder / side).write_bytes(text.removesuffix("\n").encode() + b"\n")
        arguments = ["diff", "--no-index", "--text", "gold", "ours"]
        difference = run_git(folder, *arguments, cwd=folder, allowed_exits=(0, 1))
    return cut_excerpt(difference, start, ROWS_AT_ONCE)
