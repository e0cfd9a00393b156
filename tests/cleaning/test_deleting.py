import base64
import json
import os
import secrets
import subprocess
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Asset, Benchmark, Role, Run, Step, StoredOutcome, Submission, Tool, Validation
from evaluations.models.changes import ChangeEntry
from evaluations.services.cleaning import pruning
from evaluations.services.grading import reviewing, validating
from evaluations.services.queueing import queue
from evaluations.services.storage import assets, caches, logs, mirrors
from evaluations.services.storage.backups import back_up
from evaluations.services.tasks.importing import import_records
from evaluations.trees.sources import cache_name
from tests.support.people import member, signed_in, with_token
from tests.support.shop import RIGHT, WRONG, git, hand_in, make_shop, prices_with, work_off
from workers.claims import Claim
from workers.jobs import registry
from workers.sandboxes import open_backend


def everything_in(folder):
    """By each file's name, its bytes. Git's objects are unpacked, and a backup's members decoded."""
    for path in (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()):
        yield path, path.read_bytes()
        if path.name == "HEAD" and (path.parent / "objects").is_dir():
            command = ["git", f"--git-dir={path.parent}", "cat-file", "--batch-all-objects", "--batch"]
            yield path.parent, subprocess.run(command, capture_output=True, check=True).stdout
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                for name in archive.namelist():
                    yield path, archive.read(name)
                    for line in archive.read(name).splitlines() if "chunk" in name else []:
                        yield path, base64.b64decode(json.loads(line)["data"])


def test_no_byte_of_a_deleted_benchmark_stays_and_its_neighbour_is_unharmed(
    transactional_db, local_sandbox, tmp_path, settings, admin_user
):
    home = settings.GOLDRUN_HOME = tmp_path / "home"
    home.mkdir()
    shop, word = make_shop(tmp_path / "shop"), f"secret_{secrets.token_hex(16)}"
    (shop.folder / "shop/private.py").write_text(f"print('{word}')\n")
    (shop.folder / "shop/__init__.py").write_text("import shop.private\n")
    git(shop.folder, "add", ".")
    git(shop.folder, "commit", "-qm", "Add what only one benchmark has")
    commit = git(shop.folder, "rev-parse", "HEAD")
    [doomed] = shop.load(shop.record(commit=commit, prompt=f"Mend {word}"), slug="doomed")
    transcript = assets.save_bytes(f"The assistant read {word}".encode())
    hand_in(doomed, prices_with(f"    {word} = 1\n"), "Only here", transcript=transcript)
    hand_in(doomed, RIGHT, "Both", graded=False)
    [kept] = shop.load(shop.record(), slug="kept")  # It shares the install, the tool and a patch's bytes.
    shared = hand_in(kept, RIGHT, "Both")
    # The database holds trees packed, so the pack's end stands for them.
    pack = assets.read_bytes(doomed.version.store.packs.get().asset)
    needles = [word.encode(), pack[-60:]]
    assert not any(needle in assets.read_bytes(kept.version.store.packs.get().asset) for needle in needles)

    def traces():
        (tmp_path / "backups").mkdir(exist_ok=True)
        back_up(tmp_path / "backups/new.zip")
        found = [*everything_in(home), *everything_in(tmp_path / "backups")]
        if connection.vendor == "sqlite":
            database = Path(connection.settings_dict["NAME"])
            # In another process, because closing the file here would drop SQLite's locks on it.
            files = list(database.parent.glob(f"{database.name}*"))
            found.append((database, subprocess.run(["cat", *files], capture_output=True).stdout))
        return {str(path) for path, content in found if any(needle in content for needle in needles)}

    before = " ".join(traces())
    assert all(place in before for place in ("new.zip", "/mirrors/", "/sandboxes/layers/"))
    assert ("test.sqlite3" in before) == (connection.vendor == "sqlite")

    with pytest.raises(CommandError, match="1 task, 2 submissions and 0 releases"):
        call_command("delete", "--benchmark", "doomed")
    call_command("delete", "--benchmark", "doomed", "--yes")
    assert traces() == set()

    assert list(Tool.objects.values_list("name", flat=True)) == ["Both"]
    assert "deleted the benchmark doomed" in signed_in(admin_user).get("/history/").text
    assert assets.read_bytes(shared.patch) == RIGHT
    caches.remove_folder(home / "mirrors")
    reviewing.rerun(shared, admin_user)
    assert hand_in(kept, WRONG, "Later").verdict == "unresolved"
    assert Submission.objects.get(pk=shared.pk).verdict == "resolved"


