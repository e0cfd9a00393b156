"""Lists, uploads and run pages, through Django's test client."""

import io
import zipfile
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from evaluations.models import Asset, Role, Run, Submission, Tool
from evaluations.services.queueing import queue
from evaluations.services.storage import assets
from tests.support.functions import RIGHT as RIGHT_PROGRAM
from tests.support.functions import load_problems, problem
from tests.support.people import member, signed_in
from tests.support.shop import BASE, FIX, RIGHT, WRONG, diff, hand_in, work_off
from webapp.admin import site

STALE = diff("shop/prices.py", "def total():\n    return 1\n", old="def total():\n    return 0\n")


@pytest.fixture
def task(shop_tasks):
    return shop_tasks["agent"]


def upload(client, task, content=None, name="answer.patch", **fields):
    if content is not None:
        fields["file"] = SimpleUploadedFile(name, content)
    return client.post(reverse("upload", args=[task.pk]), {"tool": "Tool A", **fields})


def test_a_file_is_stored_as_it_came_and_unknown_figures_stay_unknown(admin_client, task):
    content = RIGHT.decode().replace("\n", "\r\n").encode("utf-16")
    transcript = SimpleUploadedFile("chat.txt", b"I changed total()")
    response = upload(admin_client, task, content, minutes="1.5", transcript=transcript)

    submission = Submission.objects.get()
    assert response.url == submission.get_absolute_url()
    assert b"".join(admin_client.get(f"{response.url}patch/").streaming_content) == content
    assert (submission.seconds, submission.cost_usd) == (90, None)
    page = admin_client.get(response.url, {"tab": "diff"}).text
    assert "I changed total()" in page
    assert "Repaired:" in page


def test_a_paste_loses_the_line_ends_that_the_browser_added(admin_client, task):
    upload(admin_client, task, text=RIGHT.decode().replace("\n", "\r\n"))
    assert assets.read_bytes(Submission.objects.get().patch) == RIGHT
    assert "already handed in" in admin_client.get(upload(admin_client, task, RIGHT).url).text
    assert Submission.objects.count() == 1


def test_bad_input_is_named_and_kept_and_nothing_is_stored(admin_client, task, monkeypatch):
    monkeypatch.setenv("GOLDRUN_MAX_PATCH_MB", "1")
    stored = Asset.objects.count()
    fixed = BASE["shop/prices.py"].replace("    return", FIX + "    return")
    cases = [
        (b"I could not do it, sorry", "diff", "I could not do it"),
        (STALE, "shop/prices.py", "return 1"),
        (diff("shop/prices.py", BASE["shop/prices.py"], old=fixed), "reversed", "percent / 100"),
        (diff("../outside.py", "x\n"), "../outside.py", "+x"),
        (b"x" * 1024 * 1025, "GOLDRUN_MAX_PATCH_MB", ""),
        (None, "Choose a file or paste", ""),
    ]
    for content, named, kept in cases:
        response = upload(admin_client, task, content, notes="Second try")
        form, _, message = response.text.partition('id="check"')
        assert response.status_code == 400
        assert named in message
        assert kept in form and "Second try" in form and 'value="Tool A"' in form
    assert (Submission.objects.count(), Tool.objects.count(), Asset.objects.count()) == (0, 0, stored)


def test_a_patch_that_does_not_apply_can_be_recorded(admin_client, task):
    response = upload(admin_client, task, STALE, action="record")
    work_off()
    assert Submission.objects.get().verdict == "not_applied"
    assert "The upload, which did not apply" in admin_client.get(response.url).text


def test_a_preview_lists_files_and_ignored_paths_and_stores_nothing(admin_client, task):
    page = upload(admin_client, task, RIGHT + diff("tests/test_prices.py", "pass\n"), action="preview").text
    assert "shop/prices.py" in page
    assert "Ignored, with no penalty:</strong> changes to <code>tests/test_prices.py" in page
    assert not Submission.objects.exists()


def test_a_zip_of_the_folder_is_taken_as_its_difference(admin_client, task):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in BASE.items():
            archive.writestr(path, text.replace("    return amount", FIX + "    return amount"))
    upload(admin_client, task, packed.getvalue(), name="shop.zip")
    patch = assets.read_bytes(Submission.objects.get().patch)
    assert patch.count(b"diff --git") == 1
    assert f"+{FIX}".encode() in patch


def test_a_function_task_takes_a_pasted_solution(admin_client, local_sandbox):
    (task,) = load_problems(problem())
    upload(admin_client, task, text=RIGHT_PROGRAM)
    work_off()
    assert Submission.objects.get().verdict == "resolved"


