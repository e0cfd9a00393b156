from collections import Counter

import pytest

from evaluations.models import Benchmark
from evaluations.sample.loading import SAMPLE_CONFIG, issues
from evaluations.services.grading import batches
from evaluations.services.tasks.importing import import_records


@pytest.mark.django_db
def test_every_sample_answer_fits_its_start_tree_unless_it_is_meant_not_to():
    tasks = import_records(
        "tally", [t for issue in issues() for t in issue.tasks()], config_text=SAMPLE_CONFIG
    )
    assert Counter(task.task_type for task in tasks) == {"agent": 6, "edit": 6, "autocomplete": 6}
    for issue in issues():
        for submission in batches.submit_batch(Benchmark.objects.get(), issue.predictions()):
            tool, task = submission.tool.name.removeprefix("sample-"), submission.task
            answer = issue.written["answers"][tool][task.task_type]
            assert bool(submission.solution_tree) != answer.endswith("for other code")
            assert (submission.solution_tree == submission.start_tree) == (answer == "nothing")
            assert bool(submission.repairs) == answer.endswith("in a chat message")
            assert bool(submission.ignored_paths) == answer.endswith("and fewer tests")
            if answer == "fix" and task.task_type != "agent":
                assert submission.solution_tree == task.version.gold_tree
