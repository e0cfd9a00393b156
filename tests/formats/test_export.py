import datetime
import json

import pytest

from evaluations.errors import InputError
from evaluations.formats.reading import read_predictions, read_tasks
from evaluations.models import Benchmark
from evaluations.records import ScoreRecord
from evaluations.sample.loading import SAMPLE_CONFIG, issues
from evaluations.services.boards import reported_scores
from evaluations.services.grading import batches
from evaluations.services.tasks import exporting
from evaluations.services.tasks.importing import import_records
from tests.support.shop import GOLD, RIGHT, WRONG, diff, hand_in, work_off

pytestmark = pytest.mark.django_db

DESCRIBED = ("key", "task_type", "version__digest", "title", "repo", "task_num", "date", "language", "tags")
LATIN_1 = diff("NOTES", "cafe\r\n").replace(b"cafe", b"caf\xe9")


def tasks_of(slug, **filters):
    return list(
        Benchmark.objects.get(slug=slug)
        .tasks.filter(**filters)
        .order_by("key", "task_type")
        .values(*DESCRIBED)
    )


def exported(tmp_path, format_name, slug="shop", task_type=""):
    exporting.export(Benchmark.objects.get(slug=slug), format_name, tmp_path / format_name, task_type)
    return tmp_path / format_name


@pytest.mark.parametrize("format_name", ["liveswebench-tasks", "liveswebench-folders", "swebench-tasks"])
def test_import_export_import_gives_equal_tasks(shop, tmp_path, format_name):
    (tmp_path / "in").mkdir()
    swebench = {
        "instance_id": "acme/shop no number",
        "repo": "acme/shop",
        "base_commit": shop.commit,
        "problem_statement": "Caf\xe9",
        "patch": (GOLD + LATIN_1).decode(errors="surrogateescape"),
        "test_patch": shop.record().test_patch.decode(),
        "FAIL_TO_PASS": ["a"],
        "PASS_TO_PASS": [],
        "version": "1.0",
        "hints_text": "Look at total().",
        "image": "acme/shop",
        "eval_script": "pytest",
    }
    (tmp_path / "in/rows.jsonl").write_text(json.dumps(swebench))
    shop.load(
        *(shop.record(name) for name in ("agent", "edit", "autocomplete")),
        shop.record("edit", key="shop-2", task_num=2, tags=["a"], date=datetime.date(2020, 1, 2)),
        *read_tasks(tmp_path / "in"),
    )
    shop.load(*read_tasks(exported(tmp_path, format_name)), slug="copy")
    kept = {"task_type": "agent"} if format_name == "swebench-tasks" else {}
    assert tasks_of("copy") == tasks_of("shop", **kept)
    assert len(tasks_of("copy")) == (2 if kept else 5)


def test_tasks_that_bring_their_own_files_survive_too(tmp_path):
    import_records("first", issues()[3].tasks(), config_text=SAMPLE_CONFIG)
    import_records(
        "copy", read_tasks(exported(tmp_path, "liveswebench-tasks", "first")), config_text=SAMPLE_CONFIG
    )
    assert tasks_of("copy") == tasks_of("first")


def test_a_plain_row_comes_out_as_it_went_in(shop, tmp_path):
    path, _ = shop.write_dataset(tmp_path)
    shop.load(*read_tasks(path))
    assert json.loads((exported(tmp_path, "liveswebench-tasks") / "tasks.jsonl").read_text()) == json.loads(
        path.read_text()
    )


@pytest.mark.parametrize("format_name", ["results", "liveswebench-predictions", "swebench-predictions"])
def test_exported_answers_give_the_same_solutions(tmp_path, format_name):
    def solutions(slug, predictions):
        import_records(
            slug, [task for issue in issues()[1:3] for task in issue.tasks()], config_text=SAMPLE_CONFIG
        )
        submissions = batches.submit_batch(Benchmark.objects.get(slug=slug), predictions)
        return {(s.task.key, s.task.task_type, s.tool.name): s.solution_tree for s in submissions}

    task_type = "autocomplete" if format_name == "swebench-predictions" else ""
    given = [
        each for issue in issues()[1:3] for each in issue.predictions() if task_type in ("", each.task_type)
    ]
    first = solutions("first", given)
    assert solutions("copy", read_predictions(exported(tmp_path, format_name, "first", task_type))) == first


