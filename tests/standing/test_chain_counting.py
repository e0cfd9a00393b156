"""Along a chain, only work that was built on counted work counts."""

import shutil

import pytest
from django.conf import settings

from evaluations.formats.checkpoint_problems import script_record
from evaluations.models import Role, Submission
from evaluations.services.evaluating.worklists import worklist
from evaluations.services.grading import reviewing, solutions
from evaluations.services.storage import mirrors
from evaluations.services.tasks.importing import configure, import_records
from evaluations.task_types.iterative.languages import LANGUAGES
from tests.support.people import member
from tests.support.shop import diff, hand_in, work_off

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")


@pytest.fixture
def chain():
    return import_records(
        "notes",
        [
            script_record("test", "note", LANGUAGES["python"], number, "Write.", f'grep -q {word} "$1/note"')
            for number, word in enumerate(["one", "two", "three"], 1)
        ],
    )


def write(task, new, old=None, **details):
    return hand_in(task, diff("note", new, old), **{"graded": False} | details)


def counted():
    return list(Submission.objects.filter(counted=True).order_by("task__position"))


def test_a_chain_goes_on_from_its_counted_attempt_whoever_redid_a_checkpoint(chain):
    first, redone = write(chain[0], "one\n"), write(chain[0], "one, better\n")
    assert solutions.parent_for(chain[1], first.tool) == first

    on_redone = write(chain[1], "one, better\ntwo\n", "one, better\n")
    assert (on_redone.parent, on_redone.solution_tree != "", counted()) == (redone, True, [first])

    second = write(chain[1], "one\ntwo\n", "one\n")
    write(chain[1], "one, better\ntwo!\n", "one, better\n")
    third = write(chain[2], "one\ntwo\nthree\n", "one\ntwo\n")
    assert (second.parent, third.parent, counted()) == (first, second, [first, second, third])


def test_withdrawing_a_checkpoint_takes_what_was_built_on_it_until_the_same_tree_is_back(chain):
    maintainer = member(chain[0].benchmark, Role.MAINTAINER)
    first = write(chain[0], "one\n")
    second = write(chain[1], "one\ntwo\n", "one\n")
    third = write(chain[2], "one\ntwo\nthree\n", "one\ntwo\n", graded=True)
    reviewing.withdraw(first, maintainer, "Wrong cost")
    assert counted() == []
    assert worklist(chain[0].benchmark, "iterative", first.tool, maintainer).done == []

    again = write(chain[0], "one\n", cost_usd=1)
    assert counted() == [again, second, third]


def test_a_tree_that_a_regrade_changed_is_stored_for_every_host(chain):
    lines = "a\nb\nc\nd\ne\nf\none\n"
    write(chain[0], lines)
    loose = write(chain[1], lines.replace("\ne", "\nE") + "two\n", lines.replace("\ne", "\nE"), graded=True)
    assert loose.verdict == "not_applied"

    configure(chain[0].benchmark, 'apply = "lenient"')
    work_off()
    loose.refresh_from_db()
    assert (loose.verdict, loose.applied_leniently) == ("resolved", True)
    shutil.rmtree(settings.GOLDRUN_HOME / "mirrors")
    start = solutions.start_tree_for(chain[2], loose.tool)
    assert mirrors.open_mirror(chain[2].version).read_file(start, "note") == f"{lines}two\n".encode()

    configure(chain[0].benchmark, "")
    loose.refresh_from_db()
    assert loose.verdict == ""
    work_off()
    assert Submission.objects.get(pk=loose.pk).verdict == "not_applied"
