"""What `celery -A workers.celery` loads: Django, the app, its tasks and the set-up of a worker or beat."""

import os

import django
from django.apps import apps

from evaluations.errors import InputError

if not apps.ready:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    try:
        django.setup()
    except InputError as error:
        raise SystemExit(str(error)) from error
    except OSError as error:
        raise SystemExit(f"Cannot use {error.filename}: {error.strerror}. Check GOLDRUN_HOME.") from error

from workers.broker import app
from workers.process import stock

__all__ = ["app"]

stock.install()
