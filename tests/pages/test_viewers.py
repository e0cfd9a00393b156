"""What the diff and log viewers make of awkward input."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluations.models import Benchmark, Run, Step
from evaluations.services.storage.logs import LogWriter
from evaluations.trees.files import File
from evaluations.trees.mirror import Mirror
from evaluations.verdicts import Findings, Outcome
from webapp.presenters import logs
from webapp.presenters.diffs import ROWS_AT_ONCE, list_changes, read_excerpt
from webapp.presenters.highlighting import colour_lines, to_html
from webapp.presenters.log_comparison import compare_logs, mask
from webapp.presenters.markdown import render_markdown
from webapp.presenters.test_results import compare_tests


def shown(markup):
    return html.unescape(re.sub(r"</?span[^>]*>", "", markup))


@pytest.fixture
def mirror(tmp_path):
    return Mirror(tmp_path / "mirror.git")


def changes_of(mirror, old, new):
    trees = [
        mirror.make_tree(
            {path: each if isinstance(each, File) else File(each) for path, each in files.items()}
        )
        for files in (old, new)
    ]
    return {change.path: change for change in list_changes(mirror, *trees)}


def test_every_kind_of_change_is_listed(mirror):
    text = b"".join(b"line %d\n" % number for number in range(20))
    changes = changes_of(
        mirror,
        {"old name": text, "gone": b"x\n", "run.sh": b"ls\n", "image": b"\0a"},
        {
            "new\tname": text + b"more\n",
            "run.sh": File(b"ls\n", 0o100755),
            "image": b"\0b",
            ":caf\udce9": b"y",
        },
    )

    assert {path: (each.status, each.added, each.removed) for path, each in changes.items()} == {
        ":caf\\xe9": ("added", 1, 0),
        "gone": ("deleted", 0, 1),
        "image": ("", 0, 0),
        "new\tname": ("renamed", 1, 0),
        "run.sh": ("", 0, 0),
    }
    assert changes["image"].binary
    assert changes["run.sh"].note == "Was a plain file, now executable."
    assert [row.text for row in read_excerpt(mirror, changes[":caf\\xe9"]).rows[1:]] == [
        "y",
        "No newline at the end of the file",
    ]


def test_rows_carry_both_line_numbers_and_the_changed_characters(mirror):
    change = changes_of(mirror, {"a.py": b"-- x\nb = 1\nc\n"}, {"a.py": b"b = 22\nc\n"})["a.py"]
    rows = read_excerpt(mirror, change).rows[1:]
    assert [(row.sign, row.old, row.new, row.text) for row in rows] == [
        ("-", 1, None, "-- x"),
        ("-", 2, None, "b = 1"),
        ("+", None, 1, "b = 22"),
        (" ", 3, 2, "c"),
    ]

    change = changes_of(mirror, {"a.py": b"b = 1\n"}, {"a.py": b"b = 22\n"})["a.py"]
    assert read_excerpt(mirror, change).rows[2].html == 'b = <span class="n x">22</span>'


def test_a_hunk_inside_a_long_string_is_coloured_as_a_string(mirror):
    text = b'"""\n' + b"words\n" * 20 + b"%s\n" + b'"""\n'
    change = changes_of(mirror, {"a.py": text % b"a"}, {"a.py": text % b"import os"})["a.py"]
    added = next(row for row in read_excerpt(mirror, change).rows if row.sign == "+")
    assert [colour for colour, text in added.pieces if text] == ["s"]


def test_line_ends_show_unless_whitespace_is_hidden(mirror):
    change = changes_of(mirror, {"a": b"x\n"}, {"a": b"x\r\n"})["a"]
    assert read_excerpt(mirror, change).rows[-1].text == "x\u240d"
    assert read_excerpt(mirror, change, ignore_whitespace=True).rows == []


def test_a_long_file_comes_in_excerpts_that_miss_no_line(mirror):
    count = ROWS_AT_ONCE + 10
    change = changes_of(mirror, {}, {"a": b"x\n" * count})["a"]
    first = read_excerpt(mirror, change)
    second = read_excerpt(mirror, change, first.rest)
    assert [row.new for row in first.rows[1:] + second.rows] == list(range(1, count + 1))
    assert second.rest is None


@given(
    st.sampled_from(["a.py", "a.html", "a.js", "README.md", "unknown"]),
    st.lists(st.text("<>&\"'#`/* \tab\\\f", max_size=20), max_size=5),
    st.integers(0, 10),
)
def test_colouring_changes_no_character_and_lets_no_markup_through(path, lines, start):
    markup = [to_html(pieces, range(start, start + 3)) for pieces in colour_lines(path, lines)]
    assert [shown(line) for line in markup] == lines
    assert not any(re.search("<(?!/?span)", line) for line in markup)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Ran 3 tests in 0.012s", "Ran 3 tests in 12.5s"),
        ("✓ adds (3 ms)", "✓ adds (41 ms)"),
        ("2025-01-02T03:04:05.678Z start", "2026-11-12T13:14:15.000Z start"),
        ("[09:15:01] built", "[23:59:59] built"),
        ("Time elapsed: 0.03 s", "Time elapsed: 1.2 s"),
        ("<Cart object at 0x7f3a2c0011d0>", "<Cart object at 0x7f99aa00ffe0>"),
        ("shop.Cart@1b6d3586", "shop.Cart@4554617c"),
        ("on 127.0.0.1:43121", "on 127.0.0.1:50007"),
        ("'/tmp/pytest-of-root/pytest-0/test_a0/out.csv'", "'/tmp/pytest-of-root/pytest-7/test_a0/out.csv'"),
        ("wrote /tmp/tmpab12cd_x", "wrote /var/folders/zz/T/tmp0q9w8e7r"),
        ("/scratch/goldrun-aa-bb-055a66bc/workspace/a.py", "/scratch/goldrun-aa-cc-9f00e1d2/workspace/a.py"),
    ],
)
def test_what_any_two_runs_differ_in_is_masked(one, other):
    assert mask(one) == mask(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("3 passed in 0.1s", "2 passed in 0.1s"),
        ("1 skipped", "2 skipped"),
        ("assert 12.05 == 13", "assert 12.06 == 13"),
        ("due 2025-01-02", "due 2025-01-03"),
        ("flags 0x10", "flags 0x20"),
        ("a.py:12:34: error", "a.py:12:35: error"),
        ("/tmp/x/test_a.py:10", "/tmp/x/test_b.py:10"),
        ("src/tmp/a/b.py", "src/tmp/c/b.py"),
    ],
)
def test_real_differences_are_not_masked(one, other):
    assert mask(one) != mask(other)


def test_a_comparison_shows_real_differences_at_their_own_line_numbers():
    gold = b"start 10:00:01\n\x1b[32ma ok\x1b[0m\nb ok\ndone in 1.0s\n"
    ours = b"start 11:30:09\r\na ok\r\nnoise \xff\r\nb FAIL\r\ndone in 9.9s"
    rows = [(row.sign, row.old or row.new, row.text) for row in compare_logs(gold, ours).rows]
    assert [row for row in rows if row[0] in "+-"] == [
        ("-", 3, "b ok"),
        ("+", 3, "noise \ufffd"),
        ("+", 4, "b FAIL"),
    ]
    assert compare_logs(gold, gold.replace(b"1.0s", b"2.5s")).rows == []


@pytest.fixture
def log(db):
    run = Run.objects.create(benchmark=Benchmark.objects.create(slug="b", name="B"), kind="trial")
    return LogWriter(Step.objects.create(run=run, name="Test"))


def finished(log, content):
    log.write(content)
    log.close()
    return Step.objects.get(pk=log.step.pk)


def test_windows_reach_every_line_in_both_directions(log):
    step = finished(log, b"\n".join(b"line %d" % number for number in range(1, 1001)))
    expected = [(number, f"line {number}") for number in range(1, 1001)]

    window = logs.window_before(step)
    backwards = window.lines
    while window.first > 1:
        window = logs.window_before(step, window.first)
        backwards = window.lines + backwards
    forwards = window.lines
    while window.more:
        window = logs.window_from(step, window.offset, window.following)
        forwards = forwards + window.lines

    assert [(line.number, line.text) for line in backwards] == expected
    assert [(line.number, line.text) for line in forwards] == expected


def test_a_line_that_is_still_being_written_is_sent_again_whole(log):
    log.write("one\ncafé".encode()[:-1])
    log.flush()
    first = logs.window_before(log.step)
    second = logs.window_from(finished(log, "é\n".encode()[1:]), first.offset, first.following)
    assert [line.text for line in first.lines] == ["one"]
    assert first.unfinished.text.startswith("caf")
    assert [(line.number, line.text) for line in second.lines] == [(2, "café")]


def test_search_ignores_case_and_colour_and_reaches_far_into_a_line(log):
    step = finished(log, "a\n\x1b[31mÉ\x1b[0mchec (x)\n".encode() + b"-" * 9000 + "échec (X)".encode())
    matches, more = logs.search([step], "échec (x")
    assert [match.line.number for match in matches] == [2, 3]
    assert '<span class="x">échec (X</span>' in matches[1].line.html
    assert not more


@pytest.mark.parametrize(
    ("test", "heading"),
    [
        ("tests/test_a.py::Cart::test_add[1.5-x y]", "_____ Cart.test_add[1.5-x y] _____"),
        ("tests/test_a.py::test_add", "_____ ERROR at setup of test_add _____"),
        ("tests.test_a.Cart.test_add", "FAIL: test_add (tests.test_a.Cart.test_add)"),
        ("test_add (tests.test_a.Cart.test_add)", "ERROR: test_add (tests.test_a.Cart.test_add)"),
        ("a.test.js::cart > adds one", "  ● cart \u203a adds one"),
        ("example.com/cart::TestAdd", "--- FAIL: TestAdd (0.00s)"),
    ],
)
def test_a_failed_test_leads_to_its_own_output(log, test, heading):
    step = finished(log, f"{test} FAILED\n_____ test_add_two _____\n{heading}\ntraceback\n".encode())
    assert logs.find_test([step], test).line.number == 3
    assert logs.find_test([step], "absent") is None


def test_failures_come_first_and_a_missing_test_is_one():
    findings = Findings(required=["kept", "lost", "target", "done"], fail_to_pass=["target", "done"])
    ours = Outcome(tests={"extra": "failed", "kept": "passed", "done": "passed", "target": "skipped"})
    rows = compare_tests(ours, findings, Outcome(tests=dict.fromkeys(findings.required, "passed")), None)
    assert [(row.id, row.status, row.against) for row in rows] == [
        ("target", "skipped", True),
        ("lost", "missing", True),
        ("done", "passed", False),
        ("kept", "passed", False),
        ("extra", "failed", False),
    ]


def test_with_no_gold_every_test_that_is_not_skipped_counts():
    ours = Outcome(tests={"late": "failed", "off": "skipped", "unsteady": "failed"})
    rows = compare_tests(ours, Findings(no_gold=True, flaky=["unsteady"]), None, None)
    assert [row.id for row in rows if row.against] == ["late"]


def test_markdown_keeps_html_as_text_and_loads_nothing():
    markup = render_markdown("# A\n<b>x</b> [a](javascript:x) ![shot](https://example.com/a.png)\n\n`c`")
    assert "&lt;b&gt;x&lt;/b&gt;" in markup
    assert "<h3>A</h3>" in markup
    assert "<code>c</code>" in markup
    assert "[image: shot]</a>" in markup
    assert "<img" not in markup
    assert 'href="javascript' not in markup
