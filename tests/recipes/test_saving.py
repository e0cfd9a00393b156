"""Nothing that saves benchmark.toml undoes a text that someone else saved in the meantime."""

import importlib
import threading

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection

from evaluations.models import Benchmark, Task
from evaluations.models.mining import Candidate
from evaluations.recipes.config import parse_config
from evaluations.recipes.writing import repo_table, with_key
from evaluations.services.tasks import candidates, importing, mining, versions
from evaluations.services.tasks.importing import import_records
from tests.support.shop import work_off
from webapp.admin import BenchmarkAdmin

pytestmark = pytest.mark.django_db

THEIRS, MINE = "timeout_seconds = 77\n", "timeout_seconds = 55\n"
REFUSAL = "Someone saved another text"
EDITOR, IMPORT, MINE_PAGE = "/b/shop/recipes/", "/b/shop/import/", "/b/shop/mine/"


def save(text):
    import_records("shop", [], config_text=text)


def stored():
    return Benchmark.objects.get().config


def timeouts():
    return {task.version.content.recipe.timeout_seconds for task in Task.objects.all()}


def as_sent(page, added=""):
    """The text and its hidden companion, as a browser sends them back."""
    form = page.context["form"]
    assert str(form["seen"]) in page.text
    text = form["config"].value().replace("\r\n", "\n") + added
    return {"config": text.replace("\n", "\r\n"), "seen": form["seen"].value()}