def test_the_page_and_the_api_delete_only_when_the_slug_is_repeated(db, shop):
    for slug in ("one", "two"):
        shop.load(shop.record(), slug=slug)
    one, two = Benchmark.objects.order_by("slug")
    page, api = signed_in(member(one, Role.MAINTAINER, "a")), with_token(member(two, Role.MAINTAINER, "b"))
    assert "nothing was deleted" in page.post("/b/one/settings/delete/", {"slug": "two"}).text
    assert api.delete("/api/benchmarks/two").status_code == 400
    assert api.delete("/api/benchmarks/one?confirm=one").status_code == 404
    assert (
        "Deleted one, with its 1 task"
        in page.post("/b/one/settings/delete/", {"slug": "one"}, follow=True).text
    )
    assert Asset.objects.count() == 1  # Both had the very same pack.
    assert api.delete("/api/benchmarks/two?confirm=two").json()["freed_bytes"] > 0
    assert not Asset.objects.exists()
    assert [row["username"] for row in api.get("/api/history").json()["items"]] == ["b"]


def test_work_under_way_neither_breaks_nor_brings_a_deleted_benchmark_back(
    transactional_db, shop_tasks, shop, admin_client
):
    validating.request_validation(shop_tasks["agent"])
    claim = Claim(queue.claim_next("tests", "runs"))

    def records():
        admin_client.post("/b/shop/settings/delete/", {"slug": "shop"})
        yield shop.record()

    with pytest.raises(InputError, match="deleted in the meantime"):
        import_records("shop", records())
    registry.execute(claim)
    assert not claim.failed and not Benchmark.objects.exists() and not Run.objects.exists()


def aged(content):
    asset = assets.save_bytes(content)
    Asset.objects.filter(pk=asset.pk).update(created_at=timezone.now() - timedelta(hours=2))
    return asset


def stored():
    return {assets.read_bytes(asset) for asset in Asset.objects.all()}


def test_pruning_keeps_whatever_is_named_or_may_be_about_to_be(db, shop, capsys):
    [task] = shop.load(shop.record())
    run = hand_in(task, RIGHT, graded=False, transcript=aged(b"linked")).run
    Run.objects.filter(pk=run.pk).update(payload={"later": [{"key": aged(b"payload").digest}]})
    StoredOutcome.objects.create(run=run, data={aged(b"outcome").digest: 1})
    Validation.objects.update(stored_findings={"data": f"sha256:{aged(b'findings').digest}"})
    ChangeEntry.objects.create(text=f"See {aged(b'text').digest}.")
    aged(b"saved again"), assets.save_bytes(b"saved again"), assets.save_bytes(b"new")
    before = stored()
    aged(b"garbage")

    running = Run.objects.filter(pk=run.pk)
    running.update(status="running", started_at=timezone.now() - timedelta(hours=3))
    assert pruning.prune_database() == 0  # That run may have saved it.
    running.update(status="queued")
    call_command("prune", "--json")
    assert json.loads(capsys.readouterr().out)["freed_bytes"] >= len(b"garbage")
    assert stored() == before


