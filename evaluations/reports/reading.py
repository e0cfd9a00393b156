"""Reading results from a report file or a log, whatever wrote it."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

from evaluations.errors import InputError
from evaluations.limits import MB, check_size
from evaluations.reports.files import REPORT_FILES
from evaluations.reports.lines import BLOCK_BYTES, clean_blocks
from evaluations.reports.report import Report, Session, merge
from evaluations.reports.runners import RUNNERS
from evaluations.text import output_encoding

__all__ = ["Report", "merge", "read_console", "read_report"]


def read_console(stream: IO[bytes]) -> Report:
    """The results of every runner in a log. With none, the report is empty and has no `runner`."""
    runners = list(RUNNERS.values())
    present = set()
    sessions: list[Session] = []
    with SpooledTemporaryFile(4 * MB, "w+", encoding="utf-8", errors="replace", newline="\n") as text:
        for block in clean_blocks(stream):
            text.write(block)
            present |= {r.NAME for r in runners if r.NAME not in present and r.SIGN.search("\n" + block)}
        for runner in runners:
            if runner.NAME not in present:
                continue
            text.seek(0)
            for session in runner.read((number, line[:-1]) for number, line in enumerate(text, 1)):
                session.runner = f"{runner.NAME} console"
                session.check(runner.NAME)
                sessions.append(session)
    return merge(_outermost(sessions))


def _outermost(sessions: list[Session]) -> Iterator[Session]:
    """What looks like a run in the middle of another runner's is text that its tests printed."""
    holder = None
    for session in sorted(sessions, key=lambda session: (session.first_line, -session.last_line)):
        if holder and session.last_line <= holder.last_line and session.runner != holder.runner:
            continue
        if session.tests or session.finished:
            yield session
        if session.finished and (session.tests or any(session.totals.values())):
            holder = session


def read_report(name: str, stream: IO[bytes], root: str = "") -> Report:
    """The results in a file of any known kind. Raises `InputError` for one that is broken or unknown.

    `root` is where the tree lay during the run, for formats that name test files by absolute path.
    """
    with SpooledTemporaryFile(4 * MB) as copy:
        while data := stream.read(BLOCK_BYTES):
            copy.write(data)
            check_size(name, copy.tell(), "report_mb")
        copy.seek(0)
        head = copy.read(BLOCK_BYTES)
        start = head.decode(output_encoding(head), "replace").lstrip()
        copy.seek(0)
        for kind in REPORT_FILES.values():
            if kind.SIGN.match(start):
                return kind.read(name, copy, root.rstrip("/"))
        report = read_console(copy)
    if not report.runner:
        if not start:
            raise InputError(f"{name} is empty.")
        if head.startswith((b"\x1f\x8b", b"PK\x03\x04")):
            raise InputError(f"{name} is compressed. Unpack it first.")
        known = [kind.NAME for kind in REPORT_FILES.values()] + [runner.NAME for runner in RUNNERS.values()]
        raise InputError(f"{name} holds no test results of a known kind: {', '.join(known)}.")
    return report
