"""Exports and reported scores, for any task type and any key."""

import json

import pytest

from evaluations.errors import InputError
from evaluations.formats.reading import read_predictions, read_tasks
from evaluations.models import Benchmark, Task
from evaluations.records import Prediction
from evaluations.sample import iterative
from evaluations.services.grading import batches
from evaluations.services.tasks import exporting
from evaluations.services.tasks.importing import import_records
from tests.support.functions import RIGHT, grade_programs, load_problems, problem, write_rows
from tests.support.harbor import TOTAL, write_task
from tests.support.shop import diff

pytestmark = pytest.mark.django_db

TOOL = "org/model?"


def records_and_answers(kind, shop, folder):
    if kind == "iterative":
        return list(iterative.tasks()), list(iterative.predictions())
    if kind == "agent":
        keys = ["acme/shop-1", "acme__shop-1", "what?-1", "WHAT*-1", ".no number"]
        records = [shop.record(key=key) for key in keys]
    elif kind == "function":
        records = list(read_tasks(write_rows(folder / "own.jsonl", [problem("Own/0"), problem("Own/1")])))
    else:
        records = list(read_tasks(write_task(folder / "greet-01", TOTAL)))
    answers = [
        Prediction("test", each.key, TOOL, text={"solution": f"{RIGHT}# {each.key}\n"})
        if kind == "function"
        else Prediction("test", each.key, TOOL, patch=diff("new.txt", f"{each.key}\n"))
        for each in records
    ]
    return records, answers


@pytest.mark.parametrize("kind", ["agent", "function", "iterative", "terminal"])
def test_answers_are_exported_and_graded_again_and_scores_are_reported(kind, shop, tmp_path, admin_client):
    records, answers = records_and_answers(kind, shop, tmp_path)

    def solutions(slug, predictions):
        benchmark = shop.load(*records, slug=slug)[0].benchmark
        return {
            (s.task.key, s.tool.name): s.solution_tree for s in batches.submit_batch(benchmark, predictions)
        }

    first = solutions("first", answers)
    assert all(first.values())
    offered = admin_client.get("/b/first/export/").context["formats"]
    assert ("liveswebench-tasks" in offered) == (kind == "agent")
    for name in ["results", "swebench-predictions", *offered.keys() & {"liveswebench-predictions"}]:
        exporting.export(Benchmark.objects.get(slug="first"), name, tmp_path / name)
        assert solutions(name, read_predictions(tmp_path / name)) == first

    Task.objects.update(state=Task.State.READY)
    keys = [each.key.removeprefix(f"{each.subset}/") for each in records if " " not in each.key]
    (tmp_path / f"{kind}.csv").write_text("Task,Tool,Score\n" + "".join(f"{key},Told,1\n" for key in keys))
    import_records("first", read_tasks(tmp_path / f"{kind}.csv"))
    assert not Task.objects.filter(version=None).exists()
    board = admin_client.get(f"/b/first/leaderboards/{kind}/")
    told = next(
        row
        for row in admin_client.get(board.request["PATH_INFO"], {"format": "json"}).json()
        if row["tool"] == "Told"
    )
    assert (board.status_code, told["solved"], told["columns"].get("problems_solved", 1)) == (
        200,
        len(keys),
        1,
    )


def test_a_function_benchmark_has_a_report_and_is_told_its_formats(local_sandbox, tmp_path):
    [task] = load_problems(problem())
    grade_programs(task, RIGHT)
    [path] = exporting.export(task.benchmark, "report", tmp_path)
    report = json.loads(path.read_text())[task.key]
    assert report["resolved"] and report["tests_status"]["FAIL_TO_PASS"]["success"] == ["inputs"]
    with pytest.raises(InputError, match="For function tasks, choose one of swebench-predictions, results"):
        exporting.export(task.benchmark, "liveswebench-tasks", tmp_path / "tasks")
