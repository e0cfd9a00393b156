from django.apps import AppConfig
from django.db.backends.signals import connection_created

from webapp.keepalives import ask_server_to_probe


class WebappConfig(AppConfig):
    name = "webapp"

    def ready(self) -> None:
        connection_created.connect(ask_server_to_probe)
