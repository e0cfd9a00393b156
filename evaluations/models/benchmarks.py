"""Benchmarks, who may use them, and the tools that they compare."""

from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.urls import reverse

from evaluations.errors import Archived
from evaluations.models.fields import AnyTextField

if TYPE_CHECKING:
    from evaluations.setups import Setup

SAMPLE_SLUG = "sample"


class Benchmark(models.Model):
    slug = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=200)
    description = AnyTextField(blank=True)
    public = models.BooleanField(default=False)
    archived = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="It can be read, but not changed."
    )
    hides_patches = models.BooleanField(
        default=False, db_default=False, help_text="From whoever has not handed in their task."
    )
    config = AnyTextField(blank=True, help_text="The text of benchmark.toml.")
    config_folder = models.TextField(
        blank=True, editable=False, help_text="Where the config's relative paths start."
    )
    lenient = models.BooleanField(
        default=False, editable=False, help_text='The config says apply = "lenient".'
    )
    bundled = models.BooleanField(
        default=False, editable=False, help_text="Holds Goldrun's sample tasks alone."
    )
    revision = models.PositiveBigIntegerField(
        default=0, editable=False, help_text="Rises whenever a leaderboard may have changed."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("benchmark", args=[self.slug])

    @classmethod
    def at_slug(cls, slug: str) -> "Benchmark | None":
        """The benchmark that has this slug, or else the one that last had it."""
        return cls.objects.filter(slug=slug).first() or cls.objects.filter(former_slugs__slug=slug).first()

    def refuse_if_archived(self) -> None:
        if self.archived:
            raise Archived(
                f"{self} is archived, so it cannot be changed. A maintainer can reopen it under Settings."
            )

    @classmethod
    def touch(cls, pk: int) -> None:
        """Have boards read afresh. Call it last in a transaction: it locks a row that many share."""
        cls.objects.filter(pk=pk).update(revision=models.F("revision") + 1)


class FormerSlug(models.Model):
    """Keeps a benchmark's old links and scripts working, until another benchmark takes the slug."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="former_slugs")
    slug = models.SlugField(max_length=80, unique=True)

    def __str__(self) -> str:
        return self.slug


class Role(models.IntegerChoices):
    VIEWER = 1
    EVALUATOR = 2
    MAINTAINER = 3


class Membership(models.Model):
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role.choices)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "user"], name="one_role_per_benchmark")]

    def __str__(self) -> str:
        return f"{self.user} in {self.benchmark}"


class Tool(models.Model):
    """An assistant with its model and version: one leaderboard row."""

    name = models.CharField(max_length=200, unique=True)
    spelling_digest = models.CharField(  # noqa: DJ001 (nulls do not collide)
        max_length=64,
        null=True,
        unique=True,
        editable=False,
        help_text="Keeps two spellings of a name from being added at once. Older tools have none.",
    )
    merged_names = models.JSONField(
        default=list, db_default=[], editable=False, help_text="Those of the tools merged into it."
    )
    added_by = models.ManyToManyField(
        settings.AUTH_USER_MODEL,
        editable=False,
        related_name="+",
        help_text="Who added it again, not seeing the benchmarks that use it.",
    )
    model = models.CharField(max_length=200, blank=True)
    version = models.CharField(max_length=100, blank=True)
    mode = models.CharField(max_length=100, blank=True)
    cutoff = models.DateField("model's cut-off date", null=True, blank=True)
    web_access = models.BooleanField(null=True, blank=True, help_text="As declared by whoever ran it.")
    stored_setup = models.JSONField(default=dict, db_default={}, editable=False)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def setup(self) -> "Setup":
        from evaluations.setups import Setup  # Here, so that commands start without git's plumbing.

        return Setup.from_json(self.stored_setup)
