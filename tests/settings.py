"""The product's settings, on a data folder that no one else uses."""

import atexit
import os
import shutil
import tempfile
from urllib.parse import urlsplit

_home = os.environ["GOLDRUN_HOME"] = tempfile.mkdtemp(prefix="goldrun-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

# Processes that test side by side must not take each other's messages.
if (_redis := os.environ.get("REDIS_URL")) and (_process := os.environ.get("PYTEST_XDIST_WORKER")):
    os.environ["REDIS_URL"] = urlsplit(_redis)._replace(path=f"/{int(_process[2:]) % 16}").geturl()

from webapp.settings import *  # noqa: E402, F403
from webapp.settings import DATABASES  # noqa: E402

# Threads and live servers share the database, which an in-memory one cannot do.
_sqlite = DATABASES["default"]["ENGINE"].endswith("sqlite3")
DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3" if _sqlite else f"test_goldrun_{os.getpid()}"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
