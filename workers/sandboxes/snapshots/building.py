"""Builds a snapshot in two layers: an install, shared where it can be, and one tree with its builds."""

import hashlib
import io
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from shlex import quote
from tempfile import SpooledTemporaryFile

from evaluations.errors import InstallError, NetworkError, RecipeError
from evaluations.network_failures import network_failure
from evaluations.recipes.manifests import is_manifest
from evaluations.recipes.recipe import Recipe
from evaluations.sandbox import Command, Exit, SandboxSpec, Steps
from evaluations.trees.mirror import Entry, Mirror
from workers.sandboxes.layers import Base, Layer, LayerStore, Snapshot
from workers.sandboxes.owners import host_lock
from workers.sandboxes.shell import SPOOL_BYTES, ShellSandbox, join_paths, split_paths
from workers.sandboxes.snapshots import budget, checkouts, install_inputs, sources
from workers.sandboxes.snapshots.failed_installs import FailedInstalls, Failure
from workers.sandboxes.snapshots.install_settings import (
    Masked,
    install_network,
    install_variables,
    secret_values,
)

FORMAT = 4  # Raise it when a change here should rebuild every snapshot.
INSTALL_SECONDS = 60 * 60
INSTALL_MEMORY_MB = 8192
QUOTED_BYTES = 600
EXAMINED_BYTES = 6000  # How much of a failed install's end is searched for a failure of the network.
NOT_REPEATED = (
    "The same install has just failed on this host, so it is not repeated. "
    "To try it afresh, validate this task again by itself. Its log ended with:"
)
MIN_SCRUBBED_BYTES = 8  # A shorter secret would match innocent files, which blanking it would break.

# One commit, made with plumbing so that ignore rules and hooks have no say, and no object of any other tree.
COMMIT_SCRIPT = """
command -v git >/dev/null || exit 0
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_DIR=.git GIT_WORK_TREE=.
export GIT_AUTHOR_NAME=Goldrun GIT_AUTHOR_EMAIL=goldrun@localhost GIT_AUTHOR_DATE='946684800 +0000'
export GIT_COMMITTER_NAME=Goldrun GIT_COMMITTER_EMAIL=goldrun@localhost GIT_COMMITTER_DATE='946684800 +0000'
mkdir -p .git/objects .git/refs/heads .git/info
echo 'ref: refs/heads/main' > .git/HEAD
printf '__pycache__/\\n*.egg-info/\\n' > .git/info/exclude
printf '%s\\n' '[core]' logAllRefUpdates=false trustctime=false checkStat=minimal compression=1 \\
    '[user]' name=Goldrun email=goldrun@localhost > .git/config
git update-index --add --remove --replace -z --stdin &&
    commit=$(git commit-tree -m Start "$(git write-tree)") && git update-ref HEAD "$commit" &&
    git for-each-ref --format="update %(refname) $commit" | git update-ref --stdin &&
    git prune --expire=now || rm -rf .git
"""


def find_or_build(backend: LayerStore, spec: SandboxSpec, mirror: Mirror, steps: Steps) -> Snapshot:
    base = backend.base(spec, mirror, steps)
    key = _key(backend, base, spec)
    if found := find(backend, base, spec):
        sources.note_source_if_unknown(backend, key, mirror.path)
        return found
    with host_lock(backend.folder, key, steps.stop):
        layer = _current(backend.find(key), spec) or _Build(backend, spec, mirror, steps).run(base, key)
    return _use(backend, base, spec, layer)


def find(backend: LayerStore, base: Base, spec: SandboxSpec) -> Snapshot | None:
    key = _key(backend, base, spec)
    if not spec.recipe.folder and not spec.recipe.install:
        return Snapshot(key, spec.tree, base.image, base.architecture, base.reference)
    layer = _current(backend.find(key), spec)
    return _use(backend, base, spec, layer) if layer else None


def _current(layer: Layer | None, spec: SandboxSpec) -> Layer | None:
    return layer if layer and layer.rebuilt_at >= spec.rebuilt_at else None


