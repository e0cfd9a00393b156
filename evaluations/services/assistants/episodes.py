"""From the end of an episode to its submission."""

from dataclasses import replace
from typing import Any

from django.db import transaction

from evaluations.errors import InputError
from evaluations.models import Run, Submission, Task
from evaluations.models.assistants import Episode
from evaluations.records import Prediction
from evaluations.services.assistants import launches
from evaluations.services.grading import solutions, submitting
from evaluations.verdicts import Verdict


@transaction.atomic
def hand_in(
    episode: Episode, work: bytes | InputError, *, judged_here: bool = False, **details: Any
) -> Submission:
    """Store an episode's patch, or the reason why its work cannot be one.

    With `judged_here` the verdict is that of the episode's own run. Otherwise the patch is graded like any.
    """
    run, launch = episode.run, episode.launch
    task = Task.objects.select_related("version", "benchmark").get(pk=episode.task_id)
    assert run.version
    if solutions.current_version(task).question_digest != run.version.question_digest:
        raise InputError(f"The start tree or prompt of {task} changed during the episode.")
    patch = work if isinstance(work, bytes) else b""
    prediction = Prediction(str(episode), task.key, patch=patch, sample=episode.sample)
    checked = submitting.try_answer(task, prediction, episode.parent)
    if isinstance(work, InputError):
        checked = replace(checked, solution_tree="", refusal=work)
    if launch:
        counts = ("cost_usd", "input_tokens", "cached_tokens", "output_tokens")
        details |= Episode.objects.values(*counts).get(pk=episode.pk)
        details |= {"declared_attempts": launch.attempts, "saw_gold": False}
    episode.submission = submitting.store(
        task,
        episode.tool,
        prediction,
        checked,
        user=run.user,
        parent=episode.parent,
        graded_by=run if judged_here else None,
        source=Submission.Source.PRODUCED,
        **details,
    )
    episode.save(update_fields=["submission"])
    return episode.submission


def episode_ended(run: Run) -> None:
    """Follows every episode's run, however it ended."""
    episode = Episode.objects.select_related("launch", "tool").get(run=run)
    try:
        if episode.submission_id is None and run.verdict == Verdict.ERROR:
            # It holds the attempt's place, so that the score is provisional rather than lower.
            hand_in(episode, b"", judged_here=True)
        elif episode.submission_id is None and not episode.launch and run.started_at:
            hand_in(episode, b"", notes="The episode was cancelled.")
    except InputError:
        pass  # The task asks another question now, on which this was no attempt.
    if episode.launch:
        launches.advance(episode.launch.pk)
