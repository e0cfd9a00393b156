"""For each package manager: shell that fetches packages into "$PACKAGES", and that installs from there."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from shlex import join, quote

from evaluations.task_types.repository.installs.declared import CARGO, GO, NPM, PIP, Requirement

Script = Callable[[Sequence[Requirement]], str]


@dataclass(frozen=True)
class Installer:
    # A name, a blank and a version that ask the registry alone. An address is never followed.
    plain: str
    fetch: Script  # Runs in an empty folder, with a network.
    install: Script  # Runs offline, in the manifest's folder.
    probe: str  # Succeeds if the registry answers.
    tries_offline: bool = False  # Whether `install` succeeds with nothing fetched, if all is there already.

    def takes(self, requirement: Requirement) -> bool:
        return bool(re.fullmatch(self.plain, f"{requirement.name} {requirement.version}", re.ASCII))


def _pip_words(wanted: Sequence[Requirement]) -> str:
    return join(each.name + each.version for each in wanted)


def _pip_install(wanted: Sequence[Requirement]) -> str:
    """The project's own install is held as it is, or a later release with the fix could take its place."""
    return (
        """site=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))');"""
        ' grep -lsF "file://$(pwd -P)" "$site"/*.dist-info/direct_url.json'
        r""" | sed 's|.*/\(.*\)-\(.*\)\.dist-info/.*|\1==\2|' > "$PACKAGES/held.txt";"""
        ' "$python" -m pip install --no-index --find-links "$PACKAGES" --constraint "$PACKAGES/held.txt"'
        f" {_pip_words(wanted)}"
    )


def _npm_fetch(wanted: Sequence[Requirement]) -> str:
    manifest = json.dumps({"dependencies": {each.name: each.version for each in wanted}})
    # Each package keeps what it needs below itself, so that it replaces nothing else of the project's.
    return (
        f'cd "$PACKAGES" && echo {quote(manifest)} > package.json'
        " && npm install --global-style --legacy-peer-deps --no-audit --no-fund"
    )


def _npm_install(wanted: Sequence[Requirement]) -> str:
    return (
        f"mkdir -p node_modules && rm -rf {join(f'node_modules/{each.name}' for each in wanted)}"
        ' && rm -f "$PACKAGES/node_modules/.package-lock.json"'
        ' && tar -cf - -C "$PACKAGES" node_modules | tar -xof -'
    )


_GO_PROXY = 'export GOVCS="*:off" GOFLAGS=-modcacherw GOPROXY="$(go env GOPROXY | sed s/.direct$//)"'


def _go_words(wanted: Sequence[Requirement]) -> str:
    return join(f"{each.name}@{each.version}" for each in wanted)


def _go_fetch(wanted: Sequence[Requirement]) -> str:
    # An old language version has Go read the go.mod of every module below these, which the project may need.
    module = "module fetch\ngo 1.16\n" + "".join(f"require {each.name} {each.version}\n" for each in wanted)
    return (
        f'{_GO_PROXY} GOMODCACHE="$PWD/.cache"; echo {quote(module)} > go.mod'
        f" && go mod download {_go_words(wanted)} && go list -mod=mod -m all"
        ' && mv .cache/cache/download "$PACKAGES/download"'
    )


def _go_install(wanted: Sequence[Requirement]) -> str:
    return (
        'cache="$(go env GOMODCACHE)/cache" && mkdir -p "$cache" && cp -R "$PACKAGES/." "$cache"'
        f" && cd / && GOPROXY=off GOSUMDB=off GOFLAGS=-modcacherw go mod download {_go_words(wanted)}"
    )


_CARGO_HOME = '"${CARGO_HOME:-$HOME/.cargo}"'


def _cargo_fetch(wanted: Sequence[Requirement]) -> str:
    manifest = '[package]\nname = "fetch"\nversion = "0.0.0"\n[lib]\npath = "lib.rs"\n[dependencies]\n'
    for name, version in {each.name: each.version for each in wanted}.items():
        version, *features = version.split(" +")
        manifest += f'{name} = {{ version = "{version}", features = {json.dumps(features)} }}\n'
    return (
        f"echo {quote(manifest)} > Cargo.toml && touch lib.rs && cargo fetch"
        f' && rm -rf {_CARGO_HOME}/registry/src && cp -R {_CARGO_HOME}/registry "$PACKAGES"'
    )


INSTALLERS = {
    PIP: Installer(
        r"""[\w-]+ (?:\[[\w, .-]*\])? *(?:\(?[<>=!~][\w .,*+<>=!~]*\)?)? *(?:;[\w .,'"()<>=!~-]*)?""",
        lambda wanted: f'PIP_NO_INDEX=0 "$python" -m pip wheel --wheel-dir "$PACKAGES" {_pip_words(wanted)}',
        _pip_install,
        'PIP_NO_INDEX=0 "$python" -m pip download --no-deps pip',
        tries_offline=True,
    ),
    NPM: Installer(
        r"(?:@\w[\w.-]*/)?\w[\w.-]* (?!\.)[\w .^~<>=|*+-]*", _npm_fetch, _npm_install, "npm view npm version"
    ),
    GO: Installer(
        r"\w[\w.~/-]* v[\w.+-]+",
        _go_fetch,
        _go_install,
        f"{_GO_PROXY}; go list -m golang.org/x/text@v0.14.0",
    ),
    CARGO: Installer(
        r"\w[\w-]* [\w .,^~<>=*+/-]+",
        _cargo_fetch,
        lambda wanted: f'mkdir -p {_CARGO_HOME} && cp -R "$PACKAGES/." {_CARGO_HOME}',
        _cargo_fetch([Requirement(CARGO, "cfg-if", "1")]),
    ),
}
