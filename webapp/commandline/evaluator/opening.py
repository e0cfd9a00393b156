"""Chooses between a server and the local data folder, and imports only what that one needs."""

import os

from evaluations.configuration import configured
from webapp.commandline.evaluator.site import Site


def open_site(benchmark: str | None) -> Site:
    if url := configured().server_url:
        from webapp.commandline.evaluator.server import Server

        return Server(url, configured().server_token, benchmark)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    import django

    django.setup()
    from webapp.commandline.evaluator.local import DataFolder

    return DataFolder(benchmark)
