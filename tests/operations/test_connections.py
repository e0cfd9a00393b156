"""A worker holds as few database connections as it can, since they limit how many workers there can be."""

import pytest
from django.db import connections

from evaluations.models import Run
from tests.support.shop import until
from workers.process.periodic import repeating


@pytest.mark.parametrize(("seconds", "is_kept"), [(7.5, True), (60, False)])
def test_only_frequent_work_keeps_its_connection(transactional_db, seconds, is_kept):
    still_open = []

    def look_afterwards():
        still_open.append(connections["default"].connection is not None)

    with repeating({Run.objects.count: seconds, look_afterwards: 1}):
        until(lambda: still_open)
    assert still_open[0] is is_kept
