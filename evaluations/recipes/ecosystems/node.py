"""JavaScript and TypeScript: npm, pnpm or Yarn, then the runner that package.json names."""

import posixpath
import re
import shlex
from typing import Any

from evaluations.recipes.commands import each_of
from evaluations.recipes.ecosystems.node_install import install_commands
from evaluations.recipes.ecosystems.node_scripts import CALLS, script_calls
from evaluations.recipes.ecosystems.node_versions import node_major
from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.project import Detected, Project

EXTENSIONS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
COMMAND = re.compile(r"\b(?:jest|vitest|mocha|playwright test|npm|npx|pnpm|yarn|node)\b")

_PACKAGES = {
    "vitest": "vitest",
    "jest": "jest",
    "mocha": "mocha",
    "ava": "ava",
    "@playwright/test": "playwright",
}
_IMPORTS = {
    "@playwright/test": "playwright",
    "vitest": "vitest",
    "node:test": "node",
    "@jest/globals": "jest",
}
_MOCHA_REPORTS = ".goldrun-reports"


def detect(project: Project, test_files: list[str]) -> Detected | None:
    folders = {_package_of(project, path) for path in test_files}
    folder = folders.pop() if len(folders) == 1 else "."
    package = project.below(folder)
    if "package.json" not in package:
        return None
    files = [posixpath.relpath(f"/{path}", f"/{folder}") for path in test_files]
    manifest = package.json("package.json")
    runner = _runner(package, files)
    script = str(package.json("package.json", "scripts").get("test", ""))
    if not runner and (not script or "no test specified" in script):
        return None

    # A workspace is installed from its root, and any other package from its own folder.
    shared = "pnpm-workspace.yaml" in project or "workspaces" in project.json("package.json")
    home = "." if shared else folder
    install, least = install_commands(project.below(home))
    if runner == "playwright":
        install.append("npx playwright install --with-deps")
    if home != ".":
        install = [f"cd {shlex.quote(home)} && {step}" for step in install]
    to_home = posixpath.relpath(f"/{home}", f"/{folder}")
    path = "$PWD/node_modules/.bin" + (f":$PWD/{to_home}/node_modules/.bin" if to_home != "." else "")
    if not runner or (project.fallback == Fallback.OWN_SCRIPT and script):
        test, runner = _own_script(runner, package), ""
    else:
        test = f'export PATH="{path}:$PATH"; {_test(runner, package, files)}'
    # Node's own runner writes JUnit XML from version 20 on.
    major = node_major(project if "package.json" in project else package, max(least, 20 * (runner == "node")))
    return Detected(
        f"node:{major}",
        install,
        test,
        reports=[f"{_MOCHA_REPORTS}/*.xml"] if runner == "mocha" and files else [],
        build=["npm run build"] if _needs_build(package, manifest, files) else [],
        env={"CI": "true"},
        test_folder=folder,
    )


def _package_of(project: Project, path: str) -> str:
    """The nearest folder whose package.json knows a runner."""
    folder = project.nearest(path, "package.json")
    while folder and folder != ".":
        if any(script_calls(project.below(folder), runner) for runner in CALLS):
            return folder
        folder = project.nearest(folder, "package.json")
    return "." if "package.json" in project else project.nearest(path, "package.json") or "."


def _dependencies(package: Project) -> dict[str, Any]:
    return package.json("package.json", "dependencies") | package.json("package.json", "devDependencies")


def _runner(package: Project, files: list[str]) -> str:
    sources = "".join(map(package.text, files))
    for module, runner in _IMPORTS.items():
        if re.search(rf"""(?:from|require\() ?["']{module}["']""", sources):
            return runner
    installed = [_PACKAGES[name] for name in _PACKAGES if name in _dependencies(package)]
    return next(
        (runner for runner in CALLS if script_calls(package, runner)), installed[0] if installed else ""
    )


def _test(runner: str, package: Project, files: list[str]) -> str:
    """Where the script runs the task's files again under other variables, such as `TZ`, so does this."""
    calls = script_calls(package, runner)
    general = [call for call in calls if not call.filters] or calls
    first = str(general[0]) if general else runner.replace("playwright", "playwright test")
    chosen = {first: "{test_files}"}
    for call in calls if runner in ("jest", "vitest") else []:
        own = [f"./{path}" for path in files if call.takes(path)]
        if call.variables and (own or not call.filters):
            chosen.setdefault(str(call), shlex.join(own) or "{test_files}")
    if len(chosen) == 1:
        return _command(runner, first, bool(files))
    steps = [
        _command(runner, call, bool(files))
        .replace("{report}", f"{{report}}/{number}.{'json' if runner == 'jest' else 'xml'}")
        .replace("{test_files}", words)
        for number, (call, words) in enumerate(chosen.items(), start=1)
    ]
    each = "; ".join(f"{step} || failed=1" for step in steps)
    return f'mkdir -p {{report}}; failed=0; {each}; exit "$failed"'


def _command(runner: str, call: str, has_files: bool) -> str:
    if runner == "jest":
        files = " --runTestsByPath {test_files}" if has_files else ""
        return f"{call} --ci --bail=0 --coverage=false --json --outputFile={{report}}{files}"
    if runner == "vitest":
        return (
            f"{call} --run --reporter=default --reporter=junit --outputFile.junit={{report}} {{test_files}}"
        )
    if runner == "mocha":
        call = f"{call} --exit --reporter xunit --reporter-options output="
        if not has_files:
            return call + "{report}"
        # One process a file, since Mocha gives up on all of them if one does not load.
        return each_of("{test_files}", f'n=$((n + 1)); {call}{_MOCHA_REPORTS}/$n.xml "$each"')
    if runner == "node":
        reporters = "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit"
        return f"{call} --test {reporters} --test-reporter-destination={{report}} {{test_files}}"
    if runner == "playwright":
        return f"PLAYWRIGHT_JUNIT_OUTPUT_NAME={{report}} {call} --reporter=list,junit {{test_files}}"
    return f"{call} --tap {{test_files}} > {{report}}"


def _own_script(runner: str, package: Project) -> str:
    """`npm test`, told to name the tests that pass where the runner is the script's last command."""
    last = re.split(r"&&|\|\||;", str(package.json("package.json", "scripts").get("test", "")))[-1]
    option = {"jest": "--verbose", "vitest": "--reporter=verbose", "mocha": "--reporter spec"}.get(runner)
    return f"npm test -- {option}" if option and re.search(rf"\b{runner}\b", last) else "npm test"


def _needs_build(package: Project, manifest: dict[str, Any], files: list[str]) -> bool:
    """Whether the tests load what the build writes, which would otherwise be the snapshot's."""
    scripts = package.json("package.json", "scripts")
    if "build" not in scripts:
        return False
    if re.search(r"\brun build\b|\byarn build\b", f"{scripts.get('pretest')} {scripts.get('test')}"):
        return True
    main = posixpath.normpath(str(manifest.get("main", "index.js")))
    for target in re.findall(
        r"""(?:from|require\() ?["'](\.\.[./]*[\w-]*)""", "".join(map(package.text, files))
    ):
        name = target.lstrip("./") or main.partition("/")[0]
        if name in ("dist", "lib", "build", "out") and not package.below(name).paths:
            return True
    return False
