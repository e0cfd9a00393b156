"""JUnit XML, in the dialects of pytest, Gradle, Surefire, CTest, Jest, Vitest, Node and Playwright."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from evaluations.errors import InputError
from evaluations.reports.lines import BLOCK_BYTES, without_escapes
from evaluations.reports.report import FAILING, MESSAGE_CHARS, Report, worst
from evaluations.text import output_encoding
from evaluations.verdicts import TestStatus

NAME = "JUnit XML"
SIGN = re.compile(r"<(?:\?xml|!--|!DOCTYPE testsuite|(?:\w+:)?testsuite)")

_RESULTS = {"failure": TestStatus.FAILED, "error": TestStatus.ERROR, "skipped": TestStatus.SKIPPED}
_STATUS_ATTRIBUTE = {
    **dict.fromkeys(("fail", "failed", "failure"), TestStatus.FAILED),
    **dict.fromkeys(("notrun", "disabled", "skip", "skipped", "pending", "untested"), TestStatus.SKIPPED),
    "error": TestStatus.ERROR,
}
# Runners copy their tests' output into the file as it came, even where XML forbids it.
_FORBIDDEN = re.compile(
    r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*(?:[0-8bcef]|1[\da-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));",
    re.I,
)
_JVM_CLASS = re.compile(r"(?:[\w$]+\.)*[A-Z][\w$]*")


@dataclass
class _Case:
    attributes: dict[str, str]
    status: TestStatus
    text: str = ""
    expected_to_fail: bool = False
    skips: list[str] = field(default_factory=list)
    reason_follows: bool = False


@dataclass
class _Reader:
    """Expat's callbacks. Only the open test case is held, so a report of any size streams."""

    name: str
    report: Report = field(default_factory=lambda: Report(runner=NAME))
    open: list[str] = field(default_factory=list)
    suites: list[str] = field(default_factory=list)
    case: _Case | None = None
    by_pytest: bool = False
    declared_failures: int = 0
    saw_failure: bool = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        parent = self.open[-1] if self.open else ""
        self.open.append(tag)
        if not parent and tag not in ("testsuites", "testsuite"):
            raise InputError(f"{self.name} is XML, but not a JUnit report: it starts with <{tag}>.")
        if self.case:
            self._inside_case(self.case, tag, parent, attributes)
        elif tag in ("testsuites", "testsuite"):
            self.by_pytest |= attributes.get("name") in ("pytest", "pytest tests")
            self.suites += [attributes.get("name", "")] if tag == "testsuite" else []
            figures = [attributes.get(key, "") for key in ("failures", "errors")]
            declared = sum(int(figure) for figure in figures if re.fullmatch(r"[0-9]{1,9}", figure))
            self.declared_failures = max(self.declared_failures, declared)
        elif tag == "testcase" and parent in ("testsuites", "testsuite"):
            stated = [attributes.get(key, "").lower() for key in ("status", "result")]
            self.case = _Case(
                attributes, worst(*(_STATUS_ATTRIBUTE.get(s, TestStatus.PASSED) for s in stated))
            )
        elif tag in ("failure", "error") and parent == "testsuite":
            self.saw_failure = True
            self.report.add(self.suites[-1], TestStatus.ERROR, attributes.get("message", ""))

    def _inside_case(self, case: _Case, tag: str, parent: str, attributes: dict[str, str]) -> None:
        if tag == "property" and attributes.get("name") == "fail":  # Playwright's test.fail().
            case.expected_to_fail = True
        if tag not in _RESULTS or parent != "testcase":
            return
        status, kind, message = (
            _RESULTS[tag],
            attributes.get("type", "").lower(),
            attributes.get("message", ""),
        )
        if status == TestStatus.SKIPPED:
            if kind in ("pytest.xfail", "xfail", "todo") or message == "expected test failure":
                status = TestStatus.XFAILED
            elif message == "xfail-marked test passes unexpectedly":
                status = TestStatus.XPASSED
            elif message == "Unable to find executable":
                status = TestStatus.ERROR
        if status == TestStatus.SKIPPED and self.by_pytest:
            case.skips.append(message[:200])
        case.expected_to_fail |= kind == "todo"
        case.status = worst(case.status, status)
        # For a whole file that is skipped, pytest gives the reason only in the element's text.
        case.reason_follows = status == TestStatus.SKIPPED and message in ("", "collection skipped")
        if status in (*FAILING, TestStatus.SKIPPED) and message and not case.reason_follows:
            case.text += f"{message[:MESSAGE_CHARS]}\n"

    def text(self, data: str) -> None:
        if not self.case or len(self.case.text) >= MESSAGE_CHARS:
            return
        if self.open[-1] in ("failure", "error") or (self.open[-1] == "skipped" and self.case.reason_follows):
            self.case.text += data

    def end(self, _: str) -> None:
        tag = self.open.pop()
        if tag == "testsuite" and not self.case:
            self.suites.pop()
        elif tag == "testcase" and self.case and "testcase" not in self.open:
            case, self.case = self.case, None
            self.saw_failure |= case.status in FAILING
            if case.expected_to_fail and (case.status == TestStatus.PASSED or "failure" in case.attributes):
                case.status = TestStatus.XFAILED
            test, add = self._id(case), self.report.add if self.by_pytest else self.report.add_test
            add(test, case.status, without_escapes(case.text).strip())
            if case.skips:
                self.report.skips.setdefault(test, []).extend(case.skips)

    def _id(self, case: _Case) -> str:
        owner, name = (case.attributes.get(key, "").strip() for key in ("classname", "name"))
        if not name:
            return owner if case.status in FAILING else ""
        if self.by_pytest:
            return _node_id(owner, name)
        if owner == "test":  # Node names every class so, and nests its suites.
            return " > ".join([*self.suites, name])
        if owner in ("", name):
            return name
        return f"{owner}.{name}" if _JVM_CLASS.fullmatch(owner) else f"{owner} > {name}"


