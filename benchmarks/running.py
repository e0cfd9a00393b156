"""A running Goldrun, driven from outside as a user's script would."""

import os
import re
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path

import requests

from benchmarks.peers import Timing
from benchmarks.services import GOLDRUN, Process, free_port, wait_until
from tests.support.shop import command_line

PAUSE_SECONDS = 1.0


class Site:
    """`goldrun serve` on a new data folder, in containers, with the result cache off."""

    def __init__(self, home: Path, stack: ExitStack) -> None:
        self.home = home
        self.goldrun = command_line(home, GOLDRUN_SANDBOX="docker", GOLDRUN_RESULT_CACHE="off")
        self.http = requests.Session()
        self.http.headers["Authorization"] = f"Bearer {self.goldrun('token', 'admin').rows[0]['token']}"
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [*GOLDRUN, "serve", "--no-sample", "--port", port]
        self.server = Process(command, home.with_suffix(".log"), env=self.goldrun.env)
        stack.callback(self.server.stop)
        wait_until(self._answers, "the site")

    def _answers(self) -> bool:
        try:
            return self.http.get(f"{self.url}/healthz").ok
        except requests.ConnectionError:
            return False

    def add(self, *import_arguments: object) -> int:
        """Import and validate a benchmark, and give its first task's id."""
        self.goldrun("import", *import_arguments)
        slug = import_arguments[2]
        rows = self.goldrun("validate", "--benchmark", slug).rows
        assert rows[0]["state"] == "ready", rows[0]["reason"]
        return self.http.get(f"{self.url}/api/benchmarks/{slug}/tasks").json()["items"][0]["id"]

    def upload(self, task_id: int, patch: bytes, tool: str) -> int:
        answer = self.http.post(
            f"{self.url}/api/tasks/{task_id}/submissions", {"tool": tool}, files={"patch": patch}
        )
        answer.raise_for_status()
        return answer.json()["id"]

    def verdict(self, submission_id: int) -> str:
        """Watches the database rather than the API, which would take processor time from the run."""
        with closing(sqlite3.connect(self.home / "goldrun.sqlite3", timeout=60)) as database:
            question = "SELECT verdict FROM evaluations_submission WHERE id = ?"
            deadline = time.monotonic() + 900
            while not (verdict := database.execute(question, [submission_id]).fetchone()[0]):
                assert time.monotonic() < deadline, "No verdict came."
                time.sleep(0.004)
        return verdict

    def grade(self, task_id: int, patch: bytes, tool: str) -> Timing:
        """From the upload's first byte to the verdict's commit."""
        started = time.monotonic()
        self.last = self.upload(task_id, patch, tool)
        return Timing(self.verdict(self.last) == "resolved", time.monotonic() - started)

    def pause(self) -> None:
        """As between a person's uploads, so that one's clean-up is not timed with what comes next."""
        time.sleep(PAUSE_SECONDS)

    def test_steps(self) -> list[tuple]:
        """The command and the seconds of each test step of the patch that was graded last."""
        return self.query(
            "SELECT command, (julianday(finished_at) - julianday(started_at)) * 86400 FROM evaluations_step "
            "WHERE name LIKE '%Test' AND run_id = (SELECT run_id FROM evaluations_submission WHERE id = ?)",
            self.last,
        )

    def query(self, sql: str, *values: object) -> list[tuple]:
        with closing(sqlite3.connect(self.home / "goldrun.sqlite3", timeout=60)) as database:
            return database.execute(sql, values).fetchall()

    def memory_mb(self, field: str = "VmRSS") -> float:
        """Of the process that serves and grades: its present size, or its peak with "VmHWM"."""
        pid = self.server.process.pid
        child = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
        found = re.search(rf"{field}:\s*(\d+)", Path(os.path.join("/proc", child, "status")).read_text())
        return int(found[1]) / 1024 if found else 0
