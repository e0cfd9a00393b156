"""Gathers what readers remark on their rows, to be said once for each remark."""

from collections import Counter
from collections.abc import Iterable, Iterator

from evaluations.records import ScoreRecord, TaskRecord
from evaluations.wording import count

MAX_NOTES = 30


class Notes:
    def __init__(self) -> None:
        self._rows: Counter[str] = Counter()

    def reading(self, records: Iterable[TaskRecord | ScoreRecord]) -> Iterator[TaskRecord | ScoreRecord]:
        for record in records:
            if isinstance(record, TaskRecord):
                self._rows.update(record.notes)
            yield record

    def sentences(self) -> list[str]:
        return [f"{count(rows, 'row')} {note}" for note, rows in self._rows.most_common(MAX_NOTES)]
