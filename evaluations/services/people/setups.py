"""Giving a tool its set-up, which is part of what its leaderboard row stands for."""

from django.db import transaction

from evaluations.errors import InputError
from evaluations.models import Tool
from evaluations.services.people.tools import benchmarks_using
from evaluations.setups import Setup


def is_fixed(tool: Tool) -> bool:
    """Whether work has been done or begun under its set-up."""
    return bool(tool.pk) and benchmarks_using(tool).exists()


@transaction.atomic
def set_setup(tool: Tool, setup: Setup) -> None:
    if Tool.objects.select_for_update().get(pk=tool.pk).setup == setup:
        return
    if is_fixed(tool):
        raise InputError(
            f"{tool} has worked with other instructions or settings, and one leaderboard row must not mix "
            "set-ups. Give this one a new tool name."
        )
    tool.stored_setup = setup.to_json()
    tool.save(update_fields=["stored_setup"])
