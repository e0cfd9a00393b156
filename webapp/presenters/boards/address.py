"""The part of a leaderboard's address that says what is in view."""

import datetime
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from django.http import QueryDict
from django.urls import reverse
from django.utils.http import urlencode

from evaluations.errors import InputError
from evaluations.models import Benchmark
from evaluations.models.releases import Release
from evaluations.scoring.board import Board
from evaluations.scoring.filters import Filters
from evaluations.scoring.sheet import Sheet, Source
from evaluations.services.boards import leaderboards
from evaluations.services.boards.releases import find_release
from evaluations.services.evaluating.pilots import pilot_task_ids

LISTS = {
    "repo": "Repository",
    "language": "Language",
    "size": "Patch size",
    "tag": "Tags",
    "difficulty": "Difficulty",
    "category": "Category",
    "subset": "Subset",
    "source": "Source",
    "tool": "Tools",
}
YES = ("1", "true", "on", "yes")


@dataclass(frozen=True)
class Address:
    benchmark: Benchmark
    filters: Filters
    release: Release | None = None
    pilot: bool = False

    @classmethod
    def read(cls, benchmark: Benchmark, query: QueryDict) -> Self:
        """Raises `InputError` for a value that cannot be meant. One that matches nothing is fine."""
        chosen: dict[str, Any] = {name: tuple(sorted(set(query.getlist(name)) - {""})) for name in LISTS}
        since, until = _date(query, "since"), _date(query, "until")
        if since and until and since > until:
            raise InputError(f"The window ends on {until}, before it starts on {since}.")
        chosen |= {name: query.get(name, "").lower() in YES for name in ("common", "fair")}
        filters = Filters(**chosen, since=since, until=until)
        release = find_release(benchmark, query.get("release"))
        # A pilot can be drawn again, so it has no say in a release.
        return cls(benchmark, filters, release, pilot=not release and query.get("pilot", "").lower() in YES)

    @property
    def narrowed(self) -> bool:
        return self.pilot or bool(self.filters)

    @property
    def selection(self) -> str:
        """The filters in words, or "" if everything is in view."""
        filters = self.filters
        parts = [
            f"{label}: {', '.join(_option_label(name, value) for value in getattr(filters, name))}"
            for name, label in LISTS.items()
            if getattr(filters, name)
        ]
        others = {
            f"Tasks from {filters.since}": filters.since,
            f"Tasks until {filters.until}": filters.until,
            "Only tasks that every tool attempted": filters.common,
            "Only tasks with no open audit finding": filters.fair,
            "Only the pilot's tasks": self.pilot,
        }
        return " ".join(f"{part}." for part in parts + [text for text, holds in others.items() if holds])

    @property
    def frozen_selection(self) -> str:
        """What a release frozen from this view would leave out, with what its own release did."""
        return f"{self.release.selection if self.release else ''} {self.selection}".strip()

    @property
    def caveats(self) -> list[str]:
        return self.release.caveats() if self.release else []

    @property
    def public_caveats(self) -> list[str]:
        """For a file that leaves the site. The names of a private benchmark's repositories stay out."""
        return self.release.caveats(name_filters=self.benchmark.public) if self.release else []

    def board(self, task_type: str) -> Board:
        filters, sheet = self._filters_for(task_type), self.whole_sheet(task_type)
        return leaderboards.board_of(self.benchmark, task_type, filters, self.release, sheet)

    def fair_note(self, task_type: str) -> str:
        filters, sheet = self._filters_for(task_type), self.whole_sheet(task_type)
        return leaderboards.fair_note(self.benchmark, task_type, filters, self.release, sheet)

    def _filters_for(self, task_type: str) -> Filters:
        if not self.pilot:
            return self.filters
        return replace(self.filters, task_ids=pilot_task_ids(self.benchmark, task_type) or frozenset())

    def whole_sheet(self, task_type: str) -> Sheet:
        """It is read once, so that all parts of a page agree."""
        if task_type not in self._sheets:
            self._sheets[task_type] = leaderboards.sheet_of(self.benchmark, task_type, self.release)
        return self._sheets[task_type]

    @cached_property
    def _sheets(self) -> dict[str, Sheet]:
        return {}

    @cached_property
    def task_types(self) -> list[str]:
        return leaderboards.scored_types(self.benchmark, self.release)

    @cached_property
    def query(self) -> dict[str, Any]:
        """With the defaults left out."""
        values = {name: getattr(self.filters, name) for name in (*LISTS, "since", "until")}
        values |= {
            "common": int(self.filters.common),
            "fair": int(self.filters.fair),
            "pilot": int(self.pilot),
            "release": self.release and self.release.name,
        }
        return {name: value for name, value in values.items() if value}

    def url(self, route: str, *args: Any, **changes: Any) -> str:
        """Another page on the same view."""
        query = urlencode(
            {name: value for name, value in (self.query | changes).items() if value}, doseq=True
        )
        return reverse(route, args=[self.benchmark.slug, *args]) + (f"?{query}" if query else "")

    def unfiltered(self) -> Self:
        return replace(self, filters=Filters(), pilot=False)

    def menus(self, choices: dict[str, list[str]]) -> list[dict[str, Any]]:
        """The filters that could change something, each with its options."""
        menus = []
        for name, label in LISTS.items():
            chosen = getattr(self.filters, name)
            values = list(dict.fromkeys([*choices.get(name, []), *chosen]))
            if chosen or len(values) > 1:
                options = [(value, _option_label(name, value), value in chosen) for value in values]
                menus.append({"name": name, "label": label, "options": options, "chosen": len(chosen)})
        return menus


def _option_label(name: str, value: str) -> str:
    if name == "source" and value in list(Source):
        return Source(value).label
    return f"{value} lines" if name == "size" else value


def _date(query: QueryDict, name: str) -> datetime.date | None:
    text = query.get(name, "").strip()
    try:
        return datetime.date.fromisoformat(text) if text else None
    except ValueError:
        raise InputError(f"“{name}” must be a date such as 2025-01-31, not {text[:40]!r}.") from None
