import json

import pytest
from django.core.management import CommandError, call_command

from evaluations.models import Benchmark, Run, Store, Submission, Task
from evaluations.models.mining import Candidate, MinedRepository
from evaluations.services.storage import mirrors
from evaluations.services.tasks import candidates, mining
from evaluations.services.tasks.importing import import_records
from tests.support.people import member, signed_in, with_token
from tests.support.shop import RIGHT, hand_in, write_predictions


def patch(client, address, **fields):
    return client.patch(address, json.dumps(fields), content_type="application/json")


def test_a_new_slug_keeps_old_links_scripts_and_imports_working(shop_tasks, shop, admin_client, admin_user):
    saved = admin_client.post("/b/shop/settings/", {"name": "The store", "slug": "store"}, follow=True).text
    assert "changed its slug from shop to store." in saved and "renamed it from shop to The store." in saved
    assert admin_client.get("/b/shop/submissions/?tool=1").url == "/b/store/submissions/?tool=1"
    assert signed_in(member(Benchmark.objects.get(), None)).get("/b/shop/").status_code == 404
    assert with_token(admin_user).get("/api/benchmarks/shop/tasks").json()["count"] == 3

    for slug, key in [("store", "shop-2"), ("shop", "shop-3")]:
        other_tests = shop.record().test_patch.replace(b"test_discount", f"test_{slug}".encode())
        [task] = shop.load(shop.record(key=key, test_patch=other_tests), slug=slug)
        assert task.benchmark.slug == "store"
        assert mirrors.open_mirror(task.version).has(task.version.tests_tree)

    admin_client.post("/new/", {"name": "Shop"})  # A new benchmark may take the slug, but not the mirror.
    shop.load(shop.record())
    assert admin_client.get("/b/shop/").status_code == 200
    assert len(set(Store.objects.values_list("mirror_name", flat=True))) == 2
    for slug, why in [("shop", "Another benchmark has"), ("sample", "kept for the sample"), ("a b", "slug")]:
        refused = admin_client.post("/b/store/settings/", {"name": "Typed", "slug": slug})
        assert refused.status_code == 400 and why in refused.text and 'value="Typed"' in refused.text
    assert Benchmark.objects.get(slug="store").name == "The store"


def test_an_archived_benchmark_can_be_read_but_takes_no_work(
    shop_tasks, shop, admin_client, admin_user, tmp_path
):
    task, api = shop_tasks["agent"], with_token(admin_user)
    hand_in(task, RIGHT, graded=False)
    assert "5 runs under way" in patch(api, "/api/benchmarks/shop", archived=True).json()["detail"]
    admin_client.post("/queue/", {"all": ""})
    MinedRepository.objects.create(benchmark=task.benchmark, name="shop", next_at="2020-01-01T00:00Z")
    call_command("settings", "--archived")

    assert "Archived" in admin_client.get("/b/shop/").text
    assert "Archived: " in admin_client.get("/").text
    upload = admin_client.post(f"/tasks/{task.pk}/upload/", {"tool": "B", "text": RIGHT.decode()})
    assert upload.status_code == 409 and "shop is archived" in upload.text
    assert "shop is archived" in api.post(f"/api/tasks/{task.pk}/workspaces").json()["detail"]
    assert "shop is archived" in admin_client.post("/queue/?show=failed", {"all": ""}, follow=True).text
    predictions = write_predictions(tmp_path / "p.jsonl", ("shop-1", "B", RIGHT))
    dataset = shop.write_dataset(tmp_path)[0]
    for command in (["grade", predictions], ["validate"], ["import", dataset], ["audit", "--probe"]):
        with pytest.raises(CommandError, match="shop is archived"):
            call_command(*command, "--benchmark", "shop")
    mining.queue_due_mining()
    assert not Run.objects.filter(status__in=Run.OPEN).exists()

    assert (
        "reopened it" in admin_client.post("/b/shop/settings/archive/", {"archived": "no"}, follow=True).text
    )
    admin_client.post(f"/tasks/{task.pk}/upload/", {"tool": "B", "text": RIGHT.decode()})
    assert Submission.objects.count() == 2


@pytest.mark.parametrize("with_tasks", [False, True])
def test_a_mined_repository_is_removed_with_or_without_its_tasks(db, tally, shop, admin_client, with_tasks):
    tally.fix(4, "Accept end of month (#12)")
    [other] = import_records("ours", [shop.record()], config_text=f"{tally.config}\n{shop.config}")
    repository = mining.set_up(other.benchmark, "tally", str(tally.folder), user=None, every_hours=1)
    found = mining.find_candidates(repository, mining.open_history(repository.url), print)
    candidates.accept(found.candidates, None, print)
    queued = mining.request_mining(repository, None, accept=True)
    address = f"/b/ours/mine/repositories/{repository.pk}/remove/"
    assert address in admin_client.get("/b/ours/mine/").text
    assert "Also delete the 3 tasks made from it" in admin_client.get(address).text

    if with_tasks:
        assert "3 tasks and 0 submissions" in admin_client.post(address, {"tasks": "on"}, follow=True).text
    else:
        call_command("remove_repository", "tally")
    assert not MinedRepository.objects.exists() and not Candidate.objects.exists()
    assert Run.objects.get(pk=queued.pk).status == "cancelled"
    assert (Task.objects.count(), Store.objects.count()) == ((1, 1) if with_tasks else (4, 2))
    assert "removed the mined repository tally" in admin_client.get("/b/ours/settings/").text
