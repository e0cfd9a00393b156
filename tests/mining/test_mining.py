import json
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Benchmark, Run, Task
from evaluations.models.mining import Candidate, MinedRepository
from evaluations.recipes.config import parse_config
from evaluations.services.tasks import candidates, mining
from evaluations.services.tasks.importing import import_records
from tests.support.shop import work_off
from tests.support.stand_in import Answer

pytestmark = pytest.mark.django_db

API = "/repos/acme/tally"


def set_up(project, **options):
    import_records("ours", [], config_text=None if Benchmark.objects.exists() else project.config)
    return mining.set_up(Benchmark.objects.get(), "tally", str(project.folder), user=None, **options)


def mine(project, wait=None, **options):
    repository = set_up(project, **options)
    return mining.find_candidates(repository, mining.open_history(repository.url), print, wait)


def subjects(project, **options):
    return [each.subject for each in mine(project, **options).candidates]


@pytest.fixture
def github(stand_in, tally, monkeypatch):
    monkeypatch.setenv("GOLDRUN_GITHUB_API_URL", stand_in.url)
    tally.git("remote", "add", "origin", f"{stand_in.url}/acme/tally.git")
    stand_in.on(API, {})
    return stand_in


def test_a_fix_becomes_three_tasks_that_validate(tally, local_sandbox):
    tally.commit("Only code", {"tally/extra.py": "x = 1\n"})
    tally.commit("Only tests", {"tests/test_extra.py": "x = 1\n"})
    message = "Accept end of month (#12)\n\nCustomers ask for it.\n\nSigned-off-by: Tests"
    tally.fix(4, message, **{"logo é.png": b"\0\1", "tally/extra.py": None})
    (found,) = mine(tally).candidates
    assert (found.key, found.prompt) == ("tally-12", "Accept end of month\n\nCustomers ask for it.")
    assert found.edit_prompt == f"{found.prompt}\n\nThe change is to `due_date`."
    assert b"tests/" not in found.gold_patch
    assert found.test_patch.count(b"diff --git") == 1

    candidates.accept([found], None, print)
    work_off()
    assert list(Task.objects.values_list("task_type", "state", "tags")) == [
        ("agent", "ready", ["prompt from the commit message"]),
        ("edit", "ready", ["prompt from the commit message"]),
        ("autocomplete", "ready", []),
    ]
    assert Task.objects.first().version.tests_tree == tally.git("rev-parse", "HEAD^{tree}").decode().strip()


def test_a_pull_request_is_one_change_and_a_release_is_looked_into(tally):
    tally.git("checkout", "-qb", "one")
    tally.commit("Test first", {"tests/test_new.py": "def test_new():\n    pass\n"})
    tally.commit("Then the code", {"tally/new.py": "x = 1\n"})
    tally.merge("one", "Merge pull request #3 from someone/one\n\nAdd the new thing")
    tally.git("checkout", "-qb", "develop")
    tally.fix(1, "Fix refunds (#4)")
    tally.fix(3, "Fix tax (#5)")
    tally.merge("develop", "Merge branch 'develop'")
    found = mine(tally).candidates
    assert [each.task_num for each in found] == [5, 4, 3]
    assert found[2].prompt == "Add the new thing\n\nTest first\n\nThen the code"


def test_mining_again_adds_only_newer_work(tally):
    for number in (1, 2, 3):
        tally.fix(number, f"Fix {number}")
    assert subjects(tally, limit=2) == ["Fix 3", "Fix 2"]
    candidates.drop(Candidate.objects.first())
    assert subjects(tally, limit=2) == subjects(tally) == []
    for number in (4, 5, 6):
        tally.fix(number, f"Fix {number}")
    assert subjects(tally) == ["Fix 6", "Fix 5"]
    assert subjects(tally, limit=10) == ["Fix 4", "Fix 1"]