def test_caches_go_when_no_benchmark_names_them_and_no_import_is_filling_them(db, settings, tmp_path):
    settings.GOLDRUN_HOME = tmp_path
    urls = {name: f"https://example.com/{name}.git" for name in ("named", "old", "recent")}
    import_records("shop", [], config_text=f'[repos.shop]\nurl = "{urls["named"]}"\n')
    folders = {name: caches.repositories_folder() / cache_name(url) for name, url in urls.items()}
    for name, folder in folders.items():
        folder.mkdir(parents=True)
        if name != "recent":
            os.utime(folder, (0, 0))
    folders["mirror"] = mirrors.local_mirror("unstored").path
    with caches.filling():
        assert pruning.prune_git_caches() == 0
    assert pruning.prune_git_caches() > 0
    assert {name for name, folder in folders.items() if folder.exists()} == {"named", "recent"}
    os.utime(folders["named"])
    call_command("delete", "--benchmark", "shop", "--yes")
    assert {name for name, folder in folders.items() if folder.exists()} == {"recent"}


def test_the_log_of_a_failed_install_goes_with_its_benchmark(db, shop, local_sandbox, settings, tmp_path):
    settings.GOLDRUN_HOME = tmp_path
    config = shop.config.replace("install = []", 'install = ["cat shop/labels.py; false"]')
    hand_in(import_records("shop", [shop.record()], config_text=config)[0], RIGHT)

    def traces():
        return [path for path, content in everything_in(tmp_path) if b"CURRENCY" in content]

    assert any("failed" in path.parts for path in traces())
    call_command("delete", "--benchmark", "shop", "--yes")
    assert traces() == []


@pytest.mark.docker
def test_a_deleted_benchmarks_images_go_unless_a_run_may_need_them(
    db, docker_image, tmp_path, settings, monkeypatch
):
    monkeypatch.setenv("GOLDRUN_SANDBOX", "docker")
    home = settings.GOLDRUN_HOME = tmp_path
    shop = make_shop(tmp_path / "shop")
    # A variable of its own keeps other tests from sharing this install.
    [task] = shop.load(
        shop.record(), config=f'image = "{docker_image}"\nenv = {{ A = "{secrets.token_hex()}" }}\n'
    )
    backend = open_backend("docker", home)
    assert hand_in(task, RIGHT).verdict == "resolved"
    backend.shutdown()  # Its spare containers hold the images.
    assert backend.layers()
    other = Benchmark.objects.create(slug="other")
    busy = Run.objects.create(
        benchmark=other, status="running", started_at=timezone.now() - timedelta(hours=1)
    )
    call_command("delete", "--benchmark", "shop", "--yes")
    assert backend.layers()
    busy.delete()
    call_command("prune")
    assert backend.layers() == []


def test_only_the_logs_of_superseded_runs_expire_and_only_if_asked(shop_tasks, admin_user, monkeypatch):
    task = shop_tasks["agent"]
    lender = hand_in(task, RIGHT, "Lends its result")
    assert hand_in(task, RIGHT, "Borrows it").run.cached_from == lender.run
    first = hand_in(task, WRONG)
    for each in Submission.objects.filter(pk__in=[lender.pk, first.pk]):
        reviewing.rerun(each, admin_user)
    Run.objects.exclude(finished_at=None).update(finished_at=timezone.now() - timedelta(days=8))

    def expired():
        pruning.prune_database()
        return {step.run for step in Step.objects.all() if logs.read_log(step) == pruning.EXPIRED}

    monkeypatch.setenv("GOLDRUN_SUPERSEDED_LOG_DAYS", "7")
    assert expired() == set()  # Cancelling the reruns would go back to them.
    work_off()
    monkeypatch.delenv("GOLDRUN_SUPERSEDED_LOG_DAYS")
    assert expired() == set()
    monkeypatch.setenv("GOLDRUN_SUPERSEDED_LOG_DAYS", "7")
    assert expired() == {first.run}
    assert "has expired" in signed_in(admin_user).get(f"/runs/{first.run_id}/log/").getvalue().decode()
    assert first.run.outcome.tests
