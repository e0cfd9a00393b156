"""Whatever happens, in whatever order, the board is the one that `model.py` expects.

Services, jobs, the queue and the database are real. Only what a sandbox would show is made up.
"""

from dataclasses import dataclass

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Run, Submission
from evaluations.services.boards import leaderboards, releases
from evaluations.services.grading import reviewing, run_lifecycle, validating
from evaluations.services.queueing import queue, status
from evaluations.services.tasks import lost_work, pending_changes
from evaluations.services.tasks.importing import import_records
from evaluations.task_types.repository.base import RepositoryType
from evaluations.verdicts import Outcome
from tests.standing import model
from tests.support.people import member
from tests.support.results import assert_board_is_fresh
from tests.support.shop import BASE, FIX, HIDDEN, RIGHT, WRONG, diff, hand_in, prices_with
from workers.claims import Claim
from workers.jobs import registry

KEYS = ("shop-1", "shop-2")
PATCHES = {
    "right": RIGHT,
    "partial": prices_with("    amount -= percent  # partial\n"),
    "slow": prices_with("    # slow\n" + FIX),
    "wrong": WRONG,
    "empty": b"",
}
HIDDEN_TESTS = ("lax", "strict", "broken")
TIMEOUTS = (model.SHORT_TIMEOUT, model.LONG_TIMEOUT)

keys = st.sampled_from(KEYS)
answers = st.tuples(keys, st.sampled_from("AB"), st.sampled_from(list(PATCHES)))
places = st.integers(0, 11)  # Which of the runs or submissions that there are by then.
seldom = st.sampled_from([False, False, False, True])


class FakeSandbox:
    """Shows what the tree's tests would show, unless it has been given a fault."""

    fault = None
    failed = False  # A result from the cache never gets here, so no error befalls it.

    def execute(self, bench, content, tree, findings):
        if self.fault == "error":
            self.failed = True
            raise InputError("The image does not exist.")
        code = bench.mirror.read_file(tree, "shop/prices.py").decode()
        tests = bench.mirror.read_file(tree, "tests/test_prices.py").decode()
        if "# slow" in code and content.recipe.timeout_seconds == model.SHORT_TIMEOUT:
            return Outcome(limit="time")
        passes = FIX in code or ("# partial" in code and "# lax" in tests)
        passes = passes and "# broken" not in tests and self.fault != "gold fails"
        return Outcome(
            tests={"test_sum": "passed", "test_discount": "passed" if passes else "failed"},
            exit_codes={suite.name: int(not passes) for suite in content.recipe.suites},
        )


@dataclass(eq=False)
class Held:
    """A claimed run, and the model's work that it was claimed for."""

    claim: Claim
    owner: model.Task | model.Submission
    work: model.Work
    taken_back: bool = False

    @property
    def matters(self):
        return self.owner.work is self.work and not self.taken_back


def pick(choices, place):
    choices = list(choices)
    return choices[place % len(choices)]


def accepted(action, *arguments):
    try:
        action(*arguments)
    except InputError:
        return False
    return True