def test_since_and_path_narrow_the_search(tally):
    tally.fix(1, "Money")
    tally.git("tag", "v1")
    tally.fix(3, "Invoice")
    tally.fix(4, "Terms")
    assert subjects(tally, since="2025-01-05") == ["Terms"]
    assert subjects(tally, since="v1") == ["Invoice"]
    assert subjects(tally, paths=["tally/export.py"]) == []
    assert subjects(tally, paths=["./tally/"]) == ["Money"]
    with pytest.raises(InputError, match="neither a date"):
        subjects(tally, since="01/02/2025")


def test_the_prompt_is_the_issue_as_it_stood_before_the_fix(tally, github, monkeypatch):
    def comment(day, body, **more):
        return {"created_at": f"2025-01-0{day}T00:00:00Z", "body": body, **more}

    monkeypatch.setenv("GOLDRUN_GITHUB_TOKEN", "made-up")
    commit = tally.fix(1, "Use abs()")
    body = "<!-- Fixes #1 -->\nCloses #7, and fixes other/repo#8. Fixes #9."
    pull = {
        "number": 20,
        "merged_at": "2025-01-04T00:00:00Z",
        "created_at": "2025-01-03T06:00:00Z",
        "body": body,
    }
    github.on(f"{API}/commits/{commit}/pulls", [{"number": 19, "merged_at": None}, pull])
    github.on(f"{API}/issues/1", {"title": "From the template"})
    github.on(f"{API}/issues/9", {"title": "An earlier try", "pull_request": {}})
    limited = Answer({}, 403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) - 5})
    github.on(
        f"{API}/issues/7", limited, Answer({}, 429, {"Retry-After": 30}), {"title": "Refunds", "body": "Off"}
    )
    link = {"Link": f'<{github.url}{API}/issues/7/comments?page=2>; rel="next"'}
    github.on(
        f"{API}/issues/7/comments",
        Answer([comment(1, "Me too"), comment(1, "Hi", user={"type": "Bot"})], 200, link),
    )
    github.on(
        f"{API}/issues/7/comments?page=2", [comment(2, "Only below zero"), comment(4, "Fixed with abs()")]
    )

    waits = []
    (found,) = mine(tally, waits.append).candidates
    assert (found.key, found.prompt_author, waits) == ("tally-20", "issue", [1, 30])
    assert found.prompt == (
        "Refunds\n\nOff\n\n**Comment, 2025-01-01:**\n\nMe too\n\n**Comment, 2025-01-02:**\n\nOnly below zero"
    )
    assert {headers["Authorization"] for _, headers, _ in github.requests} == {"Bearer made-up"}


def test_a_long_rate_limit_stops_early_and_the_next_run_goes_on(tally, github):
    tally.fix(1, "First (#1)")
    tally.fix(2, "Second (#2)")
    github.on(f"{API}/pulls/1", Answer({}, 403, {"Retry-After": 3000}), {})
    mined = mine(tally)
    assert [each.subject for each in mined.candidates] == ["Second"]
    assert "rate limit is used up" in mined.warnings[0]
    assert subjects(tally) == ["First"]


def test_without_github_the_commit_message_serves(tally, github):
    tally.fix(1, "First (#1)")
    github.on(f"{API}/pulls/1", Answer({}, 503))
    mined = mine(tally, wait=lambda seconds: None)
    assert mined.candidates[0].prompt_author == "commit"
    assert mined.warnings == ["GitHub's API answered 503. Prompts come from commit messages instead."]


def test_a_model_writes_the_edit_prompt_and_it_is_marked_so(tally, stand_in, monkeypatch):
    monkeypatch.setenv("GOLDRUN_PROMPT_MODEL_URL", f"{stand_in.url}/v1/")
    monkeypatch.setenv("GOLDRUN_PROMPT_MODEL", "scripted")
    tally.fix(1, "First")
    tally.fix(2, "Second")
    completion = {
        "choices": [
            {"message": {"content": "Share out the odd cents among the parts.\n```python\ndivmod()\n```"}}
        ]
    }
    stand_in.on("/v1/chat/completions", completion, completion, {"choices": []})
    mined = mine(tally)
    written, fallen_back = mined.candidates
    assert written.edit_prompt == "Share out the odd cents among the parts."
    assert candidates.records_of(written)[1].tags == ["prompt model-written"]
    assert (fallen_back.edit_prompt_author, len(mined.warnings)) == ("commit", 1)
    assert "divmod(cents, parts)" in json.loads(stand_in.requests[0][2])["messages"][1]["content"]


