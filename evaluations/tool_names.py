"""Which names mean the same tool."""

import re

SEPARATORS = r"[\s_\-\u2010-\u2015]+"


def spelling(name: str) -> str:
    """The same for names that differ only in case, spaces, hyphens or underscores.

    A separator between two digits stays, because version 1-11 is not version 11-1.
    """
    return re.sub(r"(?<!\d)-|-(?!\d)", "", re.sub(SEPARATORS, "-", name.casefold())) or name
