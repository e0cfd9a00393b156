"""Audits one task."""

from functools import cached_property

from evaluations.audit import prompts
from evaluations.audit.definitions import Role
from evaluations.audit.findings import Evidence, Finding, FindingKind
from evaluations.audit.interface import code, interface_section
from evaluations.audit.material import Material
from evaluations.audit.needs import Need, needs_of
from evaluations.audit.subjects import Subject, subjects_of

# Raise it whenever the same task could give other findings, so that stored tasks are audited again.
RULES_VERSION = 4

_PLACELESS = (Role.TEXT, Role.KEY, Role.ERROR)


class Auditor:
    """Reads a task's code once, and then checks any number of prompts against it."""

    def __init__(self, material: Material, *, prompt_holds_answer: bool = False) -> None:
        """`prompt_holds_answer` is for a task whose prompt shows gold on purpose, and only to a person."""
        self.material, self.prompt_holds_answer = material, prompt_holds_answer

    @cached_property
    def needs(self) -> list[Need]:
        return needs_of(self.material)

    @cached_property
    def subjects(self) -> list[Subject]:
        """Without those whose function the tests need by name, which is a need."""
        needed = {need.text for need in self.needs}
        return [subject for subject in subjects_of(self.material) if subject.function not in needed]

    def interface(self, prompt: str = "") -> str:
        """It leaves out the messages and keys that `prompt` states. A name is given with its place."""
        needs = [need for need in self.needs if need.role not in _PLACELESS or not need.is_in(prompt)]
        return interface_section(needs)

    def findings(self, prompt: str) -> list[Finding]:
        found = list(prompts.copied_fix(self.material))
        if self.prompt_holds_answer:
            prompt = "\n".join([prompt, *(line for file in self.material.gold for line in file.added)])
        unstated: dict[str, Need] = {}  # One for each name, and one for all the parts of a message.
        for need in self.needs:
            # That a type of error exists says nothing of where it is wanted.
            is_known = need.in_start_tree and need.role != Role.ERROR
            if not is_known and not need.is_in(prompt):
                unstated.setdefault(need.signature if need.role == Role.TEXT else need.text, need)
        found += map(_unstated, unstated.values())
        found += [_unasked(each, words) for each in self.subjects if (words := each.unasked_in(prompt))]
        if not self.prompt_holds_answer:
            found += prompts.described_fix(self.material)
            found += [*prompts.shown_fix(self.material, prompt), *prompts.thin_prompt(prompt)]
        return list({finding.identity: finding for finding in found}.values())


def _unstated(need: Need) -> Finding:
    return Finding(
        FindingKind.UNSTATED_TEXT if need.role == Role.TEXT else FindingKind.UNSTATED_NAME,
        need.text,
        f"{need.test_path} needs the {need.noun} {code(need.text)}, "
        f"which gold introduces in {need.gold_path}. The prompt does not state it.",
        Evidence(
            tests=[need.in_tests], gold=[need.in_gold], test_path=need.test_path, gold_path=need.gold_path
        ),
    )


def _unasked(subject: Subject, words: list[str]) -> Finding:
    return Finding(
        FindingKind.UNSTATED_NAME,
        subject.test,
        f"The test {code(subject.test)} seems to check {code(subject.function)}, which gold adds to "
        f"{subject.gold_path}. The prompt says nothing of {code(' '.join(words))}.",
        Evidence(
            tests=[subject.test],
            gold=[subject.function],
            test_path=subject.test_path,
            gold_path=subject.gold_path,
        ),
    )
