"""The two stock clients, against a live server and a real worker."""

import gzip
import json
from itertools import islice

import pytest

from evaluations.formats.reading import read_tasks
from evaluations.models import Submission
from evaluations.records import ReadOptions
from evaluations.sample.loading import sample_tasks
from evaluations.services.people import accounts
from evaluations.services.people.tools import tool_named
from evaluations.services.storage import assets, mirrors
from evaluations.services.tasks import importing
from tests.support.assistants import wait_until
from tests.support.needs import SHARED_DATA, missing
from tests.support.shop import FIX

pytestmark = [pytest.mark.docker, pytest.mark.slow, pytest.mark.usefixtures("in_docker", "worker")]

BLANKS = 'python3 -c \'print("".join(" " * (n % 97) + "\\t\\u00e9 \\r\\n" for n in range(2000)), end="  ")\''
BLANK_TEXT = "".join(" " * (n % 97) + "\té \r\n" for n in range(2000)) + "  "


@pytest.fixture(params=["ors-sdk", "openreward"])
def connect(request, live_server, admin_user, monkeypatch):
    """Gives the client's handle on an environment."""
    monkeypatch.setenv("OPENREWARD_DISABLE_UPDATE_CHECK", "1")
    for name in ("OPENREWARD_SESSION_URL", "OPENREWARD_API_URL"):
        monkeypatch.setenv(name, live_server.url)
    monkeypatch.delenv("OPENREWARD_OTLP_ENDPOINT", raising=False)
    key = accounts.create_token(admin_user, tool=tool_named("Trainee"))
    try:
        if request.param == "ors-sdk":
            from ors.client import ORS

            with ORS(base_url=live_server.url, api_key=key) as client:
                yield client.environment
        else:
            from openreward import OpenReward

            with OpenReward(api_key=key) as client:
                yield lambda name: client.environments.get(name, base_url=live_server.url)
    except ImportError:
        missing(f"the package {request.param}")


@pytest.fixture
def function_task(transactional_db, tmp_path):
    """EvoEval's first difficult problem where that is at hand, else one of the sample's."""
    problems = SHARED_DATA / "evoeval" / "problems" / "EvoEval_difficult.jsonl.gz"
    records = [record for record in sample_tasks() if record.task_type == "function"][:1]
    if problems.exists():
        with gzip.open(problems) as rows:
            (tmp_path / "EvoEval_difficult.jsonl").write_bytes(b"".join(islice(rows, 1)))
        records = read_tasks(tmp_path / "EvoEval_difficult.jsonl", ReadOptions())
    return importing.import_records("evoeval", records)[0]


def text(output):
    return "".join(block.text for block in output.blocks)


def test_function_episodes_are_rewarded_by_their_verdict(connect, shop, function_task):
    shop.load(slug="another")
    environment = connect("evoeval")
    [task] = environment.list_tasks(split="test")
    assert task.task_spec["key"] == function_task.key
    gold = mirrors.open_mirror(function_task.version).read_file(
        function_task.version.gold_tree, "solution.py"
    )

    with environment.session(split="test", index=0) as session:
        assert "/app/solution.py" in session.get_prompt()[0].text
        session.call_tool("bash", {"command": "echo '    return None' >> /app/solution.py"})
        wrong = session.call_tool("submit_answer", {})
    with environment.session(task=task) as session:
        session.call_tool("create_file", {"path": "/app/solution.py", "content": gold.decode()})
        right = session.call_tool("submit_answer", {})

    assert [(each.reward, each.finished) for each in (wrong, right)] == [(0.0, True), (1.0, True)]
    rows = Submission.objects.order_by("pk").values_list("tool__name", "verdict", "counted", "source")
    assert list(rows) == [
        ("Trainee", "unresolved", True, "produced"),
        ("Trainee", "resolved", False, "produced"),
    ]


def test_a_repository_episode_from_prompt_to_reward(connect, shop):
    shop.load()
    environment = connect("shop")
    tasks = environment.list_tasks(split="test")
    assert [task.task_spec["task_type"] for task in tasks] == ["agent", "edit"]
    with environment.session(task=tasks[0]) as session:
        call = session.call_tool
        assert [tool.name for tool in session.list_tools()] == [
            *("bash", "str_replace", "view", "create_file", "submit_answer")
        ]
        assert len(BLANK_TEXT) > 100_000
        assert text(call("bash", {"command": BLANKS})) == BLANK_TEXT
        assert text(call("bash", {"command": "sleep 500 & echo no >&2; exit 3"})) == "no\n\n[Exit code 3]"
        assert (
            text(call("view", {"path": "shop/prices.py", "view_range": [3, -1]}))
            == "     3\t    return amount\n"
        )
        assert "./shop/prices.py" in text(call("view", {"path": "."}))
        edit = {"path": "shop/prices.py", "old_str": "amount", "new_str": "x"}
        assert "occurs 2 times" in text(call("str_replace", edit))
        call("str_replace", edit | {"old_str": "    return", "new_str": FIX + "    return"})
        answer = call("submit_answer", {})
        assert (answer.reward, answer.metadata["verdict"]) == (1.0, "resolved")
        with pytest.raises(Exception, match="episode has ended"):
            call("bash", {"command": "true"})
    submission = Submission.objects.get()
    assert json.dumps(BLANKS).encode() in assets.read_bytes(submission.transcript)
    limits = submission.task.version.runs.get(kind="episode").environment
    assert (limits["cpus"], limits["memory_mb"]) == (1, 2048)

    with environment.session(task=tasks[1]) as session:
        session.call_tool("bash", {"command": "true"})
    abandoned = wait_until(
        lambda: Submission.objects.filter(task__task_type="edit").exclude(verdict="").first()
    )
    assert (abandoned.verdict, abandoned.counted) == ("empty", True)
