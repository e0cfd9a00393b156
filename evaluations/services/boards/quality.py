"""Reads what is known of counted, resolved patches beside their verdicts."""

from django.db.models import Count, F, Q, QuerySet

from evaluations.models import Submission, Task
from evaluations.models.merge_reviews import MergeReview
from evaluations.scoring.sheet import Footprint, Votes
from evaluations.verdicts import Verdict


def counted_reviews(tasks: QuerySet[Task]) -> QuerySet[MergeReview]:
    """The answers on patches that are resolved and count now, and on today's gold."""
    of_submission = Q(submission__counted=True, submission__verdict=Verdict.RESOLVED)
    of_gold = Q(
        submission=None,
        version__gold_tree=F("task__version__gold_tree"),
        version__question_digest=F("task__version__question_digest"),
    )
    return MergeReview.objects.filter(of_submission | of_gold, task__in=tasks, would_merge__isnull=False)


def read_votes(tasks: QuerySet[Task]) -> list[Votes]:
    patches = counted_reviews(tasks).values_list("submission__tool", "task", "submission").order_by()
    rows = patches.annotate(
        yes=Count("pk", filter=Q(would_merge=True)),
        no=Count("pk", filter=Q(would_merge=False)),
        made_up=Count("pk", filter=Q(is_sample=True)),
    )
    return [Votes(tool, task, yes, no, bool(made_up)) for tool, task, _, yes, no, made_up in rows]


def read_footprints(tasks: QuerySet[Task]) -> list[Footprint]:
    resolved = Submission.objects.filter(
        task__in=tasks, counted=True, verdict=Verdict.RESOLVED, metrics__has_key="footprint"
    )
    rows = resolved.values_list("tool", "task", "metrics__footprint", "metrics__checks").iterator()
    return [
        Footprint(tool, task, **footprint, passes_checks=all(checks.values()) if checks else None)
        for tool, task, footprint, checks in rows
    ]
