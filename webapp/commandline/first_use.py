"""The user whom the first use of a data folder creates."""

from django.contrib.auth.models import User


def administrator() -> User | None:
    """The user in whose name commands act."""
    return User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
