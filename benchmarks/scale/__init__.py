"""Whether costs follow the work: each part measures a benchmark of 200 tasks, and one ten times as large."""

import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
os.environ["GOLDRUN_SANDBOX"] = "local"
django.setup()
