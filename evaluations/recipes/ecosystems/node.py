"""JavaScript and TypeScript: npm, pnpm or Yarn, then the runner that package.json names."""

import posixpath
import re
import shlex
from typing import Any

from evaluations.recipes.commands import each_of
from evaluations.recipes.project import Detected, Project

EXTENSIONS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
COMMAND = re.compile(r"\b(?:jest|vitest|mocha|playwright test|npm|npx|pnpm|yarn|node)\b")

_CALLS = {
    "vitest": r"vitest",
    "jest": r"jest|(?:react-scripts|craco) test|node (?:--\S+ )*\S*/jest(?:\.js)?",
    "mocha": r"_?mocha",
    "node": r"(?:node|tsx)(?= .*--test\b| --test\b)",
    "ava": r"ava",
    "playwright": r"playwright test",
}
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
# The options of a project's own script that say how to load its tests. The rest choose files and reporters.
_KEPT_WITH_VALUE = {
    *("-c", "--config", "-r", "--require", "--import", "--loader", "--file", "--compilers", "--opts"),
    *("-u", "--ui", "--timeout", "--env", "--environment", "--rootDir", "--root", "--extension"),
}
_KEPT_ALONE = re.compile(
    r"--(?:experimental-.*(?<!coverage)|runInBand|exit|forceExit|globals|expose-gc|recursive)"
)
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
    install = _install(project.below(home))
    if runner == "playwright":
        install.append("npx playwright install --with-deps")
    if home != ".":
        install = [f"cd {shlex.quote(home)} && {step}" for step in install]
    to_home = posixpath.relpath(f"/{home}", f"/{folder}")
    path = "$PWD/node_modules/.bin" + (f":$PWD/{to_home}/node_modules/.bin" if to_home != "." else "")
    test = f'export PATH="{path}:$PATH"; {_test(runner, package, bool(files))}' if runner else "npm test"
    return Detected(
        _image(project),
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
        if any(_script_call(project.below(folder), runner) for runner in _CALLS):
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
        (runner for runner in _CALLS if _script_call(package, runner)), installed[0] if installed else ""
    )


def _script_call(package: Project, runner: str) -> str:
    """The runner's call in the project's test script, with its variables and the options that matter."""
    scripts = package.json("package.json", "scripts")
    names = sorted((name for name in scripts if re.match(r"test|unit", name)), key=len)
    for part in (part for name in names for part in re.split(r"&&|\|\||;", str(scripts[name]))):
        if not (call := re.search(rf"(?:^|\s)({_CALLS[runner]})(?=\s|$)", part)):
            continue
        try:
            before, after = shlex.split(part[: call.start()]), shlex.split(part[call.end() :])
        except ValueError:
            continue
        settings = [word.split("=", 1) for word in before if re.match(r"[A-Z_][A-Z0-9_]*=[^$]*$", word)]
        words = [f"{name}={shlex.quote(value)}" for name, value in settings] + [call[1]]
        for previous, word in zip(["", *after], after, strict=False):
            if {previous, word.partition("=")[0]} & _KEPT_WITH_VALUE or _KEPT_ALONE.fullmatch(word):
                words.append(shlex.quote(word))
        return " ".join(words)
    return ""


def _test(runner: str, package: Project, has_files: bool) -> str:
    call = _script_call(package, runner) or runner.replace("playwright", "playwright test")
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


def _install(package: Project) -> list[str]:
    manifest = package.json("package.json")
    pinned = re.match(r"(pnpm|yarn)@([\d.]+)", str(manifest.get("packageManager", "")))
    if "pnpm-lock.yaml" in package or (pinned and pinned[1] == "pnpm"):
        lock = re.match(r"lockfileVersion: '?(\d)", package.text("pnpm-lock.yaml"))
        version = pinned[2] if pinned else {"5": "7", "6": "8"}.get(lock[1] if lock else "", "9")
        return [f"npm install --global pnpm@{version}", "pnpm install --no-frozen-lockfile"]
    if "yarn.lock" in package:
        if ".yarnrc.yml" in package:
            return ["YARN_NODE_LINKER=node-modules npx --yes corepack yarn install"]
        return ["npx --yes yarn@1 install --ignore-engines"]
    if "package-lock.json" in package or "npm-shrinkwrap.json" in package:
        return ["npm ci --no-audit --no-fund || npm install --no-audit --no-fund"]
    return ["npm install --no-audit --no-fund"] if _dependencies(package) or "workspaces" in manifest else []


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


def _image(project: Project) -> str:
    pinned = re.match(r"v?(\d\d)\b", project.text(".nvmrc") or project.text(".node-version"))
    wanted = re.fullmatch(
        r"[\^~]?(\d\d)(?:\.[\dx.]+)?|>= ?(2[3-9])\b.*",
        str(project.json("package.json", "engines").get("node")),
    )
    return f"node:{pinned[1] if pinned else wanted[1] or wanted[2] if wanted else 22}"
