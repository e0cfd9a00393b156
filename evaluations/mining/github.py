"""Finds the issue that a change fixed, through GitHub's REST API."""

import datetime
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests

from evaluations.configuration import configured
from evaluations.errors import InputError
from evaluations.mining.history import Change

PUBLIC_API = "https://api.github.com"
TIMEOUT_SECONDS = 20
TRIES = 4
MAX_WAIT_SECONDS = 120
MAX_PAGES = 20
MAX_ISSUES = 3

_ADDRESS = re.compile(
    r"(?:\w+://)?(?:[^/@]*@)?(?P<host>\w[\w.-]*)(?::\d+/|[:/])(?P<repo>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_CLOSING = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:issue\s+)?"


class Unavailable(Exception):
    """GitHub cannot be asked, so prompts have to come from commit messages."""


class RateLimited(Exception):
    """GitHub will answer again, but not soon enough to wait for."""


@dataclass(frozen=True)
class Linked:
    pull_number: int | None = None
    prompt: str = ""


class GitHub:
    def __init__(self, api_url: str, repo: str, token: str, wait: Callable[[float], object]) -> None:
        self.api_url, self.repo, self.wait = api_url.rstrip("/"), repo, wait
        self.headers = {"Accept": "application/vnd.github+json", "User-Agent": "goldrun"}
        self._visible = False  # Whether GitHub has shown that the repository is there.
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    @classmethod
    def hosting(cls, git_url: str, wait: Callable[[float], object] = time.sleep) -> "GitHub | None":
        """The client for a repository on github.com, or on the host that GOLDRUN_GITHUB_API_URL names."""
        api_url = configured().github_api_url or PUBLIC_API
        found = _ADDRESS.fullmatch(git_url)
        hosts = ("github.com", "www.github.com", (urlsplit(api_url).hostname or "").removeprefix("api."))
        if found is None or found["host"].lower() not in hosts:
            return None
        return cls(api_url, found["repo"], configured().github_token, wait)

    def linked(self, change: Change) -> Linked:
        """The change's pull request, and the text of the issues that it closes as they stood before it."""
        pull = self._pull(change)
        started = min(change.started_at, _time(pull.get("created_at")) or change.started_at)
        said = [pull.get("title"), pull.get("body"), *(c.message for c in [change.commit, *change.branch])]
        issues = (self._issue(number, started) for number in self._closed_by("\n".join(filter(None, said))))
        number = pull.get("number")
        return Linked(number if isinstance(number, int) else None, "\n\n---\n\n".join(filter(None, issues)))

    def _pull(self, change: Change) -> dict[str, Any]:
        if number := change.commit.pull_number:
            return self._object(f"pulls/{number}")
        pulls = self._list(f"commits/{change.commit.id}/pulls")
        return next((pull for pull in pulls if pull.get("merged_at")), {})

    def _closed_by(self, text: str) -> list[int]:
        repo = re.escape(self.repo)
        reference = rf"(?:#|GH-|{repo}#|https?://[^/\s]+/{repo}/issues/)(\d{{1,9}})\b"
        text = re.sub(r"(?s)<!--.*?(-->|\Z)", "", text)  # Templates give "Fixes #123" as an example.
        return list(dict.fromkeys(map(int, re.findall(_CLOSING + reference, text, re.I))))[:MAX_ISSUES]

    def _issue(self, number: int, started: datetime.datetime) -> str:
        issue = self._object(f"issues/{number}")
        if not issue or "pull_request" in issue:  # A pull request's text describes the fix itself.
            return ""
        parts = [issue.get("title"), issue.get("body")]
        for comment in self._list(f"issues/{number}/comments") if issue.get("comments") != 0 else []:
            written = _time(comment.get("created_at"))
            by_bot = (comment.get("user") or {}).get("type") == "Bot"
            if written and written < started and not by_bot and comment.get("body"):
                parts.append(f"**Comment, {written:%Y-%m-%d}:**\n\n{comment['body']}")
        return "\n\n".join(str(part).replace("\r\n", "\n").strip() for part in parts if part)

    def _object(self, path: str) -> dict[str, Any]:
        found, _ = self._get(f"{self.api_url}/repos/{self.repo}/{path}")
        return found if isinstance(found, dict) else {}

    def _list(self, path: str) -> Iterator[dict[str, Any]]:
        url = f"{self.api_url}/repos/{self.repo}/{path}?per_page=100"
        for _ in range(MAX_PAGES):
            found, url = self._get(url)
            yield from (item for item in found if isinstance(item, dict)) if isinstance(found, list) else ()
            if not url.startswith(f"{self.api_url}/"):  # The token goes to no other host.
                return

    def _get(self, url: str) -> tuple[Any, str]:
        """The answer, or None if there is no such thing, and the next page's URL."""
        found, following = self._ask(url)
        # GitHub answers 404 for all of a repository that the caller may not see.
        if found is None and not self._visible and self._ask(f"{self.api_url}/repos/{self.repo}")[0] is None:
            advice = (
                "give GOLDRUN_GITHUB_TOKEN access to it"
                if "Authorization" in self.headers
                else "set GOLDRUN_GITHUB_TOKEN"
            )
            raise Unavailable(f"GitHub does not show {self.repo}. If it is private, {advice}.")
        self._visible = True
        return found, following

    def _ask(self, url: str) -> tuple[Any, str]:
        for attempt in range(1, TRIES + 1):
            try:
                response = requests.get(url, headers=self.headers, timeout=TIMEOUT_SECONDS)
                if response.ok:
                    return response.json(), response.links.get("next", {}).get("url", "")
            except requests.RequestException as error:
                raise Unavailable(f"GitHub's API did not answer ({type(error).__name__}).") from error
            if response.status_code in (404, 410, 422):
                return None, ""
            if response.status_code == 401:
                raise InputError("GitHub refused GOLDRUN_GITHUB_TOKEN. Give a valid token, or none.")
            seconds = _rate_limit_seconds(response)
            if seconds is not None and (seconds > MAX_WAIT_SECONDS or attempt == TRIES):
                advice = "" if "Authorization" in self.headers else " GOLDRUN_GITHUB_TOKEN raises the limit."
                raise RateLimited(f"GitHub's rate limit is used up for {seconds // 60 + 1} min.{advice}")
            if seconds is None and (response.status_code < 500 or attempt == TRIES):
                break
            self.wait(attempt if seconds is None else seconds)
        raise Unavailable(f"GitHub's API answered {response.status_code}.")


def _rate_limit_seconds(response: requests.Response) -> int | None:
    if response.status_code not in (403, 429):
        return None
    if (after := response.headers.get("Retry-After", "")).isdecimal():
        return int(after)
    reset = response.headers.get("X-RateLimit-Reset", "")
    if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - int(time.time()), 0) + 1
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _time(written: object) -> datetime.datetime | None:
    try:
        moment = datetime.datetime.fromisoformat(str(written))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC)
