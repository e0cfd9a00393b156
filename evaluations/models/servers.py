"""Processes that use the database and take no runs."""

from django.db import models
from django.utils import timezone


class Server(models.Model):
    """A process that serves the site or follows the schedule, and when it last answered."""

    name = models.CharField(max_length=200, unique=True)
    host = models.CharField(max_length=200)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name
