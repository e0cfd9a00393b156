"""Invitations, sign-in links and API tokens. Each secret is shown once, and only its digest is stored."""

from django.conf import settings
from django.db import models

from evaluations.models.benchmarks import Benchmark, Role, Tool


class SignInLink(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class Invitation(models.Model):
    """Gives one person a role in a benchmark, with a new account if they have none."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role.choices)
    note = models.CharField(max_length=200, blank=True, help_text="Whom it is for.")
    digest = models.CharField(max_length=64, unique=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()


class ApiToken(models.Model):
    """Acts as its user. With a tool, it can hand in work for that tool alone."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    tool = models.ForeignKey(Tool, models.CASCADE, null=True, blank=True, related_name="+")
    name = models.CharField(max_length=200, blank=True)
    prefix = models.CharField(max_length=12, help_text="Its first characters, to tell it from the others.")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.prefix}…"
