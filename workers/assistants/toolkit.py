"""Installs an assistant once for each host, into a volume that any task's container can mount.

The volume has a Python and a git of its own, so a task's image needs neither, and no assistant's
dependencies ever mix with a task's.
"""

from pathlib import Path
from typing import Any

from docker.errors import NotFound
from docker.types import Mount

from evaluations.configuration import configured
from evaluations.recipes.recipe import Recipe
from evaluations.sandbox import SandboxSpec
from evaluations.trees.mirror import EMPTY_TREE
from workers.assistants.definition import Definition
from workers.context import WorkerContext
from workers.sandboxes.docker.engine import engine_call
from workers.sandboxes.owners import host_lock

ROOT = "/opt/goldrun"
PYTHON = f"{ROOT}/python/bin/python3"
SET_UP = f"""mkdir /tmp/build && cd /tmp/build && python3 -m pip install --quiet --target . patchelf uv &&
PATH="$PWD/bin:$PATH" && python3 -c "$GOLDRUN_PORTABLE" && uv venv --quiet --python {PYTHON} {ROOT}/venv"""
ENTER = f'cd /tmp/build && export PATH="{ROOT}/venv/bin:$PWD/bin:$PATH"\n'


def install(bench: WorkerContext, definition: Definition, platform: str = "") -> str:
    """The name of the volume that holds the assistant. A failing install is a `RecipeError`."""
    recipe = Recipe(
        image=configured().assistant_image,
        platform=platform,
        folder="",
        install=[SET_UP, *(ENTER + script for script in definition.install)],
        env={
            "GOLDRUN_PORTABLE": (Path(__file__).parent / "inside" / "portable.py").read_text(),
            "GOLDRUN_VERSION": definition.version,
            "VIRTUAL_ENV": f"{ROOT}/venv",
            "UV_NO_CACHE": "1",
            **definition.env,
        },
    )
    snapshot = bench.snapshot(SandboxSpec(recipe, EMPTY_TREE))
    volume = f"goldrun-assistant-{snapshot.id}"
    backend: Any = bench.backend
    with host_lock(backend.folder, volume, bench.steps.stop), engine_call("store an assistant"):
        try:
            backend.client.volumes.get(volume)
        except NotFound:
            # The engine fills a new volume with what the image has at its path.
            mount = Mount(ROOT, volume, labels={"goldrun.assistant": definition.name})
            backend.client.containers.create(
                snapshot.reference, ["true"], mounts=[mount], network_mode="none"
            ).remove()
    return volume
