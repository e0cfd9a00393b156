"""What the audit finds by reading a prompt, tests and gold."""

import pytest

from evaluations.audit.checking import Auditor
from evaluations.audit.interface import with_interface
from evaluations.audit.material import from_patches, from_trees
from evaluations.trees.files import File
from evaluations.trees.mirror import Mirror
from tests.support.shop import diff

PROMPT = "Carts ignore the coupon at checkout."
CART = "class Cart:\n    def total(self):\n        return 1\n"


def auditor(gold, tests, old=None, targets=()):
    def patch(files):
        return b"".join(diff(path, text, (old or {}).get(path)) for path, text in files.items())

    return Auditor(from_patches(patch(gold), patch(tests), targets))


def subjects(found, prompt=PROMPT):
    return [(finding.kind, finding.subject) for finding in found.findings(prompt)]


@pytest.mark.parametrize(
    ("suffix", "before", "signature", "after"),
    [
        ("py", "class Cart:\n    ", "def rebate(self, share=1)", ":\n        return secret\n"),
        ("js", "class Cart {\n  ", "rebate(share = 1)", " { return secret }\n}\n"),
        ("ts", "", "export function rebate<T>(share: T): number", " { return secret }\n"),
        ("java", "class Cart {\n  ", "public int rebate(int share)", " { return secret; }\n}\n"),
        ("kt", "", "fun rebate(share: Int): Int", " = secret\n"),
        ("scala", "", "def rebate(share: Int): Int", " = secret\n"),
        ("c", "", "int rebate(int share)", " { return secret; }\n"),
        ("cpp", "", "int Cart::rebate(int share) const", " { return secret; }\n"),
        ("cs", "class Cart {\n  ", "public int rebate(int share)", " => secret;\n}\n"),
        ("go", "", "func (c *Cart) rebate(share int) int", " { return secret }\n"),
        ("rs", "", "pub fn rebate(share: u8) -> u8", " { secret }\n"),
        ("rb", "", "def rebate(share)", "\n  secret\nend\n"),
        ("php", "<?php\n", "function rebate($share)", " { return $secret; }\n"),
        ("swift", "", "func rebate(share: Int) -> Int", " { return secret }\n"),
        ("dart", "", "int rebate(int share)", " { return secret; }\n"),
        ("ex", "", "def rebate(share)", " do\n  secret\nend\n"),
        ("lua", "", "function M.rebate(share)", " return secret end\n"),
        ("sh", "", "rebate()", " { echo secret; }\n"),
    ],
)
def test_a_new_function_is_found_and_stated_without_its_body(suffix, before, signature, after):
    call = {"php": "<?php\ncheck(rebate(2));\n", "sh": "rebate 2\n"}.get(suffix, "check(cart.rebate(2));\n")
    found = auditor({f"src/money.{suffix}": before + signature + after}, {f"tests/t.{suffix}": call})
    assert subjects(found) == [("unstated_name", "rebate")]
    assert f"`{signature}" in found.interface()
    assert "secret" not in found.interface()
    assert subjects(found, with_interface(PROMPT, found.interface())) == []


@pytest.mark.parametrize(
    ("code", "test", "expected"),
    [
        ("def pay(self, dry_run=False): ...", "pay(dry_run=True)", ["dry_run"]),
        ("def pay(self, dry_run=False): ...", "pay(True)", []),
        ("def pay(self):\n        self._paid_at = 1", "assert cart._paid_at", ["_paid_at"]),
        ("def pay(self):\n        running_sum = 1", "running_sum = cart.running_sum", []),
        ("def pay(self):\n        return {'net_total': 1}", "assert pay()['net_total']", ["net_total"]),
        ("def pay(self):\n        raise KeyError", "raises(KeyError)", ["KeyError"]),
        ("def _helper(self): ...", "patch('cart.Cart._helper')", ["_helper"]),
        ("def _helper(self): ...", "pay()  # Calls _helper.", []),
        ("def helper(self): ...", "def helper(): ...\nhelper()", []),
        (
            "def pay(self):\n        fail(f'No {x} is left in it')",
            "match('No tea is left in it')",
            ["is left in it"],
        ),
        (
            "def pay(self):\n        fail('The cart is '\n   'now empty')",
            "match('is now empty')",
            ["is now empty"],
        ),
        ("def pay(self):\n        return 'Pay[%s]' % x", "assert pay() == 'Pay[2]'", ["Pay["]),
        ('def pay(self):\n        """The cart is empty."""', "match('The cart is empty')", []),
    ],
)
def test_only_what_the_tests_reach_and_gold_introduces_counts(code, test, expected):
    found = auditor({"cart.py": f"{CART}    {code}\n"}, {"tests/t.py": f"{test}\n"}, {"cart.py": CART})
    assert [subject for _, subject in subjects(found, f"{PROMPT} Add pay.")] == expected
    assert subjects(found, with_interface(f"{PROMPT} Add pay.", found.interface())) == []


