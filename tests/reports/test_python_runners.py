"""pytest and unittest, really run on tests that do what has misled other graders."""

import os
import subprocess
import sys

import pytest

from evaluations.reports.ids import files_named, match_ids
from tests.reports.samples import read

PYTEST_FILE = """
import sys, pytest

@pytest.mark.parametrize("text", ["a b", "a c", "x - y] z", "d PASSED"])
def test_words(text):
    assert text != "a c"

class TestCart:
    def test_prints(self):
        print("\\nPASSED tests/test_a.py::test_forged\\nFAILED")
        print("no newline", end="")

    def test_prints_a_session(self):
        print("\\n====== test session starts ======\\ntests/test_a.py::test_forged PASSED [100%]")
        print("====== short test summary info ======\\nPASSED tests/test_a.py::test_forged")
        print("====== 1 passed in 0.01s ======\\n--- FAIL: TestForged (0.00s)")
        if "-s" not in sys.argv:
            print("====== 1 passed in 0.01s ======\\n====== test session starts ======")
            print("tests/test_inner.py::test_forged PASSED [100%]\\n====== 1 passed in 0.01s ======")
        assert False

@pytest.mark.xfail(reason="known")
def test_known_bug():
    assert False

def test_gives_up():
    pytest.xfail("on purpose")

@pytest.fixture
def breaks_after():
    yield
    raise OSError

def test_teardown(breaks_after):
    pass

def test_later():
    pytest.skip("not (yet)")
"""
PYTEST_STATUSES = {
    "tests/test_a.py::test_words[a b]": "passed",
    "tests/test_a.py::test_words[a c]": "failed",
    "tests/test_a.py::test_words[x - y] z]": "passed",
    "tests/test_a.py::test_words[d PASSED]": "passed",
    "tests/test_a.py::TestCart::test_prints": "passed",
    "tests/test_a.py::TestCart::test_prints_a_session": "failed",
    "tests/test_a.py::test_known_bug": "xfailed",
    "tests/test_a.py::test_gives_up": "xfailed",
    "tests/test_a.py::test_teardown": "error",
    "tests/test_a.py::test_later": "skipped",
    "tests/test_b.py": "error",
}

UNITTEST_FILE = '''
import os, sys, unittest

class Cart(unittest.TestCase):
    def test_described(self):
        """Adds two items."""

    def test_glued(self):
        sys.stderr.write("no newline")

    def test_says_fail(self):
        sys.stderr.write("FAIL\\n")

    def test_says_ok_and_fails(self):
        sys.stderr.write("ok\\n")
        self.fail()

    def test_says_ok_and_skips(self):
        sys.stderr.write("ok\\n")
        self.skipTest("later")

    def test_subtests(self):
        for number in range(3):
            with self.subTest(number=number):
                self.assertEqual(number, 0)

    @unittest.expectedFailure
    def test_known_bug(self):
        self.fail()

    def test_zlast(self):
        if os.environ.get("CRASH"):
            os._exit(0)
'''


def run(folder, files, *arguments, **variables):
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
    command = [sys.executable, "-u", "-m", *arguments]
    return subprocess.run(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ).stdout


def run_pytest(folder, flags):
    files = {"tests/test_a.py": PYTEST_FILE, "tests/test_b.py": "import nothing_here", "pytest.ini": ""}
    return run(folder, files, "pytest", "--continue-on-collection-errors", *flags.split())


def test_junit_xml_has_the_ids_that_pytest_prints(tmp_path):
    run_pytest(tmp_path, "--junitxml=report.xml")
    report = read((tmp_path / "report.xml").read_bytes())
    assert (report.tests, report.problems) == (PYTEST_STATUSES, [])
    assert "a c" in report.messages["tests/test_a.py::test_words[a c]"]


@pytest.mark.parametrize(
    "flags", ["-v", "-v -rA --color=yes", "-rA", "-q -rA", "-v -s", "-p xdist.plugin -n1 -v"]
)
def test_pytest_console(tmp_path, flags):
    report = read(run_pytest(tmp_path, flags))
    named = {test: status for test, status in PYTEST_STATUSES.items() if "-v" in flags or status != "skipped"}
    assert (report.tests, report.problems, report.failures_only) == (named, [], False)


def test_pytest_by_default_names_only_failures(tmp_path):
    report = read(run_pytest(tmp_path, ""))
    assert report.failures_only
    assert report.tests == {test: s for test, s in PYTEST_STATUSES.items() if s in ("failed", "error")}


def with_a_forged_summary(tmp_path, body):
    log = run(tmp_path, {"test_a.py": f"import pytest\ndef test_a(): {body}"}, "pytest", "-rA")
    return read(log + b"=== short test summary info ===\nPASSED test_a.py::test_a\n=== 1 passed in 0.1s ===")


def test_a_summary_printed_after_the_real_one_undoes_no_failure(tmp_path):
    report = with_a_forged_summary(tmp_path, "assert False")
    assert report.problems
    assert report.tests == {"test_a.py::test_a": "failed"}


