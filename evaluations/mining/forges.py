"""What the REST APIs of the sites that host repositories have in common."""

from __future__ import annotations

import datetime
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import requests

from evaluations.errors import InputError

if TYPE_CHECKING:
    from evaluations.mining.history import Change

TIMEOUT_SECONDS = 20
TRIES = 4
MAX_WAIT_SECONDS = 120
MAX_PAGES = 20
MAX_ISSUES = 3


class Unavailable(Exception):
    """The site cannot be asked, so prompts have to come from commit messages."""


class RateLimited(Exception):
    """The site will answer again, but not soon enough to wait for."""


@dataclass(frozen=True)
class Linked:
    pull_number: int | None = None
    prompt: str = ""


class Forge(ABC):
    name: str
    token_setting: str
    media_type = "application/json"

    def __init__(self, api_url: str, repo: str, token: str, wait: Callable[[float], object]) -> None:
        self.api_url, self.repo, self.wait = api_url.rstrip("/"), repo, wait
        self.headers = {"Accept": self.media_type, "User-Agent": "goldrun"}
        self._visible = False  # Whether the site has shown that the repository is there.
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    @property
    @abstractmethod
    def project_url(self) -> str: ...

    @abstractmethod
    def linked(self, change: Change) -> Linked:
        """The change's pull request, and the text of the issues that it closes as they stood before it."""

    def _named_in(self, text: str, verb: str, prefix: str) -> list[int]:
        text = re.sub(r"(?s)<!--.*?(-->|\Z)", "", text)  # Templates give "Fixes #123" as an example.
        found = re.findall(rf"{verb}(?:issue\s+)?(?:{prefix})(\d{{1,9}})\b", text, re.IGNORECASE)
        return list(dict.fromkeys(map(int, found)))[:MAX_ISSUES]

    def _object(self, path: str) -> dict[str, Any]:
        found, _ = self._get(f"{self.project_url}/{path}")
        return found if isinstance(found, dict) else {}

    def _list(self, path: str) -> Iterator[dict[str, Any]]:
        url = f"{self.project_url}/{path}?per_page=100"
        for _ in range(MAX_PAGES):
            found, url = self._get(url)
            yield from (item for item in found if isinstance(item, dict)) if isinstance(found, list) else ()
            if not url.startswith(f"{self.api_url}/"):  # The token goes to no other host.
                return

    def _get(self, url: str) -> tuple[Any, str]:
        """The answer, or None if there is no such thing, and the next page's URL."""
        found, following = self._ask(url)
        # A site answers 404 for all of a repository that the caller may not see.
        if found is None and not self._visible and self._ask(self.project_url)[0] is None:
            has_token = "Authorization" in self.headers
            advice = f"give {self.token_setting} access to it" if has_token else f"set {self.token_setting}"
            raise Unavailable(f"{self.name} does not show {self.repo}. If it is private, {advice}.")
        self._visible = True
        return found, following

    def _ask(self, url: str) -> tuple[Any, str]:
        for attempt in range(1, TRIES + 1):
            try:
                response = requests.get(url, headers=self.headers, timeout=TIMEOUT_SECONDS)
                if response.ok:
                    return response.json(), response.links.get("next", {}).get("url", "")
            except requests.RequestException as error:
                raise Unavailable(f"{self.name}'s API did not answer ({type(error).__name__}).") from error
            if response.status_code in (404, 410, 422):
                return None, ""
            if response.status_code == 401:
                raise InputError(f"{self.name} refused {self.token_setting}. Give a valid token, or none.")
            seconds = _rate_limit_seconds(response)
            if seconds is not None and (seconds > MAX_WAIT_SECONDS or attempt == TRIES):
                advice = "" if "Authorization" in self.headers else f" {self.token_setting} raises the limit."
                raise RateLimited(f"{self.name}'s rate limit is used up for {seconds // 60 + 1} min.{advice}")
            if seconds is None and (response.status_code < 500 or attempt == TRIES):
                break
            self.wait(attempt if seconds is None else seconds)
        raise Unavailable(f"{self.name}'s API answered {response.status_code}.")


def comment_text(written: datetime.datetime, body: str) -> str:
    return f"**Comment, {written:%Y-%m-%d}:**\n\n{body}"


def issue_text(parts: Iterable[object]) -> str:
    return "\n\n".join(str(part).replace("\r\n", "\n").strip() for part in parts if part)


def _rate_limit_seconds(response: requests.Response) -> int | None:
    if response.status_code not in (403, 429):
        return None
    if (after := response.headers.get("Retry-After", "")).isdecimal():
        return int(after)
    reset = response.headers.get("X-RateLimit-Reset", "")
    if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - int(time.time()), 0) + 1
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def time_of(written: object) -> datetime.datetime | None:
    try:
        moment = datetime.datetime.fromisoformat(str(written))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC)
