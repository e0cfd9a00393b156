"""The recipe editor and the task health page."""

import pytest
from django.urls import reverse

from evaluations.models import Membership, Role, Run, Task, Version
from tests.support.shop import BASE, HIDDEN, diff, work_off

EDITOR, HEALTH = "/b/shop/recipes/", "/b/shop/health/"


@pytest.fixture
def task(shop_tasks):
    return shop_tasks["agent"]


def member(client, django_user_model, task, role):
    user = django_user_model.objects.create_user("member")
    Membership.objects.create(benchmark=task.benchmark, user=user, role=role)
    client.force_login(user)
    return client


def try_it(client, task, config):
    started = client.post(EDITOR, {"config": config, "task": task.pk, "try": ""})
    work_off()
    return client.get(started.url).text


def test_a_trial_tells_a_working_recipe_and_stores_nothing(admin_client, task, shop):
    page = try_it(admin_client, task, shop.config + "timeout_seconds = 77\n")
    assert "The recipe works: 2 tests would be required, 1 of them not passing before the fix." in page
    assert "timeout_seconds = 77" in page
    task.refresh_from_db()
    assert (task.benchmark.config, task.state, task.versions.count()) == (shop.config, "pending", 1)
    assert admin_client.get(reverse("trial_status", args=[Run.objects.get().pk])).status_code == 286


@pytest.mark.parametrize(
    ("old", "new", "step"),
    [
        ("install = []", "install = ['echo \"<b>\"$((6 * 7)); exit 3']", "Install"),
        ("install = []", "install = []\nbuild = ['echo \"<b>\"$((6 * 7)); exit 3']", "Gold: Build"),
        ("python3 -m unittest", "echo '<b>'$((6 * 7)); exit 3;", "Gold: Test"),
    ],
)
def test_a_trial_shows_the_failing_step_with_its_output(admin_client, task, shop, old, new, step):
    page = try_it(admin_client, task, shop.config.replace(old, new))
    assert "Does not work" in page
    (failing,) = [item for item in page.split("<li>") if "trial-log" in item]
    assert f"<strong>{step}</strong>" in failing
    assert "exit code 3" in failing
    assert "&lt;b&gt;42" in failing


def test_saving_gives_new_versions_only_where_a_recipe_changed(admin_client, task, shop):
    for config, versions, said in [
        (shop.config + "# A remark.\n", 3, "No recipe changed"),
        (shop.config + "memory_mb = 512\n", 6, "3 tasks got a new version"),
    ]:
        page = admin_client.post(EDITOR, {"config": config.replace("\n", "\r\n"), "save": ""}, follow=True)
        assert said in page.text
        assert Version.objects.count() == versions


def test_detected_keys_are_shown_before_anything_is_saved(admin_client, task, shop):
    config = shop.config.partition("install")[0]
    page = admin_client.post(EDITOR, {"config": config, "task": task.pk, "show": ""}).text
    assert "Detected" in page
    assert "--junitxml={report}" in page
    assert "Not saved" in page


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("timeout = 5", "Did you mean &#x27;timeout_seconds&#x27;?"),
        ("workdir = 'nowhere'", "is not a folder of"),
        ("[repos.other]\nurl = '../elsewhere'", "on the command line only"),
        ("secrets = ['DATABASE_URL']", "Only an administrator"),
        ("dockerfile = 'private.txt'", "on the command line only"),
    ],
)
def test_a_refused_text_is_kept_and_not_saved(
    client, django_user_model, task, shop, tmp_path, extra, message
):
    (tmp_path / "private.txt").write_text("FROM somewhere")
    task.benchmark.config_folder = str(tmp_path)
    task.benchmark.save()
    maintainer = member(client, django_user_model, task, Role.MAINTAINER)
    page = maintainer.post(EDITOR, {"config": shop.config + extra, "save": ""})
    assert page.status_code == 400
    assert message in page.text
    assert page.context["form"]["config"].value() == shop.config + extra
    assert Task.objects.get(pk=task.pk).benchmark.config == shop.config


def test_another_persons_save_is_not_replaced_unawares(admin_client, task, shop):
    seen = admin_client.get(EDITOR).context["form"]["seen"].value()
    admin_client.post(EDITOR, {"config": shop.config + "# Theirs.", "save": "", "seen": seen})
    mine = {"config": shop.config + "# Mine.", "save": "", "seen": seen}
    refused = admin_client.post(EDITOR, mine)
    assert "Someone saved another text" in refused.text
    again = admin_client.post(EDITOR, mine | {"seen": refused.context["form"]["seen"].value()})
    assert again.status_code == 302


@pytest.mark.parametrize("url", [EDITOR, HEALTH])
def test_only_maintainers_get_in(client, django_user_model, task, url):
    evaluator = member(client, django_user_model, task, Role.EVALUATOR)
    assert evaluator.get(url).status_code == evaluator.post(url, {"save": ""}).status_code == 403


def test_health_validates_and_says_what_is_wrong(admin_client, db, shop, local_sandbox, tmp_path):
    counter = tmp_path / "runs"
    unsteady = (
        f"\n    def test_unsteady(self):\n        with open({str(counter)!r}, 'a') as runs:\n"
        "            runs.write('x')\n            self.assertNotEqual(runs.tell(), 1)\n"
    )
    tests = BASE["tests/test_prices.py"]
    shop.load(
        shop.record(test_patch=diff("tests/test_prices.py", tests + HIDDEN + unsteady)),
        shop.record(key="shop-2", test_patch=diff("tests/test_prices.py", tests + "# Nothing new.\n")),
    )
    assert admin_client.get(HEALTH).context["found"] == {"pending": 2}
    assert "Validating 2 tasks" in admin_client.post(HEALTH, follow=True).text
    work_off()

    page = admin_client.get(HEALTH)
    quarantined, ready = page.context["page"]
    assert (quarantined.task.key, ready.backing, ready.task.gold_lines) == ("shop-2", (2, 1), 3)
    assert ready.prompt_chars == len(shop.record().prompt)
    assert "the start tree passes them already" in page.text
    assert "test_unsteady" in page.text
    assert [row.task.key for row in admin_client.get(HEALTH, {"show": "flaky"}).context["page"]] == ["shop-1"]


@pytest.mark.browser
def test_a_trial_is_watched_to_its_end_and_then_saved(page, worker, shop, local_sandbox):
    from playwright.sync_api import expect

    shop.load(shop.record())
    page.goto(EDITOR)
    page.get_by_label("benchmark.toml").fill(shop.config + 'build = ["sleep 1"]\n')
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#trial")).to_contain_text("The recipe works")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("1 task got a new version")).to_be_visible()
