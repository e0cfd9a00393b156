"""Values from a query string, which anyone may have mistyped."""

from django.http import HttpRequest

from evaluations.models.fields import storable


def whole_number(request: HttpRequest, name: str, default: int = 0) -> int:
    value = request.GET.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 16 else default


def words(request: HttpRequest, name: str) -> str:
    """Text that is safe to compare with a column."""
    return storable(request.GET.get(name, "").strip()[:1000])
