"""The web server: gunicorn, which may also hold the worker and the scheduler."""

import os
import socket
from contextlib import ExitStack
from typing import Any

from django.db import connection
from gunicorn.app.base import BaseApplication

from webapp.turns import TakingTurns
from workers.process import pruning
from workers.process.presence import present
from workers.process.scheduling import scheduling
from workers.process.worker import working

WEB_THREADS = 32
SQLITE_CONNECTION_SECONDS = 10


class Server(BaseApplication):
    """With the worker it is one process, because the in-memory broker reaches no other."""

    def __init__(self, listener: socket.socket, with_worker: bool) -> None:
        self._with_worker = with_worker
        self._descriptor = listener.detach()
        self._background = ExitStack()
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self._descriptor}",
            "workers": 1 if self._with_worker else min(os.cpu_count() or 1, 4),
            "worker_class": "gthread",
            "threads": WEB_THREADS,
            "timeout": 0,
            "graceful_timeout": 25,
            "loglevel": "warning",
            "control_socket_disable": True,
            "post_worker_init": self._start,
            "worker_exit": self._stop,
        }
        for name, value in options.items():
            if name in self.cfg.settings:
                self.cfg.set(name, value)

    def load(self) -> Any:
        from webapp.wsgi import application

        if connection.vendor != "sqlite":
            return application
        # Each new connection reads the whole schema. On PostgreSQL, idle ones would use up the server's.
        connection.settings_dict["CONN_MAX_AGE"] = SQLITE_CONNECTION_SECONDS
        return TakingTurns(application)

    def _start(self, worker: Any) -> None:
        if self._with_worker:
            self._background.enter_context(working())
            self._background.enter_context(scheduling())
        else:
            self._background.enter_context(present())
            self._background.enter_context(pruning.pruning_host())

    def _stop(self, arbiter: Any, worker: Any) -> None:
        self._background.close()
