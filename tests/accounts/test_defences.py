import json
import logging
import subprocess
import sys
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.test import Client
from django.utils import timezone

from evaluations.models import Role
from evaluations.services.people import accounts
from tests.support.people import member, signed_in, with_token
from tests.support.shop import command_line
from webapp.access import client_address
from webapp.logs import JsonFormatter, TextFormatter


class Unread:
    """A request body that must not be touched."""

    def read(self, *size):
        raise AssertionError("The body was read.")

    readline = read


def announce(client, path, megabytes):
    environ = {"CONTENT_LENGTH": str(megabytes * 2**20), "CONTENT_TYPE": "multipart/form-data; boundary=x"}
    return client.generic("POST", path, **environ, **{"wsgi.input": Unread()})


def test_pages_allow_no_script_but_our_own(db, client):
    policy = client.get("/sign-in/")["Content-Security-Policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))


def test_a_large_upload_is_refused_before_it_is_read(duel, admin_user):
    refused = announce(signed_in(admin_user, enforce_csrf_checks=True), "/b/duel/members/", 62)
    assert refused.status_code == 413
    assert "20 MB (GOLDRUN_MAX_PATCH_MB)" in refused.json()["detail"]
    for path in ("/sign-in/", "/invitations/unknown/"):
        assert announce(Client(enforce_csrf_checks=True), path, 2).status_code == 401


def test_each_user_has_a_rate_limit_shared_by_sessions_and_tokens(duel, settings, monkeypatch):
    settings.REQUESTS_PER_MINUTE = 3
    settings.CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
    monkeypatch.setattr("webapp.middleware.limits.WINDOW_SECONDS", 10**10)
    user = member(duel[0].benchmark, Role.VIEWER)
    answers = [client.get("/api/benchmarks") for client in [signed_in(user), with_token(user)] * 2]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert int(answers[-1]["Retry-After"]) > 0
    assert signed_in(member(duel[0].benchmark, None)).get("/api/benchmarks").status_code == 200


def test_the_site_answers_while_its_counter_is_down(db, client, monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(cache, "add", refuse)
    assert client.get("/sign-in/").status_code == 200


def test_only_sessions_that_have_ended_are_forgotten(admin_client):
    Session.objects.create(session_key="ended", expire_date=timezone.now() - timedelta(days=1))
    accounts.forget_expired()
    assert [session.pk for session in Session.objects.all()] == [admin_client.session.session_key]


def test_a_forwarded_address_is_believed_only_from_the_proxy(rf, settings):
    request = rf.get("/", headers={"X-Forwarded-For": "127.0.0.9, 127.0.0.5"})
    assert client_address(request) == "127.0.0.1"
    settings.BEHIND_PROXY = True
    assert client_address(request) == "127.0.0.5"


@pytest.mark.parametrize("formatter", [TextFormatter(), JsonFormatter()])
@pytest.mark.parametrize(
    "text",
    [
        "cloning https://me:{}@git.invalid/a.git",
        "redis://:{}@broker.invalid",
        "Authorization: Bearer {}",
        "token goldrun_{}",
        "Not Found: /sign-in/{}/",
        "Forbidden: /git/{}/shop.git/info/refs",
        "npm said from-the-environment",
    ],
)
def test_logs_mask_secrets_in_messages_fields_and_tracebacks(formatter, text, monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "from-the-environment")
    text = text.format("s3cr3t-" * 7)
    fields = {"msg": "%s", "args": (text,), "exc_info": (ValueError, ValueError(text), None), "detail": text}
    line = formatter.format(logging.makeLogRecord(fields))
    assert "[masked]" in line
    assert "s3cr3t" not in line
    assert "from-the-environment" not in line


def test_a_structured_log_is_one_object_a_line():
    line = JsonFormatter().format(logging.makeLogRecord({"msg": "two\nlines", "levelname": "INFO", "run": 7}))
    assert "\n" not in line
    assert json.loads(line).items() >= {"level": "info", "message": "two\nlines", "run": 7}.items()


def test_the_deployment_check_is_clean_behind_a_tls_proxy(tmp_path):
    env = command_line(tmp_path, GOLDRUN_PUBLIC_URL="https://goldrun.example.com").env
    check = [sys.executable, "-m", "webapp", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(check, env=env, capture_output=True, text=True)
    assert "no issues (0 silenced)" in done.stdout, done.stderr