class Scores(RuleBasedStateMachine):
    def __init__(self, shop, sandbox):
        super().__init__()
        self.shop, self.sandbox = shop, sandbox
        self.tasks = {key: model.Task(key) for key in KEYS}
        self.submissions = {}  # The model's, by the id of the real one.
        self.held = []
        self.timeout, self.change_lost = model.LONG_TIMEOUT, False
        self.messages, self.lost_messages = [], set()
        queue.run_queued.connect(self.receive)
        self.benchmark = self.load(KEYS, model.LONG_TIMEOUT)[0].benchmark
        self.maintainer = member(self.benchmark, Role.MAINTAINER)
        self.evaluator = member(self.benchmark, Role.EVALUATOR)

    def teardown(self):
        queue.run_queued.disconnect(self.receive)
        Benchmark.objects.all().delete()
        User.objects.all().delete()

    def receive(self, run_id, **signal):
        self.messages.append(run_id)

    def load(self, keys, timeout, tests="lax", **options):
        text = f"{BASE['tests/test_prices.py']}{HIDDEN}# {tests}\n"
        records = [self.shop.record(key=key, test_patch=diff("tests/test_prices.py", text)) for key in keys]
        config = f"{self.shop.config}timeout_seconds = {timeout}\n"
        return import_records("shop", records, config_text=config, **options)

    def runs(self, *statuses):
        of_tasks = Run.objects.filter(status__in=statuses).exclude(kind="reconfigure")
        return of_tasks.select_related("version__task").order_by("pk")

    def recipe_runs(self):
        return Run.objects.filter(status=Run.Status.QUEUED, kind="reconfigure")

    def has_change_due(self):
        return any(task.due_timeout for task in self.tasks.values())

    def owner_of(self, run):
        return self.submissions[run.submission_id] if run.submission_id else self.tasks[run.version.task.key]

    def submission_at(self, place, wanted=lambda each: True):
        pk = pick((pk for pk, each in self.submissions.items() if wanted(each)), place)
        return Submission.objects.get(pk=pk), self.submissions[pk]

    def has_work(self):
        return any(each.work for each in [*self.tasks.values(), *self.submissions.values()])

    @initialize(
        validated=st.sampled_from([KEYS, KEYS[:1], ()]), graded=st.lists(answers, min_size=2, max_size=3)
    )
    def begin(self, validated, graded):
        for key in validated:
            self.validate_again(key)
        for answer in graded:
            self.hand_in(answer)
        self.work_the_queue()

    # What people do.

    @rule(answer=answers)
    def hand_in(self, answer):
        key, tool, patch = answer
        task = self.benchmark.tasks.get(key=key)
        real = hand_in(task, PATCHES[patch], tool, graded=False, user=self.evaluator)
        expected = self.tasks[key].hand_in(tool, patch)
        assert self.submissions.setdefault(real.pk, expected) is expected
        assert len(self.submissions) == sum(len(task.submissions) for task in self.tasks.values())

    @precondition(lambda self: self.submissions)
    @rule(place=places)
    def hand_in_the_same_patch(self, place):
        earlier = pick(self.submissions.values(), place)
        self.hand_in((earlier.task.key, earlier.tool, earlier.patch))

    @precondition(lambda self: self.submissions)
    @rule(place=places, by_maintainer=st.booleans())
    def withdraw(self, place, by_maintainer):
        real, expected = self.submission_at(place)
        allowed = not expected.withdrawn and (by_maintainer or not expected.withdrawal_asked)
        user = self.maintainer if by_maintainer else self.evaluator
        assert accepted(reviewing.withdraw, real, user, "A mistake.") == allowed
        if allowed:
            expected.withdraw(by_maintainer)

    @precondition(lambda self: any(each.withdrawal_asked for each in self.submissions.values()))
    @rule(place=places)
    def decline_a_withdrawal(self, place):
        real, expected = self.submission_at(place, lambda each: each.withdrawal_asked)
        reviewing.decline_withdrawal(real, self.maintainer, "It was a fair attempt.")
        expected.withdrawal_asked = False

    @precondition(lambda self: self.submissions)
    @rule(place=places, verdict=st.sampled_from(["resolved", "unresolved"]))
    def override(self, place, verdict):
        real, expected = self.submission_at(place)
        allowed = not (expected.withdrawn or expected.work)
        assert accepted(reviewing.override, real, self.maintainer, verdict, "I read it.") == allowed
        if allowed:
            expected.set_override(verdict)

    @precondition(lambda self: any(each.override for each in self.submissions.values()))
    @rule(place=places)
    def remove_an_override(self, place):
        real, expected = self.submission_at(place, lambda each: each.override)
        assert accepted(reviewing.restore, real, self.maintainer, "I misread it.") != expected.withdrawn
        if not expected.withdrawn:
            expected.override = None

    @precondition(lambda self: self.submissions)
    @rule(place=places)
    def rerun(self, place):
        real, expected = self.submission_at(place)
        allowed = not (expected.withdrawn or expected.work)
        assert accepted(reviewing.rerun, real, self.maintainer) == allowed
        if allowed:
            expected.rerun()

    @precondition(has_work)
    @rule(place=places)
    def cancel(self, place):
        run = pick(self.runs(*Run.OPEN).reverse(), place)
        reviewing.cancel(run, self.maintainer)
        self.owner_of(run).cancel()

    @precondition(lambda self: any(each.work for each in self.submissions.values()))
    @rule()
    def cancel_all_grading(self):
        for run in self.runs(*Run.OPEN).exclude(submission=None):
            reviewing.cancel(run, self.maintainer)
            self.owner_of(run).cancel()

    @rule(place=places)
    def retry(self, place):
        if failed := list(status.failed(Run.objects.order_by("pk"))):
            self.retry_run(pick(failed, place))

    def retry_run(self, run):
        run_lifecycle.retry(run)
        owner = self.owner_of(run)
        owner.rerun() if run.submission_id else owner.validate()

    @rule(in_background=st.booleans())
    def change_the_recipe(self, in_background):
        (self.timeout,) = set(TIMEOUTS) - {self.timeout}
        self.load([], self.timeout, in_background=in_background)
        self.change_lost = False
        for task in self.tasks.values():
            task.due_timeout = self.timeout
            if not in_background:
                task.catch_up()

    @rule(key=keys, tests=st.sampled_from(HIDDEN_TESTS))
    def import_hidden_tests(self, key, tests):
        self.load([key], self.timeout, tests)
        self.tasks[key].change(tests, self.timeout)

    @rule(key=keys)
    def validate_again(self, key):
        validating.request_validation(self.benchmark.tasks.get(key=key), again=True)
        self.tasks[key].validate()

    # What workers do, and what befalls them.

    @precondition(has_work)
    @rule(place=places)
    def claim(self, place):
        """A message may arrive twice. Where it was lost, a worker finds the run in the table."""
        if queued := list(self.runs(Run.Status.QUEUED).reverse()):
            run = pick(queued, place)
            self.held.append(self.take(run))
            assert queue.claim(run.pk, "another worker") is None

    def take(self, run):
        assert run.pk in self.messages or run.pk in self.lost_messages, "nobody was told of this run"
        self.messages = [pk for pk in self.messages if pk != run.pk]
        owner = self.owner_of(run)
        return Held(Claim(queue.claim(run.pk, f"worker {run.pk}.{run.tries}")), owner, owner.work)

    @precondition(lambda self: self.held)
    @rule(place=places, fault=st.sampled_from([None, None, "error", "gold fails"]))
    def finish(self, place, fault):
        """The worker may have been cancelled or given up for dead, and not have noticed."""
        self.held.remove(held := pick(self.held, place))
        self.execute(held, fault)

    def execute(self, held, fault=None):
        run = held.claim.run
        if fault == "gold fails" and run.role != "gold":
            fault = None
        self.sandbox.fault, self.sandbox.failed = fault, False
        registry.execute(held.claim)
        assert held.claim.failed == self.sandbox.failed or not held.matters
        if held.matters and self.sandbox.failed:
            held.owner.fail()
        elif held.matters:
            held.work.gold_failed |= fault == "gold fails"
            held.owner.finish()

    @precondition(lambda self: any(task.work for task in self.tasks.values()))
    @rule(place=places, gold_fails=seldom)
    def run_a_validation(self, place, gold_fails):
        task = pick((task for task in self.tasks.values() if task.work), place)
        for run in self.runs(Run.Status.QUEUED).filter(submission=None, version__task__key=task.key):
            self.execute(self.take(run), "gold fails" if gold_fails else None)

    @precondition(has_work)
    @rule()
    def work_the_queue(self):
        while run := self.runs(Run.Status.QUEUED).first():
            self.execute(self.take(run))

    @precondition(lambda self: self.has_change_due() and not self.change_lost)
    @rule()
    def change_the_next_task(self):
        registry.execute(Claim(queue.claim(self.recipe_runs().get().pk, "a worker")))
        next(task for task in self.tasks.values() if task.due_timeout).catch_up()

    @precondition(lambda self: self.has_change_due() and not self.change_lost)
    @rule()
    def lose_the_recipe_change(self):
        run_lifecycle.cancel(self.recipe_runs().get())
        self.change_lost = True

    @precondition(lambda self: self.messages)
    @rule()
    def lose_the_messages(self):
        self.lost_messages.update(self.messages)
        self.messages.clear()

    @precondition(lambda self: self.held)
    @rule(place=places, last_try=seldom)
    def kill_a_worker(self, place, last_try):
        held = pick(self.held, place)
        run = held.claim.run
        if last_try and held.matters:
            Run.objects.filter(pk=run.pk).update(tries=run.max_tries)
        run_lifecycle.sweep([run.worker])
        if held.matters and (last_try or run.tries >= run.max_tries):
            held.owner.fail()
        held.taken_back = True

    @rule()
    def sweep(self):
        lost_work.sweep()
        self.change_lost = False

    @rule()
    def drain(self):
        while self.held:
            self.execute(self.held.pop())
        self.sweep()
        while self.has_change_due():
            self.change_the_next_task()
        self.work_the_queue()
        for run in status.failed(Run.objects.order_by("pk")):
            self.retry_run(run)
        self.work_the_queue()
        board = self.board()
        assert not board.provisional and not any(row.pending for row in board.rows.values())
        assert not self.runs(*Run.OPEN) and not status.failed(Run.objects.all())

    # What must hold after every step.

    def board(self):
        board = leaderboards.board_of(self.benchmark, "agent")
        with transaction.atomic():
            frozen = accepted(lambda: releases.create_release(self.benchmark, "v1", [board.sheet], user=None))
            transaction.set_rollback(True)
        rows = {
            row.tool.name: model.Row(row.score, row.tasks, row.pending, row.provisional) for row in board.rows
        }
        return model.Board([task.key for task in board.sheet.tasks], rows, board.provisional, frozen)

    @invariant()
    def the_board_is_the_models(self):
        assert self.board() == model.board_of(self.tasks.values())

    @invariant()
    def the_board_is_the_one_computed_afresh(self):
        assert_board_is_fresh(self.benchmark)

    @invariant()
    def the_queue_holds_the_work_that_is_needed_and_no_more(self):
        owners = [self.owner_of(run) for run in self.runs(*Run.OPEN)]
        for each in [*self.tasks.values(), *self.submissions.values()]:
            assert owners.count(each) == (each.work.runs_left if each.work else 0), each

    @invariant()
    def what_has_no_result_is_listed(self):
        listed = [self.owner_of(run) for run in status.failed(Run.objects.all())]
        for each in self.submissions.values():
            assert each.override or (each in listed) == each.without_result, each


