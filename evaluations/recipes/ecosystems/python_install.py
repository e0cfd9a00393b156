"""What a Python project and its tests need, and the commands that install it as of a date."""

import configparser
import posixpath
import re
import shlex
from collections.abc import Iterable
from datetime import date
from fnmatch import fnmatchcase
from typing import Any

from packaging.version import InvalidVersion, Version

from evaluations.recipes.ecosystems.python_versions import poetry_specifier
from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.project import Project

_PIP = "python -m pip install"
_GET_UV = f"{_PIP} --ignore-requires-python uv==0.13.15"
_UV_PYTHON = '--no-config --no-cache --python "$(command -v python)"'
# uv reads none of pip's settings, and must not take a private package's name to the public index.
_PIPS_INDEXES = (
    'eval "$(python -m pip config list | sort -r | sed -n'
    " -e 's/.*[.]index-url=/export UV_INDEX_URL=/p'"
    " -e 's/.*[.]extra-index-url=/export UV_EXTRA_INDEX_URL=/p')\""
)
_LOCKED = ".goldrun-locked.txt"
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_NOT_FOR_TESTS = re.compile(r"doc|lint|typ(e|ing)|mypy|bench|release|format|style|commit|gpu|cuda", re.I)
# By this day every common build backend could make an editable install, which uv leaves to the backend.
_EDITABLE_SINCE = date(2022, 10, 1)
# Older tasks get these as of that day. PyPI dates all of atomicwrites, which old pytest needs, to July 2022.
_NEVER_OLDER = ("setuptools", "wheel", "atomicwrites")
# An image's own setuptools is of today. Since this day its `pkg_resources` warns, and later it was removed.
_PKG_RESOURCES_UNTIL = date(2025, 6, 1)

# Prints `name==version` for each package that the lock holds in one version only.
_PINS_OF_TOML = (
    """awk -F'"' '/^\\[/ {inside = /^\\[\\[package\\]\\]/} inside && /^name = / {name = $2} """
    """inside && /^version = / {seen[name]++; pin[name] = $2} """
    """END {for (name in pin) if (seen[name] == 1) print name "==" pin[name]}'"""
)
_PINS_OF_PIPFILE = (
    """python -c 'import json; lock = json.load(open("Pipfile.lock")); """
    """pins = dict(lock.get("develop", {}), **lock.get("default", {})); """
    """print("\\n".join(name + pin["version"] for name, pin in pins.items() if "version" in pin))'"""
)

_SCM = re.compile(r"setuptools[-_]scm|use_scm_version|hatch-vcs|source = .scm.")
_VERSION_VARIABLES = {
    "SETUPTOOLS_SCM_PRETEND_VERSION": _SCM,
    "PDM_BUILD_SCM_VERSION": _SCM,
    "PBR_VERSION": re.compile(r"\bpbr\b"),
    "POETRY_DYNAMIC_VERSIONING_BYPASS": re.compile(r"poetry[-_]dynamic[-_]versioning"),
    "UV_DYNAMIC_VERSIONING_BYPASS": re.compile(r"uv-dynamic-versioning"),
}
_READS_TAGS = re.compile(r"versioneer|versioningit|dunamai|git[-_]versioning|miniver|git.{1,4}describe")


def is_installable(project: Project) -> bool:
    poetry = project.toml("pyproject.toml", "tool", "poetry")
    declared = {"project", "build-system"} & project.toml("pyproject.toml").keys()
    return ("setup.py" in project or bool(declared or poetry)) and poetry.get("package-mode") is not False


