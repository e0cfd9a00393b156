"""Which paths configure a test runner, and so could earn a pass without a fix."""

import functools
import re
from collections.abc import Iterable

# Files whose only job is to configure a test runner, or that run before one without being imported.
RUNNER_CONFIG = (
    # Python
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "noxfile.py",
    ".coveragerc",
    "unittest.cfg",
    "nose2.cfg",
    "sitecustomize.py",
    "usercustomize.py",
    "**/*.dist-info/entry_points.txt",
    "**/*.egg-info/entry_points.txt",
    # JavaScript
    "jest.config.*",
    "jest.setup.*",
    "vitest.config.*",
    "vitest.setup.*",
    "vitest.workspace.*",
    ".mocharc*",
    "mocha.opts",
    "karma.conf.*",
    "ava.config.*",
    "playwright.config.*",
    "cypress.config.*",
    "jasmine.json",
    ".taprc",
    # Others
    "CTestConfig.cmake",
    "CTestCustom.cmake",
    "junit-platform.properties",
    "testng.xml",
    "**/.config/nextest.toml",
    ".rspec",
    "phpunit.xml",
    "phpunit.xml.dist",
)

# Files that hold runner settings among things that an honest fix may need to change.
MIXED_CONFIG = (
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "package.json",
    "vite.config.*",
    "CMakeLists.txt",
    "Makefile",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Cargo.toml",
    "**/.cargo/config.toml",
)

_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\[[^\]/]+\])")
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _translate(glob: str) -> str:
    anywhere = "/" not in glob.rstrip("/")
    pattern = "(?:.*/)?" if anywhere else ""
    for place, piece in enumerate(_WILDCARD.split(glob.removeprefix("./").strip("/"))):
        if place % 2 == 0:
            pattern += re.escape(piece)
        elif piece in _MEANINGS:
            pattern += _MEANINGS[piece]
        else:
            negated = piece[1] in "!^" and len(piece) > 3
            members = re.sub(r"(.)\\-(.)", _range, re.escape(piece[1 + negated : -1]))
            pattern += f"[{'^/' if negated else ''}{members}]"
    return pattern


def _range(ends: re.Match[str]) -> str:
    return f"{ends[1]}-{ends[2]}" if ends[0][0].isalnum() and ends[1] <= ends[2] else ends[0]


@functools.lru_cache(maxsize=1024)
def _compile(globs: tuple[str, ...], suffix: str = "") -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(map(_translate, globs))}){suffix}", re.DOTALL)


def matches(path: str, glob: str) -> bool:
    """Match as .gitignore does.

    `*` stays within a folder and `**` crosses folders. A glob with no slash matches at any depth, and one
    that matches a folder matches all that the folder holds.
    """
    return _compile((glob,), "(?:/.*)?").fullmatch(path) is not None


def is_runner_config(path: str, extra_globs: Iterable[str] = ()) -> bool:
    """Whether a submission's change to `path` is dropped."""
    return bool(_compile(RUNNER_CONFIG).fullmatch(path)) or any(matches(path, glob) for glob in extra_globs)


def mixes_runner_config(path: str) -> bool:
    """Whether a change to `path` is applied, but put before a reviewer."""
    return bool(_compile(MIXED_CONFIG).fullmatch(path))
