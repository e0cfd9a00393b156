"""Target tests that are named after something which gold adds and the prompt never asks for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evaluations.audit.definitions import Role, definitions_in
from evaluations.audit.material import Material

MIN_LETTERS = 4
_STEM = 5  # Words that start alike, such as "rebate" and "rebates", count as one.
_TEST_NAME = re.compile(r"\b[Tt]est\w+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@dataclass(frozen=True)
class Subject:
    """A target test and a new function of gold's whose names have a word in common."""

    test: str
    test_path: str
    function: str
    gold_path: str

    def unasked_in(self, prompt: str) -> list[str]:
        """The words of the test's name that the prompt lacks, if the function's name has them all.

        With any other word left over, the test may be about something else that shares a word by chance.
        """
        stated = {word[:_STEM] for word in _words(prompt)}
        missing = [word for word in _words(self.test[len("test") :]) if word[:_STEM] not in stated]
        return missing if set(missing) <= set(_words(self.function)) else []


def subjects_of(material: Material) -> Iterator[Subject]:
    names = {found[-1] for target in material.targets if (found := _test_names(target))}
    added = {
        name: file.path
        for file in material.tests
        for name in _TEST_NAME.findall("\n".join(file.added))
        if name in names and name not in file.old_text
    }
    for file in material.gold if added else []:
        for excerpt, tokens in file.tokenised:
            for each in definitions_in(file.language, excerpt, tokens) if excerpt.added else []:
                is_new = each.line in excerpt.added and each.name not in file.old_text
                if is_new and each.role == Role.FUNCTION:
                    for test, path in added.items():
                        if set(_words(each.name)) & set(_words(test)):
                            yield Subject(test, path, each.name, file.path)


def _test_names(target: str) -> list[str]:
    """Without its parameters, and without the class that unittest puts after it in brackets."""
    return _TEST_NAME.findall(re.split(r" \(|\[", target)[0])


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text) if len(word) >= MIN_LETTERS]
