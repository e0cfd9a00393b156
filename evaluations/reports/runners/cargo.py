"""The console of `cargo test`. With `--quiet` it names only the tests that fail."""

import re
from collections import Counter
from collections.abc import Iterator

from evaluations.reports.lines import Lines, counts
from evaluations.reports.report import Session
from evaluations.verdicts import TestStatus

NAME = "Cargo"
SIGN = re.compile(r"\n(?:running \d+ tests?\n|test result: (?:ok|FAILED)\. )")

_TARGET = re.compile(r" +Running .*[/\\]deps[/\\]([\w-]+)-[0-9a-f]{16}\b")
_STARTS = re.compile(r"running \d+ tests?")
_TEST = re.compile(r"test (\S.*?)(?: - should panic| - compile fail| - compile)? \.\.\.(?: |$)(.*)")
_STATUS = re.compile(r"(ok|FAILED|ignored)(?:, .*| <[\d.]+s>| \(.*\))?")
_OUTPUT = re.compile(r"---- (.+) stdout ----")
_DOC_TEST = re.compile(r"(.*?)(?: -)? \(line (\d{1,9})\)")
_STATUSES = {"ok": TestStatus.PASSED, "FAILED": TestStatus.FAILED, "ignored": TestStatus.SKIPPED}


def _ids(names: list[str], target: str) -> dict[str, str]:
    """A doc test is named for its line, which any patch may move, so it gets its place within its item."""
    ids = {name: f"{target}::{name}" if target else name for name in names}
    places: Counter[str] = Counter()
    for _, item, name in sorted((int(m[2]), m[1], m[0]) for m in map(_DOC_TEST.fullmatch, names) if m):
        places[item] += 1
        ids[name] = item if places[item] == 1 else f"{item} ({places[item]})"
    return ids


def _named(found: Session, target: str) -> Session:
    ids = _ids(list(found.tests), target)
    found.tests = {ids[name]: status for name, status in found.tests.items()}
    found.messages = {ids[name]: text for name, text in found.messages.items() if name in ids}
    found.aliases = {name: [test] for name, test in ids.items() if _DOC_TEST.fullmatch(name)}
    return found


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    target = waiting = explained = ""
    listed: list[str] | None = None  # After "failures:", which heads captured output and then their names.
    for number, line in lines:
        binary = _TARGET.match(line)
        if binary or line.startswith("   Doc-tests "):
            yield _named(session, target)
            session, target, waiting, listed = Session(), binary[1] if binary else "", "", None
        elif line.startswith("test result: ") and (listed is None or not explained):
            for name in listed or []:
                if session.tests.get(name) != TestStatus.FAILED and "FAILED" in line:
                    session.count(name, TestStatus.FAILED)
            figures = counts(line)
            session.finish(figures.get("passed", 0), figures.get("failed", 0))
            session.reach(number)
            yield _named(session, target)
            session, waiting, listed = Session(), "", None
        elif line in ("failures:", "successes:") and session.first_line:
            listed, explained = [], ""
        elif listed is not None:
            if output := _OUTPUT.fullmatch(line):
                explained = output[1]
            elif explained:
                session.explain(explained, line)
            elif line.startswith("    "):
                listed.append(line.strip())
        elif _STARTS.fullmatch(line):
            session.reach(number)
        elif session.first_line:
            if test := _TEST.match(line):
                waiting, line = test[1], test[2]
            if waiting and (status := _STATUS.fullmatch(line)):
                session.count(waiting, _STATUSES[status[1]])
                waiting = ""
    yield _named(session, target)
