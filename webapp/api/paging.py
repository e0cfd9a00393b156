from typing import Any

from ninja import Field, Schema
from ninja.pagination import PaginationBase


class Pages(PaginationBase):
    """`@paginate(Pages)` answers {"items": [...], "count": all of them}."""

    class Input(Schema):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, le=2**31)

    def paginate_queryset(
        self, queryset: Any, pagination: Input, *args: Any, **params: Any
    ) -> dict[str, Any]:
        items = queryset[pagination.offset : pagination.offset + pagination.limit]
        return {"items": items, "count": self._items_count(queryset)}
