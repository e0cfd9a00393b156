import datetime
import functools
import hashlib
import http.server
import io
import socket
import tarfile
import threading

import pytest

from evaluations.errors import InputError
from evaluations.trees.mirror import Mirror
from evaluations.trees.sources import Repository, check_url
from tests.support.shop import git
from tests.support.trees import contents, tree_of


def commit(folder, files):
    if not folder.exists():
        git(folder.parent, "init", "-q", folder.name)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        git(folder, "add", "-f", path)
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def mirror(tmp_path):
    return Mirror(tmp_path / "mirror")


@pytest.fixture
def copy(mirror, tmp_path):
    return lambda url, sha, **options: contents(
        mirror, Repository(url, tmp_path / "cache", **options).copy_tree(sha, mirror)
    )


def test_a_tree_comes_with_its_exact_bytes_and_no_history(tmp_path, mirror, copy):
    folder = tmp_path / "repo"
    commit(folder, {"crlf.txt": b"a\r\n", "fix.py": b"before\n"})
    attributes = b"fix.py export-ignore\n*.txt text eol=lf\n"
    base = commit(folder, {".gitattributes": attributes, ".gitignore": b"*.log\n", "kept.log": b"x"})
    commit(folder, {"fix.py": b"the fix\n"})
    files = copy(folder, base + "\n")
    assert (files["crlf.txt"], files["fix.py"], files["kept.log"]) == (b"a\r\n", b"before\n", b"x")
    assert not mirror.has(base)
    assert not mirror.has(git(folder, "rev-parse", "HEAD:fix.py"))

    archive = io.BytesIO()
    mirror.write_tar(mirror.entries(tree_of(mirror, files)), archive)
    with tarfile.open(fileobj=io.BytesIO(archive.getvalue())) as tar:
        assert {member.name: tar.extractfile(member).read() for member in tar} == files


def test_the_users_git_configuration_changes_no_diff(tmp_path, mirror, monkeypatch):
    old, new = tree_of(mirror, {"é.txt": "a\n"}), tree_of(mirror, {"é.txt": "b\n"})
    expected = mirror.diff(old, new)
    (tmp_path / "git").mkdir()
    (tmp_path / "git" / "attributes").write_text("* binary\n")
    (tmp_path / "git" / "config").write_text("[core]\nquotePath = false\n[diff]\nnoprefix = true\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path))
    assert mirror.diff(old, new) == expected


def test_bad_sources_are_named(tmp_path, copy):
    sha = commit(tmp_path / "repo", {"a": b"a"})
    for url, wanted, message in [
        (tmp_path / "repo", "f" * 40, "Unknown commit f{40}"),
        (tmp_path / "repo", "--all", "not a commit id"),
        (tmp_path / "nowhere", sha, "nowhere is not a git repository"),
        ("ext::true", sha, "cannot be read"),
    ]:
        with pytest.raises(InputError, match=message):
            copy(url, wanted)


def test_a_submodule_is_inlined_at_its_pinned_commit(tmp_path, copy):
    pinned = commit(tmp_path / "lib", {"lib.py": b"pinned"})
    commit(tmp_path / "lib", {"lib.py": b"later"})
    commit(tmp_path / "app", {"app.py": b""})
    git(tmp_path / "app", "update-index", "--add", "--cacheinfo", f"160000,{pinned},vendor/lib")
    sha = commit(tmp_path / "app", {".gitmodules": b'[submodule "lib"]\npath = vendor/lib\nurl = ../lib\n'})
    assert copy(tmp_path / "app", sha)["vendor/lib/lib.py"] == b"pinned"


def test_an_lfs_file_is_resolved_or_refused_by_name(tmp_path, copy):
    digest = hashlib.sha256(b"pixels").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 6\n".encode()
    commit(tmp_path / "repo", {"art/logo.png": pointer})
    sha = commit(tmp_path / "repo", {".gitattributes": b"*.png filter=lfs -text\n"})
    with pytest.raises(InputError, match=r"art/logo\.png is in Git LFS"):
        copy(tmp_path / "repo", sha)
    stored = tmp_path / "repo/.git/lfs/objects" / digest[:2] / digest[2:4] / digest
    stored.parent.mkdir(parents=True)
    stored.write_bytes(b"pixels")
    assert copy(tmp_path / "repo", sha)["art/logo.png"] == b"pixels"


def test_a_remote_is_fetched_once_with_a_token_that_is_kept_nowhere(tmp_path, copy, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-03-01T23:30:00-05:00")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    sha = commit(tmp_path / "repo", {"a": b"a"})
    git(tmp_path / "repo", "update-server-info")

    class Private(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == "Basic eC1hY2Nlc3MtdG9rZW46bWFkZS11cA=="
            return super().do_GET() if known else self.send_error(403)

    handler = functools.partial(Private, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/repo/.git"
        try:
            with pytest.raises(InputError, match="Cannot fetch"):
                copy(url, sha)
            assert copy(url, sha, token="made-up") == {"a": b"a"}
        finally:
            server.shutdown()
    assert Repository(url, tmp_path / "cache").commit_date(sha) == datetime.date(2024, 3, 2)
    assert not any(
        b"made-up" in path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file()
    )


def test_a_silent_host_is_given_up_and_no_password_is_told(copy, monkeypatch, caplog):
    monkeypatch.setattr("evaluations.trees.repos.DEADLINE_SECONDS", 1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    caplog.set_level("DEBUG")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://me:made-up@127.0.0.1:{silent.getsockname()[1]}/repo"
        with pytest.raises(InputError, match=r"Cannot fetch .* did not complete in 1 secs") as refusal:
            copy(url, "a" * 40, token="made-up")
    assert "made-up" not in str(refusal.value) + caplog.text


def test_a_browser_may_name_only_remote_repositories():
    for url in ("https://example.com/a/b.git", "ssh://git@example.com/a", "git@example.com:a/b.git"):
        check_url(url)
    for url in (
        "/etc",
        "../x",
        "file:///etc",
        "ext::sh",
        "-u x",
        "C:\\x",
        "ssh://-o/x",
        "https://me:pw@example.com/a",
    ):
        with pytest.raises(InputError) as refusal:
            check_url(url)
        assert "pw" not in str(refusal.value)
