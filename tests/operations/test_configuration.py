import ast
import os
import re
import subprocess
import sys

import pytest

from evaluations.configuration import configured, parse_configuration, reconfigure
from evaluations.errors import InputError
from evaluations.limits import limits, whole_number_setting
from tests.support.shop import ROOT, command_line

PARSER = "evaluations/configuration.py"
INSIDE_SANDBOXES = (
    "evaluations/task_types/function/grader/",
    "evaluations/task_types/iterative/runner.py",
    "evaluations/task_types/repository/installs/reinstall_python.py",
    "workers/assistants/inside/",
)
READING = re.compile(r"os\.(environb?|getenvb?|path\.expandvars)|env\.(str|bool|int|float|list|db|url)")


def environment_reads(source):
    # Naming Django's settings module is a write, and the way that Django asks for.
    source = source.replace('os.environ.setdefault("DJANGO_SETTINGS_MODULE"', 'print(""')
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and READING.fullmatch(ast.unparse(node)):
            yield node.lineno
        elif isinstance(node, ast.ImportFrom):
            yield from (node.lineno for each in node.names if READING.fullmatch(f"{node.module}.{each.name}"))


def test_one_module_reads_the_environment():
    assert len(list(environment_reads("from os import getenv\nos.environ['A']\nenv.str('A')"))) == 3
    readers = {
        name
        for package in ("evaluations", "workers", "webapp")
        for path in (ROOT / package).rglob("*.py")
        if not (name := path.relative_to(ROOT).as_posix()).startswith(INSIDE_SANDBOXES)
        and any(environment_reads(path.read_text()))
    }
    assert readers == {PARSER}


def test_the_parser_needs_no_django():
    script = "import sys, evaluations.configuration as c; c.configured(); sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_settings_are_parsed_once(monkeypatch):
    monkeypatch.setenv("GOLDRUN_MAX_PATCH_MB", "3")
    first = configured()
    os.environ["GOLDRUN_MAX_PATCH_MB"] = "4"
    assert configured() is first
    assert (limits().patch_mb, whole_number_setting("GOLDRUN_MAX_PATCH_MB", 1)) == (3, 4)
    reconfigure()
    assert limits().patch_mb == 4


def test_values_are_read_as_people_write_them():
    parsed = parse_configuration(
        {
            "GOLDRUN_LEASE_SECONDS": " 45\r",
            "GOLDRUN_EPISODES": "",
            "GOLDRUN_DEBUG": "True",
            "GOLDRUN_RESULT_CACHE": "OFF",
            "GOLDRUN_LOG_FORMAT": "JSON",
            "GOLDRUN_ALLOWED_HOSTS": "a.example, b.example,",
            "GOLDRUN_MODEL_SERVICES": "http://a.example/v1/=A_KEY, http://b.example",
        }
    )
    assert (parsed.lease_seconds, parsed.episodes, parsed.debug, parsed.result_cache) == (45, 4, True, False)
    assert (parsed.json_logs, parsed.log_level) == (True, "INFO")
    assert parsed.allowed_hosts == ("a.example", "b.example")
    assert dict(parsed.model_services) == {"http://a.example/v1": "A_KEY", "http://b.example": ""}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GOLDRUN_CONCURRENCY", "0"),
        ("GOLDRUN_MAX_LOG_MB", "20MB"),
        ("GOLDRUN_EPISODE_CPUS", "nan"),
        ("GOLDRUN_RESULT_CACHE", "of"),
        ("GOLDRUN_LOG_LEVEL", "loud"),
        ("GOLDRUN_HOME", "~no-such-user/data"),
        ("GOLDRUN_PUBLIC_URL", "https://example.com/goldrun"),
        ("GOLDRUN_PUBLIC_URL", "https://[::1"),
        ("GOLDRUN_INSTALL_ENV", "TOKEN=made-up-password"),
        ("GOLDRUN_PROMPT_MODEL", "without-its-url"),
        ("DATABASE_URL", "goldrun:made-up-password@db.example/goldrun"),
        ("REDIS_URL", ":made-up-password@redis.example"),
    ],
)
def test_a_bad_value_is_refused_by_its_name(name, value):
    with pytest.raises(InputError, match=name) as refusal:
        parse_configuration({name: value})
    assert "made-up-password" not in str(refusal.value)


def test_the_record_shows_no_secret():
    names = ("SECRET_KEY", "GIT_TOKEN", "GITHUB_TOKEN", "PROMPT_MODEL_KEY", "TOKEN")
    secrets = {f"GOLDRUN_{name}": "made-up" for name in names} | {"REDIS_URL": "redis://:made-up@a.example"}
    assert "made-up" not in repr(parse_configuration(secrets))


@pytest.mark.parametrize(
    ("command", "name", "value"),
    [
        *((name, "GOLDRUN_EPISODE_MINUTES", "soon") for name in ("serve", "doctor", "prepare", "migrate")),
        ("leaderboard", "GOLDRUN_SANDBOX", "podman"),
        ("worker", "DATABASE_URL", "postgres://goldrun:made/up@127.0.0.1/goldrun"),
    ],
)
def test_a_bad_value_stops_any_command_with_one_line(tmp_path, command, name, value):
    [line] = command_line(tmp_path, **{name: value})(command, code=2).stderr.splitlines()
    assert line.startswith(name)
