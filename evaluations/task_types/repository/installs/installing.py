"""Adds to one sandbox what a patch declares and its snapshot lacks. No other run ever gets that install."""

import posixpath
import re
import shutil
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote
from typing import IO

from evaluations.errors import LimitError, PlatformError
from evaluations.limits import MB
from evaluations.recipes.manifests import is_manifest
from evaluations.recipes.project import Project
from evaluations.sandbox import Command, Exit, Sandbox, SandboxSpec
from evaluations.task_types.base import Content, RunContext
from evaluations.task_types.repository.installs.declared import (
    PIP,
    Requirement,
    declared_in,
    pip_requirements,
)
from evaluations.task_types.repository.installs.installers import INSTALLERS
from evaluations.task_types.repository.installs.reinstall_python import NOT_INSTALLED
from evaluations.trees.mirror import EMPTY_TREE, Mirror

INSTALL_SECONDS = 15 * 60
MAX_REQUIREMENTS = 200
ENTRY_POINTS = "its entry points and packages"
NO_REGISTRY = (
    "The package registry does not answer, so what the patch declares cannot be fetched. "
    "On a host without one, set patch_installs = false in the recipe."
)


class Differences:
    """What a tree declares, against the base commit and against gold, whose manifests the snapshot has."""

    def __init__(self, mirror: Mirror, content: Content, tree: str) -> None:
        trees = content.base_tree, content.trees["snapshot"], tree
        paths = {path for each in trees[1:] for path in mirror.changes(trees[0], each) if is_manifest(path)}
        install = "\n".join(content.recipe.install)
        self.base, self.gold, self.own = (
            declared_in(files_of(mirror, each, paths), paths, install) for each in trees
        )
        self.added = self.own.requirements - self.base.requirements
        self.only_gold = self.gold.requirements - self.base.requirements - self.own.requirements

    def plan(self, on_base: bool = False) -> "Plan":
        """What to install on gold's snapshot, or on the base commit's, which also lacks the tests' needs."""
        there = self.base if on_base else self.gold
        wanted = self.added | {each for each in self.only_gold if on_base and each.for_tests}
        paths = there.packaging.keys() | self.own.packaging.keys()
        changed = [path for path in paths if there.packaging.get(path) != self.own.packaging.get(path)]
        return Plan(
            sorted(wanted - there.requirements), sorted({posixpath.dirname(p) or "." for p in changed})
        )


@dataclass(frozen=True)
class Plan:
    requirements: Sequence[Requirement] = ()
    projects: Sequence[str] = ()  # Folders of Python projects to install again.


def files_of(mirror: Mirror, tree: str, paths: Collection[str]) -> Project:
    return Project({path for path in paths if mirror.entry(tree, path)}, lambda p: mirror.read_file(tree, p))


