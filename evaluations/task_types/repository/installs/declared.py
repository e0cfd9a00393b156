"""What a tree's manifests declare. They are only parsed, never run."""

import ast
import configparser
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from evaluations.recipes.project import Project

PIP, NPM, GO, CARGO, JVM, OTHER = "pip", "npm", "go", "cargo", "jvm", "other"

_NOT_THE_PROJECT = re.compile(r"(?:^|/)(?:tests?|testing|testdata|docs?|examples?|\w*fixtures?\w*|vendor)/")
_FOR_TESTS = re.compile(r"(?<![a-z])(?:tests?|testing|dev)(?![a-z])")
_PACKAGING_TABLES = (
    *("build-system", "project.scripts", "project.gui-scripts", "project.entry-points"),
    *("tool.setuptools", "tool.hatch.build", "tool.flit", "tool.pdm.build"),
    *("tool.poetry.scripts", "tool.poetry.plugins", "tool.poetry.packages"),
)
_PACKAGING_OPTIONS = ("entry_points", "scripts", "packages", "py_modules", "package_dir")


@dataclass(frozen=True, order=True)
class Requirement:
    kind: str  # Whose installer takes it.
    name: str
    version: str  # What follows the name: a range, and anything else that the manifest says of it.
    folder: str = "."
    for_tests: bool = False


@dataclass
class Declared:
    requirements: set[Requirement] = field(default_factory=set)
    # By a Python manifest's path, what decides the project's own install: its entry points and packages.
    packaging: dict[str, Any] = field(default_factory=dict)


def declared_in(project: Project, manifests: Collection[str], install: str) -> Declared:
    """`install` holds the recipe's install commands, which say which extras and files are in use."""
    found = Declared()
    for path in manifests:
        if path not in project or (_NOT_THE_PROJECT.search(path) and path not in install):
            continue
        folder, name = posixpath.split(path)
        if name in _PYTHON:
            groups, packaging = _PYTHON[name](project, path)
            found.packaging |= {path: packaging} if packaging else {}
            for group, lines in groups.items():
                if not group or _FOR_TESTS.search(group) or group in re.split(r"[^\w-]+", install):
                    found.requirements.update(pip_requirements(lines, bool(_FOR_TESTS.search(group))))
        elif name.endswith(".txt") and "requirements" in path:
            if path == "requirements.txt" or name in install:
                lines = project.text(path).replace("\\\n", " ").splitlines()
                found.requirements.update(pip_requirements(lines, bool(_FOR_TESTS.search(path))))
        elif reader := _READERS.get(name):
            found.requirements.update(reader(project, path, folder or "."))
    return found


def pip_requirements(lines: Any, for_tests: bool = False) -> Iterator[Requirement]:
    lines = lines.splitlines() if isinstance(lines, str) else lines
    for line in lines if isinstance(lines, list) else ():
        text = re.split(r"(?:^|\s)(?:#|--hash)", line)[0].strip() if isinstance(line, str) else ""
        if match := re.fullmatch(r"([A-Za-z0-9][\w.-]*)\s*(.*)", text, re.ASCII):
            yield Requirement(PIP, re.sub(r"[-_.]+", "-", match[1]).lower(), match[2], for_tests=for_tests)


