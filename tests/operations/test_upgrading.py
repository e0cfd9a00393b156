"""What earlier releases stored opens whole, and what later ones stored is left alone."""

import gzip
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.operations.store_history import RELEASES, in_own_process
from tests.operations.store_release import unpack_release
from tests.support.shop import ROOT, command_line

STORED = sorted(path.parent for path in RELEASES.glob("*/backup.zip"))
FROM_THE_FUTURE = (
    "INSERT INTO django_migrations (app, name, applied) VALUES ('{}', '9999_later', CURRENT_TIMESTAMP)"
)
each_release = pytest.mark.parametrize("release", STORED, ids=lambda path: path.name)


def assert_holds(new, old, where):
    """A board may gain fields, and its intervals' last digits depend on the platform."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert_holds(new[name], value, f"{where} {name}")
    else:
        assert new == pytest.approx(old), where


def assert_shows_the_same(goldrun, release):
    then = json.loads(gzip.decompress((release / "shown.json.gz").read_bytes()))
    now = json.loads(in_own_process(goldrun, "show"))
    for url, rows in then.pop("boards").items():
        assert len(now["boards"][url]) == len(rows), url
        for old, new in zip(rows, now["boards"][url], strict=True):
            assert new["sources"] == old["sources"], url
            assert_holds(new, old, url)
    for subject, values in then.items():
        assert any(values.values())
        assert now[subject] == values, subject


@each_release
def test_a_data_folder_shows_the_same_boards_logs_and_diffs(release, tmp_path):
    goldrun = command_line(unpack_release(release / "database.sql.gz", tmp_path / "home"))
    goldrun("leaderboard")
    assert_shows_the_same(goldrun, release)


@each_release
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_shows_the_same_boards_logs_and_diffs(release, database, request, tmp_path):
    settings = {"DATABASE_URL": request.getfixturevalue("postgres_url")} if database == "postgresql" else {}
    goldrun = command_line(tmp_path / "home", **settings)
    goldrun("restore", release / "backup.zip")
    assert_shows_the_same(goldrun, release)


LATER_MIGRATION = """
from django.db import migrations, models


def fill(apps, editor):
    apps.get_model("evaluations", "Submission").objects.update(probe=models.F("id"))


class Migration(migrations.Migration):
    dependencies = [("evaluations", "{last}")]
    operations = [
        migrations.AddField("Submission", "probe", models.IntegerField(null=True)),
        migrations.RunPython(fill),
        migrations.AlterField("Submission", "probe", models.IntegerField()),
    ]
"""


def test_restoring_runs_a_later_data_step_over_the_rows(postgres_url, tmp_path):
    """On PostgreSQL, which refuses to alter a table while checks of its new rows are outstanding."""
    folder = shutil.copytree(ROOT / "evaluations" / "migrations", tmp_path / "later_migrations")
    (folder / "9999_later.py").write_text(LATER_MIGRATION.format(last=max(folder.glob("0*.py")).stem))
    (tmp_path / "later_settings.py").write_text(
        "from webapp.settings import *\nMIGRATION_MODULES = {'evaluations': 'later_migrations'}"
    )
    goldrun = command_line(
        tmp_path / "home", DATABASE_URL=postgres_url, DJANGO_SETTINGS_MODULE="later_settings"
    )
    goldrun("restore", STORED[0] / "backup.zip", cwd=tmp_path)
    with psycopg.connect(postgres_url) as database:
        rows = database.execute("SELECT id, probe FROM evaluations_submission").fetchall()
    assert rows
    assert all(pk == probe for pk, probe in rows)


def dump(goldrun, statement=""):
    with closing(sqlite3.connect(Path(goldrun.env["GOLDRUN_HOME"]) / "goldrun.sqlite3")) as database:
        database.executescript(statement)
        return list(database.iterdump())


def test_a_database_from_a_later_release_is_refused_and_left_alone(tmp_path):
    # It also lacks migrations of this release, which must not be run on it.
    goldrun = command_line(unpack_release(STORED[0] / "database.sql.gz", tmp_path / "home"))
    before = dump(goldrun, FROM_THE_FUTURE.format("evaluations"))
    for command in (
        ["leaderboard"],
        ["serve", "--port", "0"],
        ["worker"],
        ["prepare", "--task", "any"],
        ["restore", STORED[0] / "backup.zip", "--replace"],
        ["migrate"],
    ):
        [line] = goldrun(*command, code=2).stderr.splitlines()
        assert "upgrade Goldrun" in line
    assert "upgrade Goldrun" in goldrun("doctor", "database", code=1).rows[0]["found"]
    assert dump(goldrun) == before


def test_another_program_s_migrations_do_not_count(goldrun):
    dump(goldrun, FROM_THE_FUTURE.format("wiki"))
    assert goldrun("token", "admin").rows


@pytest.mark.parametrize(("old", "new"), [(b"0002_", b"9999_"), (b"backup-1", b"backup-2")])
def test_a_backup_from_a_later_release_is_refused(goldrun, tmp_path, old, new):
    with zipfile.ZipFile(STORED[0] / "backup.zip") as now, zipfile.ZipFile(tmp_path / "b.zip", "w") as later:
        later.writestr("manifest.json", now.read("manifest.json").replace(old, new))
    before = dump(goldrun)
    assert "upgrade Goldrun" in goldrun("restore", tmp_path / "b.zip", code=2).stderr
    assert dump(goldrun) == before
