"""The diff viewer: `{% load diffs %}`, `{% diff_assets %}` in the head, then `{% diff_viewer %}`."""

from typing import Any

from django import template

from evaluations.models import Version
from webapp.presenters.diff_viewer import DiffOptions, viewer_context

register = template.Library()


@register.inclusion_tag("diffs/assets.html")
def diff_assets() -> dict[str, Any]:
    return {}


@register.inclusion_tag("diffs/options.html", takes_context=True)
def diff_options(context: template.Context) -> dict[str, Any]:
    """The switches for every viewer on the page."""
    return {"request": context["request"], "options": DiffOptions.of(context["request"])}


@register.inclusion_tag("diffs/viewer.html", takes_context=True)
def diff_viewer(
    context: template.Context,
    version: Version,
    old: str,
    new: str,
    title: str = "Changes",
    name: str = "diff",
    beside: str = "",
) -> dict[str, Any]:
    """Show two trees of the version's mirror. The caller has checked that the reader may see both.

    The files that the tree `beside` changes too come first, so that two viewers line up.
    """
    return viewer_context(context["request"], version, old, new, name, beside) | {"title": title}
