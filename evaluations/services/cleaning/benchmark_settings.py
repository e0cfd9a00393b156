"""Renaming and archiving a benchmark."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from evaluations.errors import InputError
from evaluations.models import SAMPLE_SLUG, Benchmark, Run
from evaluations.models.assistants import Launch
from evaluations.models.benchmarks import FormerSlug
from evaluations.services.people import changes
from evaluations.wording import count


@transaction.atomic
def change(
    benchmark: Benchmark,
    user: User | None,
    *,
    name: str | None = None,
    slug: str | None = None,
    description: str | None = None,
    archived: bool | None = None,
) -> bool:
    """Change what is given. Returns whether anything differed."""
    benchmark.refresh_from_db(from_queryset=Benchmark.objects.select_for_update(no_key=True))
    given = {"name": name and name.strip(), "slug": slug, "description": description, "archived": archived}
    new = {field: value for field, value in given.items() if value not in (None, getattr(benchmark, field))}
    for field in sorted(new.keys() & {"name", "slug"}):
        _check(field, str(new[field]))
    said = {
        "name": f"renamed it from {benchmark.name} to {given['name']}.",
        "slug": f"changed its slug from {benchmark.slug} to {slug}.",
        "description": "changed its description.",
        "archived": "archived it." if archived else "reopened it.",
    }
    if "slug" in new:
        _leave_slug(benchmark, str(slug))
    if new.get("archived"):
        _check_idle(benchmark)
    try:
        Benchmark.objects.filter(pk=benchmark.pk).update(**new)
    except IntegrityError:
        raise InputError(f"Another benchmark has the slug {slug}. Choose a different one.") from None
    for field in new:
        changes.record(benchmark, user, said[field])
    benchmark.refresh_from_db()
    return bool(new)


def _check(field: str, value: str) -> None:
    try:
        if not value.isprintable():
            raise ValidationError("It holds a character that cannot be printed.")
        Benchmark._meta.get_field(field).clean(value, None)  # type: ignore[union-attr]
    except ValidationError as error:
        raise InputError(f"The {field} {value[:60]!r} will not do. {' '.join(error.messages)}") from error


def _leave_slug(benchmark: Benchmark, slug: str) -> None:
    if SAMPLE_SLUG in (slug, benchmark.slug):
        raise InputError(f"The slug {SAMPLE_SLUG} is kept for the sample benchmark, which can have no other.")
    FormerSlug.objects.filter(slug=slug).delete()
    FormerSlug.objects.update_or_create(slug=benchmark.slug, defaults={"benchmark": benchmark})


def _check_idle(benchmark: Benchmark) -> None:
    if runs := benchmark.runs.filter(status__in=Run.OPEN).count():
        raise InputError(
            f"{benchmark} has {count(runs, 'run')} under way, whose results would change it. "
            "Wait for them, or cancel them on the Queue page, and then archive it."
        )
    if benchmark.launches.filter(state=Launch.State.RUNNING).exists():
        raise InputError(f"An assistant is working on {benchmark}. Cancel its launch, and then archive it.")
