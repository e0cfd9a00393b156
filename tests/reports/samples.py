"""What each file of logs/ holds. Every one is about the same small cart, and many print forged results."""

import io
from pathlib import Path

from evaluations.reports.reading import read_report

LOGS = Path(__file__).parent / "logs"


def read(content):
    return read_report("log", io.BytesIO(content if isinstance(content, bytes) else content.encode()))


def cart(prefix="", joint=" > ", *, someday="skipped", known_bug="passed"):
    statuses = {
        ("cart", "total", "adds (two) items"): "passed",
        ("cart", "total", "rounds"): "failed",
        ("cart", "total", "later"): "skipped",
        ("cart", "total", "someday"): someday,
        ("cart", "total", "known bug"): known_bug,
        ("cart", "empty"): "passed",
        ("top",): "passed",
    }
    return {prefix + joint.join(titles): status for titles, status in statuses.items() if status}


ARROW = " \u203a "
GO = {
    "example.com/cart::TestAdds": "passed",
    "example.com/cart::TestLater": "skipped",
    "example.com/cart::TestTable": "failed",
    "example.com/cart::TestTable/rounds": "failed",
    "example.com/cart::TestTable/two_items": "passed",
    "example.com/cart/broken": "error",
}
VITEST = cart("a.test.mjs > ") | {"b.test.mjs": "error", "c.test.mjs > x": "passed"}
EXPECTED = {
    "jest.txt": cart(joint=ARROW) | {"j/b.test.js": "error"},
    "jest.json": cart("a.test.js > ", known_bug="xfailed") | {"b.test.js": "error"},
    "jest.xml": cart(joint=" ", someday="passed"),
    "vitest_verbose.txt": VITEST,
    "vitest.txt": cart("a.test.mjs > ") | {"b.test.mjs": "error"},
    "vitest.json": VITEST,
    "vitest.xml": VITEST | {"b.test.mjs": "failed"},
    "mocha.txt": cart(joint=" ", known_bug=""),
    "mocha.json": cart(joint=" ", known_bug=""),
    "mocha.tap": cart(joint=" ", known_bug=""),
    "playwright.txt": cart(f"p/a.spec.js{ARROW}", ARROW, someday="", known_bug="xfailed")
    | {f"p/a.spec.js{ARROW}flaky": "passed"},
    "playwright.xml": cart("p/a.spec.js > ", ARROW, someday="", known_bug="xfailed")
    | {"p/a.spec.js > flaky": "passed"},
    "node.tap": cart(someday="xpassed", known_bug="xfailed"),
    "node.xml": cart(someday="xfailed", known_bug="xfailed"),
    "go.txt": GO,
    "go.jsonl": GO,
    "doctest.txt": {"adds": "passed", "rounds": "failed", "throws": "failed", "known bug": "xfailed"},
    "gradle.txt": {
        "shop.CartTest.adds()": "passed",
        "shop.CartTest.rounds()": "failed",
        "shop.CartTest.later()": "skipped",
    },
    "maven.txt": {"shop.CartTest.rounds(String)[1]": "failed", "shop.CartTest.throwsUp": "error"},
    "ctest.txt": {"adds two": "passed", "rounds": "failed"}
    | dict.fromkeys(["crashes", "unbuilt"], "error")
    | dict.fromkeys(["later", "off"], "skipped"),
    "cargo.txt": dict.fromkeys(
        ["cart::tests::adds", "cart::tests::refuses", "src/lib.rs - total (2)"], "passed"
    )
    | dict.fromkeys(["cart::tests::later", "src/lib.rs - total"], "skipped")
    | {"cart::tests::rounds": "failed"},
    "googletest.txt": {"Cart.Adds": "passed", "Cart.Rounds": "failed"},
    "python_doctest.txt": {"cart.add": "passed", "cart.total": "failed"},
    "sympy.txt": {
        f"cart/tests/test_cart.py::test_{name}": status
        for name, status in zip(
            ["adds", "known_bug", "mended", "later", "rounds"],
            ["passed", "xfailed", "xpassed", "skipped", "failed"],
            strict=True,
        )
    },
}
FAILURES_ONLY = {"vitest.txt", "maven.txt"}
CONSOLES = [name for name in EXPECTED if name.endswith((".txt", ".tap", ".jsonl"))]