def test_a_schedule_keeps_the_benchmark_live(tally, local_sandbox):
    set_up(tally, every_hours=24, accept=True)
    tally.commit("Later", {"tally/new.py": "import os\n", "tests/test_new.py": "import tally.new\n"})
    mining.queue_due_mining()
    assert not Run.objects.exists()
    MinedRepository.objects.update(next_at=timezone.now() - timedelta(minutes=1))
    mining.queue_due_mining()
    mining.queue_due_mining()
    work_off()
    assert (
        Run.objects.get(kind="mine").reason
        == "Found 1 new candidate in tally. Queued the validation of 1 task."
    )
    assert Task.objects.get().title == "Later"


def test_a_maintainer_edits_accepts_and_drops_in_the_page(tally, admin_client, local_sandbox):
    tally.fix(1, "<b>Refunds</b> (#1)")
    tally.fix(2, "Instalments (#2)")
    import_records("ours", [], config_text=mining.with_url(tally.config, "tally", str(tally.folder)))
    admin_client.post("/b/ours/mine/", {"repo": "tally", "every_hours": 0})
    work_off()
    assert "&lt;b&gt;Refunds" in admin_client.get("/b/ours/mine/").text
    second, first = Candidate.objects.all()
    assert "divmod(abs(cents), 100)" in admin_client.get(first.get_absolute_url()).text

    admin_client.post("/b/ours/mine/candidates/", {"action": "drop", "candidate": [second.pk]})
    edits = {"prompt": "Refunds\r\n\r\nare off.", "edit_prompt": first.edit_prompt, "snippets_1": "sign"}
    admin_client.post(first.get_absolute_url(), edits | {"task_types": ["agent"], "action": "accept"})
    work_off()
    task = Task.objects.get()
    assert (task.key, task.state, task.version.prompt) == ("tally-1", "ready", "Refunds\n\nare off.")
    assert task.tags == ["prompt edited by a maintainer"]
    assert list(Candidate.objects.values_list("state", flat=True)) == ["dropped", "accepted"]
    assert "Ready" in admin_client.get("/b/ours/mine/?state=accepted").text


@pytest.mark.parametrize(
    "config",
    [
        "",
        'apply = "lenient"',
        '[repos."acme/shop"] # ours\r\ntest = "t"',
        '[[repos.shop.overrides]]\nwhen = {task = "a"}',
    ],
)
def test_the_url_is_added_to_any_config(config):
    edited = mining.with_url(config, "shop", '/a "b"')
    assert parse_config(edited).url("shop") == '/a "b"'
    assert len(parse_config(edited).repos) == 1


def test_the_command_goes_from_a_path_to_tasks(goldrun, tally, tmp_path):
    tally.fix(1, "Refunds (#1)")
    refused = goldrun("mine", tmp_path, "--benchmark", "typo", code=2)
    assert "is not a git repository" in refused.stderr
    assert {row["state"] for row in goldrun("mine", tally.folder, "--benchmark", "ours").rows} == {"proposed"}
    rows = goldrun("mine", tally.folder, "--accept").rows
    assert [(row["task"], row["task_type"]) for row in rows] == [
        ("tally-1", name) for name in ("agent", "edit", "autocomplete")
    ]


def test_a_git_url_typed_in_the_page_becomes_ready_tasks(tally, stand_in, admin_client, local_sandbox):
    tally.fix(5, "Count past ten (#5)")
    tally.git("update-server-info")
    for path in (tally.folder / ".git").rglob("*"):
        if path.is_file():
            stand_in.on(f"/tally.git/{path.relative_to(tally.folder / '.git')}", path.read_bytes())
    admin_client.post("/new/", {"name": "Ours"})
    form = {"repo": f"{stand_in.url}/tally.git", "config": tally.config, "every_hours": 0, "accept": "on"}
    admin_client.post("/b/ours/mine/", form)
    work_off()
    assert list(Task.objects.values_list("key", "state")) == [("tally-5", "ready")] * 3