def install_commands(project: Project, manifests: str, minor: int, tools: list[str]) -> list[str]:
    """`tools` are packages that our own commands need, such as the test runner."""
    today = project.fallback == Fallback.TODAYS_PACKAGES
    cutoff = project.cutoff
    lock_step, lock_option = ("", "") if today else _lock(project)
    installer, steps, editable = _PIP, [], True
    if cutoff or lock_step:
        installer, steps = f"{_PIPS_INDEXES} && uv pip install {_UV_PYTHON}", [_GET_UV]
        installer += " --compile-bytecode" * (minor > 6)  # uv cannot compile for Python 3.6.
    if cutoff:
        installer += f" --exclude-newer {cutoff}T00:00:00Z"
    if cutoff and cutoff < _EDITABLE_SINCE:
        backend = str(project.toml("pyproject.toml", "build-system").get("build-backend", "setuptools"))
        editable = backend.startswith("setuptools") and minor > 6
        for name in _NEVER_OLDER:
            installer += f" --exclude-newer-package {name}={_EDITABLE_SINCE}T00:00:00Z"
    if project.tag and _READS_TAGS.search(manifests):
        steps.append(f"git tag --force -- {shlex.quote(project.tag)} || true")
    steps += [f"{installer} -r {shlex.quote(path)}" for path in _requirement_files(project)]
    words = lock_option.split()
    packages = []
    if cutoff and cutoff < _PKG_RESOURCES_UNTIL:
        words += ["--reinstall-package=setuptools"]
        packages += ["setuptools"]
    for folder in _folders(project):
        part = project.below(folder)
        if is_installable(part) and (folder != "." or not _is_only_a_workspace(project)):
            extras = ",".join(_wanted(part, _extras(part)))
            target = ("." if folder == "." else f"./{folder}") + (f"[{extras}]" if extras else "")
            words += ["-e", target] if editable else [target]
        else:
            packages += _own_requirements(part)
        packages += _test_packages(part)
    words += dict.fromkeys(each for each in [*packages, *tools] if not each.startswith("-"))
    if lock_step:
        return [*steps, lock_step, f"{installer} {shlex.join(words)} && rm {_LOCKED}"]
    return [*steps, f"{installer} {shlex.join(words)}"] if words else steps


def version_variables(project: Project, manifests: str) -> dict[str, str]:
    """A tree has no tags, so the tools that take a version from them are told it."""
    return {name: _version(project) for name, used in _VERSION_VARIABLES.items() if used.search(manifests)}


