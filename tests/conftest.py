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