def test_reports_logs_and_test_lists_hold_the_real_results(shop_tasks, tmp_path):
    hand_in(shop_tasks["agent"], RIGHT, "org/right")
    hand_in(shop_tasks["agent"], WRONG, "wrong")
    hand_in(shop_tasks["agent"], RIGHT, "wrong")
    hand_in(shop_tasks["agent"], b"", "idle")
    target, kept = (f"test_{name} (tests.test_prices.Totals.test_{name})" for name in ("discount", "sum"))

    folder = exported(tmp_path, "report")
    reports = {
        path.parent.name: json.loads(path.read_text())["shop-1"] for path in folder.glob("*/report.json")
    }
    assert {tool: report["resolved"] for tool, report in reports.items()} == {
        "org__right": True,
        "wrong": False,
        "idle": False,
    }
    assert reports["wrong"]["tests_status"] == {
        "FAIL_TO_PASS": {"success": [], "failure": [target]},
        "PASS_TO_PASS": {"success": [kept], "failure": []},
    }
    assert not reports["idle"]["patch_exists"]

    folder = exported(tmp_path, "results") / "shop/1"
    assert "AssertionError: 80 != 90" in next(folder.glob("wrong/wrong_agent_2*.log")).read_text()
    assert "test_discount" in (folder / "baseline/gold.log").read_text()
    row = json.loads((exported(tmp_path, "swebench-tasks") / "tasks.jsonl").read_text())
    assert json.loads(row["FAIL_TO_PASS"]) == [target]


def test_a_patch_against_liveswebenchs_own_base_is_graded(local_sandbox, tmp_path):
    issue = issues()[4]
    import_records("tally", issue.tasks(), config_text=SAMPLE_CONFIG)
    (tmp_path / "ide_autocomplete_preds.jsonl").write_text(
        json.dumps({"repo_name": "tally", "task_num": 5, "patch": issue.autocomplete_patch})
    )
    (submission,) = batches.submit_batch(Benchmark.objects.get(), read_predictions(tmp_path))
    work_off()
    submission.refresh_from_db()
    assert submission.verdict == "resolved"
    assert "LiveSWEBench's own base" in submission.repairs[0]


def test_nothing_to_export_is_said(shop_tasks, tmp_path):
    with pytest.raises(InputError, match="shop has no submissions"):
        exported(tmp_path, "results")


@pytest.mark.parametrize("scores_first", [True, False])
def test_a_graded_result_meets_the_score_typed_under_another_spelling(shop_tasks, admin_client, scores_first):
    scores = [
        ScoreRecord("agent.csv, row 2", "Shop-1", "agent", "Some Ide", 1.0),
        ScoreRecord("agent.csv, row 3", "shop-9", "agent", "Some Ide", 0.0),
    ]
    if scores_first:
        import_records("shop", scores)
    hand_in(shop_tasks["agent"], b"", "some-ide")
    if not scores_first:
        import_records("shop", scores)
    name = "Some Ide" if scores_first else "some-ide"
    for _ in range(2):
        compared = reported_scores.compare(Benchmark.objects.get())
        assert [(c.reported.task.key, c.reported.tool.name, c.graded, c.disagrees) for c in compared] == [
            ("shop-1", name, 0, True),
            ("shop-9", name, None, False),
        ]
        import_records("shop", scores)
    page = admin_client.get("/b/shop/reported/").text
    assert "agent.csv, row 2" in page
    assert "shop-9" not in page


def test_the_command_writes_a_file_and_never_overwrites(goldrun, shop, tmp_path):
    tasks, config = shop.write_dataset(tmp_path)
    goldrun("import", tasks, "--benchmark", "shop", "--config", config)
    out = tmp_path / "out.zip"
    assert goldrun("export", out, "--format", "liveswebench-folders").rows == [{"path": str(out)}]
    assert [row["version"] for row in goldrun("import", out).rows] == [1, 1, 1]
    assert "exists already" in goldrun("export", tasks, code=2).stderr
