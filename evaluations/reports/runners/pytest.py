"""pytest's console: the lines of `-v`, and the short summary of `-rA`.

Captured output can hold anything, whole pytest sessions included, so results are taken only from the
outermost session's progress lines and from its last summary.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from evaluations.reports.lines import Lines, counts
from evaluations.reports.report import FAILING, Session
from evaluations.verdicts import TestStatus

NAME = "pytest"

_STATUSES = {
    "PASSED": TestStatus.PASSED,
    "FAILED": TestStatus.FAILED,
    "ERROR": TestStatus.ERROR,
    "SKIPPED": TestStatus.SKIPPED,
    "XFAIL": TestStatus.XFAILED,
    "XPASS": TestStatus.XPASSED,
}
_WORD = "|".join(_STATUSES)
_FIGURE = r"\d+ [a-z][a-z -]{2,30}"
_FIGURES = rf"(?:{_FIGURE}, ){{0,12}}(?:{_FIGURE}|no tests ran) in [\d.]+ ?s(?:econds)?(?: \([\d:]+\))?"
SIGN = re.compile(
    rf"\n(?:=+ (?:test session starts|short test summary info) =|=+ {_FIGURES} ="
    rf"|\d+ (?:passed|failed).* in [\d.]+s|(?:{_WORD}) \S+\.py::|\S+\.py::.* (?:{_WORD})\b)"
)

_TOTALS = re.compile(
    rf"(=+ )?((?=\d+ (?:passed|failed|skipped|error|x[fp]|warning|desel|subt)|no ){_FIGURES})(?: =+)?"
)
_BANNER = re.compile(r"=+ (.*[^=]) =+")
_DETAILS = ("FAILURES", "ERRORS", "PASSES", "XFAILURES", "XPASSES", "warnings summary")
_PROGRESS = re.compile(r" \[ *(?:\d+%|\d+ ?/ ?\d+)\]$")
_LETTERS = re.compile(r"(?:\S+\.\w+ )?([.FEsxX]+)")
_STARTED = re.compile(r"[^\s:]+(?: [^\s:]+){0,3}\.\w+::\S")
_RESULT = re.compile(rf" ({_WORD}|xfail)(?: \(.*| +[\d.]+[mu]?s)?$")
_LATE_RESULT = re.compile(rf"({_WORD})(?: \(.*)?$")
_WORKER_RESULT = re.compile(rf"\[gw\d+\](?: \[[ \d/%]+\])? ({_WORD}) (.+)")
_SUMMARY = re.compile(rf"({_WORD}) (?!\[\d+\] )(\S.*)")
_SKIP_REASON = re.compile(r" SKIPPED \((.+)\)$")
_SUBTEST = re.compile(r"SUBFAIL(?:ED)?.*? (\S+::.*)")


@dataclass
class _Run:
    first_line: int
    has_header: bool
    last_line: int = 0
    part: str = "progress"  # Then "details" and "summary".
    progress: list[tuple[str, TestStatus]] = field(default_factory=list)
    summary: list[tuple[str, TestStatus, str]] = field(default_factory=list)
    subtests: list[str] = field(default_factory=list)
    replaced: list[tuple[str, TestStatus, str]] = field(default_factory=list)  # Summaries before the last.
    letters: Counter[str] = field(default_factory=Counter)  # Of the progress lines without `-v`.
    totals: dict[str, int] | None = None
    waiting: str = ""  # A test whose status comes after its own output.
    guess: TestStatus | None = None
    skip_reasons: dict[str, str] = field(default_factory=dict)

    def settle(self) -> None:
        if self.waiting and self.guess:
            self.progress.append((self.waiting, self.guess))
        self.waiting, self.guess = "", None

    def fits(self, totals: dict[str, int] | None) -> bool:
        """Whether totals are large enough to be this run's own."""
        return sum((totals or {}).values()) >= self.letters.total() + len(self.progress)

    def read_progress(self, line: str) -> None:
        marked = _PROGRESS.search(line)
        line = line[: marked.start()].rstrip() if marked else line
        if (letters := _LETTERS.fullmatch(line)) and (marked or ".py " in line):
            self.letters.update(letters[1])
        elif match := _WORKER_RESULT.fullmatch(line):
            self.progress.append((_split(match[2], alone=True)[0], _STATUSES[match[1]]))
        elif _STARTED.match(line) and not _SUMMARY.match(line):
            self.settle()
            result = _RESULT.search(line)
            self.waiting, printed = _split(line[: result.start()] if result else line, alone=bool(marked))
            self.guess = _STATUSES[result[1].upper()] if result else None
            if self.guess == TestStatus.SKIPPED and (reason := _SKIP_REASON.search(line)):
                self.skip_reasons[self.waiting] = reason[1]
            if result and (marked or (not printed and self.guess != TestStatus.PASSED)):
                self.settle()
            elif not result and (glued := _LATE_RESULT.search(printed) or re.match(f"({_WORD})", printed)):
                self.guess = _STATUSES[glued[1]]
        elif self.waiting and (late := _LATE_RESULT.search(line) or re.match(rf"({_WORD})(?![ :A-Z])", line)):
            self.guess = _STATUSES[late[1]]
            if marked:
                self.settle()
        elif not self.has_header and "::" in line:
            self.read_summary(line)

    def read_summary(self, line: str) -> None:
        line = f"FAILED{line[4:]}" if line.startswith("FAIL ") else line  # Before pytest 4.
        if match := _SUBTEST.fullmatch(line):
            self.subtests.append(_split(match[1])[0])
        elif (match := _SUMMARY.fullmatch(line)) and (
            match[1] == "ERROR" or "::" in line or match[1] == "FAILED"
        ):
            test, message = _split(match[2], alone=match[1] == "PASSED")
            self.summary.append((test, _STATUSES[match[1]], message.removeprefix("- ")))

    def session(self) -> Session:
        self.settle()
        session = Session(first_line=self.first_line, last_line=self.last_line, unique_ids=True)
        for test, status in self.progress:
            session.count(test, status, self.skip_reasons.get(test, ""))
        seen = set(self.progress)
        for test, status, message in self.summary:
            record = session.add if (test, status) in seen else session.count
            record(test, status, message if status in FAILING else "")
        # A summary printed after the real one must not undo it.
        for test, status, _ in self.replaced:
            if test in session.tests:
                session.add(test, status)
        for test in self.subtests:
            session.count(test, TestStatus.FAILED)
        if self.totals is not None:
            failed = sum(self.totals.get(word, 0) for word in ("failed", "error", "errors"))
            session.finish(self.totals.get("passed", 0), failed)
            others = sum(self.totals.get(word, 0) for word in ("skipped", "xfailed", "xpassed"))
            if self.letters.total() - self.letters["."] > failed + others:
                session.problems.append("The progress lines of pytest contradict its totals.")
        return session


