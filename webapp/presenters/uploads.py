"""Files that people uploaded, shown as they came."""

from evaluations.text import output_encoding

UPLOAD_SHOWN_BYTES = 256 * 1024


def as_plain_text(content: bytes) -> str:
    """The start of a file as text, whatever it holds and wherever it was cut."""
    return content.decode(output_encoding(content), errors="replace").replace("\0", "\ufffd")
