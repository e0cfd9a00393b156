"""What a person may do. Pages, the API and ORS ask here; `visibility` says what a person may see.

A route's own rule (`webapp.access`) is the least role that it takes. These rules depend on the subject too.
"""

from django.db.models import QuerySet

from evaluations.models import Benchmark, Role, Run, Submission, Task, Tool
from evaluations.services.people import visibility
from evaluations.services.people.roles import Reader, benchmarks_with_role, has_role
from evaluations.services.people.tools import benchmarks_using
from evaluations.verdicts import Verdict


def may_administer(user: Reader) -> bool:
    """Whether this person may make benchmarks and act on the whole server."""
    return user.is_active and user.is_superuser


def may_maintain(user: Reader, benchmark: Benchmark) -> bool:
    """Whether this person may change the benchmark's tasks, members, pilots and releases."""
    return has_role(user, benchmark, Role.MAINTAINER)


def may_evaluate(user: Reader, benchmark: Benchmark) -> bool:
    """Whether this person may take tasks and hand in work, by whatever way."""
    return user.is_active and not benchmark.archived and has_role(user, benchmark, Role.EVALUATOR)


def may_upload(user: Reader, task: Task) -> bool:
    """Whether this person could hand in the task for some tool, whoever did that tool's earlier work."""
    if not may_evaluate(user, task.benchmark):
        return False
    return not visibility.locked_behind(user, task) or visibility.tools_able_to_take(task).exists()


def may_flag(user: Reader, submission: Submission) -> bool:
    return may_evaluate(user, submission.task.benchmark)


def may_override(user: Reader, submission: Submission) -> bool:
    """Also whether this person may confirm a verdict, or remove an override."""
    return may_maintain(user, submission.task.benchmark)


def may_withdraw(user: Reader, submission: Submission) -> bool:
    return _maintains_or_owns(user, submission.task.benchmark, submission.user_id)


def may_agree_to_withdrawal(user: Reader, submission: Submission) -> bool:
    return may_maintain(user, submission.task.benchmark)


def may_correct(user: Reader, submission: Submission) -> bool:
    """Whether this person may change its time, cost and notes. What Goldrun measured takes a maintainer."""
    if submission.source == Submission.Source.PRODUCED:
        return may_maintain(user, submission.task.benchmark)
    return _maintains_or_owns(user, submission.task.benchmark, submission.user_id)


def may_rerun(user: Reader, submission: Submission) -> bool:
    """An evaluator can repeat a run that gave no result, but cannot try for a better one."""
    run, benchmark = submission.run, submission.task.benchmark
    if run is not None and (run.status == Run.Status.CANCELLED or run.verdict == Verdict.ERROR):
        return _maintains_or_owns(user, benchmark, submission.user_id)
    return may_maintain(user, benchmark)


def may_cancel(user: Reader, run: Run) -> bool:
    return _maintains_or_owns(user, run.benchmark, run.user_id)


def managed_runs(user: Reader) -> QuerySet[Run]:
    """The runs that this person may retry and cancel in bulk."""
    return Run.objects.filter(benchmark__in=benchmarks_with_role(user, Role.MAINTAINER))


def may_add_tools(user: Reader) -> bool:
    return may_administer(user) or benchmarks_with_role(user, Role.EVALUATOR).exists()


def may_edit_tool(user: Reader, tool: Tool) -> bool:
    """An edit shows wherever the tool is used, so it takes a role in each of those benchmarks.

    Its creator needs the evaluator role there, and anyone else the maintainer role.
    """
    if may_administer(user):
        return True
    used = benchmarks_using(tool)
    created_it = user.is_authenticated and tool.created_by_id == user.pk
    own = benchmarks_with_role(user, Role.EVALUATOR if created_it else Role.MAINTAINER)
    return (created_it or used.exists()) and not used.exclude(pk__in=own).exists()


def may_remove_tool(user: Reader, tool: Tool) -> bool:
    """Whether this person may merge or delete it. Merging changes what counts, which takes a maintainer."""
    maintained = benchmarks_with_role(user, Role.MAINTAINER)
    return may_edit_tool(user, tool) and not benchmarks_using(tool).exclude(pk__in=maintained).exists()


def _maintains_or_owns(user: Reader, benchmark: Benchmark, owner_id: int | None) -> bool:
    owns = user.is_authenticated and owner_id == user.pk
    return has_role(user, benchmark, Role.EVALUATOR if owns else Role.MAINTAINER)