def _at(table: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _pyproject(project: Project, path: str) -> tuple[dict[str, Any], Any]:
    groups = project.toml(path, "project", "optional-dependencies") | project.toml(path, "dependency-groups")
    document = project.toml(path)
    poetry = project.toml(path, "tool", "poetry", "dependencies")
    pinned = [_poetry(name, pin) for name, pin in poetry.items() if name != "python"]
    groups[""] = _at(document, "project.dependencies") or list(filter(None, pinned))
    return groups, {name: value for name in _PACKAGING_TABLES if (value := _at(document, name))}


def _poetry(name: str, pin: Any) -> str:
    table = pin if isinstance(pin, dict) else {"version": pin}
    if table.get("optional") or "path" in table:
        return ""
    version = str(table.get("version", "@ elsewhere")).strip()
    if caret := re.fullmatch(r"\^(0\.)?(\d{1,6})[\d.]*", version):
        return f"{name}>={version[1:]},<{caret[1] or ''}{int(caret[2]) + 1}"
    if re.fullmatch(r"~\d[\d.]*", version):
        return f"{name}>={version[1:]},=={'.'.join(version[1:].split('.')[:2])}.*"
    return name + ("" if version == "*" else f"=={version}" if version[:1].isdigit() else version)


def _setup_cfg(project: Project, path: str) -> tuple[dict[str, Any], Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(project.text(path))
    except configparser.Error:
        return {}, None
    sections = {name: dict(parser[name]) for name in parser.sections()}
    options = sections.get("options", {})
    groups = sections.get("options.extras_require", {}) | {"": options.get("install_requires", "")}
    packaging = {name: options.get(name) or sections.get(f"options.{name}") for name in _PACKAGING_OPTIONS}
    return groups, {name: value for name, value in packaging.items() if value}


def _setup_py(project: Project, path: str) -> tuple[dict[str, Any], Any]:
    """The arguments of `setup` that are written out, there or in a variable."""
    try:
        nodes = list(ast.walk(ast.parse(project.text(path))))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}, None
    variables = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    given = {
        node.arg: variables.get(node.value.id, node.value) if isinstance(node.value, ast.Name) else node.value
        for node in nodes
        if isinstance(node, ast.keyword)
    }

    def texts(node: ast.AST | None) -> list[Any]:
        items = node.elts if isinstance(node, ast.List | ast.Tuple) else []
        return [item.value for item in items if isinstance(item, ast.Constant)]

    groups = {"": texts(given.get("install_requires"))}
    if isinstance(extras := given.get("extras_require"), ast.Dict):
        pairs = zip(extras.keys, extras.values, strict=True)
        groups |= {str(key.value): texts(value) for key, value in pairs if isinstance(key, ast.Constant)}
    return groups, {name: ast.dump(given[name]) for name in _PACKAGING_OPTIONS if name in given}


def _package_json(project: Project, path: str, folder: str) -> Iterator[Requirement]:
    for section in ("dependencies", "optionalDependencies", "devDependencies"):
        for name, version in project.json(path, section).items():
            if not str(version).startswith(("workspace:", "file:", "link:")):
                yield Requirement(NPM, name, str(version), folder, section == "devDependencies")
    commands = project.json(path).get("bin") or {}
    for name, file in commands.items() if isinstance(commands, dict) else [(folder, commands)]:
        yield Requirement(OTHER, f"the command {name}", str(file), folder)


def _go_mod(project: Project, path: str, folder: str) -> Iterator[Requirement]:
    text = project.text(path)
    for block, line in re.findall(r"^require\s*\(([^)]*)\)|^require\s+([^(\n]+)", text, re.MULTILINE):
        for name, version in re.findall(r"^[ \t]*(\w\S*)[ \t]+(v\S+)", block or line, re.MULTILINE):
            if not re.search(rf"{re.escape(name)}(?: v\S+)? => \.", text):
                yield Requirement(GO, name, version, folder)


def _cargo_toml(project: Project, path: str, folder: str) -> Iterator[Requirement]:
    targets = [("target", name, "dependencies") for name in project.toml(path, "target")]
    plain = [("dependencies",), ("dev-dependencies",), ("build-dependencies",), ("workspace", "dependencies")]
    for keys in (*plain, *targets):
        for name, pin in project.toml(path, *keys).items():
            table = pin if isinstance(pin, dict) else {"version": pin}
            if not {"path", "workspace"} & table.keys():
                features = table.get("features")
                words = [table.get("version", "@"), *(features if isinstance(features, list) else [])]
                yield Requirement(CARGO, str(table.get("package", name)), " +".join(map(str, words)), folder)


def _pom(project: Project, path: str, folder: str) -> Iterator[Requirement]:
    for block in project.text(path).split("<dependency>")[1:]:
        parts = dict(reversed(re.findall(r"<(\w+)>\s*([^<\s]+)", block.partition("</dependency>")[0])))
        name = f"{parts.get('groupId')}:{parts.get('artifactId')}"
        yield Requirement(JVM, name, parts.get("version", ""), folder)


def _matching(kind: str, pattern: str) -> Callable[[Project, str, str], Iterable[Requirement]]:
    return lambda project, path, folder: (
        Requirement(kind, name, version, folder) for name, version in re.findall(pattern, project.text(path))
    )


_GRADLE = _matching(JVM, r"""["']([\w.-]+:[\w.-]+):([^"'\s]+)["']""")
_PYTHON = {"pyproject.toml": _pyproject, "setup.cfg": _setup_cfg, "setup.py": _setup_py}
_READERS: dict[str, Callable[[Project, str, str], Iterable[Requirement]]] = {
    "package.json": _package_json,
    "go.mod": _go_mod,
    "Cargo.toml": _cargo_toml,
    "pom.xml": _pom,
    "build.gradle": _GRADLE,
    "build.gradle.kts": _GRADLE,
    "libs.versions.toml": _matching(JVM, r'"([\w.-]+:[\w.-]+):?([^"]*)"'),
    "CMakeLists.txt": _matching(OTHER, r"(?i:find_package|FetchContent_Declare)\s*\(\s*(\w+)()"),
    "conanfile.txt": _matching(OTHER, r"(?m)^([\w.+-]+)/(\S+)"),
    "Gemfile": _matching(OTHER, r"""(?m)^\s*gem ["']([\w.-]+)["'](.*)"""),
    "composer.json": _matching(OTHER, r'"([\w.-]+/[\w.-]+)":\s*"([^"]*)"'),
}
