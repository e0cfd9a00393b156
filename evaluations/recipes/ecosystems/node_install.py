"""The commands that install a JavaScript package, from its lock file or as of a date."""

import re
from datetime import date

from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.project import Project

_QUIET = "--no-audit --no-fund"
_PEERS_SINCE = date(2021, 10, 26)  # Until Node 16 was in common use, npm did not install peer dependencies.
_PNPM_10_SINCE = date(2025, 1, 7)
_PNPM_NEEDS_NODE = {7: 14, 8: 16, 9: 18, 10: 18, 11: 22}


def install_commands(package: Project) -> tuple[list[str], int]:
    """The commands, and the oldest Node that they work on."""
    manifest = package.json("package.json")
    today = package.fallback == Fallback.TODAYS_PACKAGES
    pinned = re.match(r"(pnpm|yarn)@((\d{1,4})[\d.]*)", str(manifest.get("packageManager", "")))
    manager = pinned[1] if pinned else ""
    if "pnpm-lock.yaml" in package or manager == "pnpm":
        version = pinned[2] if pinned and manager == "pnpm" else _pnpm_major(package)
        install = "pnpm install " + ("--no-lockfile" if today else "--no-frozen-lockfile")
        least = _PNPM_NEEDS_NODE.get(int(version.partition(".")[0]), 0)
        return [f"npm install --global pnpm@{version}", install], least
    if "yarn.lock" in package and (".yarnrc.yml" in package or "__metadata:" in package.text("yarn.lock")):
        # The package is Yarn itself. Corepack would need a recent Node, and a host besides the registry.
        version = pinned[2] if pinned and int(pinned[3]) > 2 else "3"
        settings = "YARN_NODE_LINKER=node-modules YARN_ENABLE_IMMUTABLE_INSTALLS=false"
        get = f"npm install --global --force @yarnpkg/cli-dist@{version}"
        return [get, f"{settings} yarn install"], 18 if int(version.partition(".")[0]) > 3 else 12
    if "yarn.lock" in package:
        install = "yarn install --ignore-engines" + " --no-lockfile" * today
        return ["command -v yarn || npm install --global yarn@1", install], 0
    lock = package.json("npm-shrinkwrap.json") or package.json("package-lock.json")
    if not (lock or manifest.keys() & {"dependencies", "devDependencies", "workspaces"}):
        return [], 0
    least = 16 if lock.get("lockfileVersion") == 3 or "workspaces" in manifest else 0
    if today:
        return [f"npm install {_QUIET} --legacy-peer-deps"], least
    if "package-lock.json" in package or "npm-shrinkwrap.json" in package:
        return [f"npm ci {_QUIET}" + " --legacy-peer-deps" * (lock.get("lockfileVersion") == 1)], least
    cutoff = package.cutoff
    dated = f" --before {cutoff}" + " --legacy-peer-deps" * (cutoff < _PEERS_SINCE) if cutoff else ""
    return [f"npm install {_QUIET}{dated}"], least


def _pnpm_major(package: Project) -> str:
    """pnpm 9 and 10 write the same lock file, but only 10 reads settings from pnpm-workspace.yaml."""
    lock = re.match(r"lockfileVersion: '?(\d)", package.text("pnpm-lock.yaml"))
    if older := {"5": "7", "6": "8"}.get(lock[1] if lock else ""):
        return older
    workspace = package.text("pnpm-workspace.yaml")
    has_settings = re.search(r"^(?!packages|catalog)\w+:", workspace, re.MULTILINE)
    return "10" if has_settings or (package.date and package.date >= _PNPM_10_SINCE) else "9"
