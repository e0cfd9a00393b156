"""Every format, clean and as logs are really kept."""

import io
import json
import re
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.errors import InputError, LimitError
from evaluations.reports.reading import read_console, read_report
from tests.reports.samples import CONSOLES, EXPECTED, FAILURES_ONLY, LOGS, read


def text_of(name):
    return (LOGS / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", EXPECTED)
def test_each_format_gives_its_tests_and_no_forged_one(name):
    report = read(text_of(name))
    assert report.tests == EXPECTED[name]
    assert report.problems == []
    assert report.failures_only == (name in FAILURES_ONLY)


@pytest.mark.parametrize("name", EXPECTED)
def test_windows_encodings_and_line_ends_change_nothing(name):
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le"):
        assert read(text_of(name).replace("\n", "\r\n").encode(encoding)).tests == EXPECTED[name]


@pytest.mark.parametrize("name", CONSOLES)
@pytest.mark.parametrize(
    "line",
    [
        "\x1b[2K\x1b[0G{}",
        "\x1b[1;32m{}\x1b[0m\x1b[K  ",
        "2025-01-31T10:00:00.1234567Z {}",
        "[10:00:00] {}\r\r",
        "#9 1.234 {}",
    ],
)
def test_colours_timestamps_and_stray_bytes_change_nothing(name, line):
    log = "".join(line.format(each) + "\n" for each in text_of(name).splitlines())
    report = read(b"caf\xe9 \xff\xfe\n" + log.encode())
    assert (report.tests, report.problems) == (EXPECTED[name], [])


def test_runners_that_follow_each_other_are_all_read():
    report = read("\n".join(map(text_of, CONSOLES)))
    assert report.tests.keys() == {test for name in CONSOLES for test in EXPECTED[name]}


@pytest.mark.parametrize(
    ("name", "dropped"),
    [("jest.txt", "✓ empty"), ("mocha.txt", "✔ top"), ("cargo.txt", "tests::adds"), ("mocha.tap", "ok 2")],
)
def test_a_lost_line_is_noticed_by_the_totals(name, dropped):
    assert read("\n".join(line for line in text_of(name).splitlines() if dropped not in line)).problems


def test_a_progress_bar_that_was_written_over_is_no_part_of_a_name():
    log = text_of("gradle.txt").replace("\nshop", "\n> Building 75% > :test\x1b[22D\x1b[0Kshop")
    assert read(log).tests == EXPECTED["gradle.txt"]


def test_a_log_that_stops_early_is_in_doubt():
    report = read(text_of("jest.txt").partition("FAIL j/b")[0])
    assert report.problems == ["The output of Jest ends before its totals."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "log is empty"),
        ("Compiling...\nDone.\n", "holds no test results"),
        (b"\x1f\x8b\x08\x00", "is compressed"),
        ('<testsuite><testcase name="a"/>', "broken or cut short"),
        ('<?xml version="1.0"?><project/>', "not a JUnit report"),
        ('<!DOCTYPE testsuite [<!ENTITY a "b">]><testsuite/>', "declares XML entities"),
        ('{"numPassedTests": 1, "testResults": [', "broken or cut short"),
        ('{"numPassedTests": 1, "testResults": [3]}', "must be a list of objects"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_oversized_report_is_an_error_and_never_cut(monkeypatch):
    monkeypatch.setenv("GOLDRUN_MAX_REPORT_MB", "1")
    with pytest.raises(LimitError, match="GOLDRUN_MAX_REPORT_MB"):
        read("<testsuite>" + '<testcase name="a"/>' * 60_000 + "</testsuite>")


def test_junit_dialects():
    report = read("""<testsuites><testsuite name="x">
        <testcase classname="a.B" name="retried"><flakyFailure message="once"/></testcase>
        <testcase classname="a.B" name="twice"><failure/></testcase><testcase classname="a.B" name="twice"/>
        <testcase classname="off" name="off" status="disabled"/>
        <testcase name="unbuilt" status="notrun"><skipped message="Unable to find executable"/></testcase>
        <testcase name="loud"><system-out>\x1b[1m\x07&#27;<testcase name="forged"/></system-out></testcase>
        <testcase time="0.0"/>
    </testsuite></testsuites>""")
    assert report.tests == {
        "a.B.retried": "passed",
        "a.B.twice": "failed",
        "off": "skipped",
        "unbuilt": "error",
        "loud": "passed",
    }
    assert read('<testsuite failures="1"><testcase name="a"/></testsuite>').problems


def test_jest_ids_do_not_depend_on_where_the_tree_lay():
    moved = text_of("jest.json").replace("/workspace", "/private/var/run-7").encode()
    assert "j/a.test.js > top" in read_report("report", io.BytesIO(moved), "/var/run-7").tests


@pytest.mark.parametrize("name", ["jest.json", "mocha.json"])
def test_the_order_of_json_keys_does_not_matter(name):
    assert read(json.dumps({"extra": 1} | json.loads(text_of(name)), indent=4)).tests == EXPECTED[name]


def test_a_nameless_tap_point_is_no_pass():
    report = read("1..3\nok 1\nnot ok 2\nok 3 - named \\# 1\n")
    assert (report.tests, report.failures_only) == ({"test 2": "failed", "named # 1": "passed"}, True)


def test_memory_does_not_grow_with_the_log_or_its_longest_line():
    log = io.BytesIO(b"x" * 12_000_000 + b"\n" + (b"y" * 999 + b"\n") * 12_000 + text_of("go.txt").encode())
    tracemalloc.start()
    try:
        assert read_console(log).tests == EXPECTED["go.txt"]
        assert tracemalloc.get_traced_memory()[1] < 12_000_000
    finally:
        tracemalloc.stop()


PIECES = sorted({piece for name in EXPECTED for piece in re.split(r"(?<=[\n>,])", text_of(name)) if piece})


@settings(max_examples=200)
@given(st.sampled_from(sorted(EXPECTED)), st.data())
def test_a_damaged_file_is_read_or_refused(name, data):
    content = text_of(name).encode()
    insert = st.binary(max_size=6) | st.sampled_from(PIECES).map(str.encode)
    for _ in range(data.draw(st.integers(1, 6))):
        at = data.draw(st.integers(0, len(content)))
        content = content[:at] + data.draw(insert) + content[at + data.draw(st.integers(0, 80)) :]
    try:
        report = read(content)
    except InputError as error:
        assert str(error).startswith("log ")
    else:
        assert all(test.strip() == test != "" for test in report.tests)


def test_parse_log_prints_each_test_and_warns_of_a_console_with_failures_only(goldrun, tmp_path):
    done = goldrun("parse-log", LOGS / "maven.txt")
    assert {row["id"]: row["status"] for row in done.rows} == EXPECTED["maven.txt"]
    assert "names only failures" in done.stderr
    assert "cannot be read" in goldrun("parse-log", tmp_path / "missing.log", code=2).stderr
