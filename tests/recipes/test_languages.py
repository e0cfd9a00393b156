"""Real projects, graded in containers with nothing but what is detected from their manifests."""

import pytest

from evaluations.services.tasks.importing import import_records
from tests.recipes import projects
from tests.support.shop import hand_in

pytestmark = [pytest.mark.docker, pytest.mark.slow]


@pytest.fixture
def grades(db, languages_image, monkeypatch):
    monkeypatch.setenv("GOLDRUN_SANDBOX", "docker")
    monkeypatch.setenv("GOLDRUN_DEFAULT_IMAGE", languages_image)

    def check(project):
        (task,) = import_records("project", [project.record()])
        right = hand_in(task, project.patch("2 * n"), "Right")
        task.refresh_from_db()
        assert task.validation.reason == ""
        assert task.validation.findings.fail_to_pass == [project.target]
        assert right.verdict == "resolved", right.run.reason
        wrong = hand_in(task, project.patch("n * n"), "Wrong")
        assert (wrong.verdict, wrong.run.cause) == ("unresolved", "missed_targets")
        return task

    return check


@pytest.mark.parametrize("name", ["PYTHON", "NODE", "MOCHA", "JAVA"])
def test_right_and_wrong_patches(grades, name):
    task = grades(getattr(projects, name))
    assert len(task.validation.findings.required) == 2
    assert task.validation.gold_run.outcome.source == "JUnit XML"


def test_cpp_is_built_again_for_each_patch(grades):
    task = grades(projects.CPP)
    assert task.validation.findings.required == ["check.test_three", "check.test_zero"]
    assert hand_in(task, projects.CPP.patch("n +"), "Broken").run.cause == "broke_build"


def test_a_large_cpp_project_builds_only_the_changed_test(grades, monkeypatch):
    monkeypatch.setattr("evaluations.recipes.ecosystems.cmake.FEW_TEST_SOURCES", 1)
    task = grades(projects.CPP)
    assert task.validation.gold_run.outcome.tests == {"check.test_three": "passed"}