def _split(text: str, alone: bool = False) -> tuple[str, str]:
    """An id, and what follows it. Spaces count as part of the id only in its path and parameters.

    `alone` says that nothing but pytest's own notes can follow it.
    """
    start = max(text.partition(" - ")[0].find("::"), 0)
    if alone and "[" in text and text.endswith("]"):
        return text, ""
    space, bracket = text.find(" ", start), text.find("[", start)
    if space < 0:
        return text, ""
    if not 0 <= bracket < space:
        return text[:space], text[space + 1 :]
    ends = [match.end() for match in re.finditer(r"\](?= |$)", text[:2000])]
    balanced = [end for end in ends[:50] if text.count("[", 0, end) == text.count("]", 0, end)]
    # Parameters may hold stray brackets, and so may a message or printed text after them.
    fitting = [*balanced[:1], *(end for end in ends if end not in balanced)]
    clear = [end for end in fitting if text[end : end + 3] in ("", " - ", " <-")]
    end = (clear or balanced or ends or [len(text)])[0]
    return text[:end], text[end + 1 :]


def read(lines: Lines) -> Iterator[Session]:
    stack: list[_Run] = []  # The outermost first.
    closed: _Run | None = None  # The run that the latest totals ended, which may have been printed text.
    closed_inside = False
    for number, line in lines:
        run = stack[-1] if stack else None
        banner = _BANNER.fullmatch(line) if line.startswith("=") else None
        title = banner[1] if banner else ""
        if line.endswith("==") and "= test session starts =" in line:
            if closed and not closed_inside:
                yield closed.session()
            if run and not run.has_header and run.part == "progress":
                yield stack.pop().session()
            closed = None
            stack.append(_Run(number, has_header=True, last_line=number))
        elif totals := _TOTALS.fullmatch(line):
            quiet_inner = run and run.has_header and not totals[1] and run.part == "details"
            if run and run.part != "progress" and (quiet_inner or not run.fits(counts(totals[2]))):
                run.part = "details"  # They end an inner session that printed no header.
                continue
            closed = stack.pop() if run else closed or _Run(number, has_header=False)
            closed.totals, closed.last_line, closed_inside = counts(totals[2]), number, bool(stack)
        elif title == "short test summary info" or title in _DETAILS:
            if run is None:
                run, closed = closed or _Run(number, has_header=False), None
                run.totals = None
                run.replaced += run.summary
                stack.append(run)
            run.settle()
            run.part = "details" if title in _DETAILS else "summary"
            if title != "warnings summary":
                run.summary, run.subtests = [], []
        elif run is None:
            sure = _PROGRESS.search(line) or (not closed and "::" in line and SIGN.match(f"\n{line}"))
            if sure:
                if closed:
                    yield closed.session()
                closed = None
                stack.append(_Run(number, has_header=False, last_line=number))
                stack[0].read_progress(line)
        elif run.part == "progress":
            run.read_progress(line)
        elif line.startswith("---") and "- Captured " in line:
            run.part, run.summary = "details", []
        elif run.part == "summary":
            run.read_summary(line)
    if stack and closed and stack[0].part != "progress" and stack[0].fits(closed.totals):
        # An inner session never ended, so the outer one's summary and totals were taken for its own.
        stack[0].summary, stack[0].subtests = closed.summary, closed.subtests
        stack[0].totals, stack[0].last_line = closed.totals, closed.last_line
    elif closed and (not stack or stack[0].part == "progress"):
        yield closed.session()
    if stack:
        yield stack[0].session()