def _node_id(owner: str, name: str) -> str:
    """The id as pytest prints it, rebuilt from a dotted name whose capitalised end is taken for classes."""
    if not owner:
        return f"{name.replace('.', '/')}.py" if re.fullmatch(r"[\w.-]+", name) else name
    module = owner.split(".")
    classes: list[str] = []
    while len(module) > 1 and module[-1].lstrip("_")[:1].isupper():
        classes.insert(0, module.pop())
    return "::".join([f"{'/'.join(module)}.py", *classes, name])


def _text_blocks(stream: IO[bytes]) -> Iterator[str]:
    data = stream.read(BLOCK_BYTES)
    encoding = output_encoding(data)
    if re.match(rb"""<\?xml[^>]*encoding=["'](?:iso-8859-1|latin-?1|windows-1252|cp1252)""", data, re.I):
        encoding = "cp1252"
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    text = decoder.decode(data).lstrip()
    while data := stream.read(BLOCK_BYTES):
        # A character reference must not be split between two blocks.
        cut = text.rfind("&", -12)
        yield text if cut < 0 else text[:cut]
        text = ("" if cut < 0 else text[cut:]) + decoder.decode(data)
    yield text


def read(name: str, stream: IO[bytes], root: str) -> Report:
    def refuse_entities(*_: object) -> None:
        raise InputError(f"{name} declares XML entities, which no test runner does.")

    reader = _Reader(name)
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = reader.text, refuse_entities
    try:
        for block in _text_blocks(stream):
            parser.Parse(_FORBIDDEN.sub("", without_escapes(block)).encode(errors="replace"))
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise InputError(f"{name} is broken or cut short, and cannot be read as XML: {error}.") from None
    if reader.declared_failures and not reader.saw_failure:
        reader.report.problems.append(f"{NAME} counts failures in its totals, but lists none.")
    return reader.report
