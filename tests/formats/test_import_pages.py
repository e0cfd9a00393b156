import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluations.models import Asset, Benchmark, Role, Run, Submission, Task
from evaluations.sample.loading import SAMPLE_CONFIG, issues
from evaluations.services.tasks import exporting
from evaluations.services.tasks.importing import import_records
from tests.support.people import member, signed_in
from tests.support.shop import RIGHT, work_off

pytestmark = pytest.mark.django_db


def send(client, url, files=None, **fields):
    """Post a form, let the worker do what it queued, and return the page that it leads to."""
    uploads = [SimpleUploadedFile(name, content) for name, content in (files or {}).items()]
    response = client.post(url, fields | ({"files_given": uploads} if uploads else {}))
    if response.status_code != 302:
        return response
    work_off()
    page = client.get(response.url)
    page.url = response.url
    return page


def test_a_new_benchmark_is_private_and_its_slug_unique(admin_client):
    assert admin_client.post("/new/", {"name": "Our Shop", "then": "mine"}).url == "/b/our-shop/mine/"
    assert not Benchmark.objects.get(slug="our-shop").public
    assert "already exists" in admin_client.post("/new/", {"name": "our shop"}).text
    assert "kept for the sample" in admin_client.post("/new/", {"name": "Sample"}).text


def test_tasks_are_previewed_then_imported_once(shop, admin_client, tmp_path):
    import_records("shop", [], config_text=shop.config)
    files = {"tasks.jsonl": shop.write_dataset(tmp_path)[0].read_bytes()}
    preview = send(admin_client, "/b/shop/import/", files, config=shop.config.replace("\n", "\r\n"))
    assert "Found 1 agent task, 1 edit task, 1 autocomplete task." in preview.text
    assert not Task.objects.exists()

    done = send(admin_client, preview.url, confirm="")
    assert "Imported 3 tasks: 3 new, 0 changed, 0 as before." in done.text
    assert send(admin_client, preview.url, confirm="").url == done.url
    assert not Asset.objects.filter(digest=Run.objects.first().payload["asset"]).exists()

    again = send(admin_client, "/b/shop/import/", files)
    assert "0 new, 0 changed, 3 as before" in send(admin_client, again.url, confirm="").text


def test_a_failed_preview_keeps_the_file_for_corrected_options(admin_client):
    import_records("shop", [])
    failed = send(admin_client, "/b/shop/import/", {"<b>.csv": b"Task,Tool,Score\nshop - 1,<i>,1\n"})
    assert "does not say its task type" in failed.text
    assert "Only a preview that succeeded" in send(admin_client, failed.url, confirm="").text
    preview = send(admin_client, failed.url, task_type="edit")
    assert "&lt;i&gt;" in preview.text
    assert "Stored 1 reported score." in send(admin_client, preview.url, confirm="").text


def test_predictions_are_previewed_and_graded(shop_tasks, admin_client):
    rows = [{"repo_name": "shop", "task_num": number, "patch": RIGHT.decode()} for number in (1, 2)]
    preview = send(admin_client, "/b/shop/import/", {"ide_edit_preds.jsonl": json.dumps(rows).encode()})
    assert "Applies" in preview.text
    assert "1 prediction will be left out" in preview.text
    assert not Submission.objects.exists()
    send(admin_client, preview.url, confirm="")
    assert list(Submission.objects.values_list("tool__name", "task__task_type", "verdict")) == [
        ("ide", "edit", "resolved")
    ]


def test_the_browser_cannot_name_the_hosts_paths(shop, tmp_path):
    import_records("shop", [], config_text="", config_folder=tmp_path)
    client = signed_in(member(Benchmark.objects.get(), Role.MAINTAINER))
    files = {"a.jsonl": b"{}"}
    (tmp_path / "x").touch()
    for response, message in [
        (send(client, "/b/shop/import/", dataset=str(tmp_path)), "command line only"),
        (send(client, "/b/shop/import/", files, config=shop.config), "command line only"),
        (
            send(client, "/b/shop/import/", files, config='[repos.a]\ndockerfile = "x"'),
            "Paste the Dockerfile",
        ),
        (send(client, "/b/shop/import/", files, config='[repos.a]\nsecrets = ["A"]'), "an administrator"),
        (send(client, "/b/shop/mine/", repo=str(shop.folder), every_hours=0), "command line only"),
        (send(client, "/b/shop/mine/", repo=f"file://{shop.folder}", every_hours=0), "command line only"),
    ]:
        assert response.status_code == 400
        assert message in response.text
    assert not Run.objects.exists()


def test_an_evaluator_can_neither_import_nor_export(shop_tasks):
    client = signed_in(member(Benchmark.objects.get(), Role.EVALUATOR))
    for url in ("/new/", "/b/shop/import/", "/b/shop/export/?format=liveswebench-tasks", "/b/shop/mine/"):
        assert client.get(url).status_code == 403


def test_the_export_page_sends_a_file_or_says_why_not(shop_tasks, admin_client):
    response = admin_client.get("/b/shop/export/?format=swebench-tasks")
    assert json.loads(response.getvalue())["instance_id"] == "shop-1"
    assert "has no verdicts" in admin_client.get("/b/shop/export/?format=report").text


@pytest.mark.browser
def test_a_zip_becomes_a_benchmark_in_the_browser(page, local_sandbox, worker, tmp_path):
    from playwright.sync_api import expect

    import_records("first", issues()[0].tasks(), config_text=SAMPLE_CONFIG)
    with (tmp_path / "tasks.zip").open("wb") as out:
        exporting.export_file(Benchmark.objects.get(), "liveswebench-folders", out, "", zipped=True)
    page.goto("/new/")
    page.get_by_label("Name").fill("Our tasks")
    page.get_by_role("button", name="Create and import").click()
    page.get_by_label("Files", exact=True).set_input_files(tmp_path / "tasks.zip")
    page.get_by_text("Options").click()
    page.get_by_label("benchmark.toml").fill(SAMPLE_CONFIG)
    page.get_by_label("Validate new tasks").uncheck()
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("Refunds are shown with the wrong amount")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Imported 3 tasks: 3 new")).to_be_visible()
