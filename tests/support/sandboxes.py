"""Drives a backend directly, with no queue and no database."""

import io
import secrets
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from threading import Event

import pytest

from evaluations.recipes.recipe import Recipe
from evaluations.sandbox import Command, SandboxSpec
from evaluations.trees.mirror import REGULAR, Entry, Mirror


@dataclass
class NotedStep:
    name: str
    command: str
    output: bytearray = field(default_factory=bytearray)
    exit_code: int | None = None

    def write(self, data):
        self.output += data


@dataclass
class NotedSteps:
    stop: Event = field(default_factory=Event)
    noted: list = field(default_factory=list)

    @contextmanager
    def open(self, name, command=""):
        self.noted.append(NotedStep(name, command))
        yield self.noted[-1]

    def named(self, name):
        return [step for step in self.noted if step.name == name]


class Rig:
    def __init__(self, backend, mirror, image):
        self.backend, self.mirror, self.image = backend, mirror, image
        self.steps = NotedSteps()
        self.stack = ExitStack()
        # The engine outlives the tests, and a snapshot from an earlier run would hide how one is built.
        self.salt = {"RIG": secrets.token_hex(8)}

    def tree(self, files):
        """Values are text, or a mode with text."""
        entries = {}
        for path, content in files.items():
            mode, text = content if isinstance(content, tuple) else (REGULAR, content)
            entries[path] = Entry(mode, self.mirror.write_blob(text.encode()))
        return self.mirror.edit(self.mirror.make_tree({}), entries)

    def spec(self, files, spec=None, **recipe):
        recipe = {"image": self.image, **recipe, "env": self.salt | recipe.get("env", {})}
        return SandboxSpec(Recipe(**recipe), self.tree(files), **(spec or {}))

    def snapshot(self, spec):
        return self.backend.snapshot(spec, self.mirror, self.steps)

    def start(self, spec, files=None):
        """A sandbox of the spec, brought to `files` as a run would bring it."""
        snapshot = self.snapshot(spec)
        sandbox = self.stack.enter_context(self.backend.start(snapshot, spec))
        self.backend.restock(snapshot, spec)
        if files is not None:
            self.ship(sandbox, snapshot.tree, self.tree(files))
        return sandbox

    def ship(self, sandbox, old, new):
        changes, archive = self.mirror.changes(old, new), io.BytesIO()
        self.mirror.write_tar({path: entry for path, entry in changes.items() if entry}, archive)
        archive.seek(0)
        sandbox.put(archive, sandbox.folder, [path for path, entry in changes.items() if not entry])

    def run(self, sandbox, script, seconds=60, stop=None, **options):
        output = bytearray()
        ended = sandbox.exec(Command(script, seconds, **options), output.extend, stop)
        return ended, output.decode(errors="surrogateescape")

    def says(self, sandbox, script, **options):
        ended, output = self.run(sandbox, script, **options)
        assert (ended.code, ended.limit) == (0, ""), output
        return output.strip()


@contextmanager
def open_rig(name, folder, image=""):
    from workers.sandboxes.docker.backend import DockerBackend
    from workers.sandboxes.local.backend import LocalBackend

    backend = {"docker": DockerBackend, "local": LocalBackend}[name](folder / "home")
    with Mirror(folder / "mirror.git") as mirror:
        rig = Rig(backend, mirror, image)
        try:
            with rig.stack:
                yield rig
        finally:
            backend.shutdown()
            for layer in sorted(backend.layers(), key=lambda layer: not layer.parent):
                backend.evict(layer)


@pytest.fixture(scope="module", params=[pytest.param("docker", marks=pytest.mark.docker), "local"])
def module_rig(request, tmp_path_factory):
    image = request.getfixturevalue("docker_image") if request.param == "docker" else ""
    with open_rig(request.param, tmp_path_factory.mktemp("rig"), image) as rig:
        yield rig


@pytest.fixture
def rig(module_rig):
    """Each backend in turn. Its snapshots last for the module."""
    module_rig.steps = NotedSteps()
    with module_rig.stack:
        yield module_rig


@pytest.fixture
def docker_rig(docker_image, tmp_path):
    with open_rig("docker", tmp_path, docker_image) as rig:
        yield rig
