"""Choosing the release of Python or Node that fits a project and its date."""

import datetime
import re
from collections.abc import Collection, Mapping

from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.project import Project

UNDATED = datetime.date(2024, 11, 1)  # A task with no date gets the interpreters of this day.
SETTLING = datetime.timedelta(days=90)  # Packages take a while to catch up with a new interpreter.


def choose_release(
    project: Project,
    released: Mapping[int, datetime.date],
    allowed: Collection[int],
    pinned: int | None,
    listed: Collection[int] = (),
) -> int:
    """The pinned release, else the newest that the project lists, else the newest of its day.

    `allowed` are the releases that its manifest accepts. If that is none of them, the manifest is ignored.
    """
    day = project.date or UNDATED
    choices = sorted(allowed or released)
    tested = [each for each in choices if each in listed and released[each] <= day]
    settled = [each for each in choices if released[each] + SETTLING <= day]
    best = max(tested or settled or choices[:1])
    if pinned and (pinned in choices or pinned > max(released)):
        best = pinned
    if project.fallback == Fallback.OLDEST_INTERPRETER:
        # With no stated floor, a release that was long out of use by then would only waste an install.
        in_use = [each for each in choices if (day - released[each]).days < 6 * 365]
        return min([best, *(tested or in_use)])
    if project.fallback == Fallback.NEWER_INTERPRETER:
        newer = [each for each in choices if each > best]
        return max([each for each in newer if released[each] <= day] or newer[:1] or [best])
    return best


def pinned_version(project: Project, files: Collection[str], tool: str) -> str:
    """The first version in one of these files, else the one that asdf or mise is told for the tool."""
    for name in files:
        if found := re.search(r"^[ \t]*([^#\s]+)", project.text(name), re.MULTILINE):
            return found[1]
    settings = "\n".join(map(project.text, (".tool-versions", "mise.toml", ".mise.toml")))
    found = re.search(rf"""^(?:{tool})[ \t=\["']+([\w./-]+)""", settings, re.MULTILINE)
    return found[1] if found else ""
