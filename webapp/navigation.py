"""The links of the page header. A link shows when its view's own rule lets the reader in."""

from dataclasses import dataclass
from functools import lru_cache

from django.http import HttpRequest
from django.urls import resolve, reverse

from evaluations.models import Role
from evaluations.services.people import permissions
from webapp.access import Request, Rule

SECTIONS = {
    "benchmark": "Tasks",
    "leaderboards": "Leaderboards",
    "evaluate": "Evaluate",
    "submissions": "Submissions",
    "review_queue": "Review",
    "blind_review": "Blind review",
}
MANAGE = {
    "import": "Import",
    "mine": "Mine a repository",
    "curate": "Curate",
    "recipes": "Recipes",
    "health": "Task health",
    "assistants": "Assistants",
    "members": "Members",
    "export": "Export",
    "benchmark_settings": "Settings",
}
SITE = {"home": "Benchmarks", "tools": "Tools", "queue": "Queue", "account": "Account"}

# The sections of pages whose address does not begin with their section's.
SECTION_OF = {
    "benchmark": "benchmark",
    "task": "benchmark",
    "upload": "benchmark",
    "workspace": "evaluate",
    "submission": "submissions",
    "leaderboard": "leaderboards",
}


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    current: bool = False


def benchmark_links(request: Request, labels: dict[str, str], section: str = "") -> list[Link]:
    match = request.resolver_match
    section = section or SECTION_OF.get((match and match.url_name) or "", "")
    links = []
    for name, label in labels.items():
        if url := _open_url(request, name, request.benchmark.slug):
            current = name == section if section else name != "benchmark" and request.path.startswith(url)
            links.append(Link(label, url, current))
    return links


def site_links(request: HttpRequest) -> list[Link]:
    links = [Link(label, url) for name, label in SITE.items() if (url := _open_url(request, name))]
    if permissions.may_administer(request.user):
        links.append(Link("Database admin", reverse("admin:index")))
    return links


def _open_url(request: HttpRequest, name: str, *args: str) -> str:
    """The route's address, or "" if it is closed to this reader."""
    url, rule = _route(name, *args)
    if isinstance(rule, Role):
        return url if getattr(request, "role", 0) >= rule else ""
    return url if rule != Rule.ADMINISTRATOR or permissions.may_administer(request.user) else ""


@lru_cache(maxsize=1024)
def _route(name: str, *args: str) -> tuple[str, Role | Rule]:
    url = reverse(name, args=args)
    return url, getattr(resolve(url).func, "rule", Rule.ANYONE)
