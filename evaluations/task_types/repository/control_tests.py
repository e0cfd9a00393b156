"""Control tests: tests that must fail, added to a hidden test file so that a run proves that it can fail."""

import io
import posixpath
import re
import secrets
import string
import tarfile
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from evaluations.judging import FAILURES
from evaluations.patches.file_roles import language_of
from evaluations.recipes.recipe import Recipe, Suite
from evaluations.sandbox import Sandbox
from evaluations.task_types.repository.suites import id_prefix
from evaluations.trees.mirror import LINK, Mirror
from evaluations.verdicts import Outcome

# Shown in the log, for the person who wonders why a resolved run has a failure.
_SIDES = ('"this control"', '"must fail"')
_STOPS_EARLY = re.compile(r"\s(?:-x|--exitfirst|--maxfail[= ][1-9]|--bail(?!=0)|--failfast|-failfast)\b")
_MAIN = re.compile(r"^if __name__ ?== ?.__main__.", re.MULTILINE)
_SCRIPT_ASSERTIONS = {
    r"\)\.(toBe|toEqual|toStrictEqual|to\.(?:deep\.)?equal|to\.eql)\(": "expect({0}).{name}({1})",
    r"(?<![\w.])(assert\.(?:\w*[eE]qual))\(": "{name}({0} + '', {1})",
}

Namer = Callable[[str], str]  # Gives a control of this kind its name.


def _python(text: str, name: Namer) -> str:
    added = ""
    if re.search(r"^(?:async )?def test|^class Test\w*(?:\(object\))?:", text, re.MULTILINE):
        added += f"\n\ndef test_{name('function')}():\n    assert {' == '.join(_SIDES)}\n"
    if re.search(r"^class .*\(.*Test|\bself\.assert[A-Z]", text, re.MULTILINE):
        word = name("method")
        added += (
            f'\n\nclass Test{word}(__import__("unittest").TestCase):\n'
            f"    def test_{word}(self):\n        self.assertEqual({', '.join(_SIDES)})\n"
        )
    main = _MAIN.search(text)
    return f"{text[: main.start()]}{added}\n\n{text[main.start() :]}" if main else f"{text}\n{added}"


def _script(text: str, name: Namer) -> str:
    """It fails by the assertion that the file uses most, so that disarming that one shows too."""
    used = Counter(re.findall(r"(?<![\w.])(it|test|describe|suite)\s*\(", text))
    if not (used["it"] or used["test"]):
        return text
    assertions = Counter(
        form.format(*_SIDES, name=found)
        for pattern, form in _SCRIPT_ASSERTIONS.items()
        for found in re.findall(pattern, text)
        if "not" not in found
    )
    body = assertions.most_common(1)[0][0] if assertions else 'throw new Error("this control must fail")'
    word = name("test")
    added = f'{"it" if used["it"] >= used["test"] else "test"}("{word}", function () {{ {body}; }});'
    # Mocha runs a test that is in no group before all others.
    if group := next((group for group in ("describe", "suite") if used[group]), ""):
        added = f'{group}("{word}", function () {{ {added} }});'
    return f"{text}\n{added}\n"


def _go(text: str, name: Namer) -> str:
    if "*testing.T)" not in text:
        return text
    return (
        f'{text}\nfunc Test{name("test").title()}(t *testing.T) {{\n\tt.Error("this control must fail")\n}}\n'
    )


def _rust(text: str, name: Namer) -> str:
    return f"{text}\n#[test]\nfn {name('test')}() {{\n    assert_eq!({', '.join(_SIDES)});\n}}\n"


_WRITERS = {"python": _python, "javascript": _script, "typescript": _script, "go": _go, "rust": _rust}


