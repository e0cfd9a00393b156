"""Makes `monkeypatch.setenv` and `delenv` change Goldrun's settings, which a process parses only once."""

from functools import wraps

import pytest

from evaluations.configuration import reconfigure


def then_reconfigure(method):
    @wraps(method)
    def changed(*arguments, **options):
        method(*arguments, **options)
        reconfigure()

    return changed


for name in ("setenv", "delenv", "undo"):
    setattr(pytest.MonkeyPatch, name, then_reconfigure(getattr(pytest.MonkeyPatch, name)))
