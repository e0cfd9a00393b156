"""Removes containers: those that runs are done with, and those that a dead worker left."""

import time
from threading import Condition
from typing import Any

from docker.errors import APIError

from workers.sandboxes.docker.engine import Stream, engine_call
from workers.sandboxes.owners import KEEP_SECONDS, Owner

MAX_UNDER_WAY = 8
PATIENCE_SECONDS = 30


class Remover:
    def __init__(self, api: Any, owner: Owner) -> None:
        self._api, self._owner = api, owner
        self._leftovers: set[str] = set()
        self._under_way, self._ended = 0, Condition()

    def catch_up(self) -> None:
        """Wait while many removals are under way. A busy engine is quicker to start containers."""
        with self._ended:
            self._ended.wait_for(lambda: self._under_way < MAX_UNDER_WAY, PATIENCE_SECONDS)

    def remove(self, names: list[str], lifelines: list[Stream]) -> None:
        """What cannot be removed now is left to `remove_orphans`."""
        self._leftovers.update(names)
        with self._ended:
            self._under_way += 1
        try:
            for name in reversed(names):
                self._remove_one(name)
                self._leftovers.discard(name)
        finally:
            for lifeline in lifelines:
                lifeline.close()
            with self._ended:
                self._under_way -= 1
                self._ended.notify_all()

    def remove_orphans(self) -> None:
        with engine_call("list its containers"):
            containers = self._api.containers(all=True, filters={"label": f"goldrun.home={self._owner.home}"})
        for container in containers:
            process, name = container["Labels"].get("goldrun.process"), container["Names"][0].lstrip("/")
            if not process or not name.startswith("goldrun-"):
                continue  # Someone else started it from one of our images, whose labels it inherits.
            if process == "kept":
                orphan = time.time() - container["Created"] > KEEP_SECONDS
            else:
                orphan = name in self._leftovers or not self._owner.is_alive(process)
            if orphan:
                self._remove_one(container["Id"])
                self._leftovers.discard(name)

    def _remove_one(self, name: str) -> None:
        with engine_call("remove a container"):
            try:
                self._api.remove_container(name, v=True, force=True)
            except APIError as error:
                if error.status_code not in (404, 409):  # Gone, or going.
                    raise
