"""Snapshots as folders, and a copy of one for every sandbox."""

import json
import os
import platform
import secrets
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from shlex import quote

from filelock import FileLock

from evaluations.errors import PlatformError, RecipeError
from evaluations.sandbox import SandboxSpec, Steps
from evaluations.trees.mirror import Mirror
from workers.sandboxes.backend import Backend
from workers.sandboxes.layers import Base, Layer
from workers.sandboxes.local.sandbox import LocalSandbox
from workers.sandboxes.owners import KEEP_SECONDS
from workers.sandboxes.shell import ShellSandbox

KEPT = "kept"


class LocalBackend(Backend):
    """An install writes its folder's path into scripts, links and .pth files. So every sandbox's folder has a
    name of the same length, and a copy has the new name written over the old, which is safe in binaries too.
    """

    name = "local"

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._layers = self.folder / "layers"
        self._layers.mkdir(exist_ok=True)
        # Not in the data folder, which may lie in a checkout whose settings test runners would pick up.
        self._runs = Path(tempfile.gettempdir()).resolve()

    def describe(self) -> str:
        return f"Local processes on Python {platform.python_version()}, with no isolation"

    def base(self, spec: SandboxSpec, mirror: Mirror, steps: Steps) -> Base:
        recipe = spec.recipe
        if not recipe.folder or recipe.services or spec.volumes:
            what = "service containers" if recipe.services else "its own image"
            raise RecipeError(f"This task needs {what}, which the local sandbox cannot provide. Use Docker.")
        reference = f"host:{os.path.realpath(sys.executable)}:{self._runs}"
        return Base(reference, f"local {sys.platform} Python {platform.python_version()}", platform.machine())

    def launch(
        self, reference: str, spec: SandboxSpec, *, keep: bool = False, building: bool = False
    ) -> LocalSandbox:
        root = self._runs / f"goldrun-{self.owner.home}-{self.owner.process}-{secrets.token_hex(4)}"

        def discard() -> None:
            if not keep:
                self.spares.later(lambda: _remove(root))

        try:
            root.mkdir(mode=0o700)
            if not reference.startswith("host:"):
                _copy_layer(self._layers / reference, root)
            if keep:
                (root / KEPT).touch()
            return LocalSandbox(root, spec, discard)
        except OSError as error:
            _remove(root)
            raise PlatformError(f"The local sandbox could not be made: {error}") from error

    def prepare_python(self, sandbox: ShellSandbox, installs: bool) -> None:
        """pip is lent from one environment for all, since it is slow to install and large to copy."""
        venv = Path(sandbox.root_path, "venv")
        site = _make_venv(venv, "--without-pip")
        if not installs:
            return
        lender = self.folder / f"pip-{platform.python_version()}"
        with FileLock(f"{lender}.lock"):
            if not (lender / "ready").exists():
                _make_venv(lender, "--clear")
                (lender / "ready").touch()
        lent = lender / site.relative_to(venv)
        (site / "zz-goldrun-pip.pth").write_text(f"import site; site.addsitedir({str(lent)!a})\n")
        for name in ("pip", "pip3"):
            (venv / "bin" / name).write_text(f'#!/bin/sh\nexec {quote(str(venv))}/bin/python -m pip "$@"\n')
            (venv / "bin" / name).chmod(0o755)

    def commit(self, sandbox: ShellSandbox, layer: Layer) -> Layer:
        assert isinstance(sandbox, LocalSandbox)
        sandbox.end_processes()
        root, name = sandbox.root, sandbox.root.name.encode()
        for part in ("tmp", "scratch"):
            _remove(root / part)
        naming, size = [], 0
        for path in (Path(parent, file) for parent, _, files in os.walk(root) for file in files):
            if stat.S_ISREG(path.lstat().st_mode):
                content = path.read_bytes()
                size += len(content)
                # Python corrects the path in its own bytecode when it loads it. pytest does not.
                if name in content and (path.suffix != ".pyc" or "pytest" in path.name):
                    naming.append(str(path.relative_to(root)))
        made_from = layer.parent  # It is a whole copy, so the budget may evict that first.
        layer = replace(layer, reference=layer.key, parent="", size_bytes=size, build=root.name)
        place = self._layers / layer.key
        _remove(place)
        shutil.move(root, place)
        record = place / "layer.partial"
        record.write_text(json.dumps({"layer": asdict(layer), "naming": naming, "made_from": made_from}))
        record.rename(place / "layer.json")
        return layer

    def find(self, key: str) -> Layer | None:
        with suppress(FileNotFoundError):
            return Layer(**json.loads((self._layers / key / "layer.json").read_text())["layer"])
        return None

    def layers(self, family: str = "") -> list[Layer]:
        found = [self.find(place.name) for place in self._layers.iterdir()]
        return [layer for layer in found if layer and family in ("", layer.family)]

    def evict(self, layer: Layer) -> bool:
        (self._layers / layer.key / "layer.json").unlink(missing_ok=True)
        _remove(self._layers / layer.key)
        return True

    def discard(self, layer: Layer) -> None:
        for each in self.layers():
            with suppress(FileNotFoundError):
                record = json.loads((self._layers / each.key / "layer.json").read_text())
                if layer.key in (each.key, record.get("made_from")):
                    self.evict(each)

    def free_bytes(self) -> int:
        return min(shutil.disk_usage(place).free for place in (self._layers, self._runs))

    def remove_orphans(self) -> None:
        for root in self._runs.glob(f"goldrun-{self.owner.home}-*-*"):
            if (root / KEPT).exists():
                if time.time() - (root / KEPT).stat().st_mtime > KEEP_SECONDS:
                    _remove(root)
            elif not self.owner.is_alive(root.name.split("-")[2]):
                _remove(root)


def _make_venv(folder: Path, option: str) -> Path:
    """Returns its site-packages."""
    made = subprocess.run([sys.executable, "-m", "venv", option, folder], capture_output=True)
    if made.returncode:
        detail = (made.stdout + made.stderr).decode(errors="replace").strip()
        raise RecipeError(f"The local sandbox could not make a virtual environment: {detail}")
    return next(folder.glob("lib/*/site-packages"))


def _copy_layer(place: Path, root: Path) -> None:
    record = json.loads((place / "layer.json").read_text())
    old, new = record["layer"]["build"], root.name
    naming = {str(place / path) for path in record["naming"]}

    def copy(source: str, target: str) -> None:
        for entry in os.scandir(source):
            destination = os.path.join(target, entry.name)
            status = entry.stat(follow_symlinks=False)
            if entry.is_symlink():
                os.symlink(os.readlink(entry).replace(old, new), destination)
                continue
            if entry.is_dir():
                os.mkdir(destination)
                copy(entry.path, destination)
            elif entry.path in naming:
                Path(destination).write_bytes(Path(entry).read_bytes().replace(old.encode(), new.encode()))
            elif entry.is_file() and entry.path != str(place / "layer.json"):
                shutil.copyfile(entry, destination)
            else:
                continue
            os.chmod(destination, stat.S_IMODE(status.st_mode))
            os.utime(destination, ns=(status.st_atime_ns, status.st_mtime_ns))

    copy(str(place), str(root))
    (place / "layer.json").stat()  # Evicting removes this first, so the copy is whole if it is still there.


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # Tests and Go's module cache leave folders that cannot be written to.
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        shutil.rmtree(folder, ignore_errors=True)
