import os
import pkgutil
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

# Each module of tests/support brings its own fixtures.
pytest_plugins = [
    f"tests.support.{module.name}"
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "support")])
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """One more than there are processors, since many tests wait for a container, a browser or a deadline."""
    return (os.cpu_count() or 1) + 1