def _key(backend: LayerStore, base: Base, spec: SandboxSpec) -> str:
    builds = [] if spec.live else [[s.workdir, s.env, s.build] for s in spec.recipe.suites if s.build]
    return _digest(_install_key(backend, base, spec), spec.tree, builds)


def _use(backend: LayerStore, base: Base, spec: SandboxSpec, layer: Layer) -> Snapshot:
    budget.note_use(backend, layer.key, layer.parent)
    # The same install commands can bring other packages on another day or host.
    identity = _digest(layer.key, layer.build) if spec.recipe.install or layer.rebuilt_at else layer.key
    return Snapshot(identity, spec.tree, base.image, base.architecture, layer.reference)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _install_key(backend: LayerStore, base: Base, spec: SandboxSpec) -> str:
    recipe = spec.recipe
    installing: list[object] = [recipe.install, recipe.workdir, recipe.env, recipe.secrets]
    if spec.prepared_tree or (spec.switch_users and recipe.suites):
        installing += [spec.prepared_tree, spec.prepared_commit, spec.switch_users]
    return _digest(FORMAT, backend.name, base.image, base.reference, recipe.folder, installing, spec.live)


class _Build:
    def __init__(self, backend: LayerStore, spec: SandboxSpec, mirror: Mirror, steps: Steps) -> None:
        self.backend, self.spec, self.mirror, self.steps = backend, spec, mirror, steps
        self.recipe = spec.recipe
        self.entries = mirror.entries(spec.tree) if spec.recipe.folder else {}

    def run(self, base: Base, key: str) -> Layer:
        if replaced := self.backend.find(key):
            self.backend.discard(replaced)
        budget.make_room(self.backend)
        if self.spec.live or not self.entries:
            return self._install(base, Layer(key, ""))
        manifests = {path: entry for path, entry in self.entries.items() if is_manifest(path)}
        family = _digest(
            _install_key(self.backend, base, self.spec), manifests if self.recipe.install else {}
        )
        unbuilt = _digest(_install_key(self.backend, base, self.spec), self.spec.tree, [])
        with host_lock(self.backend.folder, family, self.steps.stop):
            install = self._shared_install(family) or self._install(base, Layer(unbuilt, "", family))
            budget.note_use(self.backend, install.key)
        if install.key == key:  # It was made from this very tree, and there is nothing to build.
            return install
        sources.note_source(self.backend, key, self.mirror.path, parent=install.key)
        with self._launch(install.reference, installing=False) as sandbox:
            with self.steps.open("Snapshot") as log:
                listing = self._listing(sandbox)
                old = json.loads(
                    sandbox.check("list its files", f"cat {quote(listing)} && rm {quote(listing)}")
                )
                changed = {
                    path: entry for path, entry in self.entries.items() if old.get(path) != list(entry)
                }
                gone = [path for path in old if path not in self.entries]
                log.write(
                    f"The install is shared. {len(changed) + len(gone)} files differ from it.\n".encode()
                )
                if changed or gone:
                    self._write(sandbox, changed, gone)
            self._run_builds(sandbox)
            layer = Layer(key, "", parent=install.key, rebuilt_at=install.rebuilt_at)
            return self.backend.commit(sandbox, layer)

    def _shared_install(self, family: str) -> Layer | None:
        found = None
        for layer in self.backend.layers(family):
            if install_inputs.fits(layer.inputs, self.entries):
                if _current(layer, self.spec):
                    found = found or layer
                else:
                    self.backend.discard(layer)
        return found

    def _launch(self, reference: str, installing: bool) -> ShellSandbox:
        """The recipe's limits are for its tests. A small one must not starve an install or a first build."""
        roomy = Recipe()
        recipe = replace(
            self.recipe,
            memory_mb=max(self.recipe.memory_mb, INSTALL_MEMORY_MB),
            disk_mb=max(self.recipe.disk_mb, 5 * roomy.disk_mb),
            processes=max(self.recipe.processes, 4 * roomy.processes),
            cpus=0,
        )
        network = installing and bool(recipe.install)
        spec = SandboxSpec(
            recipe,
            self.spec.tree,
            network=network,
            switch_users=self.spec.switch_users,
            administer=installing,
        )
        return self.backend.launch(reference, spec, building=True)

    def _listing(self, sandbox: ShellSandbox) -> str:
        return f"{sandbox.state}/tree.json"

    def _install(self, base: Base, layer: Layer) -> Layer:
        variables, secrets = install_variables(self.recipe), secret_values(self.recipe)
        layer = replace(layer, rebuilt_at=self.spec.rebuilt_at)
        # An install may fail for want of a file, which it then cannot be seen to have read.
        top_names = sorted({path.partition("/")[0] for path in self.entries})
        conditions = _digest(layer.family or layer.key, variables, install_network(), top_names)
        failed = FailedInstalls(self.backend.folder, conditions)
        if earlier := failed.find(self.entries, self.spec.failures_since):
            with self.steps.open("Earlier install", earlier.script) as log:
                log.write(f"{NOT_REPEATED}\n\n{earlier.tail}\n".encode())
            raise InstallError(earlier.message)
        sources.note_source(self.backend, layer.key, self.mirror.path)
        with self._launch(base.reference, installing=True) as sandbox:
            sandbox.write_file(self._listing(sandbox), json.dumps(self.entries).encode())
            if self.entries:
                self._write(sandbox, checkouts.take_over(sandbox, self.spec, self.mirror), [])
            if self.recipe.folder:
                sandbox.check("make its folder", f"mkdir -p {quote(sandbox.folder)}")
                self.backend.prepare_python(sandbox, installs=bool(self.recipe.install))
            watched = bool(layer.family and self.recipe.install)
            prelude = install_inputs.watch_reads(sandbox) if watched else ""
            for script in self.recipe.install:
                seconds = max(INSTALL_SECONDS, self.recipe.timeout_seconds)
                command = Command(script, seconds, cwd=self.recipe.workdir, env=variables)
                ended, tail = self._step(sandbox, "Install", command, secrets, prelude)
                if ended.code or ended.limit:
                    error = _install_error(script, ended, tail)
                    if isinstance(error, InstallError):
                        told = watched and not ended.limit
                        seen = install_inputs.files_read(sandbox, self.entries) if told else []
                        inputs = install_inputs.describe_inputs(seen, self.entries)
                        failed.note(Failure(script, str(error), tail, inputs, time.time()))
                    raise error
            if layer.family:
                read = install_inputs.files_read(sandbox, self.entries) if watched else []
                layer = replace(layer, inputs=install_inputs.describe_inputs(read, self.entries))
            if self.recipe.folder:
                self._settle_python(sandbox)
            self._scrub(sandbox, secrets)
            return self.backend.commit(sandbox, layer)

    def _write(self, sandbox: ShellSandbox, entries: Mapping[str, Entry], gone: Sequence[str]) -> None:
        with SpooledTemporaryFile(SPOOL_BYTES) as archive:
            # Dated a little in the past, so that whatever is built or put next is newer on any clock.
            self.mirror.write_tar(entries, archive, mtime=int(time.time()) - 5)
            sandbox.unpack(archive, sandbox.folder, gone, fresh=False)
        enter = f"cd {quote(sandbox.folder)} || exit"
        # Git touches each object that it finds already stored, which would copy them all into this layer.
        is_new = sandbox.call(f"{enter}; [ -f .git/index ]", lambda chunk: None)
        paths = join_paths(self.entries if is_new else [*gone, *entries])
        sandbox.check("make its repository", enter + COMMIT_SCRIPT, io.BytesIO(paths))

    def _settle_python(self, sandbox: ShellSandbox) -> None:
        source = Path(__file__).with_name("settle_python.py").read_bytes()
        compiled = ["library"] * sandbox.isolated + ["tree"] * (not self.spec.live)
        arguments = " ".join(map(quote, [sandbox.folder, self._listing(sandbox), *compiled]))
        pythons = " ".join(quote(f"{sandbox.folder}/{name}/bin/python") for name in (".venv", "venv"))
        conda = "/opt/*/envs/*/bin/python" if sandbox.isolated else ""
        script = (
            f"code=$(cat); cd /; for python in python {pythons} {conda}; do "
            f'if command -v "$python" >/dev/null; then "$python" -B -c "$code" {arguments} || exit; fi; done'
        )
        output = bytearray()
        ended = sandbox.exec(Command(script, INSTALL_SECONDS, stdin=source), output.extend, self.steps.stop)
        if output:
            with self.steps.open("Link the installed package") as log:
                log.write(bytes(output))
                log.exit_code = ended.code
        if ended.code or ended.limit:
            raise RecipeError(
                "The snapshot's Python failed while looking for an installed copy of the project, which "
                "would hide patches from the tests. It ended with: "
                + output[-QUOTED_BYTES:].decode(errors="replace")
            )

    def _run_builds(self, sandbox: ShellSandbox) -> None:
        """Build once, so that runs only rebuild. A start tree that does not build is still a valid task."""
        if not any(suite.build for suite in self.recipe.suites):
            return
        before = self._files(sandbox)
        for suite in self.recipe.suites:
            for script in suite.build:
                seconds = max(INSTALL_SECONDS, self.recipe.timeout_seconds)
                command = Command(script, seconds, cwd=suite.workdir, env=suite.env)
                ended, tail = self._step(sandbox, "First build", command, [])
                if ended.limit:
                    raise RecipeError(f"The build command `{script}` {_how(ended)}. {_ending(tail)}")
                if ended.code:
                    break
        sandbox.write_file(sandbox.products_path, join_paths(self._files(sandbox) - before))

    def _files(self, sandbox: ShellSandbox) -> set[str]:
        found = bytearray()
        sandbox.call(
            f"cd {quote(sandbox.folder)} && find . -name .git -prune -o -type f -print0", found.extend
        )
        return set(split_paths(found))

    def _step(
        self, sandbox: ShellSandbox, name: str, command: Command, secrets: list[bytes], prelude: str = ""
    ) -> tuple[Exit, str]:
        tail = bytearray()
        with self.steps.open(name, command.script) as log:

            def write(chunk: bytes) -> None:
                log.write(chunk)
                tail[:] = (tail + chunk)[-EXAMINED_BYTES:]

            masked = Masked(write, secrets)
            try:
                ended = sandbox.exec(
                    replace(command, script=prelude + command.script), masked, self.steps.stop
                )
            finally:
                masked.flush()
            log.exit_code = ended.code
        return ended, tail.decode(errors="replace").strip() or "no output"

    def _scrub(self, sandbox: ShellSandbox, secrets: list[bytes]) -> None:
        """Blank the secrets that the install wrote down, as in an .npmrc or a cloned remote's URL."""
        lines = [
            line for secret in secrets for line in secret.splitlines() if len(line) >= MIN_SCRUBBED_BYTES
        ]
        if not lines:
            return
        listing, found = quote(self._listing(sandbox)), bytearray()
        sandbox.call(
            f"secrets=$(cat); find {quote(sandbox.root_path)} -xdev -type f -cnewer {listing} "
            '-exec grep -lF -e "$secrets" {} +',
            found.extend,
            io.BytesIO(b"\n".join(lines)),
        )
        for path in split_paths(found.replace(b"\n", b"\0")):
            content = sandbox.check(f"read {path}", f"cat {quote(path)}")
            for line in lines:
                content = content.replace(line, b"*" * len(line))
            sandbox.write_file(path, content)


def _how(ended: Exit) -> str:
    return f"passed its {ended.limit} limit" if ended.limit else f"failed with exit code {ended.code}"


def _ending(tail: str) -> str:
    return f"It ended with: {tail[-QUOTED_BYTES:]}"


def _install_error(script: str, ended: Exit, tail: str) -> InstallError | NetworkError:
    if not ended.limit and (sign := network_failure(tail)):
        return NetworkError(
            f"The network failed during the install: {sign}\nValidate again when it is back. "
            "Behind a proxy, check GOLDRUN_INSTALL_NETWORK, GOLDRUN_INSTALL_ENV and GOLDRUN_CA_BUNDLE."
        )
    return InstallError(f"The install command `{script}` {_how(ended)}. {_ending(tail)}\n")