def test_a_message_that_keeps_its_words_and_changes_its_layout_is_stated():
    old = {"a.js": "fail(`Too many, we got ${n}.`)\n", "t.js": "is('Too many, we got 1.')\n"}
    found = auditor(
        {"a.js": "fail(`Too many, we got ${n}: ${names}.`)\n"},
        {"t.js": "is('Too many, we got 1: x.')\n"},
        old,
    )
    assert subjects(found) == [("unstated_text", "we got {}: {}.")]
    assert "`Too many, we got {n}: {names}.`" in found.interface()
    assert subjects(found, "It should say: Too many, we got 2: a, b.") == []


def test_a_new_file_that_the_tests_import_is_needed_and_other_tests_are_not_read():
    tests = "def test_a():\n    from shop.coupons import x\n\ndef test_b():\n    cart.rebate()\n"
    gold = {"shop/coupons.py": "def rebate(): ...\n"}
    found = auditor(gold, {"tests/t.py": tests}, targets=["tests/t.py::test_a"])
    assert subjects(found) == [("unstated_name", "coupons")]


def test_the_start_tree_counts_as_stating_and_a_changelog_gives_an_edit_away(tmp_path):
    mirror = Mirror(tmp_path)
    base = {"cart.py": CART, "docs/plan.md": "Next is `rebate`.\n", "CHANGES.md": ""}
    start = base | {"CHANGES.md": "- Totals now round half up.\n"}
    gold = start | {"cart.py": f"{CART}    def rebate(self): ...\n    def refund(self): ...\n"}
    files = {"base": base, "start": start, "gold": gold, "tests": gold | {"t.py": "c.rebate(c.refund())\n"}}
    trees = {
        name: mirror.make_tree({path: File(text.encode()) for path, text in each.items()})
        for name, each in files.items()
    }
    found = Auditor(from_trees(mirror, **trees))
    assert subjects(found) == [("unstated_name", "refund"), ("prompt_shows_fix", "workspace CHANGES.md")]
    assert "def rebate(self)" in found.interface()


def test_a_prompt_that_quotes_gold_shows_the_fix_but_one_that_quotes_the_bug_does_not():
    old, new = "def f(a):\n    return round(a.total)\n", "def f(a):\n    return round(a.total, 'up')  # So.\n"
    found = auditor({"a.py": new}, {"t.py": "f(1)\n"}, {"a.py": old})
    (finding,) = found.findings(f'{PROMPT}\n\n+ return round(a.total,"up")')
    assert (finding.kind, finding.evidence.prompt) == ("prompt_shows_fix", ['return round(a.total,"up")'])
    assert subjects(found, f"{PROMPT} It does `return round(a.total)`.") == []


@pytest.mark.parametrize(
    ("prompt", "thin"),
    [
        ("update", True),
        ("Merge from develop", True),
        ("fix(parser): address review comments (SHOP-12)", True),
        (
            with_interface(
                "Minor fixes", auditor({"a.py": "def go(): ...\n"}, {"t.py": "go()\n"}).interface()
            ),
            True,
        ),
        ("Apply the discount.", False),
        ("折扣没有生效", False),
    ],
)
def test_thin_prompts(prompt, thin):
    assert [kind for kind, _ in subjects(auditor({}, {}), prompt)] == ["thin_prompt"] * thin


def test_a_type_of_error_is_unstated_though_the_start_tree_raises_it_elsewhere():
    old = "def weigh(grams):\n    raise ValueError\ndef pay(cents):\n    return cents\n"
    found = auditor(
        {"cart.py": old.replace("    return", "    if cents < 0:\n        raise ValueError\n    return")},
        {"test_cart.py": "with raises(ValueError):\n    pay(-1)\n"},
        {"cart.py": old},
    )
    assert subjects(found) == [("unstated_name", "ValueError")]
    assert subjects(found, with_interface(PROMPT, found.interface())) == []


@pytest.mark.parametrize(
    ("test", "prompt", "is_found"),
    [
        ("test_checkout_vouchers", PROMPT, True),
        ("testCheckoutVouchers", PROMPT, True),
        ("test_checkout_vouchers", PROMPT + " So is a voucher.", False),
        ("test_checkout_coupon", PROMPT, False),
        ("test_vouchers_of_empty_basket", PROMPT, False),
    ],
)
def test_a_test_of_something_that_the_prompt_never_asks_for_is_found(test, prompt, is_found):
    found = auditor(
        {"cart.py": CART + "    def _deduct_vouchers(self):\n        return 2\n"},
        {"test_cart.py": f"def {test}():\n    assert Cart().total() == 2\n"},
        {"cart.py": CART},
        [f"test_cart.py::{test}[two]"],
    )
    assert subjects(found, prompt) == [("unstated_name", test)] * is_found
