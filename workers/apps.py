from django.apps import AppConfig


class WorkersConfig(AppConfig):
    name = "workers"

    def ready(self) -> None:
        from evaluations.services.queue import run_queued
        from workers.publishing import publish

        run_queued.connect(publish)
