"""Tells a repository's tests, and what they stand on, from source that only looks like a test."""

import posixpath
import re
from collections.abc import Callable, Collection
from functools import lru_cache

from evaluations.recipes.manifests import is_manifest

LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "python": ".py .pyx",
        "javascript": ".js .jsx .mjs .cjs .vue .svelte",
        "typescript": ".ts .tsx .mts .cts",
        "java": ".java",
        "kotlin": ".kt",
        "scala": ".scala",
        "c": ".c",
        "cpp": ".cc .cpp .cxx .h .hh .hpp .hxx .cu",
        "csharp": ".cs",
        "go": ".go",
        "rust": ".rs",
        "ruby": ".rb",
        "php": ".php",
        "swift": ".swift",
        "dart": ".dart",
        "elixir": ".ex",
        "lua": ".lua",
        "shell": ".sh",
    }.items()
    for suffix in suffixes.split()
}

_TEST_FOLDER = re.compile(
    r"(?:\w+[-_])?tests|test[-_]?data|unittests|testFixtures|__(?:tests|fixtures|mocks|snapshots)__", re.I
)
# Products have folders of these names too: `django/test`, `numpy/testing`, a `spec` full of schemas.
_AT_A_ROOT = re.compile(r"test|e2e|test[-_]?(?:utils?|helpers?|support|fixtures)", re.IGNORECASE)
_WITH_TESTS = re.compile(r"testing|specs?", re.IGNORECASE)
_SURE_NAME = re.compile(r"_test\.go$|\.(?:test|cy)\.[cm]?[jt]sx?$|^conftest\.py$|\.snap$")
_TEST_NAME = re.compile(
    r"^tests?\.py$|^tests\.rs$|^test[-_]|[-_.](?:tests?|spec|unittest)\.\w+$|[a-z0-9](?:Tests?|TestCase)\.\w+$"
)
_SCRIPTS = r"^\s*(?:describe|it|test|suite)(?:\.\w+)*\s*[(`]"
_JVM = r"@(?:[\w.]*Test\w*|RunWith)\b|\bextends\s+\w*(?:Test|TestCase|Spec|Suite)\b"
_NATIVE = r"^\s*(?:[A-Z_]*TEST\w*|SCENARIO)\s*\("
_DEFINES_TESTS = {
    "python": r"^\s*(?:async )?def test(?:_|[A-Z])|^class .*\(.*TestCase",
    "javascript": _SCRIPTS,
    "typescript": _SCRIPTS,
    "java": _JVM,
    "kotlin": _JVM,
    "scala": _JVM,
    "c": _NATIVE,
    "cpp": _NATIVE,
    "go": r"^func (?:Test|Example|Fuzz)",
    "rust": r"#\[(?:\w+::)*\w*test\b",
}
_STANDS_ALONE = re.compile(r"\bmain\s*\(|^\s*assert\b|^from .*test.* import \*", re.MULTILINE)
_FILES_READ = 200  # Of one folder, in looking for its tests.


def language_of(path: str) -> str:
    return LANGUAGES.get(posixpath.splitext(path)[1].lower(), "")


def defines_tests(path: str, text: str) -> bool:
    """In a language whose tests are not known here, any file may."""
    pattern = _DEFINES_TESTS.get(language_of(path))
    return pattern is None or re.search(pattern, text, re.MULTILINE) is not None


def has_test_name(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(_SURE_NAME.search(name) or (language_of(name) and _TEST_NAME.search(name)))


class FileRoles:
    """Where a name could be either, the tree decides. With no tree, the name does.

    `names_in` lists a folder, "" being the root, with a slash after each folder in it.
    """

    def __init__(
        self,
        names_in: Callable[[str], Collection[str]] | None = None,
        read: Callable[[str], bytes | None] = lambda path: None,
    ) -> None:
        self._names_in, self._read = names_in, read
        self._is_test_folder = lru_cache(maxsize=1024)(self._weigh_folder)

    def belongs_to_tests(self, path: str) -> bool:
        """A file that the tree lacks is a test only if its folder or its name leaves no doubt."""
        if self.test_folder_of(path):
            return True
        if "/src/main/" in f"/{path}" or not has_test_name(path):
            return False
        if self._names_in is None or _SURE_NAME.search(posixpath.basename(path)):
            return True
        text = self.text(path)
        is_test = text and (defines_tests(path, text) or _STANDS_ALONE.search(text))
        return bool(is_test) and not self._is_imported_by_source(path)

    def test_folder_of(self, path: str) -> str:
        """The outermost test folder around `path`, or ""."""
        folder = ""
        for name in path.split("/")[:-1]:
            folder = posixpath.join(folder, name)
            if f"/{folder}".endswith("/src/main"):  # Maven's and Gradle's layout settles it.
                break
            if self._is_test_folder(folder):
                return folder
        return ""

    def text(self, path: str) -> str:
        return (self._read(path) or b"").decode(errors="replace")

    def _weigh_folder(self, folder: str) -> bool:
        parent, name = posixpath.split(folder)
        in_src = posixpath.basename(parent) == "src"
        if _TEST_FOLDER.fullmatch(name) or (in_src and re.fullmatch(r"test|\w+Test", name)):
            return True
        at_a_root = _AT_A_ROOT.fullmatch(name)
        if not at_a_root and not _WITH_TESTS.fullmatch(name):
            return False
        if self._names_in is None:
            return True
        beside = self._names_in(parent)
        is_root = not parent or any(is_manifest(each) and each != "CMakeLists.txt" for each in beside)
        if is_root and "__init__.py" not in beside and at_a_root:
            return True
        return self._holds_tests(folder, deep=is_root)

    def _holds_tests(self, folder: str, deep: bool) -> bool:
        """The tests of a library of test tools, as in `numpy/testing/tests`, do not make it a test folder."""
        assert self._names_in
        waiting, files = [folder], list[str]()
        while waiting and len(files) < _FILES_READ:
            each = waiting.pop(0)
            for name in self._names_in(each):
                if not name.endswith("/"):
                    files += [f"{each}/{name}"] if language_of(name) else []
                elif deep or not _TEST_FOLDER.fullmatch(name[:-1]):
                    waiting.append(f"{each}/{name[:-1]}")
        if not files:  # Data alone: cases for the tests in a `test`, schemas in a `spec`.
            return bool(self._names_in(folder)) and not posixpath.basename(folder).lower().startswith("spec")
        # Tests beside their source, as in Go, say nothing about the folder.
        stems = {posixpath.splitext(path)[0] for path in files}
        return any(
            (has_test_name(path) or language_of(path) in ("javascript", "typescript"))
            and not any(re.sub(r"[._](?:test|spec)\.\w+$", "", path) == stem for stem in stems)
            and defines_tests(path, self.text(path))
            for path in files[:_FILES_READ]
        )

    def _is_imported_by_source(self, path: str) -> bool:
        assert self._names_in
        folder, name = posixpath.split(path)
        if not name.endswith(".py"):
            return False
        stem, package = re.escape(name[:-3]), re.escape(posixpath.basename(folder))
        imports = re.compile(
            rf"^\s*(?:from (?:[\w.]*{package})?\.{stem} import|import [\w.]*{package}\.{stem}\b"
            rf"|from (?:\.|[\w.]*{package}) import .*\b{stem}\b)",
            re.MULTILINE,
        )
        beside = (each for each in self._names_in(folder) if each.endswith(".py") and not has_test_name(each))
        return any(imports.search(self.text(posixpath.join(folder, each))) for each in beside)
