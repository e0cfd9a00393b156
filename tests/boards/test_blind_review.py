"""Blind review, footprints, and hiding patches from those who could copy them."""

import random
import re
from collections import Counter

import pytest
from django.test import Client
from django.urls import reverse
from playwright.sync_api import expect
from statsmodels.stats.proportion import proportion_confint

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Submission
from evaluations.models.merge_reviews import MergeReview
from evaluations.scoring.filters import Filters
from evaluations.services.boards.leaderboards import board_of, sheet_of
from evaluations.services.boards.releases import create_release
from evaluations.services.evaluating import blind_review
from evaluations.services.grading import reviewing
from evaluations.services.people.roles import set_public
from tests.support.people import member, signed_in
from tests.support.results import add_results, add_tasks
from tests.support.shop import BASE, FIX, RIGHT, WRONG, diff, hand_in

SIGNED = diff(
    "shop/prices.py", BASE["shop/prices.py"].replace("    return", f"{FIX}    # By zeta coder\n    return")
)


def vote(submission, *answers, task=None):
    task = task or submission.task
    for number, yes in enumerate(answers):
        review = MergeReview.objects.create(
            task=task, version=task.version, submission=submission, username=number
        )
        blind_review.answer(review, "good" if yes else "scope")


def test_the_rate_weighs_patches_alike_and_follows_the_view_the_verdicts_and_releases(db):
    tasks = add_tasks("duel", [{"repo": repo} for repo in "aaab"])
    first, second, third, fourth = add_results(tasks, "A", "1111")
    add_results(tasks, "B", "1000")
    for submission, answers in {first: [1, 1, 1], second: [1, 0], third: [0], fourth: [1]}.items():
        vote(submission, *answers)
    vote(None, 1, 1, task=tasks[0])
    benchmark = Benchmark.objects.get()
    board = board_of(benchmark, "agent")
    a, b = (row.would_merge for row in board.rows)
    assert (a.rate, a.patches, a.reviews, b, board.rows[0].score) == (0.625, 4, 7, None, 1)
    assert (a.low, a.high) == pytest.approx(proportion_confint(2.5, 4, method="wilson"))
    assert (board.quality.gold_would_merge.rate, board.quality.agreement.rate) == (1, pytest.approx(2 / 3))
    assert board_of(benchmark, "agent", Filters(repo=("a",))).rows[0].would_merge.rate == 0.5

    release = create_release(benchmark, "v1", [sheet_of(benchmark, "agent")], user=None)
    reviewing.override(third, member(benchmark, Role.MAINTAINER), "unresolved", "Wrong")
    assert board_of(benchmark, "agent").rows[0].would_merge.patches == 3
    assert board_of(benchmark, "agent", release=release).rows[0].would_merge == a


def test_sampling_is_balanced_over_tools_and_tasks_and_gives_some_patches_a_second_reader():
    solved = {1: range(40), 2: range(20), None: range(40)}
    patches = [
        blind_review.Patch(task, tool and tool * 100 + task, tool) for tool in solved for task in solved[tool]
    ]
    chance, reviewed, had = random.Random(1), [], {"one": set(), "two": set()}
    for reviewer in ["one", "two"] * 30:
        reviewed.append(blind_review.choose([p for p in patches if p not in had[reviewer]], reviewed, chance))
        had[reviewer].add(reviewed[-1])
    by_tool = Counter(patch.tool_id for patch in reviewed).values()
    assert max(by_tool) - min(by_tool) <= 2
    assert len({patch.task_id for patch in reviewed}) >= 35
    assert 5 <= len(had["one"] & had["two"]) <= 25


def test_nobody_gets_their_own_patch_or_one_twice_and_reviewing_counts_as_seeing_gold(shop_tasks):
    task = shop_tasks["agent"]
    author, reviewer = (member(task.benchmark, Role.EVALUATOR, name) for name in ("author", "reviewer"))
    resolved = hand_in(task, RIGHT, user=author)
    hand_in(task, RIGHT, tool="Same tree")
    assert blind_review.take_next(task.benchmark, author) is None
    hand_in(task, WRONG, tool="Wrong")

    had = []
    while review := blind_review.take_next(task.benchmark, reviewer):
        assert blind_review.take_next(task.benchmark, reviewer) == review
        assert signed_in(author).get(review.get_absolute_url()).status_code == 404
        blind_review.answer(review, "nits")
        with pytest.raises(InputError, match="cannot be changed"):
            blind_review.answer(review, "wrong")
        had.append(review.submission)
    assert (len(had), resolved in had, None in had) == (3, True, True)
    assert hand_in(shop_tasks["edit"], b"", user=reviewer, graded=False).saw_gold


