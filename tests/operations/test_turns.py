"""On SQLite the site takes requests in turn, and no slow or failing request holds up the others."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from webapp.turns import TakingTurns

LONG = 3600


def test_quick_requests_never_overlap():
    inside = []

    def application(number):
        inside.append(number)
        time.sleep(0.005)
        together = list(inside)
        inside.remove(number)
        return together

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(TakingTurns(application, LONG), range(16))) == [[n] for n in range(16)]


def test_a_slow_request_goes_on_beside_later_ones():
    began, released = Event(), Event()
    site = TakingTurns(lambda work: work(), turn_seconds=0.01)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(site, lambda: began.set() or released.wait(60))
        began.wait(60)
        site(released.set)
        assert slow.result()


def test_a_request_that_fails_ends_its_turn():
    site = TakingTurns(int, LONG)
    with pytest.raises(ValueError, match="invalid literal"):
        site("none")
    assert site("1") == 1