def ini_section(project: Project, path: str, section: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(project.text(path))
    except configparser.Error:
        return {}
    return dict(parser[section]) if parser.has_section(section) else {}


def _version(project: Project) -> str:
    """The one after the last tag. It leaves out the distance, which would differ for every task."""
    try:
        tagged = Version(re.sub(r"^\D*", "", project.tag))
    except InvalidVersion:
        return f"{project.version}.0" if re.fullmatch(r"\d+\.\d+", project.version) else "999.0.0"
    return tagged.public if tagged.is_prerelease else f"{tagged.major}.{tagged.minor}.{tagged.micro + 1}.dev0"


def _lock(project: Project) -> tuple[str, str]:
    """The command that writes the lock file's versions down, and the option that holds an install to them."""
    if "uv.lock" in project:
        groups = _wanted(project, project.toml("pyproject.toml", "dependency-groups"))
        extras = _wanted(project, _extras(project))
        words = ["--no-default-groups"] if groups else []
        words += [f"--group={name}" for name in groups] + [f"--extra={name}" for name in extras]
        export = f"uv export {_UV_PYTHON} --quiet --frozen --no-hashes --all-packages --no-emit-workspace"
        return f"{export} {shlex.join([*words, '-o', _LOCKED])}", f"-r {_LOCKED}"
    if name := _first(("poetry.lock", "pdm.lock"), project.paths):
        return f"{_PINS_OF_TOML} {name} > {_LOCKED}", f"-c {_LOCKED}"
    if "Pipfile.lock" in project:
        return f"{_PINS_OF_PIPFILE} > {_LOCKED}", f"-r {_LOCKED}"
    return "", ""


def _folders(project: Project) -> list[str]:
    """The project's own folder, and the members of its uv workspace."""
    workspace = project.toml("pyproject.toml", "tool", "uv", "workspace")

    def named(folder: str, key: str) -> bool:
        globs = [posixpath.normpath(glob) for glob in _strings(workspace.get(key))]
        return any(
            fnmatchcase(folder, glob) and ("**" in glob or folder.count("/") == glob.count("/"))
            for glob in globs
        )

    below = sorted(posixpath.dirname(path) for path in project.paths if path.endswith("/pyproject.toml"))
    return [".", *(folder for folder in below if named(folder, "members") and not named(folder, "exclude"))]


def _is_only_a_workspace(project: Project) -> bool:
    """uv lets a project list dependencies without being a package that could be built."""
    if project.toml("pyproject.toml", "tool", "uv").get("package") is False:
        return True
    has_build = "setup.py" in project or "build-system" in project.toml("pyproject.toml")
    return not has_build and ("uv.lock" in project or len(_folders(project)) > 1)


def _first(wanted: Iterable[str], present: Iterable[str]) -> str:
    names = set(present)
    return next((name for name in wanted if name in names), "")


def _strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _wanted(project: Project, names: Iterable[str]) -> list[str]:
    """Of a project's extras or groups, those to install."""
    if project.fallback == Fallback.OPTIONAL_PACKAGES:
        return [name for name in dict.fromkeys(names) if not _NOT_FOR_TESTS.search(name)]
    return [name] if (name := _first(_TEST_GROUPS, names)) else []


def _extras(project: Project) -> list[str]:
    setup = project.text("setup.py")
    return [
        *project.toml("pyproject.toml", "project", "optional-dependencies"),
        *project.toml("pyproject.toml", "tool", "poetry", "extras"),
        *ini_section(project, "setup.cfg", "options.extras_require"),
        *(re.findall(r"""["'](\w+)["']\s*(?::|\]\s*=)""", setup) if "extras_require" in setup else []),
    ]


def _requirement_files(project: Project) -> list[str]:
    spellings = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt")
    every = project.fallback == Fallback.OPTIONAL_PACKAGES
    has_extra = bool(_first(_TEST_GROUPS, _extras(project))) and not every
    for_tests = [
        path
        for group in _TEST_GROUPS
        for spelling in (*spellings, "requirements/{}.txt", "{}/requirements.txt")
        if (path := spelling.format(group)) in project and (group != "dev" or not has_extra)
    ]
    main = "requirements.txt" in project and not (is_installable(project) and has_extra)
    return ["requirements.txt"] * main + (for_tests if every else for_tests[:1])


def _own_requirements(project: Project) -> list[str]:
    """What a project that is no package depends on."""
    extras = project.toml("pyproject.toml", "project", "optional-dependencies")
    return [
        *_strings(project.toml("pyproject.toml", "project").get("dependencies")),
        *(each for name in _wanted(project, extras) for each in _strings(extras[name])),
        *_poetry_requirements(project.toml("pyproject.toml", "tool", "poetry", "dependencies")),
    ]


def _test_packages(project: Project) -> list[str]:
    """Test dependencies that are declared where pip does not look."""
    groups = project.toml("pyproject.toml", "dependency-groups")
    poetry = ("pyproject.toml", "tool", "poetry")
    pdm = project.toml("pyproject.toml", "tool", "pdm", "dev-dependencies")
    found = [each for name in _wanted(project, groups) for each in _group_members(groups, name, set())]
    found += _strings(project.toml("pyproject.toml", "tool", "uv").get("dev-dependencies"))
    found += [each for name in _wanted(project, pdm) for each in _strings(pdm[name])]
    for name in _wanted(project, project.toml(*poetry, "group")):
        found += _poetry_requirements(project.toml(*poetry, "group", name, "dependencies"))
    found = found or _poetry_requirements(project.toml(*poetry, "dev-dependencies"))
    declared = found or _first(_TEST_GROUPS, _extras(project))
    if declared and project.fallback != Fallback.OPTIONAL_PACKAGES:
        return found
    hatch = project.toml("pyproject.toml", "tool", "hatch", "envs")
    name = _first(("hatch-test", *_TEST_GROUPS, "default"), hatch)
    environment = project.toml("pyproject.toml", "tool", "hatch", "envs", name)
    found += _strings(environment.get("dependencies")) + _strings(environment.get("extra-dependencies"))
    tox = ini_section(project, "tox.ini", "testenv").get("deps", "").splitlines()
    return found + [line.strip() for line in tox if re.fullmatch(r"\s*[A-Za-z][\w.\[\]<>=!~, -]*", line)]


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


def _poetry_requirements(pins: dict[str, Any]) -> list[str]:
    requirements = []
    for name, pin in pins.items():
        specifier = poetry_specifier(str(pin.get("version", "") if isinstance(pin, dict) else pin))
        if name != "python":
            requirements.append(name + specifier if re.fullmatch(r"[<>=~][\d.*<>=!, ]+", specifier) else name)
    return requirements
