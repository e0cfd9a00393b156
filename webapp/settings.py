"""Django's settings, made from Goldrun's own in `evaluations.configuration`."""

import secrets
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import environ
from filelock import FileLock

from evaluations.configuration import configured
from evaluations.errors import InputError
from evaluations.limits import MB
from webapp import keepalives

env = environ.Env()
_configured = configured()

GOLDRUN_HOME = _configured.home
GOLDRUN_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
REDIS_URL = _configured.redis_url


def _secret_key() -> str:
    path = GOLDRUN_HOME / "secret-key"
    with FileLock(GOLDRUN_HOME / "secret-key.lock"):
        if not path.exists() or not path.read_text().strip():  # A full disk may have left it empty.
            partial = path.with_suffix(".partial")
            partial.touch(mode=0o600)
            partial.write_text(secrets.token_urlsafe(50))
            partial.replace(path)
        return path.read_text()


SECRET_KEY = _configured.secret_key or _secret_key()
DEBUG = _configured.debug
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_configured.allowed_hosts]

# An https address means that a TLS proxy stands in front, and is the only way in.
PUBLIC_URL = _configured.public_url
BEHIND_PROXY = PUBLIC_URL.startswith("https://")
if PUBLIC_URL:
    ALLOWED_HOSTS.append(str(urlsplit(PUBLIC_URL).hostname))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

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
    "axes",
    "django_htmx",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "webapp.middleware.policy.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "webapp.middleware.limits.RequestLimits",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "webapp.middleware.form_addresses.leave_form_addresses",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "webapp.urls"
LOGIN_URL = "sign_in"

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# By name and address together, so that nobody can lock a colleague out from elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_CLIENT_IP_CALLABLE = "webapp.access.client_address"
AXES_LOCKOUT_CALLABLE = "webapp.views.accounts.locked_out"

REQUESTS_PER_MINUTE = _configured.requests_per_minute
DATA_UPLOAD_MAX_MEMORY_SIZE = (3 * _configured.limits.patch_mb + 1) * MB  # A pasted patch, spelt as a form.
if REDIS_URL:
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": REDIS_URL,
            "OPTIONS": {"socket_connect_timeout": 1, "socket_timeout": 1},
        }
    }

if _configured.database_url:
    try:
        DATABASES = {"default": env.db_url_config(_configured.database_url)}
    except ValueError:  # Its text may hold a piece of the password.
        raise InputError("DATABASE_URL has a bad host or port. Percent-encode its password.") from None
else:
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": GOLDRUN_HOME / "goldrun.sqlite3"}
    }
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Writers queue for the lock when they begin, instead of failing when they first write.
    # What is deleted is overwritten, so that it does not stay in the file's free pages.
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 120,
    }
else:
    DATABASES["default"]["OPTIONS"] = keepalives.CLIENT_OPTIONS | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# A wheel carries both folders inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent


def _folder_of(package: str) -> Path:
    """Without importing it, which would slow every command."""
    spec = find_spec(package)
    return Path(str(spec and spec.origin)).parent


TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates", _folder_of("ninja") / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "webapp.redirects.typed",
            ],
        },
    },
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [
    _ASSETS / "static",
    ("plotly", _folder_of("plotly") / "package_data"),
    ("ninja", _folder_of("ninja") / "static" / "ninja"),
]
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
USE_I18N = False

_JSON_LOGS, _LOG_LEVEL = _configured.json_logs, _configured.log_level
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"masked": {"()": f"webapp.logs.{'Json' if _JSON_LOGS else 'Text'}Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "masked"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "WARNING" if _JSON_LOGS else "ERROR"},
        **{package: {"level": _LOG_LEVEL} for package in ("evaluations", "workers", "webapp")},
    },
}
