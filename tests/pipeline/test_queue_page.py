from evaluations.models import Benchmark, Membership, Role, Run, Submission, Worker
from tests.support.people import member, signed_in
from tests.support.shop import RIGHT, hand_in, work_off


def said_to_all(client, address):
    return list(map(str, client.post(address, {"all": ""}, follow=True).context["messages"]))


def test_healthz_needs_no_sign_in(client, db):
    assert client.get("/healthz").json() == {"status": "ok", "workers": 0, "held_up": 0}


def test_it_says_why_runs_wait_and_cancels_and_retries_them(admin_client, shop_tasks):
    hand_in(shop_tasks["agent"], RIGHT, graded=False)
    text = admin_client.get("/queue/").text
    assert "No worker is answering" in text
    assert "being validated first" in text
    Worker.objects.create(name="one", host="host", pid=1, slots=1)
    assert "Behind 3 runs." in admin_client.get("/queue/").text

    for _ in range(2):
        assert said_to_all(admin_client, "/queue/") == ["Cancelled 5 runs."]
        assert set(Run.objects.values_list("status", "verdict")) == {("cancelled", "")}
        assert said_to_all(admin_client, "/queue/?show=failed") == ["Retrying 2 runs."]
        assert "Nothing to retry" in admin_client.get("/queue/?show=failed").text
    work_off()
    assert Submission.objects.get().verdict == "resolved"
    assert "Nothing to retry" in admin_client.get("/queue/?show=failed").text


def test_runs_that_cannot_be_retried_share_one_warning(admin_client, shop_tasks):
    for tool in ("A", "B"):
        hand_in(shop_tasks["agent"], RIGHT, tool=tool, graded=False)
    said_to_all(admin_client, "/queue/")
    Run.objects.exclude(submission=None).update(kind="episode")
    assert said_to_all(admin_client, "/queue/?show=failed") == [
        "Retrying 1 run.",
        "2 runs left out. This was judged where the work was done, so it cannot be rerun. "
        "Resume its launch, or let the tool make a new attempt.",
    ]


def test_a_maintainer_sees_the_workers_before_the_first_run(db):
    benchmark = Benchmark.objects.create(slug="b")
    Worker.objects.create(name="worker-one", pid=1, slots=1)
    assert "worker-one" in signed_in(member(benchmark, Role.MAINTAINER)).get("/queue/").text
    assert "worker-one" not in signed_in(member(benchmark, Role.EVALUATOR)).get("/queue/").text


def test_only_maintainers_see_or_cancel_a_benchmarks_runs(client, django_user_model, shop_tasks):
    run = hand_in(shop_tasks["agent"], RIGHT, graded=False).run
    user = django_user_model.objects.create_user("evaluator")
    Membership.objects.create(benchmark=run.benchmark, user=user, role=Role.EVALUATOR)
    client.force_login(user)
    assert "shop-1" not in client.get("/queue/").text
    client.post("/queue/", {"run": run.pk})
    assert Run.objects.get(pk=run.pk).is_open
