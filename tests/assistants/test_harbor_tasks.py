import pytest

from evaluations.errors import InputError
from evaluations.formats.reading import read_tasks
from evaluations.records import ReadOptions
from evaluations.task_types.terminal import read_rewards
from tests.support.harbor import ACCOUNT, TOTAL, write_task


def read(folder):
    return list(read_tasks(folder, ReadOptions()))


def test_a_dataset_gives_one_task_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REPORT_OWNER", "from the host")
    write_task(tmp_path / "10", TOTAL)
    write_task(tmp_path / "9", ACCOUNT)
    account, total = read(tmp_path)
    assert (account.key, total.key, total.task_type) == ("9", "10", "terminal")
    assert total.prompt == "Write the sum of numbers.txt to total.txt.\n"
    assert (total.difficulty, total.tags, total.recipe["timeout_seconds"]) == ("easy", ["text"], 30)
    assert set(total.files["context"]) == {"Dockerfile", "numbers.txt"}
    assert account.data["test_env"] == {"OWNER": "report"}
    assert not total.data["wants_network"]


def test_older_spellings_are_read(tmp_path):
    settings = 'version = "1.0"\n[environment]\nmemory = "2G"\nstorage = "512M"\nallow_internet = true\n'
    [task] = read(write_task(tmp_path / "old", TOTAL | {"task.toml": settings}))
    assert (task.recipe["memory_mb"], task.recipe["disk_mb"], task.data["wants_network"]) == (2048, 512, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_like_clean_ones(tmp_path, encoding):
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in ACCOUNT.items()}
    clean = read(write_task(tmp_path / "a" / "task", ACCOUNT, image="{image}"))
    assert read(write_task(tmp_path / "b" / "task", saved)) == clean


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"task.toml": '[[steps]]\nname = "one"'}, "multi-step"),
        ({"task.toml": "[environment]\ngpus = 1"}, "GPUs"),
        ({"task.toml": '[environment]\nos = "windows"'}, "environment.os"),
        ({"task.toml": '[environment]\nnetwork_mode = "allowlist"'}, "allowlist"),
        ({"task.toml": '[agent]\nnetwork_mode = "no-network"'}, "another for the verifier"),
        ({"task.toml": "[verifier.environment]"}, "separate verifier"),
        ({"task.toml": '[verifier.env]\nKEY = "${SECRET}"'}, "reads SECRET from the host"),
        ({"task.toml": '[verifier]\ntimeout_sec = "soon"'}, "verifier.timeout_sec"),
        ({"task.toml": "[verifier"}, "not valid TOML"),
        ({"environment/docker-compose.yaml": "services: {}"}, "Docker Compose"),
        ({"environment/Dockerfile": "FROM a\nENTRYPOINT start"}, "ENTRYPOINT"),
        ({"environment/Dockerfile": None}, "docker_image"),
        ({"tests/test.sh": None}, "tests/test.sh"),
        ({"instruction.md": None}, "instruction.md"),
        ({"instruction.md": "\n"}, "instruction.md is empty"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(tmp_path, change, named):
    with pytest.raises(InputError, match=f"odd.*{named}"):
        read(write_task(tmp_path / "odd", TOTAL | change))


def test_the_json_reward_wins():
    assert read_rewards({"reward.txt": b"1\n", "reward.json": b'{"reward": 0.5}'}) == {"reward": 0.5}


@pytest.mark.parametrize(
    "files",
    [{}, *({"reward.txt": text} for text in (b"", b"yes", b"nan", b"inf"))]
    + [{"reward.json": text, "reward.txt": b"1"} for text in (b"{}", b"1", b'{"a": "1"}', b'{"a": 1e309}')],
)
def test_an_unusable_reward_is_no_reward(files):
    with pytest.raises(ValueError, match="reward"):
        read_rewards(files)
