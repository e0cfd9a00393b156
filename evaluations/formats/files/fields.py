"""Typed values from a row, with messages that name the row and the field."""

import ast
import contextlib
import datetime
import json
import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

from evaluations.errors import InputError

MAX_NUMBER = 2**63 - 1
QUOTED = "|".join(rf"{mark}(?:[^{mark}\\\n]|\\.)*+{mark}" for mark in "'\"")
PRINTED_LIST = re.compile(rf"(?:array\()?[\[(]\s*((?:(?:{QUOTED}),?\s*)*+)[\])](?:,\s*dtype=[^)]+\))?")


def spelling(name: str) -> str:
    """One spelling for "Task Num", "taskNum" and "task_num"."""
    return re.sub(r"[\W_]", "", name).lower()


def composed(name: str) -> str:
    """One spelling for "é", which macOS may write as "e" and an accent."""
    return unicodedata.normalize("NFC", name)


def _printed_list(text: str) -> list[str]:
    """A list as Python or NumPy prints it. NumPy has no commas, so Python would join its strings."""
    found = PRINTED_LIST.fullmatch(text.strip())
    if found is None:
        raise ValueError(text)
    return [ast.literal_eval(quoted) for quoted in re.findall(QUOTED, found[1])]


class Fields:
    def __init__(self, origin: str, row: Mapping[str, Any]) -> None:
        self.origin = origin
        self._row = row
        self._spelled = {spelling(key): value for key, value in row.items()}

    def __contains__(self, name: str) -> bool:
        return spelling(name) in self._spelled

    def get(self, name: str) -> Any:
        value = self._row[name] if name in self._row else self._spelled.get(spelling(name))
        return None if value != value else value  # Pandas writes NaN for a missing value.

    def names_besides(self, known: Collection[str]) -> list[str]:
        """The other fields that hold something."""
        spelled = set(map(spelling, known))
        others = (name for name in self._row if spelling(name) not in spelled)
        return [name[:60] for name in others if self.get(name) not in (None, "", [])]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.origin}: {problem}")

    def wrong(self, name: str, expected: str) -> InputError:
        return self.error(f"{name} must be {expected}, not {repr(self.get(name))[:60]}.")

    def text(self, name: str, required: bool = False) -> str:
        """Exactly as written. Missing, null and blank are all ""."""
        value = self.get(name)
        if isinstance(value, bytes):
            value = value.decode(errors="surrogateescape")
        if value is not None and not isinstance(value, str):
            raise self.wrong(name, "text")
        if value and value.strip():
            return value
        if required:
            raise self.error(f"{name} is {'empty' if name in self else 'missing'}.")
        return ""

    def prose(self, name: str, required: bool = False) -> str:
        """Text for people, the same whichever system saved it."""
        return self.text(name, required).replace("\r\n", "\n").strip("\n")

    def word(self, name: str, required: bool = False) -> str:
        """A name or label, without blanks around it. It may have been saved as a number."""
        value = self.get(name)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return str(value)
        return composed(self.text(name, required).strip())

    def patch(self, name: str, required: bool = False) -> bytes:
        try:
            return self.text(name, required).encode(errors="surrogateescape")
        except UnicodeEncodeError as error:
            raise self.error(f"{name} holds half of a character at position {error.start}.") from error

    def answer(self, name: str) -> bytes:
        """A tool's patch. One that is unusable gets its own verdict, and must not stop the batch."""
        value = self.get(name)
        try:
            return self.patch(name)
        except InputError:
            return (value if isinstance(value, str) else json.dumps(value, default=str)).encode(
                errors="backslashreplace"
            )

    def number(self, name: str) -> int:
        found = re.fullmatch(r"(\d{1,19})(\.0+)?", self.word(name, required=True))
        if found is None or int(found[1]) > MAX_NUMBER:
            raise self.wrong(name, "a whole number")
        return int(found[1])

    def commit(self, name: str) -> str:
        commit = self.word(name, required=True).lower()
        if not re.fullmatch(r"[0-9a-f]{7,64}", commit):
            raise self.wrong(name, "a commit id of at least 7 hex digits")
        return commit

    def strings(self, name: str) -> list[str] | None:
        """A list, or one inside a string: as JSON, or as pandas writes it to a CSV file."""
        value = self.get(name)
        if isinstance(value, str):
            value = self._listed_in(name, value) if value.strip() else None
        if value is None or (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            return value
        raise self.wrong(name, "a list of strings")

    def _listed_in(self, name: str, text: str) -> Any:
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)
        with contextlib.suppress(ValueError, SyntaxError):
            return _printed_list(text)
        if re.search(r"""['"],?\s+\.\.\.,?\s+['"]""", text):
            raise self.error(
                f'{name} was cut short with "..." when it was saved. Save it as JSONL or Parquet.'
            )
        raise self.wrong(name, "a JSON list of strings")

    def date(self, name: str) -> datetime.date | None:
        value = self.get(name)
        if isinstance(value, datetime.date):
            return datetime.date(value.year, value.month, value.day)
        written = self.word(name)
        if not written:
            return None
        try:
            if re.fullmatch(r"\d{9,13}(\.\d+)?", written):  # Since 1970; pandas writes milliseconds.
                seconds = float(written) / (1000 if float(written) > 1e11 else 1)
                return datetime.datetime.fromtimestamp(seconds, datetime.UTC).date()
            if found := re.match(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)", written):
                return datetime.date(*map(int, found.groups()))
            return datetime.datetime.fromisoformat(written).date()
        except ValueError:
            raise self.wrong(name, "a date such as 2025-03-31") from None
