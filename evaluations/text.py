"""Text as editors, shells and spreadsheets really save it."""

import math
import re
from collections.abc import Sequence

from evaluations.errors import InputError

# In order of preference. With more to choose from, short Windows-1252 text passes for Baltic or Chinese.
NARROW_CODE_PAGES = ("utf_8", "cp1252")
WIDE_CODE_PAGES = ("utf_32", "utf_16", "utf_16_le", "utf_16_be")
HEAD_BYTES = 64

_LATIN = re.compile("[\x01-\xff]")
_NO_SURROGATES = bytes.maketrans(bytes(range(0xD8, 0xE0)), b"\xc0" * 8)  # A cut may halve a pair of them.


def _readings(content: bytes, code_pages: Sequence[str]) -> dict[str, str]:
    """The text in each of these code pages that fits it, in their order.

    The library's own ranking is made for prose, and misreads short files, source code and logs.
    """
    from charset_normalizer import from_bytes

    matches = from_bytes(
        content,
        cp_isolation=list(code_pages),
        steps=1,
        chunk_size=HEAD_BYTES,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    found = {page: match for match in matches for page in match.could_be_from_charset}
    return {page.replace("_", "-"): str(found[page]) for page in code_pages if page in found}


def wide_encoding(head: bytes) -> str | None:
    """The codec of UTF-16 or UTF-32 text, told from its first bytes, wherever they were cut."""
    head = head[: min(len(head) // 2 * 2, HEAD_BYTES)].translate(_NO_SURROGATES)
    padded = head + bytes(len(head) % 4) if len(head) > 4 else head  # To a whole character of UTF-32.
    for codec, text in _readings(padded, WIDE_CODE_PAGES).items():
        # Almost any bytes fit UTF-16, so with no mark the text must start in Latin letters, or be mostly so.
        starts_latin = len(_LATIN.findall(text[:4])) == 4
        mostly_latin = len(_LATIN.findall(text)) > max(len(head) / 4, 1)
        if codec in ("utf-16", "utf-32") or starts_latin or mostly_latin:
            return codec
    return None


def output_encoding(head: bytes) -> str:
    """The codec for what a program printed, where a stray byte must not change how the rest is read."""
    return wide_encoding(head) or "utf-8-sig"


def decode_text(content: bytes, name: str) -> str:
    """Read UTF-8, UTF-16, UTF-32 or Windows-1252, without any byte order mark. Line ends are kept."""
    # Windows-1252 accepts almost anything, so text that is partly UTF-8 is damaged, not legacy.
    may_be_legacy = 0 not in content and content.decode(errors="ignore").isascii()
    code_pages = NARROW_CODE_PAGES if may_be_legacy else NARROW_CODE_PAGES[:1]
    codec = wide_encoding(content) or next(iter(_readings(content, code_pages)), "utf-8")
    try:
        return content.decode(codec).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not text that can be read: byte {error.start + 1} is not valid "
            f"{codec.upper()}. Save it as UTF-8."
        ) from error