def test_a_graded_submission_shows_its_evidence(admin_client, shop_tasks):
    task = shop_tasks["autocomplete"]
    wrong = hand_in(task, WRONG)
    same = hand_in(task, WRONG, tool="Tool B")
    hand_in(task, RIGHT, tool="Tool C", graded=False)

    def page(submission, **query):
        return admin_client.get(submission.get_absolute_url(), query)

    tests = page(wrong)
    first = tests.context["page"][0]
    assert (first.status, first.gold, first.baseline) == ("failed", "passed", "failed")
    assert "1 of 1 target test" in tests.text
    assert "No isolation" in tests.text
    assert f"{wrong.metrics['hunks'][0]['similarity']:.1%}" in tests.text

    for submission in (wrong, same):  # The second came from the cache, and borrows the first's logs.
        jump = page(submission, tab="logs", test=first.id).context
        assert jump["window"].lines[jump["line"] - 1].text.startswith("FAIL: test_discount")
        (step,) = page(submission, tab="logs", compare="gold").context["pairs"]
        beside = admin_client.get(reverse("log_comparison", args=[submission.run_id, step.pk]))
        changed = [row.text for row in beside.context["excerpt"].rows if row.sign in "+-"]
        assert "FAILED (failures=2)" in changed  # One is the control's, as in gold's log.
        assert not any(line.startswith("Ran ") or "<control>" in line for line in changed)
        download = admin_client.get(reverse("log_file", args=[submission.run_id]))
        assert b"AssertionError: 80 != 90" in b"".join(download.streaming_content)

    listed = admin_client.get(reverse("submissions", args=["shop"]), {"verdict": "unresolved"}).context
    assert list(listed["page"]) == [same, wrong]
    assert [(row["tool__name"], row["graded"], row["open"]) for row in listed["scores"]] == [
        ("Tool A", 1, 0),
        ("Tool B", 1, 0),
        ("Tool C", 0, 1),
    ]


def test_mistyped_addresses_still_give_a_page(admin_client, task):
    submission = hand_in(task, WRONG)
    odd = dict.fromkeys(["page", "tool", "line", "step", "task_type", "state", "test"], "-9\0²")
    addresses = [
        *(f"{submission.get_absolute_url()}?tab={tab}" for tab in ("tests", "logs", "diff", "details", "?")),
        *(f"{task.get_absolute_url()}?tab={tab}" for tab in ("submissions", "validation", "gold")),
        *(reverse(name, args=["shop"]) + "?" for name in ("benchmark", "submissions", "review_queue")),
    ]
    for address in addresses:
        for query in (odd, {"q": "(\0", "tool": "9" * 30}, {"line": "99999", "test": "::"}):
            assert admin_client.get(f"{address}&{urlencode(query)}").status_code == 200, address


def test_polling_ends_with_the_run_and_a_missing_worker_is_named(admin_client, task):
    submission = hand_in(task, RIGHT, graded=False)
    status = reverse("run_status", args=[submission.run_id])
    assert "No worker" not in admin_client.get(status).text
    Run.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    assert "No worker is taking runs" in admin_client.get(status).text

    work_off()
    assert admin_client.get(status).headers["HX-Refresh"] == "true"
    assert admin_client.get(status, {"stay": ""}).status_code == 286


def test_a_run_with_no_task_is_for_maintainers_and_its_own_user(task):
    owner, other = (member(task.benchmark, Role.EVALUATOR, name) for name in ("owner", "other"))
    run = queue.enqueue(task.benchmark, "upload", user=owner, status="finished", reason="Row 3 is broken.")
    assert "Row 3 is broken." in signed_in(owner).get(run.get_absolute_url()).text
    assert "Row 3 is broken." not in signed_in(other).get(run.get_absolute_url()).text
    assert signed_in(other).get(reverse("log_file", args=[run.pk])).status_code == 403


def test_the_task_list_filters_and_does_not_spell_out_the_fix(admin_client, task):
    address = reverse("benchmark", args=["shop"])
    page = admin_client.get(address, {"task_type": "edit", "q": "DISCOUNTS"})
    assert [each.task_type for each in page.context["page"]] == ["edit"]
    assert "Apply the discount" not in page.text
    assert "No task matches" in admin_client.get(address, {"state": "ready"}).text


def test_the_navigation_offers_only_what_the_role_can_open(task):
    address = reverse("benchmark", args=["shop"])
    review = f'href="{reverse("review_queue", args=["shop"])}"'
    assert review not in signed_in(member(task.benchmark, Role.EVALUATOR)).get(address).text
    assert review in signed_in(member(task.benchmark, Role.MAINTAINER)).get(address).text
    assert "shop" not in signed_in(member(task.benchmark, None)).get("/").text


def test_the_admin_shows_evidence_and_deletes_it_only_with_its_benchmark(admin_client, task):
    submission = hand_in(task, WRONG)
    for model in site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        assert admin_client.get(reverse(f"{name}_changelist")).status_code == 200
        if row := model.objects.first():
            assert admin_client.get(reverse(f"{name}_change", args=[row.pk])).status_code == 200

    for action in ("change", "delete"):
        address = reverse(f"admin:evaluations_submission_{action}", args=[submission.pk])
        assert admin_client.post(address, {"verdict": "resolved", "post": "yes"}).status_code == 403
    admin_client.post(reverse("review", args=[submission.pk]), {"action": "flag", "reason": "Odd"})
    admin_client.post(reverse("admin:evaluations_benchmark_delete", args=[task.benchmark_id]), {"post": "y"})
    assert not Submission.objects.exists()
