"""Candidates are checked before anyone looks, and mining can go back until enough of them are fit."""

import pytest

from evaluations.models import Benchmark, Role, Run, Task, Validation
from evaluations.models.mining import Candidate
from evaluations.services.assistants import launches
from evaluations.services.boards import leaderboards
from evaluations.services.boards.result_tables import unsettled_tasks
from evaluations.services.grading import run_lifecycle, validating
from evaluations.services.queueing import queue
from evaluations.services.tasks import candidates, curating, mining, mining_goals, proposed_tasks
from evaluations.services.tasks.funnel import funnel_of
from evaluations.services.tasks.importing import import_records
from tests.support.people import member, signed_in, with_token
from workers.claims import Claim
from workers.jobs import registry

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")

REFUNDS = "Refunds are shown wrongly: a negative amount such as -5 cents should be formatted as -0.05 (#1)"
NUMBERS = "Invoice numbers repeat after the ninth of a year, since they are compared as text (#5)"
COMMAS = "The exported file breaks when an item's name holds a comma or a quotation mark (#6)"


def set_up(project, config=None):
    import_records("ours", [], config_text=config or project.config)
    return mining.set_up(Benchmark.objects.get(), "tally", str(project.folder), user=None)


def pursue(repository):
    """Do runs until the goal ends, and leave those that it does not need."""
    while mining_goals.is_running(repository):
        registry.execute(Claim(queue.claim_next("tests", "runs")))
    repository.refresh_from_db()


def refactor(project):
    files = {"tally/extra.py": "x = 1\n", "tests/test_extra.py": "import unittest\n"}
    project.commit("Move a constant into a module of its own, so that both parts can share it (#8)", files)


def test_mining_goes_back_until_enough_are_fit_and_validates_no_more(tally):
    tally.fix(6, COMMAS)
    tally.fix(1, REFUNDS)
    tally.fix(2, "update (#2)")
    refactor(tally)
    tally.fix(5, NUMBERS)
    repository = set_up(tally)
    mining_goals.start(repository, 2, None)
    assert mining_goals.progress_of(repository).seconds_left is None
    pursue(repository)

    assert repository.goal_state == "reached"
    assert funnel_of(repository).rows == [
        ("Not checked yet", 1),
        ("Quarantined: no behaviour change", 1),
        ("Open finding: thin prompt", 1),
        ("Fit", 2),
    ]
    ended = Validation.objects.exclude(state="running")
    assert [each.version.task.key for each in ended.order_by("pk")] == ["tally-5", "tally-8", "tally-1"]
    assert [task.key for task in Task.objects.filter(state="ready")] == ["tally-5", "tally-1"]
    assert {task.key for task in Task.objects.in_use()} == {"tally-5", "tally-1"}

    validations = Validation.objects.count()
    mining_goals.start(repository, 2, None)
    pursue(repository)
    assert (repository.goal_state, Validation.objects.count()) == ("reached", validations)

    mining_goals.start(repository, 9, None)
    pursue(repository)
    assert (repository.goal_state, funnel_of(repository).fit) == ("exhausted", 3)


def test_a_recipe_that_never_works_ends_the_search(tally, monkeypatch):
    monkeypatch.setattr(mining_goals, "RECIPE_FAULTS_THAT_STOP", 2)
    for number, message in ((6, COMMAS), (1, REFUNDS), (5, NUMBERS)):
        tally.fix(number, message)
    repository = set_up(tally, tally.config.replace("python3 -m unittest -v", "false"))
    mining_goals.start(repository, 1, None)
    pursue(repository)
    assert (repository.goal_state, "points to the recipe" in repository.goal_reason) == ("stopped", True)
    assert funnel_of(repository).rows == [("Not checked yet", 1), ("Quarantined: no results", 2)]


def test_stopping_or_cancelling_a_step_ends_the_search_and_its_runs(tally, admin_client):
    tally.fix(1, REFUNDS)
    repository = set_up(tally)
    admin_client.post("/b/ours/mine/", {"repo": "tally", "until_ready": 1, "every_hours": 0})
    assert "0 of 1 tasks are fit" in admin_client.get("/b/ours/mine/").text
    run_lifecycle.cancel(Run.objects.get())
    mining_goals.queue_due_steps()
    assert not mining_goals.is_running(repository)

    address = f"/b/ours/mine/repositories/{repository.pk}/"
    admin_client.post(address, {"resume_goal": ""})
    registry.execute(Claim(queue.claim_next("tests", "runs")))
    assert "0 of 1 tasks are fit" in admin_client.get(f"{address}progress/").text
    admin_client.post(address, {"stop_goal": ""})
    assert not Run.objects.filter(status__in=Run.OPEN)
    assert funnel_of(repository).rows == [("Not checked yet", 1)]


def test_a_task_that_nobody_accepted_is_nowhere_and_goes_with_its_candidate(tally):
    tally.fix(1, REFUNDS)
    repository = set_up(tally)
    benchmark = repository.benchmark
    mining.request_mining(repository, None, accept=False)
    registry.execute(Claim(queue.claim_next("tests", "runs")))
    assert curating.waiting(benchmark) == []
    while run := queue.claim_next("tests", "runs"):
        registry.execute(Claim(run))
    (task,) = curating.waiting(benchmark)

    validating.request_validation(task, again=True)
    assert (task.state, leaderboards.scored_types(benchmark)) == ("proposed", [])
    assert not (unsettled_tasks(benchmark) or launches.open_tasks(benchmark))
    evaluator = member(benchmark, Role.EVALUATOR)
    assert signed_in(evaluator).get(task.get_absolute_url()).status_code == 404
    assert "tally-1" not in signed_in(evaluator).get("/b/ours/?state=proposed").text
    assert with_token(evaluator).get("/api/benchmarks/ours/tasks").json()["count"] == 0

    proposed_tasks.discard_unwanted()
    assert Task.objects.exists()
    candidates.drop(Candidate.objects.get())
    assert not (Task.objects.exists() or Run.objects.filter(status__in=Run.OPEN))


def test_the_command_waits_and_prints_the_funnel(goldrun, tally, tmp_path):
    tally.fix(1, REFUNDS)
    tally.fix(2, "update (#2)")
    (tmp_path / "benchmark.toml").write_text(tally.config)
    arguments = "mine", tally.folder, "--benchmark", "ours", "--config", tmp_path / "benchmark.toml"
    done = goldrun(*arguments, "--until-ready", 2)
    assert done.rows[0] == {"task": "tally-1", "task_type": "agent", "state": "ready"}
    assert {row["task"] for row in done.rows} == {"tally-1"}
    assert "1  Open finding: thin prompt\n     1  Fit\nOnly 1 of the 2 were found." in done.stderr


def test_an_older_form_does_not_undo_a_mended_candidate(tally, admin_client, admin_user):
    tally.fix(1, REFUNDS)
    repository = set_up(tally)
    (found,) = mining.find_candidates(repository, mining.open_history(repository.url), print).candidates
    task = candidates.propose(found, None, print)
    form = admin_client.get(found.get_absolute_url()).context["form"]
    older = {field.name: field.value() for field in form} | {"action": "accept"}

    curating.mend(task, admin_user, NUMBERS, curating.Seen.of(task))
    assert admin_client.post(found.get_absolute_url(), older).status_code == 400
    agent = candidates.accept([found], None, print)[0]
    assert (agent.state, agent.version.number, agent.version.prompt) == ("pending", 2, NUMBERS)