class OwnInstall:
    """Carries out a plan in any number of one run's sandboxes, and fetches each thing once."""

    def __init__(self, bench: RunContext, spec: SandboxSpec, plan: Plan) -> None:
        self.bench, self.spec, self.recipe, self.plan = bench, spec, spec.recipe, plan
        self.skipped: set[str] = set()  # What the recipe forbids, or no installer takes.
        self.failed: set[str] = set()
        self.limit = ""  # A limit that an install passed, which spent its sandbox.
        self._fetched: dict[tuple[Requirement, ...], IO[bytes] | None] = {}

    def close(self) -> None:
        for archive in filter(None, self._fetched.values()):
            archive.close()

    @contextmanager
    def sandbox(self, tree: str) -> Iterator[Sandbox]:
        self.limit = ""
        with self.bench.sandbox(self.spec, tree) as sandbox:
            self._add_requirements(sandbox)
            for folder in self.plan.projects:
                self._install_project(sandbox, tree, folder)
            yield sandbox

    def _add_requirements(self, sandbox: Sandbox) -> None:
        groups = defaultdict(list)
        allowed = self.recipe.patch_installs and len(self.plan.requirements) <= MAX_REQUIREMENTS
        for each in self.plan.requirements:
            if allowed and each.kind in INSTALLERS and INSTALLERS[each.kind].takes(each):
                groups[each.kind, each.folder].append(each)
            else:
                self.skipped.add(each.name)
        for (kind, folder), wanted in groups.items():
            installer, name = INSTALLERS[kind], "Install the patch's dependencies"
            script = installer.install(wanted)
            if installer.tries_offline and not self._run(sandbox, "", script, folder).code:
                continue
            if not self._bring(sandbox, wanted) or self._run(sandbox, name, script, folder).code:
                self.failed.update(each.name for each in wanted)

    def _install_project(self, sandbox: Sandbox, tree: str, folder: str) -> None:
        source = Path(__file__).with_name("reinstall_python.py").read_text()
        script = '"$python" - "$PACKAGES"'
        if self._run(sandbox, "", script, folder, source).code == NOT_INSTALLED:
            return
        path = posixpath.normpath(f"{folder}/pyproject.toml")
        system = files_of(self.bench.mirror, tree, [path]).toml(path, "build-system")
        # Build tools ask for the last two only once they run, when there is no network.
        tools = [
            *pip_requirements(system.get("requires", ["setuptools"])),
            *pip_requirements("wheel\neditables"),
        ]
        if not (self.recipe.patch_installs and all(map(INSTALLERS[PIP].takes, tools))):
            self.skipped.add(ENTRY_POINTS)
        elif (
            not self._bring(sandbox, tools)
            or self._run(sandbox, "Install the project again", script, folder, source).code
        ):
            self.failed.add(ENTRY_POINTS)

    def _run(self, sandbox: Sandbox, name: str, script: str, folder: str = ".", stdin: str = "") -> Exit:
        """A command with no name only looks, so it is no step of the run. "$PACKAGES" is emptied after it."""
        if self.limit:
            return Exit(1, 0, self.limit)
        command = self._command(
            sandbox, f'({script}); code=$?; rm -rf "$PACKAGES"; exit $code', folder, stdin
        )
        if name:
            ended = self.bench.run(sandbox, name, command)
        else:
            ended = sandbox.exec(command, lambda data: None, self.bench.steps.stop)
        self.limit = ended.limit
        return ended

    def _command(self, sandbox: Sandbox, script: str, folder: str = ".", stdin: str = "") -> Command:
        opening = 'mkdir -p "$PACKAGES"\n'
        if '"$python"' in script:
            tests = "\n".join(suite.test for suite in self.recipe.suites)
            places = [f"/opt/*/envs/{name}" for name in re.findall(r"conda activate ([\w.-]+)", tests)]
            places += [quote(f"{sandbox.folder}/{self.recipe.workdir}/{name}") for name in (".venv", "venv")]
            opening += (
                f"python=python; for place in {' '.join(places)}; do"
                ' if [ -x "$place/bin/python" ]; then python="$place/bin/python"; fi; done\n'
                '"$python" -c "import pip" 2> /dev/null || "$python" -m ensurepip < /dev/null\n'
            )
        env = {"PACKAGES": f"{sandbox.scratch}/packages"}
        return Command(opening + script, INSTALL_SECONDS, folder, env, stdin.encode())

    def _bring(self, sandbox: Sandbox, wanted: Sequence[Requirement]) -> bool:
        """Fill "$PACKAGES". The packages' scripts made the archive, so the worker never opens it."""
        if (key := tuple(wanted)) not in self._fetched:
            self._fetched[key] = self._fetch(wanted)
        if self.limit or not (archive := self._fetched[key]):
            return False
        with tempfile.TemporaryFile() as outer:
            with tarfile.open(fileobj=outer, mode="w") as tar:
                member = tarfile.TarInfo("packages.tar")
                member.size = archive.seek(0, 2)
                archive.seek(0)
                tar.addfile(member, archive)
            sandbox.put(outer, sandbox.scratch)
        unpack = self._command(sandbox, 'tar -xof "$PACKAGES.tar" -C "$PACKAGES" && rm "$PACKAGES.tar"')
        ended = sandbox.exec(unpack, lambda data: None, self.bench.steps.stop)
        self.limit = ended.limit
        return not ended.code

    def _fetch(self, wanted: Sequence[Requirement]) -> IO[bytes] | None:
        """The sandbox with a network is the bare image, with no source, no secret and no hidden test."""
        installer = INSTALLERS[wanted[0].kind]
        # An image may bring a checkout of its own.
        clear = "find . -mindepth 1 -delete"
        bare = replace(
            self.recipe, install=[clear], workdir=".", secrets=[], suites=[], services=[], server=None
        )
        online = SandboxSpec(bare, EMPTY_TREE, network=True)
        script = f'({installer.fetch(wanted)}) && tar -cf "$PACKAGES.tar" -C "$PACKAGES" .'
        with self.bench.sandbox(online) as sandbox:
            if not self.bench.run(
                sandbox, "Fetch the patch's dependencies", self._command(sandbox, script)
            ).code:
                try:
                    for _, tar in sandbox.get([f"{sandbox.scratch}/packages.tar"], bare.disk_mb * MB):
                        archive = tempfile.TemporaryFile()  # noqa: SIM115
                        shutil.copyfileobj(tar, archive)
                        return archive
                except LimitError:
                    return None
        # The patch is to blame only if a sandbox that its packages have not touched can reach the registry.
        with self.bench.sandbox(online) as sandbox:
            if self.bench.run(sandbox, "Reach the registry", self._command(sandbox, installer.probe)).code:
                raise PlatformError(NO_REGISTRY)
        return None
