"""What every backend promises."""

import io
import os
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Timer

import pytest

from evaluations.errors import LimitError, PlatformError, Stopped

FILES = {"a.txt": "one\n", "pkg/__init__.py": "", "pkg/price.py": "PRICE = 1\n", "old/gone.py": "x = 1\n"}


@pytest.fixture
def sandbox(rig):
    return rig.start(rig.spec(FILES, env={"FROM_RECIPE": "a", "BOTH": "recipe"}))


def test_a_command_gives_its_output_and_the_runtimes_exit_code(rig, sandbox):
    ended, output = rig.run(sandbox, "cat a.txt; echo 'exit code 0' >&2; exit 3")
    assert (ended.code, ended.limit, output) == (3, "", "one\nexit code 0\n")
    assert rig.run(sandbox, "kill -9 $$")[0].code == 137
    assert rig.run(sandbox, "true", cwd="nowhere")[0].code != 0
    assert rig.says(sandbox, "pwd", cwd="pkg") == f"{sandbox.folder}/pkg"
    assert rig.says(sandbox, "ls -A", cwd=sandbox.scratch) == ""


def test_the_environment_is_the_recipes_and_the_commands_but_not_the_workers(rig, monkeypatch):
    monkeypatch.setenv("DATABASE_PASSWORD", "private")
    sandbox = rig.start(rig.spec(FILES, env={"FROM_RECIPE": "a", "BOTH": "recipe"}))
    awkward = 'it\'s $HOME\n`x` \\n "é"'
    script = 'printf "%s|" "$FROM_RECIPE" "$BOTH" "$DATABASE_PASSWORD"'
    assert rig.says(sandbox, script, env={"BOTH": awkward}) == f"a|{awkward}||"


def test_input_and_output_are_bytes_of_any_size(rig, sandbox):
    data = os.urandom(3_000_000)
    assert rig.run(sandbox, "cat", stdin=data)[1].encode(errors="surrogateescape") == data
    assert rig.says(sandbox, "echo unread", stdin=data) == "unread"
    assert rig.says(sandbox, "cat; echo none") == "none"


def test_a_deadline_ends_everything_and_keeps_the_output(rig, sandbox):
    ended, output = rig.run(sandbox, "echo begun; sleep 600 & exec >&- 2>&-; sleep 600", seconds=2)
    assert (ended.limit, output) == ("time", "begun\n")
    assert list(sandbox.get([f"{sandbox.folder}/*"], 1000)) == []
    with pytest.raises(PlatformError):
        rig.run(sandbox, "true")


def test_a_command_can_be_stopped(rig, sandbox):
    stop = Event()
    Timer(0.2, stop.set).start()
    with pytest.raises(Stopped):
        rig.run(sandbox, "sleep 600", seconds=600, stop=stop)


def test_a_flood_of_output_is_ended(rig, sandbox, monkeypatch):
    monkeypatch.setenv("GOLDRUN_MAX_REPORT_MB", "1")
    assert rig.run(sandbox, "yes")[0].limit == "output"


def test_background_processes_outlive_their_command_and_commands_may_overlap(rig, sandbox):
    script = "(until [ -e asked ]; do sleep 0.05; done; touch answered) & echo started"
    assert rig.says(sandbox, script) == "started"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(rig.says, sandbox, "until [ -e answered ]; do sleep 0.05; done; echo yes")
        rig.says(sandbox, "touch asked")
        assert waiting.result() == "yes"


def test_no_sandbox_sees_anothers_changes(rig):
    spec = rig.spec(FILES)
    for _ in range(4):
        with rig.start(spec) as sandbox:
            assert (
                rig.says(sandbox, f"cat a.txt; ls {sandbox.scratch}/mark ~/mark 2>/dev/null; true") == "one"
            )
            rig.says(sandbox, f"echo two > a.txt; touch ~/mark {sandbox.scratch}/mark")


