"""Tells a repository's tests from its code, and its code from the rest."""

import posixpath
import re

from evaluations.patches.file_roles import LANGUAGES, FileRoles, language_of
from evaluations.patches.protection import is_runner_config, mixes_runner_config

__all__ = [
    "IN_GOLD",
    "LANGUAGES",
    "belongs_to_tests",
    "is_code",
    "is_test",
    "is_written_by_hand",
    "language_of",
]


class _NoTests(FileRoles):
    def belongs_to_tests(self, path: str) -> bool:
        return False


BY_NAME = FileRoles()
IN_GOLD: FileRoles = _NoTests()  # For the paths of a gold patch, which were told from the tests already.

_PROSE = re.compile(r"\.(md|rst|adoc)$|^(README|LICENSE|requirements)", re.IGNORECASE)
_BESIDE_THE_PRODUCT = re.compile(r"^(docs?|documentation|examples?|benchmarks?|\.\w+)/")
_NOT_WRITTEN_HERE = re.compile(
    r"(^|/)(vendor|third[-_]?party|node_modules|dist|generated|single_include|migrations)/"
    r"|\.(min\.js|pb\.\w+|d\.ts)$|_pb2\.py$"
)


def belongs_to_tests(path: str, roles: FileRoles = BY_NAME) -> bool:
    """Whether a change to this file goes in the test patch."""
    return roles.belongs_to_tests(path)


def is_test(path: str, roles: FileRoles = BY_NAME) -> bool:
    """A test or its data, and not a note that lies among them."""
    return belongs_to_tests(path, roles) and not _PROSE.search(posixpath.basename(path))


def is_code(path: str, roles: FileRoles = BY_NAME) -> bool:
    return _could_be_code(path) and not belongs_to_tests(path, roles)


def is_written_by_hand(path: str, roles: FileRoles = BY_NAME) -> bool:
    """Code that one could ask an assistant to edit."""
    return is_code(path, roles) and not _NOT_WRITTEN_HERE.search(path)


def _could_be_code(path: str) -> bool:
    if is_runner_config(path) or mixes_runner_config(path):
        return False
    return bool(language_of(path)) and not _BESIDE_THE_PRODUCT.match(path)