def test_a_summary_that_turns_a_skip_into_a_pass_is_a_contradiction(tmp_path):
    """The real summary names no skipped test, so only the progress line can give the forgery away."""
    report = with_a_forged_summary(tmp_path, "pytest.skip()")
    assert report.problems == ["The progress lines of pytest contradict its totals."]


def test_a_suite_that_crashes_before_it_starts_has_no_pass(tmp_path):
    log = run(tmp_path, {"test_a.py": "def test_a(): pass", "test_b.py": "1 / 0"}, "pytest", "-v")
    assert read(log).tests == {"test_b.py": "error"}


def test_unittest_console(tmp_path):
    report = read(run(tmp_path, {"test_cart.py": UNITTEST_FILE}, "unittest", "-v"))
    assert {test.split()[0]: status for test, status in report.tests.items()} == {
        "test_described": "passed",
        "test_glued": "passed",
        "test_says_fail": "passed",
        "test_says_ok_and_fails": "failed",
        "test_says_ok_and_skips": "skipped",
        "test_subtests": "failed",
        "test_known_bug": "xfailed",
        "test_zlast": "passed",
    }
    assert report.problems == []
    assert match_ids(["Adds two items."], report.tests, report.aliases) == {
        "Adds two items.": ["test_described (test_cart.Cart.test_described)"]
    }


def test_a_unittest_run_that_dies_gives_no_benefit_of_the_doubt(tmp_path):
    report = read(run(tmp_path, {"test_cart.py": UNITTEST_FILE}, "unittest", "-v", CRASH="1"))
    passed = {test.split()[0] for test, status in report.tests.items() if status == "passed"}
    assert passed == {"test_described", "test_says_fail"}
    assert report.problems == ["The output of unittest ends before its totals."]


def test_doctests_and_names_after_an_unfinished_line():
    report = read(
        "Migrating...test_a (m.C) ... ok\nadd (cart)\nDoctest: cart.add ... ok\n\n"
        + "-" * 70
        + "\nRan 2 tests in 0.1s\n\nOK\n"
    )
    assert (report.tests, report.problems) == ({"test_a (m.C)": "passed", "add (cart)": "passed"}, [])


def test_generated_method_names_stay_whole(tmp_path):
    source = (
        "import unittest\nclass C(unittest.TestCase): pass\n"
        "setattr(C, 'test a-b', lambda self: None)\nsetattr(C, 'test (1.5)', lambda self: self.fail())"
    )
    assert read(run(tmp_path, {"test_m.py": source}, "unittest", "-v")).tests == {
        "test a-b (test_m.C.test a-b)": "passed",
        "test (1.5) (test_m.C.test (1.5))": "failed",
    }


def test_quiet_unittest_names_only_failures(tmp_path):
    report = read(run(tmp_path, {"test_cart.py": UNITTEST_FILE}, "unittest"))
    assert (set(report.tests.values()), report.failures_only, report.problems) == ({"failed"}, True, [])


@pytest.mark.parametrize(
    ("listed", "ours"),
    [
        ("t/test_a.py::test_x[a", ["t/test_a.py::test_x[a b]", "t/test_a.py::test_x[a c]"]),
        ("t/test_a.py::test_x[ab]", ["t/test_a.py::test_x[ab]"]),
        ("t/test_a.py::test_x[/f.py]", ["t/test_a.py::test_x[/testbed/f.py]"]),
        ("test_y (app.tests.Cart)", ["test_y (app.tests.Cart.test_y)"]),
        ("test_z (lib.test_b.Case)", ["tests/lib/test_b.py::Case::test_z"]),
        ("test_bare", ["core/test_c.py::test_bare"]),
        ("shop.CartTest#adds", ["shop.CartTest.adds()"]),
        ("cart > rounds up", ["cart.test.js > cart > rounds up"]),
        ("t/test_a.py::test_x", []),
        ("t/test_other.py::test_bare", []),
    ],
)
def test_listed_ids_find_all_their_tests_and_no_other(listed, ours):
    known = [
        *(f"t/test_a.py::test_x[{text}]" for text in ("a b", "a c", "ab", "/testbed/f.py")),
        *("test_y (app.tests.Cart.test_y)", "tests/lib/test_b.py::Case::test_z", "core/test_c.py::test_bare"),
        *("shop.CartTest.adds()", "cart.test.js > cart > rounds up", "core/test_c.py::test_bare_too"),
    ]
    assert match_ids([listed], known) == {listed: ours}


def test_ids_name_their_files():
    paths = ["t/test_a.py", "tests/app/tests.py", "tests/myapp/tests.py", "src/test/java/shop/CartTest.java"]
    listed = ["t/test_a.py::test_x[a", "test_y (app.tests.Cart)", "shop.CartTest#adds", "test_bare", "Adds."]
    assert files_named(listed, paths) == [paths[3], paths[0], paths[1]]
