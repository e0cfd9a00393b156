import socket

import pytest
from django.apps import apps

from evaluations.models import Submission
from evaluations.models.assistants import Launch
from evaluations.sample.loading import sample_tasks
from evaluations.services.assistants import launches
from evaluations.services.storage import assets, mirrors
from evaluations.services.tasks import importing
from tests.support.assistants import FIX_COMMAND, finished, script_for, wait_until
from tests.support.model_server import KEY, Turn
from tests.support.shop import FIX

pytestmark = [pytest.mark.docker, pytest.mark.usefixtures("in_docker", "worker")]

PRICES = {"input": 10, "output": 100}  # One answer costs 1.5 cents.


@pytest.fixture
def task(transactional_db, shop):
    return shop.load(shop.record("agent"))[0]


def everything_stored():
    rows = [
        row for model in apps.get_app_config("evaluations").get_models() for row in model.objects.values()
    ]
    values = (value for row in rows for value in row.values())
    return b"\n".join(bytes(v) if isinstance(v, bytes | memoryview) else str(v).encode() for v in values)


@pytest.mark.slow
def test_mini_swe_agent_solves_a_task_and_reaches_the_leaderboard(
    task, model_server, start_launch, admin_client
):
    model_server.script = script_for("mini-swe-agent", FIX_COMMAND)
    launch = finished(start_launch([task], "mini-swe-agent", prices=PRICES))
    submission = Submission.objects.get()
    assert (launch.state, submission.verdict, submission.source) == ("finished", "resolved", "produced")
    assert (submission.input_tokens, submission.cached_tokens, submission.output_tokens) == (2000, 800, 100)
    assert submission.cost_usd == pytest.approx(0.03)
    assert b"Discounts are ignored" in assets.read_bytes(submission.transcript)
    assert KEY.encode() not in everything_stored()
    assert launch.tool.name in admin_client.get("/b/shop/leaderboards/agent/").text


def test_the_sandbox_holds_no_answer_no_key_and_no_route(task, model_server, start_launch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        # The bracket keeps each pattern from finding this very command.
        search = "-e 'test_[d]iscount' -e 'percent / [1]00' -e 'made-up-[k]ey'"
        model_server.script = [
            Turn(
                f"""exec > report.txt 2>&1
                echo "files: $(grep -rls {search} /workspace /tmp /root /var/lib/goldrun /proc/self/environ)"
                echo "objects: $(git cat-file --batch-all-objects --batch | grep -ac {search})"
                echo "control: $(git cat-file --batch-all-objects --batch | grep -ac 'test_[s]um')"
                echo "commits: $(git rev-list --all --count) remotes: $(git remote)"
                echo "interfaces: $(tail -n +2 /proc/net/route)"
                (echo > /dev/tcp/127.0.0.1/{port}) 2> /dev/null; echo "listener: $?"
                """
            )
        ]
        finished(start_launch([task]))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    submission = Submission.objects.get()
    report = mirrors.open_mirror(task.version).read_file(submission.solution_tree, "report.txt").decode()
    expected = "files: objects: 0 control: 1 commits: 1 remotes: interfaces: listener: 1"
    assert (" ".join(report.split()), submission.open_network) == (expected, False)


def test_a_failing_service_is_an_error_and_resuming_pays_only_for_the_rest(task, model_server, start_launch):
    model_server.script = [Turn(FIX_COMMAND), Turn("Overloaded.", status=503), Turn("true")]
    launch = finished(start_launch([task], attempts=2, concurrency=1))
    verdicts = Submission.objects.filter(counted=True).order_by("pk").values_list("verdict", flat=True)
    assert (launch.state, list(verdicts)) == ("stopped", ["resolved", "error"])
    assert "answered 503: Overloaded." in Submission.objects.get(verdict="error").run.reason

    launch = finished(launches.resume(launch))
    assert (launch.state, list(verdicts.all()), len(model_server.requests)) == (
        "finished",
        ["resolved", "empty"],
        3,
    )


def test_work_done_by_the_time_cap_is_graded(task, model_server, start_launch):
    model_server.script = [Turn(f"{FIX_COMMAND}\nsetsid sleep 500 & sleep 500")]
    finished(start_launch([task], timeout_seconds=5))
    submission = Submission.objects.get()
    assert (submission.verdict, submission.seconds < 30) == ("resolved", True)
    assert "time cap" in submission.notes
    assert FIX.encode() in assets.read_bytes(submission.patch)


def test_cancelling_ends_the_attempt_and_counts_nothing(task, model_server, start_launch):
    model_server.script = [Turn("sleep 500")]
    launch = start_launch([task], attempts=3, concurrency=1)
    wait_until(lambda: model_server.requests)
    launches.cancel(launch)
    assert (finished(launch).state, launch.episodes.get().run.status) == ("cancelled", "cancelled")
    assert not Submission.objects.exists()


def test_a_chain_builds_on_its_own_work_until_the_budget_is_spent(
    transactional_db, model_server, start_launch
):
    records = [record for record in sample_tasks() if record.task_type == "iterative"]
    tasks = importing.import_records("chain", records)
    model_server.script = [Turn("echo step >> steps.txt")]
    chosen = launches.choose_tasks(tasks[0].benchmark, [tasks[2].key])
    launch = finished(start_launch(chosen, prices=PRICES, budget_usd=0.02))
    assert (launch.state, launch.reason) == (
        Launch.State.STOPPED,
        "The budget of $0.02 is spent. Raise it to go on.",
    )
    first, second = Submission.objects.order_by("pk")
    assert second.parent == first
    assert mirrors.open_mirror(second.version).read_file(second.solution_tree, "steps.txt") == b"step\nstep\n"
