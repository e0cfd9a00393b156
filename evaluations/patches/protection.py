"""Which paths configure a test runner, and so could earn a pass without a fix."""

from collections.abc import Iterable

from evaluations.trees.globs import matches, names_file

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


def is_runner_config(path: str, extra_globs: Iterable[str] = ()) -> bool:
    """Whether a submission's change to `path` is dropped."""
    return names_file(path, RUNNER_CONFIG) or any(matches(path, glob) for glob in extra_globs)


def mixes_runner_config(path: str) -> bool:
    """Whether a change to `path` is applied, but put before a reviewer."""
    return names_file(path, MIXED_CONFIG)
