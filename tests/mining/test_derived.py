import difflib

import pytest

from evaluations.mining.derived import derive
from evaluations.mining.paths import belongs_to_tests, is_code

PYTHON = '''import os


class Cart:
    def total(self):
        """Add up.

{doc}        """
{code}        return 1
'''


def patch_of(**files):
    text = ""
    for path, (old, new) in files.items():
        lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}")
        text += f"diff --git a/{path} b/{path}\n{''.join(lines)}"
    return text.encode()


def derived(files, tests="tests/test_x.py"):
    return derive(
        patch_of(**files), patch_of(**{tests: ("a\n", "b\n")}), lambda path: files[path][1].encode()
    )


def python(code="", doc=""):
    return derived({"cart.py": (PYTHON.format(doc="", code=""), PYTHON.format(doc=doc, code=code))})


def test_each_statement_gives_its_first_few_tokens():
    found = python(
        "        if self.empty and not self.open:\n"
        "            raise ValueError(\n"
        '                "nothing (yet",\n'
        "            )\n"
        "\n"
        "        amount += 1  # Postage.\n"
    )
    assert found.snippets[0].lines == ["if self.", "raise ValueError(", "amount +="]
    assert found.changed_names == ["total"]
    assert found.autocomplete_patch == found.edit_patch


@pytest.mark.parametrize(
    "change",
    [
        {"code": "        # Only a comment.\n"},
        {"code": "        import sys\n        x = sys.argv\n"},
        {"code": "        x = 1\n" * 9},
        {"doc": "        return the sum = of all\n"},
        {"doc": "        More.\n", "code": "        x = 1\n"},
    ],
)
def test_only_one_short_addition_of_real_code_is_completed(change):
    assert python(**change).autocomplete_patch == b""


def test_a_change_to_documentation_alone_is_no_edit_task():
    assert python(doc="        More.\n").edit_patch == b""


def test_braces_hold_statements_outside_python():
    old = "#include <a>\n/*\n*/\nint twice(int n)\n{\n    return n;\n}\n"
    code = "    if (n > 0) {\n        n = n\n            * 2;\n    }\n    return"
    found = derived({"a.cpp": (old, old.replace("    return", code))})
    assert (found.snippets[0].lines, found.changed_names) == (["if (n", "n ="], ["twice"])
    assert derived({"a.cpp": (old, old.replace("*/", "n = 2;\n*/"))}).snippets == []
    assert derived({"a.cpp": (old, "#include <b>\n" + old)}).snippets == []


def test_the_file_to_edit_is_hand_written_code_that_the_tests_are_about():
    small, large = ("a = 1\n", "a = 2\n"), ("a = 1\n", "a = 2\nb = 2\n")
    files = {"docs/conf.py": large, "dist/cart.py": large, "other.py": large, "cart.py": small}
    assert derived(files, "tests/test_cart.py").edit_file == "cart.py"
    assert derived(files).edit_file == "other.py"


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("tests/data/a.json", "test"),
        ("src/cart.test.tsx", "test"),
        ("core/src/test/java/A.java", "test"),
        ("pkg/cart_test.go", "test"),
        ("app/tests.py", "test"),
        ("src/contest.py", "code"),
        ("src/latest/Protest.java", "code"),
        ("junit-jupiter-api/src/main/java/org/RepeatedTest.java", "code"),
        ("setup.py", "other"),
        ("jest.config.js", "other"),
        (".github/workflows/test.yml", "other"),
    ],
)
def test_paths_are_sorted_into_tests_code_and_the_rest(path, kind):
    assert (belongs_to_tests(path), is_code(path)) == (kind == "test", kind == "code")
