"""The Test Anything Protocol, with nested subtests as Node's runner writes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from evaluations.reports.lines import Lines, indent_of
from evaluations.reports.report import FAILING, MESSAGE_CHARS, Session
from evaluations.verdicts import TestStatus

NAME = "TAP"
SIGN = re.compile(r"\n(?:TAP version \d|1\.\.\d+(?:\n| #)|(?:not )?ok 1\b)")

_POINT = re.compile(r" *(not )?ok(?: +(\d+)\b|(?= |$))(?: +-(?= |$))? *(.*)")
_PLAN = re.compile(r"1\.\.(\d{1,9})(?: +#.*)?")
_DIRECTIVE = re.compile(r"(?:^|(?<=\s))# *(skip|todo|time=)", re.IGNORECASE)


@dataclass
class _Point:
    indent: int
    name: str
    status: TestStatus
    children: list["_Point"] = field(default_factory=list)
    is_group: bool = False
    text: str = ""


def _point(match: re.Match[str]) -> _Point:
    directive = _DIRECTIVE.search(match[3])
    word = directive[1].lower() if directive else ""
    status = TestStatus.FAILED if match[1] else TestStatus.PASSED
    if word == "todo":
        status = TestStatus.XFAILED if match[1] else TestStatus.XPASSED
    elif word == "skip":
        status = TestStatus.SKIPPED
    name = re.sub(r"\\([\\#])", r"\1", match[3][: directive.start() if directive else None]).strip()
    if not name and status == TestStatus.FAILED:
        name = f"test {match[2] or 'without a name'}"
    return _Point(indent_of(match[0]), name, status)


def _close(session: Session, points: list[_Point], plan: int | None) -> Session:
    waiting = [("", point) for point in reversed(points)]
    while waiting:
        prefix, point = waiting.pop()
        waiting += [(f"{prefix}{point.name} > ", child) for child in reversed(point.children)]
        fails_alone = point.status in FAILING and not any(c.status in FAILING for c in point.children)
        if not point.name:
            session.failures_only |= point.status == TestStatus.PASSED and not point.children
        elif not point.is_group or fails_alone:
            session.add(prefix + point.name, point.status, point.text if point.status in FAILING else "")
    session.finished = plan is not None
    ran = sum(point.indent == 0 for point in points)
    if plan is not None and plan != ran:
        session.problems.append(f"The TAP plan announces {plan} tests, but {ran} are reported.")
    return session


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    points: list[_Point] = []  # Subtests come before their parent, and wait here for it.
    plan: int | None = None
    block = -1  # The indent of the open YAML block.
    for number, line in lines:
        text = line.strip()
        planned = _PLAN.fullmatch(line)
        if block >= 0 and (not line or indent_of(line) >= block):
            block = -1 if text == "..." and indent_of(line) == block else block
            points[-1].is_group |= text == "type: 'suite'"
            if block >= 0 and len(points[-1].text) < MESSAGE_CHARS:
                points[-1].text += f"{text}\n"
            continue
        block = -1
        match = _POINT.fullmatch(line)
        restarts = match and match[2] == "1" and line[0] != " " and plan is not None and len(points) >= plan
        if line.startswith("TAP version ") or (planned and plan is not None) or restarts:
            yield _close(session, points, plan)
            session, points, plan = Session(), [], None
            session.reach(number)
        if planned:
            plan = int(planned[1])
            session.reach(number)
        elif match and (
            match[2] == "1" or (session.first_line and (match[2] or plan is None or len(points) < plan))
        ):
            point = _point(match)
            while points and points[-1].indent > point.indent:
                point.children.append(points.pop())
            point.children.reverse()
            points.append(point)
            session.reach(number)
        elif text == "---" and points and indent_of(line) > points[-1].indent:
            block = indent_of(line)
        elif text.startswith("Bail out!") and session.first_line:
            session.problems.append("The TAP stream bailed out before its end.")
    yield _close(session, points, plan)
