"""A result as one square for each attempt, each linking to its submission."""

from functools import lru_cache

from django.urls import reverse
from django.utils.html import escape
from django.utils.safestring import SafeString

from evaluations.scoring import wording
from evaluations.scoring.sheet import Line, Result

MOST_SQUARES = 10
LOOKS = {
    "resolved": ("good", "✓"),
    "timed_out": ("warn", "T"),
    "out_of_memory": ("warn", "M"),
    "error": ("fault", "!"),
    "sealed": ("info", "?"),
    "": ("info", "…"),
}
FAILED = ("bad", "✕")
NOT_ATTEMPTED = SafeString('<span class="square none" role="img" aria-label="Not attempted">·</span>')


def squares(line: Line, place: int) -> SafeString:
    result, ids = line.results[place], line.submissions[place]
    if result is None:
        return NOT_ATTEMPTED
    if not ids:
        return _reported(result)
    before, after = _submission_address()
    links = []
    for attempt, pk in zip(result.attempts[:MOST_SQUARES], ids, strict=False):
        tone, sign = LOOKS.get(attempt.verdict, FAILED)
        label = escape(wording.outcome_label(attempt.outcome))
        names = f'title="{label}" aria-label="{label}"'
        links.append(f'<a class="square {tone}" href="{before}{pk:d}{after}" {names}>{sign}</a>')
    if result.declared > len(links):
        links.append(f'<span class="small muted">{wording.result_text(result)}</span>')
    return SafeString("".join(links))


def _reported(result: Result) -> SafeString:
    whole = {1.0: LOOKS["resolved"], 0.0: FAILED}
    tone, sign = whole.get(result.score, ("warn", f"{result.score * 100:.0f}"))
    label = wording.result_text(result)
    return SafeString(
        f'<span class="square reported {tone}" role="img" title="{label}" aria-label="{label}">{sign}</span>'
    )


@lru_cache(maxsize=1)
def _submission_address() -> tuple[str, str]:
    """Reversing a route for each of thousands of squares would be most of the page's time."""
    before, _, after = reverse("submission", args=[0]).rpartition("0")
    return before, after
