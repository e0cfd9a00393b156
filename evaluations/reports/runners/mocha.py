"""Mocha's console. The spec reporter names every test; the others name only the failures."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from evaluations.reports.lines import Lines, indent_of
from evaluations.reports.report import Session
from evaluations.verdicts import TestStatus

NAME = "Mocha"
SIGN = re.compile(r"\n(?:  \d+ passing\b|> (?:\S+ )*_?mocha\b)")

_PASSING = re.compile(r"  (\d{1,9}) passing(?: \(\w+\))?")
_OTHERS = re.compile(r"  (\d{1,9}) (pending|failing)")
_RESULT = re.compile(r"((?:  )+)(?:([✓✔√])|(-)|(\d{1,9})\)) (.+)")
_GLUED_PASS = re.compile(r"(?<=\S)((?:  )+[✓✔√] .+)")
_DURATION = re.compile(r" \(\d+ms\)$")
_PRINTED = re.compile(r"at |[}\])]|.*[,;{\[]$")  # Stack traces and logged objects are indented too.
_STARTS_AFRESH = re.compile(r"> \S|\$ \S|Tests: +\d| +Tests  \d")


@dataclass
class _Run:
    session: Session = field(default_factory=Session)
    rows: list[tuple[str, TestStatus]] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    maybe_titles: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=500))
    failures: list[list[str]] = field(default_factory=list)  # The titles of each, from the list at the end.
    passing: int | None = None
    failing: int = 0
    in_title: bool = False

    def read_row(self, line: str, number: int, after_blank: bool) -> None:
        glued = None if line.startswith("  ") else _GLUED_PASS.search(line)
        result = _RESULT.fullmatch(glued[1] if glued else line)
        if not result:
            indent = indent_of(line)
            opens = indent > 2 or after_blank or not self.titles
            if indent and indent % 2 == 0 and opens and not _PRINTED.match(line[indent:]):
                self.maybe_titles.append((indent // 2, line[indent:]))
            return
        titles = self._titles(len(result[1]) // 2 - 1)
        if titles is None and not result[2]:
            return
        self.titles = titles or []
        self.maybe_titles.clear()
        status = TestStatus.PASSED if result[2] else TestStatus.SKIPPED if result[3] else TestStatus.FAILED
        self.rows.append((" ".join([*self.titles, _DURATION.sub("", result[5])]), status))
        if result[2]:
            self.session.reach(number)

    def _titles(self, depth: int) -> list[str] | None:
        """The suites around a test. A line is a title only if an unbroken stair leads from it to the test."""
        new: list[str] = []
        for level, title in reversed(self.maybe_titles):
            if level == depth - len(new):
                new.insert(0, title)
        kept = depth - len(new)
        return [*self.titles[:kept], *new] if kept <= len(self.titles) else new or None

    def read_ending(self, line: str) -> bool:
        """Take a line that follows the count of passes. False if it belongs to something else."""
        start = f"  {len(self.failures) + 1}) "
        if _PASSING.fullmatch(line):
            return False
        if not self.failures and (others := _OTHERS.fullmatch(line)):
            self.failing += int(others[1]) if others[2] == "failing" else 0
        elif len(self.failures) < self.failing and line.startswith(start):
            self.failures.append([line.removeprefix(start).strip()])
            self.in_title = True
        elif self.in_title and indent_of(line) == 5 + 2 * len(self.failures[-1]):
            self.failures[-1].append(line.strip())
        elif not self.failures and not indent_of(line):
            return not _STARTS_AFRESH.match(line)  # Late output of a test can land among the totals.
        elif len(self.failures) == self.failing and line and not (self.failures and indent_of(line) > 4):
            return False
        elif self.failures and line:
            self.in_title = False
            self.session.explain(_full_title(self.failures[-1]), line.strip())
        return True

    def close(self) -> Session:
        for test, status in self.rows:
            if status != TestStatus.FAILED or (self.passing is None and self.session.first_line):
                self.session.count(test, status)
        for titles in self.failures:
            self.session.count(_full_title(titles), TestStatus.FAILED)
        if self.passing is not None:
            self.session.finish(self.passing, self.failing)
        return self.session if self.session.first_line else Session()


def _full_title(titles: list[str]) -> str:
    return " ".join(titles).removesuffix(":")


def read(lines: Lines) -> Iterator[Session]:
    run = _Run()
    before = ""
    for number, line in lines:
        if run.passing is not None and not run.read_ending(line):
            yield run.close()
            run = _Run()
        if run.passing is not None:
            run.session.reach(number if line.startswith(" ") else run.session.last_line)
        elif passing := _PASSING.fullmatch(line):
            run.passing = int(passing[1])
            run.session.reach(number)
        elif _STARTS_AFRESH.match(line) and (not run.session.first_line or "Tests" in line):
            run = _Run()  # What came before was another program's.
        else:
            run.read_row(line, number, not before)
        before = line
    yield run.close()
