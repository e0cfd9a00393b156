"""The product's settings, on a data folder that no one else uses."""

import atexit
import os
import shutil
import tempfile

_home = os.environ["GOLDRUN_HOME"] = tempfile.mkdtemp(prefix="goldrun-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

from webapp.settings import *  # noqa: E402, F403
from webapp.settings import DATABASES  # noqa: E402

# Threads and live servers share the database, which an in-memory one cannot do.
_sqlite = DATABASES["default"]["ENGINE"].endswith("sqlite3")
DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3" if _sqlite else f"test_goldrun_{os.getpid()}"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
