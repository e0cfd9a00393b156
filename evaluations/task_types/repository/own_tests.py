"""Keeps the tests that an assistant wrote out of the build, in languages where all tests build as one."""

import posixpath
import re
from collections.abc import Iterable

from evaluations.patches.file_roles import language_of

# No Rust configuration meets `any()`. An item under it is parsed, and then left out.
_NEVER = b"#[cfg(any())] "
_ATTRIBUTES = rb"(?:\s*(?:#\[[^\n]*\]|//[^\n]*\n))*\s*(?:pub(?:\([^)]*\))? )?"
_MODULE = re.compile(rb"#\[cfg\((?:all\()?test\b[^\n\]]*\]" + _ATTRIBUTES + rb"mod (\w+)")
_FUNCTION = re.compile(rb"#\[(?:\w+::)*\w*test\b[^\n\]]*\]" + _ATTRIBUTES + rb"(?:async )?fn (\w+)")
_WHOLE_MODULE = re.compile(
    rb"(?m)^" + _MODULE.pattern + rb"\s*(?:;|\{(?s:.*?)\n\}[ \t\r]*$(?=\s*(?:\Z|^[#/\w])))"
)


def is_compiled(path: str) -> bool:
    return language_of(path) in ("c", "cpp", "rust", "go", "java", "kotlin", "scala", "csharp")


def may_be_named_in_a_build(path: str) -> bool:
    """Whether a build file or a `mod` line may name this file, and fail without it."""
    return language_of(path) in ("c", "cpp", "rust")


def stand_in(path: str, content: bytes, other_changes: Iterable[bytes]) -> bytes | None:
    """A file that builds and tests nothing, if the patch's other files name this one. Otherwise None."""
    folder, name = posixpath.split(path)
    stem = posixpath.basename(folder) if name in ("mod.rs", "main.rs") else posixpath.splitext(name)[0]
    named = re.compile(rb"\b%s\b" % re.escape(stem.encode(errors="surrogateescape")))
    if not may_be_named_in_a_build(path) or not any(map(named.search, other_changes)):
        return None
    if name.endswith(".rs"):
        return b"fn main() {}\n" if re.search(rb"\bfn main\b", content) else b"\n"
    if re.search(rb"\bmain\s*\(|#\s*define\s+\w+_MAIN\b", content):
        return b"int main(void) { return 0; }\n"
    return b"typedef int no_tests;\n"


def without_new_tests(source: bytes, tasks_own: bytes) -> bytes:
    """Rust source with the test modules and functions that the task's version lacks switched off."""
    modules, functions = set(_MODULE.findall(tasks_own)), set(_FUNCTION.findall(tasks_own))
    if set(_MODULE.findall(source)) <= modules and set(_FUNCTION.findall(source)) <= functions:
        return source
    source = _FUNCTION.sub(lambda found: found[0] if found[1] in functions else _NEVER + found[0], source)
    # What only the new tests used must not fail a crate that denies warnings.
    return _MODULE.sub(
        lambda found: (b"#[allow(unused)] " if found[1] in modules else _NEVER) + found[0], source
    )


def with_hidden_modules(source: bytes, tasks_own: bytes) -> bytes:
    """Rust source with the task's test modules in place of its own."""
    hidden = list(_WHOLE_MODULE.finditer(tasks_own))
    replaced = {found[1] for found in hidden}
    source = _MODULE.sub(
        lambda found: _NEVER * (found[1] in replaced) + found[0], without_new_tests(source, tasks_own)
    )
    return b"\n".join([source, *(found[0] for found in hidden), b""])
