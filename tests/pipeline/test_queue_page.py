from evaluations.models import Membership, Role, Run, Submission, Worker
from tests.support.shop import RIGHT, hand_in, work_off


def test_healthz_needs_no_sign_in(client, db):
    assert client.get("/healthz").json() == {"status": "ok", "workers": 0, "held_up": 0}


def test_it_says_why_runs_wait_and_cancels_and_retries_them(admin_client, shop_tasks):
    hand_in(shop_tasks["agent"], RIGHT, graded=False)
    text = admin_client.get("/queue/").text
    assert "No worker is answering" in text
    assert "being validated first" in text
    Worker.objects.create(name="one", host="host", pid=1, slots=1)
    assert "Behind 3 runs." in admin_client.get("/queue/").text

    admin_client.post("/queue/", {"all": ""})
    assert not Run.objects.filter(status__in=Run.OPEN).exists()
    admin_client.post("/queue/?show=failed", {"all": ""})
    work_off()
    assert Submission.objects.get().verdict == "resolved"
    assert "Nothing to retry" in admin_client.get("/queue/?show=failed").text


def test_only_maintainers_see_or_cancel_a_benchmarks_runs(client, django_user_model, shop_tasks):
    run = hand_in(shop_tasks["agent"], RIGHT, graded=False).run
    user = django_user_model.objects.create_user("evaluator")
    Membership.objects.create(benchmark=run.benchmark, user=user, role=Role.EVALUATOR)
    client.force_login(user)
    assert "shop-1" not in client.get("/queue/").text
    client.post("/queue/", {"run": run.pk})
    assert Run.objects.get(pk=run.pk).is_open
