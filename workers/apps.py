from django.apps import AppConfig


class WorkersConfig(AppConfig):
    name = "workers"

    def ready(self) -> None:
        from evaluations.services.queueing.queue import run_expected, run_queued
        from workers.publishing import publish_expected, publish_queued

        run_queued.connect(publish_queued)
        run_expected.connect(publish_expected)