@pytest.fixture
def sandbox(monkeypatch, local_sandbox):
    fake = FakeSandbox()
    monkeypatch.setattr(pending_changes, "FEW_TASKS", 0)
    monkeypatch.setattr(pending_changes, "TASKS_A_RUN", 1)
    monkeypatch.setattr(RepositoryType, "execute", fake.execute)
    monkeypatch.delattr(RepositoryType, "try_controls")  # It then goes to `execute` as well.
    return fake


def test_the_board_equals_the_model_after_every_step(transactional_db, shop, sandbox):
    run_state_machine_as_test(
        lambda: Scores(shop, sandbox),
        settings=settings(
            max_examples=20,
            stateful_step_count=30,
            phases=[Phase.generate],  # Shrinking would take many minutes.
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )


def test_cancelling_a_rerun_after_a_new_validation_leaves_it_pending(transactional_db, shop, sandbox):
    """An order too rare for so few examples to find."""
    scores = Scores(shop, sandbox)
    scores.begin(validated=KEYS, graded=[(KEYS[0], "A", "right")])
    scores.rerun(place=0)
    scores.validate_again(KEYS[0])
    scores.run_a_validation(place=0, gold_fails=False)
    scores.cancel(place=0)
    assert scores.board().rows == {"A": model.Row(score=0, tasks=2, pending=1, provisional=True)}
    scores.what_has_no_result_is_listed()
    scores.drain()
    assert scores.board().rows == {"A": model.Row(score=0.5, tasks=2, pending=0, provisional=False)}
