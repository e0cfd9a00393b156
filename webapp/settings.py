"""Django's settings, all taken from the environment. docs/configuration.md lists them."""

import os
import secrets
from importlib.util import find_spec
from pathlib import Path

import environ
from filelock import FileLock

env = environ.Env()

GOLDRUN_HOME = Path(os.environ.get("GOLDRUN_HOME") or "~/.goldrun").expanduser().absolute()
GOLDRUN_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
REDIS_URL = env.str("REDIS_URL", "")


def _secret_key() -> str:
    path = GOLDRUN_HOME / "secret-key"
    with FileLock(GOLDRUN_HOME / "secret-key.lock"):
        if not path.exists():
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


SECRET_KEY = env.str("GOLDRUN_SECRET_KEY", "") or _secret_key()
DEBUG = env.bool("GOLDRUN_DEBUG", False)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("GOLDRUN_ALLOWED_HOSTS", default=[])]

INSTALLED_APPS = [
    "webapp",
    "workers",
    "evaluations",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "django_htmx",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "webapp.urls"
LOGIN_URL = "sign_in"

if os.environ.get("DATABASE_URL"):
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": GOLDRUN_HOME / "goldrun.sqlite3"}
    }
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Writers queue for the lock when they begin, instead of failing when they first write.
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 120,
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# A wheel carries both folders inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
_PLOTLY = find_spec("plotly")

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [
    _ASSETS / "static",
    ("plotly", Path(str(_PLOTLY and _PLOTLY.origin)).parent / "package_data"),
]
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
USE_I18N = False
