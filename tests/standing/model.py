"""The rules of a score, written a second time with no database and nothing of Goldrun's."""

from dataclasses import dataclass, field

REFERENCE_RUNS = 4  # Gold and the start tree, twice each.
SHORT_TIMEOUT, LONG_TIMEOUT = 5, 50


@dataclass(eq=False)
class Work:
    """A grading or a validation that is under way. What is no longer its owner's `work` has no effect."""

    runs_left: int = 1
    gold_failed: bool = False


@dataclass(eq=False)
class Submission:
    task: "Task" = field(repr=False)
    tool: str
    patch: str
    result: str | None = None  # What grading gave on the task's current version and validation.
    work: Work | None = None
    override: str | None = None
    judged_once: bool = False
    withdrawal_asked: bool = False
    withdrawn: bool = False

    @property
    def verdict(self):
        return self.override or (None if self.work else self.result)

    @property
    def without_result(self):
        return not (self.withdrawn or self.work or self.result)

    def rerun(self):
        if not self.task.validation:
            self.task.validate()
        self.work = self.work or Work()

    def regrade(self):
        self.result, self.work = None, Work()

    def finish(self):
        self.result, self.work = self.task.verdict_of(self.patch), None
        self.judged_once |= self.result != "not graded"

    def fail(self):
        self.result, self.work = None, None

    def cancel(self):
        self.work = None

    def set_override(self, verdict):
        self.override, self.judged_once = verdict, True

    def withdraw(self, by_maintainer):
        if by_maintainer or not self.judged_once:
            self.withdrawn, self.withdrawal_asked, self.work = True, False, None
        else:
            self.withdrawal_asked = True


@dataclass(eq=False)
class Task:
    key: str
    tests: str = "lax"
    timeout: int = LONG_TIMEOUT
    due_timeout: int | None = None  # Saved in benchmark.toml, and yet to reach this task.
    validation: str | None = None  # Of the current version: "ready" or "quarantined".
    work: Work | None = None
    ever_validated: bool = False
    scored: bool = False  # Whether it is in the denominator.
    submissions: list[Submission] = field(default_factory=list)

    @property
    def standing(self):
        return [each for each in self.submissions if not each.withdrawn]

    @property
    def unsettled(self):
        return bool((self.scored or self.standing) and (self.work or self.due_timeout or not self.validation))

    def counted(self, tool):
        return next((each for each in self.standing if each.tool == tool), None)

    def verdict_of(self, patch):
        if self.validation == "quarantined":
            return "not graded"
        if patch == "empty":
            return "empty"
        if patch == "slow" and self.timeout == SHORT_TIMEOUT:
            return "timed_out"
        passing = {"lax": ("right", "slow", "partial"), "strict": ("right", "slow")}
        return "resolved" if patch in passing[self.tests] else "unresolved"

    def hand_in(self, tool, patch):
        for each in self.standing:
            if (each.tool, each.patch) == (tool, patch) and not each.withdrawal_asked:
                if each.without_result:
                    each.rerun()
                return each
        self.submissions.append(new := Submission(self, tool, patch))
        new.rerun()
        if patch == "empty" and self.validation == "ready":  # There is nothing to run.
            new.finish()
        return new

    def change(self, tests, timeout):
        self.due_timeout = None
        if (tests, timeout) == (self.tests, self.timeout):
            return
        self.tests, self.timeout, self.validation, self.work = tests, timeout, None, None
        for each in self.standing:
            each.regrade()
        if self.ever_validated or self.submissions:
            self.validate()

    def catch_up(self):
        self.change(self.tests, self.due_timeout or self.timeout)

    def validate(self):
        self.work, self.ever_validated = self.work or Work(REFERENCE_RUNS), True

    def finish(self):
        """One of the validation's runs has ended."""
        self.work.runs_left -= 1
        if not self.work.runs_left:
            self.scored = self.tests != "broken" and not self.work.gold_failed
            self.validation, self.work = "ready" if self.scored else "quarantined", None
            for each in self.standing:
                each.regrade()

    def fail(self):
        self.work = None
        if not self.validation:
            for each in self.standing:
                each.fail()

    cancel = fail


@dataclass(frozen=True)
class Row:
    score: float
    tasks: int
    pending: int
    provisional: bool


@dataclass(frozen=True)
class Board:
    tasks: list[str]
    rows: dict[str, Row]
    provisional: bool
    can_be_frozen: bool


def board_of(tasks):
    scored = [task for task in tasks if task.scored]
    unsettled = any(task.unsettled for task in tasks)
    rows = {}
    for tool in {each.tool for task in scored for each in task.submissions}:
        verdicts = [each.verdict for task in scored if (each := task.counted(tool))]
        pending = verdicts.count(None)
        score = verdicts.count("resolved") / len(scored)
        rows[tool] = Row(score, len(scored), pending, unsettled or pending > 0)
    provisional = unsettled or any(row.pending for row in rows.values())
    return Board([task.key for task in scored], rows, provisional, bool(rows) and not provisional)