def test_a_footprint_is_measured_against_gold_without_the_tests(shop_tasks):
    task = shop_tasks["agent"]
    extra = diff("notes.txt", "a\nb\n") + diff("tests/test_mine.py", "def test_mine():\n    pass\n")
    footprint = hand_in(task, RIGHT + extra).metrics["footprint"]
    assert footprint == {
        "files": 2,
        "lines": FIX.count("\n") + 2,
        "gold_files": task.gold_files,
        "gold_lines": task.gold_lines,
        "outside_gold": 1,
        "adds_tests": True,
    }
    hand_in(task, WRONG, tool="Wrong")
    wide, wrong = (row.footprint for row in board_of(task.benchmark, "agent").rows)
    assert (wide.lines_to_gold, wide.outside_gold, wrong) == (footprint["lines"] / task.gold_lines, 1, None)


def test_a_benchmark_can_hide_patches_until_their_task_is_handed_in(shop_tasks, admin_client):
    task = shop_tasks["agent"]
    submission = hand_in(task, SIGNED, notes="I wrote: By zeta coder", graded=False)
    evaluator = member(task.benchmark, Role.EVALUATOR)
    set_public(task.benchmark, True)
    page = submission.get_absolute_url()
    addresses = [f"{page}?tab=diff", f"{page}?tab=details", reverse("patch_file", args=[submission.pk])]

    def sees(client):
        return any(b"By zeta coder" in client.get(address).getvalue() for address in addresses)

    assert sees(signed_in(evaluator)) and sees(Client())
    admin_client.post(reverse("visibility", args=["shop"]), {"hides_patches": "yes"})
    assert Benchmark.objects.get().public
    assert (sees(signed_in(evaluator)), sees(Client()), sees(admin_client)) == (False, False, True)
    hand_in(task, WRONG, tool="Mine", user=evaluator, graded=False)
    assert (sees(signed_in(evaluator)), sees(Client())) == (True, False)


@pytest.mark.browser
def test_two_people_review_blind_and_no_response_names_a_tool(open_page, shop_tasks):
    task = shop_tasks["agent"]
    hand_in(task, SIGNED, tool="Zeta-Coder", user=member(task.benchmark, Role.EVALUATOR, "its-author"))
    received = []

    def keep(route):
        response = route.fetch(max_redirects=0)
        received.append(f"{route.request.url} {response.headers} {response.text()}")
        route.fulfill(response=response)

    for name, role, reason in (
        ("one", Role.EVALUATOR, "Good as it is"),
        ("two", Role.MAINTAINER, "Could break"),
    ):
        page = open_page(member(task.benchmark, role, name))
        page.route(re.compile("/b/"), keep)
        page.on("load", lambda loaded: received.append(loaded.content()))
        page.goto(reverse("blind_review", args=["shop"]))
        page.get_by_role("button", name="Agent tasks: 2 left").click()
        for _ in range(2):
            address = page.url
            page.locator(".added button").first.click()
            page.keyboard.type(f"<b>{name}</b> wonders")
            page.get_by_label(reason).check()
            page.get_by_role("button", name="Save, and next").click()
            expect(page).not_to_have_url(address)
        expect(page.get_by_text("No such patch is left")).to_be_visible()
    everything = " ".join(received)
    assert "# By [a tool]" in everything
    assert not re.search(
        rf"zeta|its-author|/submissions/{Submission.objects.get().pk}", everything, re.IGNORECASE
    )

    page.get_by_role("link", name="See all answers").click()
    expect(page.get_by_text("<b>one</b> wonders")).to_have_count(2)
    page.goto(reverse("leaderboard", args=["shop", "agent"]))
    expect(page.locator("#quality")).to_contain_text(
        re.compile("Zeta-Coder.*50%.*1 patch, 2 reviews", re.DOTALL)
    )
    expect(page.locator("#quality")).to_contain_text("Two reviewers agreed 0% of the time, on 2 patches")
