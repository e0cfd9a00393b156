"""Small parts that every page may use: `{% load parts %}`."""

import re
from datetime import datetime
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator
from django.utils.timesince import timesince

from evaluations.models import Role, Run, Submission, Task
from evaluations.services.people import permissions, visibility
from webapp import navigation
from webapp.presenters.durations import UNKNOWN, duration
from webapp.presenters.first_steps import guide
from webapp.presenters.flags import without_flags
from webapp.presenters.markdown import render_markdown

register = template.Library()
register.filter("markdown", render_markdown)
register.filter(permissions.may_administer)
register.filter(permissions.may_maintain)
register.filter("duration", duration)
register.filter(without_flags)


# Verdicts, test statuses and the states of runs and tasks, each with its colour and its sign.
LOOKS = {
    "resolved": "good tick",
    "passed": "good tick",
    "ready": "good tick",
    "finished": "good tick",
    "unresolved": "bad cross",
    "failed": "bad cross",
    "not_applied": "bad slash",
    "missing": "bad slash",
    "empty": "ring",
    "cancelled": "slash",
    "retired": "slash",
    "timed_out": "warn clock",
    "out_of_memory": "warn bang",
    "quarantined": "warn bang",
    "error": "fault bang",
    "running": "info spin",
    "validating": "info spin",
    "needs_review": "warn bang",
    "queued": "clock",
    "waiting": "clock",
    "pending": "clock",
}
LABELS = {
    "waiting": "Awaiting validation",
    "pending": "Not validated",
    "listed": "Scores only",
    "proposed": "Not accepted yet",
    "xfailed": "Expected failure",
    "xpassed": "Unexpected pass",
    "needs_review": "Needs review",
}


@register.simple_tag(takes_context=True)
def badge(
    context: template.Context, subject: Submission | Run | Task | str | None, label: str = ""
) -> SafeString:
    """The standing of a submission, run or task, or a verdict, status or state given by name."""
    name = _standing(subject)
    if name not in Run.OPEN and _is_sealed(context, subject):
        name = "sealed"
    if not name:
        return format_html('<span class="muted">{}</span>', UNKNOWN)
    label = label or LABELS.get(name) or name.replace("_", " ").capitalize()
    return format_html('<span class="badge {}">{}</span>', LOOKS.get(name, ""), label)


@register.simple_tag(takes_context=True)
def short_reason(context: template.Context, submission: Submission) -> str:
    """Why the submission has its verdict, cut to fit a list."""
    return Truncator(visibility.result_for(context["request"].user, submission).reason).chars(120)


def _is_sealed(context: template.Context, subject: object) -> bool:
    submission = subject.submission if isinstance(subject, Run) else subject
    if not isinstance(submission, Submission) or "request" not in context:
        return False
    return visibility.hides_result(context["request"].user, submission)


def _standing(subject: Submission | Run | Task | str | None) -> str:
    if isinstance(subject, Submission):
        if subject.verdict:
            return subject.verdict
        if subject.run and subject.run.status != Run.Status.FINISHED:
            return subject.run.status
        return "needs_review" if subject.needs_review else "not_graded"
    if isinstance(subject, Run):
        return subject.verdict or subject.status
    if isinstance(subject, Task):
        return subject.state
    return str(subject or "")


@register.simple_tag
def copy_button(text: str, label: str = "Copy") -> SafeString:
    return format_html(
        '<button type="button" class="small" data-copy="{}" aria-live="polite">{}</button>', text, label
    )


@register.simple_tag(takes_context=True)
def include_if_present(context: template.Context, *parts: str) -> str:
    """Render the template whose name is made of `parts`. A task type or kind of run need not have one."""
    assert context.template
    try:
        found = context.template.engine.get_template("".join(parts))
    except template.TemplateDoesNotExist:
        return ""
    with context.push():
        return found.render(context)


@register.filter
def dash(value: Any) -> Any:
    """Unknown is never zero."""
    return UNKNOWN if value is None or value == "" else value


@register.filter
def with_code(text: str) -> SafeString:
    """One line of plain text, with what stands between backticks set as code."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


@register.filter
def percent(share: float | None, places: int = 0) -> str:
    return f"{share:.{places}%}" if isinstance(share, int | float) else UNKNOWN


@register.filter
def ago(moment: datetime | None) -> str:
    if not moment:
        return UNKNOWN
    recent = abs((timezone.now() - moment).total_seconds()) < 60
    words = "just now" if recent else f"{timesince(moment, depth=1)} ago"
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', moment.isoformat(), f"{moment:%Y-%m-%d %H:%M} UTC", words
    )


@register.inclusion_tag("parts/site_navigation.html", takes_context=True)
def site_navigation(context: template.Context) -> dict[str, Any]:
    request = context.get("request")
    if request is None or not hasattr(request, "user"):
        return {}
    return {"request": request, "user": request.user, "links": navigation.site_links(request)}


@register.inclusion_tag("parts/benchmark_navigation.html", takes_context=True)
def benchmark_navigation(context: template.Context) -> dict[str, Any]:
    """A view can name the current section's route as `section` in its context."""
    request, section = context["request"], context.get("section") or ""
    menu = navigation.benchmark_links(request, navigation.MANAGE, section)
    return {
        "links": navigation.benchmark_links(request, navigation.SECTIONS, section),
        "menu": menu,
        "in_menu": any(link.current for link in menu),
    }


@register.inclusion_tag("parts/first_steps.html", takes_context=True)
def first_steps(context: template.Context) -> dict[str, Any]:
    request = context["request"]
    return (
        guide(request.benchmark, request.resolver_match.url_name) if request.role == Role.MAINTAINER else {}
    )
