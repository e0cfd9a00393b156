"""The evaluator's commands against a server's API."""

import time
from collections.abc import Iterator, Sequence
from typing import IO, Any

import requests

from evaluations.errors import InputError, NotADiff, NotApplied, PlatformError
from evaluations.formats.files.rows import read_bytes
from evaluations.patches.parsing import parse_patch
from webapp.commandline.evaluator.site import Answer, Row, TaskRef

TIMEOUT_SECONDS = (15, 300)
PAGE = 1000


class Forbidden(InputError):
    """The token's user may not do that."""


class Server:
    def __init__(self, url: str, token: str, slug: str | None) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError("GOLDRUN_URL must be like https://goldrun.example.com.")
        if not (token and token.isascii() and token.isprintable()):
            raise InputError("Set GOLDRUN_TOKEN beside GOLDRUN_URL. Your account page makes a token.")
        self._url, self._token = url.rstrip("/"), token
        self._session = requests.Session()
        self._session.auth = self._sign  # In place of a header, which a .netrc file would replace.
        rows = list(self._all("benchmarks"))
        slugs = [row["slug"] for row in rows]
        if slug not in slugs:
            slug = next((row["slug"] for row in rows if slug in row.get("former_slugs", ())), slug)
        candidates = [slug] if slug else [each for each in slugs if each != "sample"] or slugs
        if len(candidates) != 1 or candidates[0] not in slugs:
            raise InputError(f"Say which benchmark with --benchmark. You have: {', '.join(slugs) or 'none'}.")
        self.benchmark = candidates[0]

    def tasks(self) -> list[TaskRef]:
        rows = self._all(f"benchmarks/{self.benchmark}/tasks")
        return [
            TaskRef(row["id"], row["key"], row["task_type"], row["repo"], row["task_num"]) for row in rows
        ]

    def take(self, task: TaskRef, tool: str) -> None:
        self._json("POST", f"tasks/{task.id}/workspaces", data={"tool": tool})

    def start(self, task: TaskRef, tool: str) -> Row:
        return self._json("GET", f"tasks/{task.id}/start", params={"tool": tool})

    def write_bundle(self, task: TaskRef, tool: str, out: IO[bytes]) -> None:
        out.write(self._call("GET", f"tasks/{task.id}/start.bundle", params={"tool": tool}).content)

    def grade(self, answers: Sequence[Answer], *, again: bool) -> Iterator[Row]:
        if again:
            raise InputError(
                "--retest works on a local data folder. On a server, use the page's Rerun button."
            )
        patches = [_read(answer) for answer in answers]
        rows = [
            self._json(
                "POST",
                f"tasks/{answer.task.id}/submissions",
                data={"tool": answer.tool, "record_not_applied": "true"},
                files={"patch": ("answer.patch", patch)},
            )
            for answer, patch in zip(answers, patches, strict=True)
        ]
        for row in rows:
            pause = 0.2
            while not row["finished"]:
                time.sleep(pause := min(pause * 1.5, 3))
                row = self._json("GET", f"submissions/{row['id']}")
            yield {"submission": row.pop("id"), **row}

    def log(self, task: TaskRef, row: Row, *, open_gold: bool) -> bytes | None:
        if open_gold:
            self._call("POST", f"tasks/{task.id}/gold")
        try:
            return self._call("GET", f"runs/{row['run']}/log").content
        except Forbidden:
            return None

    def _sign(self, request: Any) -> Any:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _all(self, route: str) -> list[Row]:
        rows: list[Row] = []
        while True:
            page = self._json("GET", route, params={"limit": PAGE, "offset": len(rows)})
            rows += page["items"]
            if not page["items"] or len(rows) >= page["count"]:
                return rows

    def _json(self, method: str, route: str, **options: Any) -> Row:
        return self._decode(self._call(method, route, **options))

    def _decode(self, response: requests.Response) -> Row:
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            status = response.status_code
            raise InputError(
                f"{self._url} does not answer as Goldrun does ({status}). Check GOLDRUN_URL."
            ) from None

    def _call(self, method: str, route: str, **options: Any) -> requests.Response:
        while True:
            try:
                response = self._session.request(
                    method,
                    f"{self._url}/api/{route}",
                    timeout=TIMEOUT_SECONDS,
                    allow_redirects=False,
                    **options,
                )
            except requests.RequestException as error:
                raise PlatformError(f"Cannot reach {self._url}. Check GOLDRUN_URL. {error}") from None
            wait = response.headers.get("Retry-After", "")
            if response.status_code != 429 or not wait.isdecimal():
                break
            time.sleep(min(int(wait), 60))
        if response.status_code < 300:
            return response
        if response.status_code >= 500:
            raise PlatformError(f"{self._url} failed with status {response.status_code}. Try again.")
        if response.status_code == 401:
            raise InputError("The server does not know GOLDRUN_TOKEN. Your account page makes a new token.")
        raise (Forbidden if response.status_code == 403 else InputError)(self._decode(response).get("detail"))


def _read(answer: Answer) -> bytes:
    """A patch that does not apply is a verdict, but text that is no diff is a mistake, and is not sent."""
    patch = read_bytes(answer.path, str(answer.path), "patch_mb")
    try:
        parse_patch(patch)
    except NotApplied as error:
        if isinstance(error, NotADiff):
            raise InputError(f"{answer.path}: {error}") from None
    return patch
