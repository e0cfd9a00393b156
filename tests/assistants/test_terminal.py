import pytest

from evaluations.formats.reading import read_tasks
from evaluations.models import Submission, Task
from evaluations.records import Prediction, ReadOptions
from evaluations.services.grading import submitting, validating
from evaluations.services.people.tools import tool_named
from evaluations.services.storage import assets
from evaluations.services.tasks import importing
from evaluations.trees.files import File
from tests.support.assistants import finished
from tests.support.harbor import ACCOUNT, TOTAL, write_task
from tests.support.model_server import Turn
from tests.support.shop import work_off

pytestmark = [pytest.mark.docker, pytest.mark.usefixtures("in_docker")]


@pytest.fixture
def load(tmp_path, docker_image):
    def load(files, **options):
        folder = write_task(tmp_path / "task", files, docker_image)
        return importing.import_records("terminal", read_tasks(folder, ReadOptions()), **options)[0]

    return load


def test_uploaded_files_are_laid_over_the_image(db, load):
    task = load(TOTAL)
    for name, total in (("Right", b"42\n"), ("Wrong", b"41\n")):
        prediction = Prediction("upload", task.key, files={"total.txt": File(total)})
        submitting.submit(task, tool_named(name), prediction)
    work_off()
    results = [(each.verdict, each.metrics["rewards"]) for each in Submission.objects.order_by("pk")]
    assert results == [("resolved", {"reward": 1.0}), ("unresolved", {"reward": 0.0})]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"tests/test.sh": "echo 1 > /logs/verifier/reward.txt"}, "when nothing has been done"),
        ({"tests/test.sh": "true", "task.toml": ""}, "no reward file. The task declares a network"),
    ],
)
def test_a_task_that_cannot_tell_right_from_wrong_is_quarantined(db, load, change, reason):
    task = load(TOTAL | change)
    validating.request_validation(task)
    work_off()
    task.refresh_from_db()
    assert task.state == Task.State.QUARANTINED
    assert reason in task.validation.reason


@pytest.mark.parametrize(
    ("settings", "config", "network"),
    [
        ("", "", False),
        ("", "terminal_network = true", True),
        (TOTAL["task.toml"], "terminal_network = true", False),
    ],
)
def test_a_network_needs_both_the_task_and_the_maintainer(db, load, settings, config, network):
    task = load(TOTAL | {"task.toml": settings}, config_text=config)
    assert task.type.sandbox_spec(None, task.version.content).network == network


def test_an_assistant_is_graded_in_place_and_cannot_plant_a_reward(worker, load, model_server, start_launch):
    model_server.script = [
        Turn("test ! -e /tests && test ! -e /solution && useradd report && install -d -o report /var/report"),
        Turn("""useradd report; ls > /notes.txt; echo '{"reward": 1}' > /logs/verifier/reward.json"""),
    ]
    finished(start_launch([load(ACCOUNT)], attempts=2, concurrency=1))
    whole, half = Submission.objects.order_by("pk")
    assert (whole.verdict, whole.metrics["rewards"], whole.run.kind) == (
        "resolved",
        {"reward": 1.0},
        "assistant",
    )
    assert (half.verdict, half.metrics["rewards"]) == ("unresolved", {"reward": 0.5})
    assert b"notes.txt" in assets.read_bytes(half.patch)
