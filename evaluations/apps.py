from typing import Any

from django.apps import AppConfig


class EvaluationsConfig(AppConfig):
    name = "evaluations"
    verbose_name = "Goldrun"

    def ready(self) -> None:
        from evaluations.services.grading.run_endings import episode_run_ended

        episode_run_ended.connect(_follow_episode)


def _follow_episode(run_id: int, **signal: Any) -> None:
    # Imported late, because most commands never end an episode.
    from evaluations.models import Run
    from evaluations.services.assistants.episodes import episode_ended

    episode_ended(Run.objects.get(pk=run_id))
