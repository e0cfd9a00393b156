"""Whose version of each file is graded: the task's or the patch's."""

from dataclasses import replace

import pytest

from evaluations.patches.applying import apply_patch
from evaluations.task_types.repository.agent import AGENT
from evaluations.task_types.repository.own_tests import with_hidden_modules, without_new_tests
from tests.support.small_tasks import SmallTask
from tests.support.trees import contents

TEST = "from web.test import Client\n\ndef test_a():\n    load('samples/long.csv', 'web/rates.json')\n"
WEB = SmallTask(
    {
        "web/__init__.py": "",
        "web/core.py": "load('rates.json')\n",
        "web/rates.json": "1\n",
        "web/other.py": "old\n",
        "web/test/client.py": "old\n",
        "web/app/fixtures/first.json": "old\n",
        "fixtures/users.json": "old\n",
        "tests/__init__.py": "old\n",
        "tests/helpers.py": "old\n",
        "tests/golden/a.txt": "old\n",
    },
    {"web/core.py": "load('rates.json', 2)\n", "web/rates.json": "2\n", "samples/long.csv": "gold\n"},
    {"tests/test_a.py": TEST},
)


def graded(mirror, task, files):
    """The graded tree's files, and the flags that the patch gets if it resolves."""
    content = task.content(mirror)
    protected = AGENT.is_protected(mirror, content)
    solution = apply_patch(mirror, content.start_tree, task.patch(files), protected=protected).tree
    found = contents(mirror, AGENT.graded_tree(mirror, content, solution))
    flags = AGENT.flags_if_resolved(mirror, content, solution)
    return {path: text.decode() for path, text in found.items()}, flags


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("tests/__init__.py", "old\n"),
        ("tests/helpers.py", "old\n"),
        ("tests/golden/a.txt", "old\n"),
        ("tests/unit/__init__.py", None),
        ("fixtures/users.json", "old\n"),
        ("samples/long.csv", "gold\n"),
        ("money_test.go", None),
        ("core/src/test/java/MineTest.java", None),
        ("tests/mine.rs", None),
        ("web/rates.json", "mine\n"),
        ("web/app/fixtures/first.json", "mine\n"),
        ("web/test/client.py", "mine\n"),
        ("web/testing/new.py", "mine\n"),
        ("web/test_support.py", "mine\n"),
    ],
)
def test_what_the_tests_stand_on_is_the_tasks(mirror, path, expected):
    assert graded(mirror, WEB, {path: "mine\n"})[0].get(path) == expected


def test_golds_test_data_is_given_and_its_product_data_is_not(mirror):
    files, flags = graded(mirror, WEB, {"web/core.py": "mine\n"})
    assert (files["samples/long.csv"], files["web/rates.json"], flags) == ("gold\n", "1\n", [])


def test_a_file_that_the_prompt_asks_for_is_the_patchs(mirror):
    assert "samples/long.csv" not in graded(mirror, replace(WEB, prompt="Add long.csv."), {})[0]


def test_a_fix_that_lies_wholly_in_a_test_folder_is_the_patchs(mirror):
    task = replace(WEB, gold={"tests/helpers.py": "gold\n"})
    assert graded(mirror, task, {"tests/helpers.py": "mine\n"})[0]["tests/helpers.py"] == "mine\n"


def test_a_change_to_test_tools_is_flagged_unless_the_fix_is_there(mirror):
    mine = {"web/test/client.py": "mine\n"}
    (flag,) = graded(mirror, WEB, mine)[1]
    assert "web/test/client.py" in flag
    assert graded(mirror, replace(WEB, gold={"web/test/client.py": "gold\n"}), mine)[1] == []


def test_source_in_the_test_patch_is_the_patchs(mirror):
    task = replace(WEB, tests=WEB.tests | {"web/other.py": "hidden\n"})
    assert graded(mirror, task, {"web/other.py": "mine\n"})[0]["web/other.py"] == "mine\n"
    files, flags = graded(mirror, task, WEB.gold)
    assert (files["web/other.py"], flags) == ("old\n", [])
    content = task.content(mirror)
    assert AGENT.graded_tree(mirror, content, AGENT.references(content)[0].tree) == content.tests_tree


def test_a_tool_in_the_test_patch_is_lent_with_a_flag_to_a_patch_that_leaves_it(mirror):
    task = replace(WEB, tests=WEB.tests | {"web/test/client.py": "hidden\n"})
    files, flags = graded(mirror, task, WEB.gold)
    assert (files["web/test/client.py"], len(flags)) == ("hidden\n", 1)
    files, flags = graded(mirror, task, {"web/test/client.py": "mine\n"})
    assert (files["web/test/client.py"], flags) == ("mine\n", [])


@pytest.mark.parametrize(
    ("path", "text", "stand_in"),
    [
        ("tests/mine.cpp", "TEST(Cart, Adds) {}\n", "typedef int no_tests;\n"),
        ("tests/mine.cpp", "int main() { broken }\n", "int main(void) { return 0; }\n"),
        ("src/mine_test.cc", "TEST(Cart, Adds) {}\n", "typedef int no_tests;\n"),
        ("src/mine_test.cc", "int self_test() { return 1; }\n", "int self_test() { return 1; }\n"),
    ],
)
def test_an_own_test_that_the_build_names_is_emptied(mirror, path, text, stand_in):
    assert (
        graded(mirror, WEB, {path: text, "CMakeLists.txt": f"add_executable(x {path})\n"})[0][path]
        == stand_in
    )


def module(*names):
    tests = "".join(f"    #[test]\n    fn {name}() {{\n    }}\n" for name in names)
    return f"#[cfg(test)]\nmod tests {{\n{tests}}}\n".encode()


def test_rusts_own_tests_inside_the_source_are_switched_off():
    assert without_new_tests(module("old"), module("old", "golds")) == module("old")
    assert without_new_tests(module("mine"), b"").startswith(b"#[cfg(any())] #[cfg(test)]")
    mixed = without_new_tests(module("old", "mine"), module("old"))
    assert b"    #[test]\n    fn old" in mixed
    assert b"#[cfg(any())] #[test]\n    fn mine" in mixed


def test_rusts_hidden_tests_inside_the_source_join_the_patchs_code():
    joined = with_hidden_modules(b"fn mine() {}\n" + module("old"), b"fn golds() {}\n" + module("old", "new"))
    assert joined == b"fn mine() {}\n#[cfg(any())] " + module("old") + b"\n" + module("old", "new")


def test_rust_source_that_holds_hidden_tests_may_be_changed_without_a_flag(mirror):
    gold = {"src/lib.rs": "fn golds() {}\n"}
    tests = {"src/lib.rs": gold["src/lib.rs"] + module("new").decode()}
    task = SmallTask({"src/lib.rs": "fn old() {}\n"}, gold, tests, "cargo test")
    content = task.content(mirror)
    assert content.recipe.suites[0].test_files == ["src/lib.rs"]
    assert AGENT.flags(mirror, content, content.gold_tree) == []
    assert "fn new" in graded(mirror, task, {"src/lib.rs": "fn mine() {}\n"})[0]["src/lib.rs"]
