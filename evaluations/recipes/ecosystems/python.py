"""Python: pip, then pytest or the project's own runner."""

import configparser
import re
import shlex
from collections.abc import Iterable
from typing import Any

from evaluations.recipes.project import Detected, Project

EXTENSIONS = (".py",)
COMMAND = re.compile(r"\b(?:py\.?test|unittest|manage\.py|runtests\.py|bin/test)\b")

_PIP = "python -m pip install"
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_PYTEST = "python -m pytest --continue-on-collection-errors --maxfail=0 --junitxml={report} {test_files}"
_VERSION_FROM_GIT = re.compile(r"setuptools[-_]scm|use_scm_version|hatch-vcs|\bpbr\b|source = .scm.")
_PREFERRED_MINORS = (12, 11, 10, 9, 8, 7, 13, 14)


def detect(project: Project, test_files: list[str]) -> Detected | None:
    manifests = "".join(map(project.text, ("pyproject.toml", "setup.py", "setup.cfg")))
    installable = (
        "setup.py" in project
        or bool({"project", "build-system"} & project.toml("pyproject.toml").keys())
        or bool(project.toml("pyproject.toml", "tool", "poetry"))
    ) and project.toml("pyproject.toml", "tool", "poetry").get("package-mode") is not False
    has_tests = any(re.search(r"(?:^|/)(?:test_[^/]*|tests|[^/]*_test)\.py$", path) for path in project.paths)
    if not (test_files or installable or has_tests):
        return None

    install = [f"{_PIP} -r {shlex.quote(path)}" for path in _requirement_files(project, installable)]
    env = {}
    if installable:
        extra = _first(_TEST_GROUPS, _extras(project))
        install.append(f"{_PIP} -e {shlex.quote(f'.[{extra}]' if extra else '.')}")
    elif any(path.startswith("src/") and path.endswith(".py") for path in project.paths):
        env["PYTHONPATH"] = "src"
    if _VERSION_FROM_GIT.search(manifests):
        # A tree has no tags to take a version from.
        version = f"{project.version}.0" if re.fullmatch(r"\d+\.\d+", project.version) else "999.0.0"
        env |= dict.fromkeys(("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION"), version)

    test, folder = _runner(project, manifests)
    packages = _test_packages(project) + (["pytest"] if test == _PYTEST else [])
    if packages:
        install.append(f"{_PIP} {shlex.join(dict.fromkeys(packages))}")
    compiled = re.search(r"\bext_modules\b(?!\s*=\s*\[\])", project.text("setup.py"))
    if compiled:
        install.append(f"{_PIP} setuptools")
    build = ["python setup.py build_ext --inplace"] if compiled and folder == "." else []
    return Detected(_image(manifests), install, test, build=build, env=env, test_folder=folder)


def _runner(project: Project, manifests: str) -> tuple[str, str]:
    """The test command, and the folder that it runs in."""
    if "sympy" in project.text("bin/test"):
        return "python bin/test --no-colors --verbose {test_files}", "."
    settings = manifests + "".join(map(project.text, ("pytest.ini", "tox.ini")))
    if "pytest" not in settings and "conftest.py" not in project and "tests/conftest.py" not in project:
        if "django/__init__.py" in project and "tests/runtests.py" in project:
            return "python runtests.py --verbosity 2 --parallel 1 {test_modules}", "tests"
        if "execute_from_command_line" in project.text("runtests.py"):
            return "python runtests.py --verbosity 2 {test_modules}", "."
        if "django" in project.text("manage.py").lower():
            return "python manage.py test --verbosity 2 --noinput {test_modules}", "."
    return _PYTEST, "."


def _first(wanted: Iterable[str], present: Iterable[str]) -> str:
    names = set(present)
    return next((name for name in wanted if name in names), "")


def _ini(project: Project, path: str, section: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(project.text(path))
    except configparser.Error:
        return {}
    return dict(parser[section]) if parser.has_section(section) else {}


def _extras(project: Project) -> list[str]:
    setup = project.text("setup.py")
    return [
        *project.toml("pyproject.toml", "project", "optional-dependencies"),
        *project.toml("pyproject.toml", "tool", "poetry", "extras"),
        *_ini(project, "setup.cfg", "options.extras_require"),
        *(re.findall(r"""["'](\w+)["']\s*(?::|\]\s*=)""", setup) if "extras_require" in setup else []),
    ]


def _requirement_files(project: Project, installable: bool) -> list[str]:
    spellings = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt")
    for_tests = [
        spelling.format(group)
        for group in _TEST_GROUPS
        for spelling in (*spellings, "requirements/{}.txt", "{}/requirements.txt")
        if group != "dev" or not _first(_TEST_GROUPS, _extras(project))
    ]
    main = "requirements.txt" if not installable or not _first(_TEST_GROUPS, _extras(project)) else ""
    return [path for path in (main, _first(for_tests, project.paths)) if path in project]


def _test_packages(project: Project) -> list[str]:
    """Test dependencies that are declared where pip does not look."""
    groups = project.toml("pyproject.toml", "dependency-groups")
    if group := _first(_TEST_GROUPS, groups):
        return _group_members(groups, group, seen=set())
    poetry = ("pyproject.toml", "tool", "poetry")
    group = _first(_TEST_GROUPS, project.toml(*poetry, "group"))
    if pins := project.toml(*poetry, "group", group, "dependencies") or project.toml(
        *poetry, "dev-dependencies"
    ):
        return [_poetry_requirement(name, pin) for name, pin in pins.items() if name != "python"]
    if _first(_TEST_GROUPS, _extras(project)):
        return []
    tox = _ini(project, "tox.ini", "testenv").get("deps", "").splitlines()
    return [line.strip() for line in tox if re.fullmatch(r"\s*[A-Za-z][\w.\[\]<>=!~, -]*", line)]


def _group_members(groups: dict[str, Any], name: str, seen: set[str]) -> list[str]:
    items = groups.get(name)
    if name in seen or not isinstance(items, list):
        return []
    seen.add(name)
    members = []
    for item in items:
        if isinstance(item, dict):
            members += _group_members(groups, str(item.get("include-group")), seen)
        else:
            members.append(str(item))
    return members


def _poetry_requirement(name: str, pin: Any) -> str:
    version = str(pin.get("version", "") if isinstance(pin, dict) else pin).strip()
    if match := re.fullmatch(r"\^(\d{1,6})[\d.]*", version):
        return f"{name}>={version[1:]},<{int(match[1]) + 1}"
    if re.fullmatch(r"[\d.]+", version):
        return f"{name}=={version}"
    return name + version if re.fullmatch(r"[<>=][\d.<>=!, ]+", version) else name


def _image(manifests: str) -> str:
    """A Python that the project says it supports. Old code often breaks on a newer one."""
    listed = {int(minor) for minor in re.findall(r"Python :: 3\.(\d\d?)\b", manifests)}
    floor = re.search(
        r"""(?:requires-python|python_requires|^python)\s*=\s*["']?[>~^=]+\s*3\.(\d\d?)""", manifests, re.M
    )
    allowed = [minor for minor in _PREFERRED_MINORS if not floor or minor >= int(floor[1])]
    choices = [minor for minor in allowed if minor in listed] or allowed
    return f"python:3.{choices[0]}" if choices else "python:3"
