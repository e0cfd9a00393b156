"""Finds the issue that a change fixed, through GitLab's REST API."""

import datetime
import re
import time
from collections.abc import Callable
from typing import Any, Self
from urllib.parse import quote, urlsplit

from evaluations.configuration import configured
from evaluations.mining.forges import MAX_ISSUES, Forge, Linked, comment_text, issue_text, time_of
from evaluations.mining.history import Change

PUBLIC_API = "https://gitlab.com/api/v4"

# A project may lie in groups within groups.
_ADDRESS = re.compile(
    r"(?:\w+://)?(?:[^/@]*@)?(?P<host>\w[\w.-]*)(?::\d+/|[:/])(?P<repo>[\w.-]+(?:/[\w.-]+?)+?)(?:\.git)?/?"
)
_CLOSING = r"\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):?\s+"


class GitLab(Forge):
    name = "GitLab"
    token_setting = "GOLDRUN_GITLAB_TOKEN"

    @classmethod
    def hosting(cls, git_url: str, wait: Callable[[float], object] = time.sleep) -> Self | None:
        """The client for a repository on the host that GOLDRUN_GITLAB_API_URL names, or else gitlab.com."""
        api_url = configured().gitlab_api_url or PUBLIC_API
        found = _ADDRESS.fullmatch(git_url)
        if found is None or found["host"].lower() != urlsplit(api_url).hostname:
            return None
        return cls(api_url, found["repo"], configured().gitlab_token, wait)

    @property
    def project_url(self) -> str:
        return f"{self.api_url}/projects/{quote(self.repo, safe='')}"

    def linked(self, change: Change) -> Linked:
        request = self._merge_request(change)
        number = request["iid"] if isinstance(request.get("iid"), int) else None
        started = min(change.started_at, time_of(request.get("created_at")) or change.started_at)
        closed = self._list(f"merge_requests/{number}/closes_issues") if number else ()
        numbers = [each.get("iid") for each in closed if each.get("project_id") == request.get("project_id")]
        said = [request.get("title"), request.get("description")]
        text = "\n".join(filter(None, [*said, *(each.message for each in [change.commit, *change.branch])]))
        numbers += self._named_in(
            text, _CLOSING, rf"#|https?://[^/\s]+/{re.escape(self.repo)}/(?:-/)?issues/"
        )
        wanted = [each for each in dict.fromkeys(numbers) if isinstance(each, int)][:MAX_ISSUES]
        issues = (self._issue(each, started) for each in wanted)
        return Linked(number, "\n\n---\n\n".join(filter(None, issues)))

    def _merge_request(self, change: Change) -> dict[str, Any]:
        # In GitLab `#12` is always an issue, and `!12` a merge request.
        if found := re.search(r"(?m)^See merge request \S*!(\d{1,8})$", change.commit.message):
            return self._object(f"merge_requests/{found[1]}")
        requests = self._list(f"repository/commits/{change.commit.id}/merge_requests")
        return next((each for each in requests if each.get("state") == "merged"), {})

    def _issue(self, number: int, started: datetime.datetime) -> str:
        issue = self._object(f"issues/{number}")
        if not issue or issue.get("confidential"):  # Every evaluator reads a prompt.
            return ""
        # Even a public project's comments need a token.
        has_notes = issue.get("user_notes_count") != 0 and "Authorization" in self.headers
        comments = []
        for note in self._list(f"issues/{number}/notes") if has_notes else ():
            written = time_of(note.get("created_at"))
            hidden = any(note.get(mark) for mark in ("system", "internal", "confidential"))
            by_bot = (note.get("author") or {}).get("bot")
            if written and written < started and note.get("body") and not (hidden or by_bot):
                comments.append((written, comment_text(written, note["body"])))
        return issue_text(
            [issue.get("title"), issue.get("description"), *(text for _, text in sorted(comments))]
        )
