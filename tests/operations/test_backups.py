import json
import os
import signal
import sqlite3
import stat
import zipfile
from contextlib import closing
from urllib.request import urlopen

import pytest
from django.utils import timezone

from tests.operations.store_release import RELEASES, unpack_release
from tests.support.shop import command_line

STORED = sorted(RELEASES.glob("*.sql.gz"))
BOARD = ("leaderboard", "--benchmark", "shop", "--task_type", "agent")


def tables(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".jsonl")]
        return {name: [json.loads(line) for line in archive.read(name).splitlines()] for name in names}


def scores(goldrun):
    return {row["tool"]: row["score"] for row in goldrun(*BOARD).rows}


def grade_another(goldrun, folder):
    """Needs the stored trees and validation, and ids that carry on from the stored rows."""
    from tests.support.shop import prices_with

    patch = folder / "another.diff"
    patch.write_bytes(prices_with("    amount *= (100 - percent) / 100\n"))
    rows = goldrun("grade", patch, "--benchmark", "shop", "--task", "shop-1", "--tool_name", "Later").rows
    return rows[0]["verdict"]


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backup")
    command_line(unpack_release(STORED[-1], folder / "home"))("backup", folder / "all.zip")
    return folder / "all.zip"


@pytest.mark.parametrize("release", STORED, ids=lambda path: path.name)
def test_the_data_folder_of_each_release_still_opens_and_grades(release, tmp_path):
    goldrun = command_line(unpack_release(release, tmp_path / "home"))
    assert scores(goldrun) == {"Right": 1, "Wrong": 0}
    assert grade_another(goldrun, tmp_path) == "resolved"


def test_a_backup_moves_from_sqlite_to_postgresql_and_back_unchanged(backup, postgres_url, goldrun, tmp_path):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    team = command_line(tmp_path / "team", DATABASE_URL=postgres_url)
    assert team("restore", backup).rows[0]["benchmarks"] == 1
    team("backup", tmp_path / "team.zip")
    assert tables(tmp_path / "team.zip") == tables(backup)
    assert grade_another(team, tmp_path) == "resolved"

    team("backup", tmp_path / "team.zip", "--replace")
    goldrun("restore", tmp_path / "team.zip")
    assert scores(goldrun) == {"Right": 1, "Later": 1, "Wrong": 0}


def test_a_refused_restore_changes_nothing(backup, tmp_path):
    home = unpack_release(STORED[-1], tmp_path / "home")
    goldrun = command_line(home)

    def altered(name, change):
        with zipfile.ZipFile(backup) as old, zipfile.ZipFile(tmp_path / "altered.zip", "w") as new:
            for member in old.namelist():
                new.writestr(member, change(old.read(member)) if member == name else old.read(member))
        return tmp_path / "altered.zip"

    def refusal(path):
        return goldrun("restore", path, "--replace", code=2).stderr

    assert "--replace" in goldrun("restore", backup, code=2).stderr
    assert "exists" in goldrun("backup", backup, code=2).stderr
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-100])
    assert "not a whole backup" in refusal(tmp_path / "cut.zip")
    assert "has 0 of its" in refusal(altered("evaluations.run.jsonl", lambda rows: b""))
    assert "later release" in refusal(altered("manifest.json", lambda text: text.replace(b"0001_", b"9999_")))
    with closing(sqlite3.connect(home / "goldrun.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM evaluations_submission").fetchone() == (2,)


def test_restore_waits_for_the_workers_to_stop(db, backup):
    from django.core.management import CommandError, call_command

    from evaluations.models import Worker

    Worker.objects.create(name="w", host="builder", pid=1, slots=1, seen_at=timezone.now())
    with pytest.raises(CommandError, match="worker on builder"):
        call_command("restore", backup, "--replace")


def test_restore_waits_for_a_site_that_has_no_worker(goldrun, backup):
    server = goldrun.start(
        "serve", "--no-worker", "--no-sample", "--port", "0", "--json", start_new_session=True
    )
    try:
        with urlopen(json.loads(server.stdout.readline())["url"] + "/healthz") as answer:
            assert json.load(answer)["workers"] == 0
        assert "A server is running" in goldrun("restore", backup, "--replace", code=2).stderr
    finally:
        os.killpg(server.pid, signal.SIGKILL)  # It cannot say goodbye, and must not be waited for.
        server.communicate()
    assert goldrun("restore", backup, "--replace").rows[0]["benchmarks"] == 1


def test_restore_waits_for_a_site_on_another_host(db, backup):
    from django.core.management import CommandError, call_command

    from evaluations.models.servers import Server

    Server.objects.create(name="s", host="front")
    with pytest.raises(CommandError, match="server on front"):
        call_command("restore", backup, "--replace")
