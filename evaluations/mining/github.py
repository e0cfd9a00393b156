"""Finds the issue that a change fixed, through GitHub's REST API."""

import datetime
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from evaluations.configuration import configured
from evaluations.mining.forges import Forge, Linked, comment_text, issue_text, time_of
from evaluations.mining.history import Change

PUBLIC_API = "https://api.github.com"

_ADDRESS = re.compile(
    r"(?:\w+://)?(?:[^/@]*@)?(?P<host>\w[\w.-]*)(?::\d+/|[:/])(?P<repo>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_CLOSING = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"


class GitHub(Forge):
    name = "GitHub"
    token_setting = "GOLDRUN_GITHUB_TOKEN"
    media_type = "application/vnd.github+json"

    @classmethod
    def hosting(cls, git_url: str, wait: Callable[[float], object] = time.sleep) -> "GitHub | None":
        """The client for a repository on github.com, or on the host that GOLDRUN_GITHUB_API_URL names."""
        api_url = configured().github_api_url or PUBLIC_API
        found = _ADDRESS.fullmatch(git_url)
        hosts = ("github.com", "www.github.com", (urlsplit(api_url).hostname or "").removeprefix("api."))
        if found is None or found["host"].lower() not in hosts:
            return None
        return cls(api_url, found["repo"], configured().github_token, wait)

    @property
    def project_url(self) -> str:
        return f"{self.api_url}/repos/{self.repo}"

    def linked(self, change: Change) -> Linked:
        pull = self._pull(change)
        started = min(change.started_at, time_of(pull.get("created_at")) or change.started_at)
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
        return self._named_in(text, _CLOSING, rf"#|GH-|{repo}#|https?://[^/\s]+/{repo}/issues/")

    def _issue(self, number: int, started: datetime.datetime) -> str:
        issue = self._object(f"issues/{number}")
        if not issue or "pull_request" in issue:  # A pull request's text describes the fix itself.
            return ""
        parts = [issue.get("title"), issue.get("body")]
        for comment in self._list(f"issues/{number}/comments") if issue.get("comments") != 0 else []:
            written = time_of(comment.get("created_at"))
            by_bot = (comment.get("user") or {}).get("type") == "Bot"
            if written and written < started and not by_bot and comment.get("body"):
                parts.append(comment_text(written, comment["body"]))
        return issue_text(parts)
