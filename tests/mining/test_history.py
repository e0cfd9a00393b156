"""Walking history with GitPython."""

import subprocess
import sys
from contextlib import closing

import git
import pytest

from evaluations.errors import InputError
from evaluations.mining.history import History


@pytest.fixture
def history(tally):
    tally.fix(1, "Refunds (#1)")
    tally.fix(2, "Instalments (#2)")
    return History(tally.folder / ".git", "tally")


def test_a_walk_that_stops_early_leaves_no_git_running(history, monkeypatch):
    started, start = [], git.cmd.safer_popen
    monkeypatch.setattr(git.cmd, "safer_popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    with closing(history.changes()) as changes:
        assert next(changes).message == "Instalments"
        assert any(process.poll() is None for process in started)
    assert all(process.poll() is not None for process in started)


def test_the_hosts_git_settings_change_no_patch(history, monkeypatch, tmp_path):
    expected = list(history.changes())
    (tmp_path / "settings").write_text("[core]\nabbrev = 20\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "settings"))
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=0")
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path))
    assert list(history.changes()) == expected


def test_a_shallow_clone_is_read_as_far_as_it_goes(history, tally, tmp_path):
    tally.git("clone", "-q", "--depth=2", f"file://{tally.folder}", str(tmp_path / "$HOME"))
    assert [each.message for each in History(tmp_path / "$HOME/.git", "x").changes()] == ["Instalments"]


def test_a_commit_in_an_unknown_encoding_is_read(history, tally):
    tally.git("config", "i18n.commitEncoding", "made-up")
    tally.fix(4, "Month ends")
    change = next(history.changes())
    assert (change.message, change.commit.committed_at.day) == ("Month ends", 5)


def test_a_damaged_history_is_named(history, tally):
    commit = tally.git("rev-parse", "HEAD~1").decode().strip()
    (tally.folder / ".git/objects" / commit[:2] / commit[2:]).unlink()
    with pytest.raises(InputError, match=f"The history of tally cannot be read: .*{commit}"):
        list(history.changes())


def test_gitpython_is_not_imported_until_it_is_needed():
    code = (
        "import django, sys; django.setup(); import webapp.urls, workers.jobs.registry;"
        "assert 'git' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
