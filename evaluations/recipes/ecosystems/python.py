"""Python: uv or pip, then pytest or the project's own runner."""

import posixpath
import re
import shlex

from evaluations.recipes.ecosystems.python_install import (
    ini_section,
    install_commands,
    is_installable,
    version_variables,
)
from evaluations.recipes.ecosystems.python_versions import python_minor
from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.project import Detected, Project

EXTENSIONS = (".py",)
COMMAND = re.compile(r"\b(?:py\.?test|unittest|manage\.py|runtests\.py|bin/test)\b")

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_PYTEST_OPTIONS = "--continue-on-collection-errors --maxfail=0 --junitxml={report} {test_files}"
_PYTEST = f"python -m pytest {_PYTEST_OPTIONS}"


def detect(project: Project, test_files: list[str]) -> Detected | None:
    home = _home(project, test_files)
    project = project.below(home)
    manifests = "".join(map(project.text, _MANIFESTS))
    has_tests = any(re.search(r"(?:^|/)(?:test_[^/]*|tests|[^/]*_test)\.py$", path) for path in project.paths)
    if not (test_files or is_installable(project) or has_tests):
        return None

    test, folder = _runner(project, manifests)
    if project.fallback == Fallback.OWN_SCRIPT and (own := _own_script(project)):
        test, folder = own, "."
    compiled = re.search(r"\bext_modules\b(?!\s*=\s*\[\])", project.text("setup.py"))
    tools = ["pytest"] * (_PYTEST_OPTIONS in test) + ["setuptools"] * bool(compiled)
    minor = python_minor(project, manifests)
    install = install_commands(project, manifests, minor, tools)
    env = version_variables(project, manifests)
    is_built = any(" -e ." in step for step in install)
    if not is_built and any(path.startswith("src/") and path.endswith(".py") for path in project.paths):
        env["PYTHONPATH"] = "src"
    return Detected(
        f"python:3.{minor}",
        install if home == "." else [f"cd {shlex.quote(home)} && {step}" for step in install],
        _tox_variables(project) + test,
        build=["python setup.py build_ext --inplace"] if compiled and folder == "." else [],
        env=env,
        test_folder=posixpath.normpath(posixpath.join(home, folder)),
    )


def _home(project: Project, test_files: list[str]) -> str:
    """The top folder, unless that declares nothing and the tests all lie in one project below it."""
    declaring = ("pyproject.toml", "setup.py", "requirements.txt", "manage.py")
    folders = {project.nearest(path, *declaring) or "." for path in test_files}
    return folders.pop() if len(folders) == 1 and not any(name in project for name in declaring) else "."


def _runner(project: Project, manifests: str) -> tuple[str, str]:
    """The test command, and the folder that it runs in."""
    if "sympy" in project.text("bin/test"):
        return "python bin/test --no-colors --verbose {test_files}", "."
    settings = manifests + "".join(map(project.text, ("pytest.ini", "tox.ini")))
    if "pytest" not in settings and "conftest.py" not in project and "tests/conftest.py" not in project:
        if "django/__init__.py" in project and "tests/runtests.py" in project:
            return "python runtests.py --verbosity 2 --parallel 1 {test_modules}", "tests"
        if django := _django_script(project):
            return django, "."
    return _PYTEST, "."


def _django_script(project: Project) -> str:
    if "execute_from_command_line" in project.text("runtests.py"):
        return "python runtests.py --verbosity 2 {test_modules}"
    if "django" in project.text("manage.py").lower():
        return "python manage.py test --verbosity 2 --noinput {test_modules}"
    return ""


def _own_script(project: Project) -> str:
    """The test command that tox or the Makefile runs, made to name each test, else Django's script."""
    tox = ini_section(project, "tox.ini", "testenv").get("commands", "")
    make = re.search(r"^tests?:.*\n((?:\t.*\n?)+)", project.text("Makefile"), re.MULTILINE)
    for line in f"{tox}\n{make[1] if make else ''}".replace("\\\n", " ").splitlines():
        line = re.sub(r"\{envpython\}|\bcoverage run(?: --source[ =]\S+| --?(?!m\b)\S+)*", "python", line)
        line = re.sub(r"\{posargs[^{}]*\}", "", line).replace("{toxinidir}", ".").strip("@ \t")
        if not re.fullmatch(r"[\w =./,:-]+", line):
            continue
        if call := re.fullmatch(r"((?:\w+=\S+ )*)(?:python3? .*-m )?py\.?test\b(.*)", line):
            words = [
                word for word in call[2].split() if word not in project and not project.below(word).paths
            ]
            return " ".join([f"{call[1]}python -m pytest", *words, _PYTEST_OPTIONS])
        if re.search(r"-m unittest\b", line):
            return "python -m unittest --verbose {test_modules}"
        if call := re.search(r"(?:-m django|django-admin(?:\.py)?) test\b", line):
            settings = "".join(re.findall(r" --settings[ =]\S+", line))
            return f"python -m django test --verbosity 2 --noinput{settings} {{test_modules}}"
    return _django_script(project)


def _tox_variables(project: Project) -> str:
    """Shell that sets the variables which tox gives every test run, where they are plain text."""
    lines = ini_section(project, "tox.ini", "testenv")
    text = lines.get("setenv", lines.get("set_env", "")).replace("{toxinidir}", ".")
    pairs = re.findall(r"^([A-Z_][A-Z0-9_]*) *= *([^{}\n]+)$", text, re.MULTILINE)
    return "".join(f"{name}={shlex.quote(value.strip())} " for name, value in pairs if name != "PATH")