@dataclass
class Controls:
    """Those of one run. Each has a kind, which every run of the task shares, and a name of its own."""

    names: dict[str, str] = field(default_factory=dict)  # By suite and kind.
    files: dict[str, tuple[bytes, int]] = field(default_factory=dict)  # Content and mode, by path.

    @classmethod
    def write(cls, mirror: Mirror, tree: str, recipe: Recipe, hidden: Collection[str]) -> "Controls":
        """One file of each suite gets them, at its end, so that no line of a real test moves."""
        controls = cls()
        for suite in recipe.suites:
            paths = [posixpath.normpath(posixpath.join(suite.workdir, path)) for path in suite.test_files]
            if len(paths) < 2 or not _STOPS_EARLY.search(suite.test):
                for path in sorted(paths, key=lambda path: (path in hidden, path), reverse=True):
                    if controls._add(mirror, tree, suite, path):
                        break
        return controls

    def _add(self, mirror: Mirror, tree: str, suite: Suite, path: str) -> bool:
        entry, writer = mirror.entry(tree, path), _WRITERS.get(language_of(path))
        if not entry or not writer or entry.mode == LINK or path in self.files:
            return False

        def name(kind: str) -> str:
            word = "".join(secrets.choice(string.ascii_lowercase) for _ in range(12))
            self.names[f"{suite.name}: {kind}"] = word
            return word

        before = len(self.names)
        text = writer(mirror.read(entry.oid).decode("latin-1"), name)
        if len(self.names) > before:
            self.files[path] = text.encode("latin-1"), entry.mode
        return path in self.files

    def place(self, sandbox: Sandbox) -> None:
        if not self.files:
            return
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as tar:
            for path, (content, mode) in self.files.items():
                info = tarfile.TarInfo(path)
                info.size, info.mode = len(content), mode & 0o777
                tar.addfile(info, io.BytesIO(content))
        packed.seek(0)
        sandbox.put(packed, sandbox.folder)

    def take_out(self, outcome: Outcome, recipe: Recipe, gold: dict[str, Any] | None) -> None:
        """Leave the outcome as it would be without them, and note in it which of them failed.

        `gold` is that note of the gold run, unless this is it.
        """
        failed = []
        for kind, word in self.names.items():
            tests = [test for test in outcome.tests if word in test.lower()]
            statuses = [outcome.tests.pop(test) for test in tests]
            failed += [kind] if statuses and all(status in FAILURES for status in statuses) else []
            for test in tests:
                outcome.messages.pop(test, None)
        exits = dict(outcome.exit_codes)
        outcome.data["controls"] = {"names": self.names, "failed": failed, "exits": exits}
        for suite in recipe.suites:
            prefix = id_prefix(recipe, suite)
            own = sum(kind.startswith(f"{suite.name}: ") for kind in failed)
            others = any(s in FAILURES and test.startswith(prefix) for test, s in outcome.tests.items())
            explained = (1, own, (gold["exits"] if gold else exits).get(suite.name))
            if own and not others and exits.get(suite.name) in explained:
                outcome.exit_codes[suite.name] = 0


def may_have_disturbed(outcome: Outcome) -> bool:
    """Whether anything went wrong in a gold run with controls that might go right without them."""
    wrong = outcome.failed_step or outcome.problems or any(outcome.exit_codes.values())
    failures = any(status in FAILURES for status in outcome.tests.values())
    return not outcome.limit and bool(wrong or failures or not outcome.tests)


def usable(golds: Sequence[Outcome]) -> dict[str, Any]:
    """The note of the gold run with controls, if it showed them and was otherwise like the run without."""
    note = next((gold.data["controls"] for gold in golds if "controls" in gold.data), None)
    if not note or not note["failed"] or any(cut_short(gold, golds) for gold in golds):
        return {}
    return {"failed": note["failed"], "exits": note["exits"]}


def cut_short(gold: Outcome, golds: Sequence[Outcome]) -> bool:
    """Whether a control's failure kept other tests from running, as it does under `-x` or before `&&`."""
    return "controls" in gold.data and len(gold.tests) < max(len(other.tests) for other in golds)


def contradiction(gold: dict[str, Any], outcome: Outcome) -> str:
    """Empty too where gold's run showed no control, or this run was given none."""
    if not gold or not (note := outcome.data.get("controls")):
        return ""
    if (set(gold["failed"]) & note["names"].keys()) - set(note["failed"]):
        return "a control test that must fail did not, so the tests may not have run."
    suites = {kind.rpartition(": ")[0] for kind in gold["failed"]}
    if any(gold["exits"].get(suite) and note["exits"].get(suite) == 0 for suite in suites):
        return "the test command exited with 0 while reporting failures."
    return ""


def names_in(outcome: Outcome) -> list[str]:
    return list(outcome.data.get("controls", {}).get("names", {}).values())