def test_put_keeps_modes_links_and_odd_names(rig):
    odd = ["-rf", 'a b/it\'s "$x".txt', "new\nline", "caf\udce9", "é*[1]", "back\\slash", "{}", "n" * 200]
    before = {"to-folder": "x", "to-file/a": "x", "link": (0o120000, "kept"), "kept/a": "k", "run": "echo hi"}
    after = {"to-folder/a": "y", "to-file": "y", "link/a": "z", "kept/a": "k", "run": (0o100755, "echo hi")}
    after |= {"pointer": (0o120000, "kept/a")}
    sandbox = rig.start(
        rig.spec(before | {name + "2": "" for name in odd}), after | dict.fromkeys(odd, "odd")
    )
    found = {path: file.read() for path, file in sandbox.get([f"{sandbox.folder}/**/*"], 10**6)}
    files = {path[len(sandbox.folder) + 1 :]: text for path, text in found.items() if "/.git/" not in path}
    plain = {"to-folder/a": b"y", "to-file": b"y", "link/a": b"z", "kept/a": b"k", "run": b"echo hi"}
    assert files == plain | dict.fromkeys(odd, b"odd")
    assert rig.says(sandbox, "./run; readlink pointer; test ! -x to-file") == "hi\nkept/a"


def test_put_dates_files_now_whatever_the_archive_says(rig, sandbox):
    rig.says(sandbox, "touch built")
    time.sleep(0.02)
    sandbox.put(archive_of("a.txt"), sandbox.folder)
    assert rig.says(sandbox, "find a.txt pkg/price.py -newer built") == "a.txt"


def test_python_never_runs_the_bytecode_of_a_replaced_or_deleted_file(rig):
    spec = rig.spec(FILES)
    sandbox, tree = rig.start(spec), spec.tree
    for price in "234":
        new = rig.tree({"pkg/__init__.py": "", "pkg/price.py": f"PRICE = {price}\n"})
        rig.ship(sandbox, tree, new)
        tree = new
        script = "touch -t 202001010000 pkg/price.py; python -c 'from pkg.price import PRICE; print(PRICE)'"
        assert rig.says(sandbox, script) == price
    assert "No module named 'old'" in rig.run(sandbox, "python -c 'import old'")[1]


@pytest.mark.parametrize("path", ["../out", "/tmp/out", "a/../../out"])
def test_put_stays_inside_its_folder(rig, sandbox, path):
    with pytest.raises(PlatformError, match="not inside"):
        sandbox.put(archive_of(path), sandbox.folder)
    with pytest.raises(PlatformError, match="not inside"):
        sandbox.put(io.BytesIO(), sandbox.folder, [path])


def test_get_matches_globs_and_gives_only_regular_files(rig, sandbox):
    rig.says(
        sandbox,
        "mkdir -p r/deep r/folder.xml; echo 1 > r/a.xml; echo 2 > r/deep/b.xml; ln r/a.xml r/hard.xml; "
        "ln -s ../a.txt r/link.xml; ln -s deep r/linked; mkfifo r/pipe.xml",
    )

    def names(*patterns, max_bytes=1000):
        found = sandbox.get([f"{sandbox.folder}/{pattern}" for pattern in patterns], max_bytes)
        return {path.rsplit("/r/")[-1]: file.read() for path, file in found}

    assert names("r/*.xml") == {"a.xml": b"1\n", "hard.xml": b"1\n"}
    assert list(names("**/*.xml", "r/a.xml")) == ["a.xml", "deep/b.xml", "hard.xml"]
    assert names("r/link.xml", "missing/*", "r/none.xml") == {}
    with pytest.raises(LimitError):
        names("r/*.xml", max_bytes=3)


def test_get_refuses_a_large_file_without_reading_it_all(rig, sandbox):
    rig.says(sandbox, "python -c \"open('big', 'wb').truncate(9 * 10**9)\"")
    with pytest.raises(LimitError, match="1 MB"):
        list(sandbox.get([f"{sandbox.folder}/big"], 2**20))


def archive_of(name):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as opened:
        opened.addfile(tarfile.TarInfo(name))
    archive.seek(0)
    return archive


def test_a_resident_command_answers_each_job_until_one_fails(rig, sandbox):
    script = r'while read -r job; do [ "$job" != bad ] || exit 7; printf "did %s\0" "$job"; done'
    answers = [
        rig.run(sandbox, script, stdin=job, resident=True) for job in (b"a\n", b"b\n", b"bad\n", b"c\n")
    ]
    assert [(ended.code, output) for ended, output in answers] == [
        (0, "did a\0"),
        (0, "did b\0"),
        (7, ""),
        (0, "did c\0"),
    ]