def follow(client, url, fields):
    response = client.post(url, fields)
    work_off()
    return response.url, client.get(response.url)


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something once, just after the first call of a function."""

    def arrange(owner, name, action):
        original = getattr(owner, name)

        def interrupted(*arguments, **options):
            monkeypatch.setattr(owner, name, original)
            result = original(*arguments, **options)
            action()
            return result

        monkeypatch.setattr(owner, name, interrupted)

    return arrange


@pytest.fixture
def dataset(shop, tmp_path):
    save(shop.config)
    return shop.write_dataset(tmp_path)[0]


def upload(dataset):
    return {"files_given": SimpleUploadedFile("tasks.jsonl", dataset.read_bytes())}


def test_an_untouched_editor_saves_nothing(admin_client, shop, shop_tasks):
    page = admin_client.get(EDITOR)
    save(shop.config + THEIRS)
    assert "nothing was saved" in admin_client.post(EDITOR, as_sent(page) | {"save": ""}, follow=True).text
    assert (stored(), timeouts()) == (shop.config + THEIRS, {77})


def test_a_trial_remembers_the_text_that_it_began_at(admin_client, shop, shop_tasks):
    page = admin_client.get(EDITOR)
    save(shop.config + THEIRS)
    tried = admin_client.post(EDITOR, as_sent(page, MINE) | {"try": ""}, follow=True)
    refused = admin_client.post(EDITOR, as_sent(tried) | {"save": ""})
    assert all(text in refused.text for text in (REFUSAL, THEIRS.strip(), MINE.strip()))
    assert timeouts() == {77}
    admin_client.post(EDITOR, as_sent(refused) | {"save": ""})
    assert (stored(), timeouts()) == (shop.config + MINE, {55})


def test_of_two_saves_at_once_the_later_is_refused(admin_client, shop, shop_tasks, meanwhile):
    page = admin_client.get(EDITOR)
    meanwhile(versions, "reconfigured", lambda: save(shop.config + THEIRS))
    refused = admin_client.post(EDITOR, as_sent(page, MINE) | {"save": ""})
    assert all(text in refused.text for text in (REFUSAL, THEIRS.strip(), MINE.strip()))
    assert (stored(), timeouts()) == (shop.config + THEIRS, {77})


@pytest.mark.parametrize("moment", ["before the preview", "before confirming", "while importing"])
@pytest.mark.parametrize("added", ["", MINE])
def test_the_import_page_undoes_no_recipe(admin_client, shop, dataset, meanwhile, moment, added):
    page = admin_client.get(IMPORT)
    if moment == "before the preview":
        save(shop.config + THEIRS)
    url, page = follow(admin_client, IMPORT, as_sent(page, added) | upload(dataset))
    if moment == "before confirming":
        save(shop.config + THEIRS)
    if moment == "while importing":
        meanwhile(importing._Builder, "add", lambda: save(shop.config + THEIRS))
    if REFUSAL not in page.text:
        url, page = follow(admin_client, url, {"confirm": ""})
    assert stored() == shop.config + THEIRS
    assert timeouts() == (set() if added else {77})
    if added:
        assert all(text in page.text for text in (REFUSAL, THEIRS.strip(), MINE.strip()))
        url, _ = follow(admin_client, url, as_sent(page))
        follow(admin_client, url, {"confirm": ""})
        assert (stored(), timeouts()) == (shop.config + MINE, {55})


@pytest.mark.parametrize("added", ["", MINE])
def test_the_mine_page_undoes_no_recipe(admin_client, shop, dataset, added):
    page, fields = admin_client.get(MINE_PAGE), {"repo": "shop", "every_hours": 0, "since": "v1"}
    save(shop.config + THEIRS)
    answer = admin_client.post(MINE_PAGE, as_sent(page, added) | fields)
    assert (answer.status_code, stored()) == (400 if added else 302, shop.config + THEIRS)
    if added:
        assert all(text in answer.text for text in (REFUSAL, THEIRS.strip(), MINE.strip(), 'value="v1"'))
        admin_client.post(MINE_PAGE, as_sent(answer) | fields)
        assert stored() == shop.config + MINE


@pytest.mark.parametrize("added", [None, "", MINE])
@pytest.mark.parametrize("command", ["import", "mine"])
def test_a_command_under_way_undoes_no_recipe(shop, dataset, tmp_path, meanwhile, command, added):
    path = tmp_path / "given.toml"
    path.write_text(shop.config + (added or ""), newline="\r\n")
    module = importlib.import_module(f"webapp.management.commands.{command}")
    slow_step = (module, "read_tasks") if command == "import" else (mining, "open_history")
    meanwhile(*slow_step, lambda: save(shop.config + THEIRS))
    arguments = [dataset if command == "import" else "shop", *([] if added is None else ["--config", path])]
    if added:
        with pytest.raises(CommandError, match=REFUSAL):
            call_command(command, *arguments)
    else:
        call_command(command, *arguments)
    assert stored() == shop.config + THEIRS
    assert timeouts() == ({77} if command == "import" and not added else set())


def test_a_recipe_reaches_tasks_that_were_added_while_it_was_saved(shop, shop_tasks, meanwhile):
    meanwhile(versions, "reconfigured", lambda: import_records("shop", [shop.record(key="shop-2")]))
    save(shop.config + THEIRS)
    assert (Task.objects.count(), timeouts()) == (4, {77})


@pytest.mark.django_db(transaction=True)
def test_saves_and_imports_in_parallel_end_under_one_recipe(shop):
    shop.load(shop.record())
    failures = []

    def run(action, *arguments):
        try:
            action(*arguments)
        except Exception as error:
            failures.append(error)
        finally:
            connection.close()

    work = [(import_records, "shop", [shop.record(key=f"shop-{number}")]) for number in (2, 3, 4)]
    threads = [threading.Thread(target=run, args=each) for each in [*work, (save, shop.config + THEIRS)]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (failures, Task.objects.count(), timeouts()) == ([], 4, {77})


@pytest.mark.parametrize("scheduled", [False, True])
def test_accepting_adds_the_url_to_the_newest_recipe(tally, meanwhile, scheduled, local_sandbox):
    tally.fix(1, "Refunds (#1)")
    save(tally.config)
    repository = mining.set_up(
        Benchmark.objects.get(), "tally", str(tally.folder), user=None, accept=True, every_hours=1
    )
    meanwhile(importing._Builder, "add", lambda: save("# Theirs.\n" + tally.config.replace("120", "77")))
    if scheduled:
        type(repository).objects.update(next_at=repository.benchmark.created_at)
        mining.queue_due_mining()
        work_off()
    else:
        mining.find_candidates(repository, mining.open_history(repository.url), print)
        candidates.accept(Candidate.objects.all(), None, print)
    assert stored().startswith("# Theirs.\n")
    assert (parse_config(stored()).url("tally"), timeouts()) == (str(tally.folder), {77})


def test_the_admin_writes_only_what_it_changed(admin_client, shop, dataset, meanwhile):
    meanwhile(BenchmarkAdmin, "get_object", lambda: save(shop.config + THEIRS))
    fields = {"name": "Ours", "slug": "shop", "memberships-TOTAL_FORMS": 0, "memberships-INITIAL_FORMS": 0}
    admin_client.post(f"/admin/evaluations/benchmark/{Benchmark.objects.get().pk}/change/", fields)
    assert (Benchmark.objects.get().name, stored()) == ("Ours", shop.config + THEIRS)


@pytest.mark.parametrize(
    "text",
    [
        "# Kept.",
        "\ufeff# Kept.\r[repos.shop]\rtest = 't'",
        "repos = { shop = { test = 't' } } # Kept.",
        "repos = { other = { test = 't' } } # Kept.",
        "repos.shop.test = 't' # Kept.\napply = 'lenient'",
        "repos.other.test = 't' # Kept.\napply = 'lenient'",
        "repos.shop.env.A = 'b' # Kept.\napply = 'lenient'\nrepos.other.test = 'o'",
        "[[repos.shop.overrides]] # Kept.\nwhen = {task = 'a'}",
        "[repos]\nshop.test = 't' # Kept.\nother.test = 'o'",
        "[repos.shop.env]\nA = 'b' # Kept.\n[repos.other]\ntest = 'o'\n[repos.shop]\ntest = 't'",
        "[repos.other]\ntest = '''\n[repos.shop]\n''' # Kept.",
    ],
)
def test_setting_a_key_keeps_the_rest(text):
    edited = with_key(text, "shop", "url", "/a")
    before, after = parse_config(text), parse_config(edited)
    assert "# Kept." in edited
    assert (after.url("shop"), after.lenient) == ("/a", before.lenient)
    assert (after.repo("shop").keys, after.repo("other")) == (before.repo("shop").keys, before.repo("other"))


@pytest.mark.parametrize("command", ["echo \x1b[0m '\\e' \x7f\nls", 'say "é" \\e', "a" * 200])
def test_written_keys_read_back(command):
    keys = {"install": [command], "env": {"A": command}}
    text = repo_table("acme/shop", keys | {"overrides": [{"when": {"task": "a"}} | keys]})
    repo = parse_config(text).repo("shop")
    assert repo.keys == repo.overrides[0].keys == keys
