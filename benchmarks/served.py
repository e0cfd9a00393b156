"""A real `goldrun serve` on loopback, with a data folder of its own and the tests' small shop in it."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from benchmarks.services import wait_until
from tests.support.shop import RIGHT, WRONG, command_line, make_shop


@dataclass(frozen=True)
class Served:
    url: str
    token: str
    cookies: dict[str, str]
    folder: Path

    def client(self) -> requests.Session:
        """Signed in as the administrator, for pages and for the API."""
        session = requests.Session()
        session.trust_env = False
        session.cookies.update(self.cookies)
        session.headers.update(
            {"Authorization": f"Bearer {self.token}", "X-CSRFToken": self.cookies["csrftoken"]}
        )
        return session

    def logged_errors(self) -> list[str]:
        lines = (self.folder / "server.log").read_text().splitlines()
        return [line for line in lines if '"level": "error"' in line or line.startswith("Traceback")]


@contextmanager
def served() -> Iterator[Served]:
    """On SQLite and the local sandbox. The tools Right and Wrong have a verdict on the agent task."""
    with tempfile.TemporaryDirectory(prefix="goldrun-served-") as name:
        folder = Path(name)
        goldrun = command_line(folder / "home", GOLDRUN_LOG_FORMAT="json")
        (folder / "shop").mkdir()
        tasks, config = make_shop(folder / "shop").write_dataset(folder)
        goldrun("import", tasks, "--benchmark", "shop", "--config", config)
        for tool, patch in [("Right", RIGHT), ("Wrong", WRONG)]:
            (folder / "answer.patch").write_bytes(patch)
            goldrun("grade", folder / "answer.patch", "--task", "shop-1", "--tool_name", tool)
        token = goldrun("token", "admin").rows[0]["token"]
        with (folder / "server.log").open("w") as log:
            server = goldrun.start("serve", "--no-sample", "--port", 0, "--json", stderr=log)
        try:
            started = json.loads(server.stdout.readline())
            with requests.Session() as browser:
                browser.trust_env = False
                wait_until(lambda: browser.get(started["url"] + "/healthz", timeout=120).ok, "the server")
                browser.get(started["sign_in"], timeout=120).raise_for_status()
                yield Served(started["url"], token, browser.cookies.get_dict(), folder)
        finally:
            server.terminate()
            try:
                server.wait(60)
            except subprocess.TimeoutExpired:
                server.kill()
