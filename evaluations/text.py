"""Text as editors, shells and spreadsheets really save it."""

import codecs

from evaluations.errors import InputError

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
WIDE_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def wide_encoding(head: bytes) -> str | None:
    """The codec of UTF-16 or UTF-32 text, told from its first bytes."""
    for mark, codec in WIDE_MARKS:
        if head.startswith(mark):
            return codec
    even, odd = head[:64:2], head[1:64:2]
    if len(odd) >= 2:
        if 0 not in even and odd.count(0) > len(odd) / 2:
            return "utf-16-le"
        if 0 not in odd and even.count(0) > len(even) / 2:
            return "utf-16-be"
    return None


def decode_text(content: bytes, name: str) -> str:
    """Read UTF-8, UTF-16, UTF-32 or Windows-1252, without any byte order mark. Line ends are kept."""
    try:
        return content.decode(wide_encoding(content) or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        # Windows-1252 accepts almost anything, so text that is partly UTF-8 is damaged, not legacy.
        if error.encoding == "utf-8" and 0 not in content and content.decode(errors="ignore").isascii():
            try:
                return content.decode("cp1252")
            except UnicodeDecodeError:
                pass
        raise InputError(
            f"{name} is not text that can be read: byte {error.start + 1} is not valid "
            f"{error.encoding.upper()}. Save it as UTF-8."
        ) from error
