"""Where a mined task's prompt comes from, and which hunks it keeps."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluations.errors import InputError
from evaluations.mining.source_lines import enclosing_name, read_lines, statement_snippets
from evaluations.mining.tracker_exports import keys_in, read_issues
from evaluations.models import Benchmark, Task
from evaluations.services.tasks import candidates, mined_prompts, mining
from evaluations.services.tasks.importing import import_records
from tests.support.shop import work_off

CODE = "def rebate(cents):\n    return cents * 3 // 100\n"
TEST = (
    "import unittest\n\nfrom tally import extra\n\n\nclass Rebates(unittest.TestCase):\n"
    "    def test_it(self):\n        self.assertEqual(extra.rebate(200), 6)\n"
)


def mined(project, message, issues=None, old="", new=CODE):
    project.commit("Prepare", {"tally/extra.py": old})
    project.commit(message, {"tally/extra.py": new, "tests/test_extra.py": TEST})
    import_records("ours", [], config_text=project.config)
    repository = mining.set_up(Benchmark.objects.get(), "tally", str(project.folder), user=None)
    mined_prompts.store_issues(repository, issues or {})
    return mining.find_candidates(repository, mining.open_history(repository.url), print)


@pytest.mark.django_db
def test_the_prompt_is_the_named_issue_with_the_interface(tally):
    (found,) = mined(tally, "shop-12: do it", {"SHOP-1": "Another", "SHOP-12": "Give 3% back"}).candidates
    assert (found.prompt_author, found.prompt.split("\n")[0]) == ("issue", "Give 3% back")
    assert found.prompt.endswith("- In `tally/extra.py`: `def rebate(cents)`")
    assert candidates.records_of(found)[1].tags == [
        "prompt from the commit message",
        "agent task plus a hint",
    ]


@pytest.mark.django_db
@pytest.mark.parametrize("mends", [True, False])
def test_a_report_that_shows_the_fix_is_asked_for_again(tally, stand_in, monkeypatch, mends):
    monkeypatch.setenv("GOLDRUN_PROMPT_MODEL_URL", f"{stand_in.url}/v1")
    monkeypatch.setenv("GOLDRUN_PROMPT_MODEL", "scripted")
    texts = ["Give three percent back.", "Use `return cents * 3 // 100`.", *["No rebate is paid."] * mends]
    stand_in.on("/v1/chat/completions", *({"choices": [{"message": {"content": each}}]} for each in texts))
    result = mined(tally, "Add rebates for carts")
    (found,) = result.candidates
    expected = ("model", "No rebate is paid.", 0) if mends else ("commit", "Add rebates for carts", 1)
    assert (found.prompt_author, found.prompt.split("\n")[0], len(result.warnings)) == expected
    assert "`def rebate(cents)`" in found.prompt
    assert "The prompt quotes" in json.loads(stand_in.requests[2][2])["messages"][-1]["content"]


@pytest.mark.django_db
def test_gitlab_gives_the_issue_that_a_merge_request_closes(tally, stand_in, monkeypatch):
    monkeypatch.setenv("GOLDRUN_GITLAB_API_URL", f"{stand_in.url}/api/v4")
    monkeypatch.setenv("GOLDRUN_GITLAB_TOKEN", "made-up")
    tally.git("remote", "add", "origin", f"{stand_in.url}/acme/money/tally.git")
    api, early = "/api/v4/projects/acme%2Fmoney%2Ftally", {"created_at": "2025-01-01T00:00:00.000Z"}
    stand_in.on(f"{api}/merge_requests/8", {"iid": 8, "project_id": 1, "description": "Closes #4"})
    closed = [{"iid": 3, "project_id": 1}, {"iid": 5, "project_id": 2}]
    stand_in.on(f"{api}/merge_requests/8/closes_issues", closed)
    stand_in.on(f"{api}/issues/3", {"title": "No rebate", "description": "It is 3%."})
    stand_in.on(f"{api}/issues/4", {"title": "Private", "confidential": True})
    stand_in.on(f"{api}/issues/5", {"title": "Of another project"})
    late = {"created_at": "2025-02-01T00:00:00Z", "body": "Fixed so"}
    stand_in.on(
        f"{api}/issues/3/notes",
        [late, early | {"body": "assigned", "system": True}, early | {"body": "Same"}],
    )
    (found,) = mined(tally, "Rebates\n\nSee merge request acme/money/tally!8").candidates
    assert found.key == "tally-8"
    assert found.prompt.startswith(
        "No rebate\n\nIt is 3%.\n\n**Comment, 2025-01-01:**\n\nSame\n\n## Interface"
    )


PARAGRAPH = {"type": "doc", "content": [{"type": "paragraph", "content": [{"type": "text", "text": "Off"}]}]}


@pytest.mark.parametrize(
    ("name", "content", "key"),
    [
        ("a.csv", "Summary,Issue key,Issue id,Description\r\nTax,Shop-2,100,Off\r\n\r\n", "SHOP-2"),
        ("a.csv", "#,Subject,Description\n2,Tax,Off\n", "2"),
        ("a.json", [{"id": "I_x", "number": 2, "title": "Tax", "body": "Off"}], "2"),
        ("a.json", {"SHOP-2": {"title": "Tax", "description": "Off"}}, "SHOP-2"),
        (
            "a.json",
            {
                "total": 1,
                "issues": [
                    {"id": "9", "key": "SHOP-2", "fields": {"summary": "Tax", "description": PARAGRAPH}}
                ],
            },
            "SHOP-2",
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_exports_of_trackers_are_read(tmp_path, name, content, key, encoding):
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding)
    assert read_issues(tmp_path / name, name) == {key: "Tax\n\nOff"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("title,body\nA,B\n", "no issue key"),
        ("key,state\nA-1,open\n", "no issue with"),
        ("key,title\nA-1,B\nA-1,C\n", "two"),
    ],
)
def test_an_export_that_cannot_be_matched_is_refused(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_issues(tmp_path / "a.csv", "a.csv")


def test_keys_are_whole_words():
    assert keys_in("Fix #3 and other/repo#4, 5 times", "Merge branch 'x/shop-12-tax'") == ["SHOP-12", "3"]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("export default (o, c) => {\n  go()\n}\n", ""),
        ("export default function (o) {\n  go()\n}\n", ""),
        ("export default (o) => {\n  proto.diff = function (a) {\n    go()\n  }\n}\n", "diff"),
        ("export const parse = (a) => {\n  go()\n}\n", "parse"),
    ],
)
def test_a_change_is_placed_in_a_function_that_has_a_name(source, name):
    index = source[: source.index("go()")].count("\n")
    assert enclosing_name(read_lines("a.js", source.encode()), index) == name


def test_no_snippet_is_a_bare_mark_or_an_annotation():
    assert statement_snippets(read_lines("a.py", b"a: int\nb: int = 1\nelse:"), "python") == [
        "b: int",
        "else",
    ]
    assert statement_snippets(read_lines("a.c", b"go();\n#endif"), "c") == ["go("]


@pytest.mark.django_db
def test_only_hunks_in_which_wrong_code_fails_a_test_are_kept(tally, local_sandbox):
    def source(version, name, line):
        parts = [f'__version__ = "{version}"', f'NAME = "{name}"', f"def rebate(cents):\n{line}"]
        return ("\n" * 8).join(parts) + "    return cents\n"

    old, new = source("1.0", "a", ""), source("1.1", "b", "    cents = cents * 3 // 100\n")
    (found,) = mined(tally, "Add rebates for carts", old=old, new=new).candidates
    assert len(found.snippets) == 2
    found.task_types = ["autocomplete"]
    found.save()
    candidates.accept([found], None, print)
    work_off()
    task = Task.objects.get()
    assert (task.state, task.title) == ("ready", "Complete 1 addition in tally/extra.py")
    assert [gap["snippets"] for gap in task.type.gaps(task.version.content)] == [["cents = cents"]]
    found.refresh_from_db(fields=["snippets", "autocomplete_patch"])
    candidates.accept([found], None, print)
    assert Task.objects.get().version == task.version


def test_the_page_takes_an_export_and_refuses_one_with_no_keys(tally, admin_client):
    import_records("ours", [], config_text=mining.with_url(tally.config, "tally", str(tally.folder)))

    def post(content):
        form = {"repo": "tally", "every_hours": 0, "issues": SimpleUploadedFile("jira.CSV", content)}
        return admin_client.post("/b/ours/mine/", form)

    assert "has no issue key" in post(b"Summary,State\nTax,open\n").text
    assert post(b"Key,Summary\nSHOP-1,Tax\n").status_code == 302
    assert Benchmark.objects.get().mined_repositories.get().tracker_issues.get().text == "Tax"
