import ipaddress
import socket
import urllib.request
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.db import connections

from evaluations.configuration import configured, reconfigure
from evaluations.errors import InputError
from evaluations.services.people.accounts import sign_in_path
from evaluations.services.tasks.sample import load_sample
from webapp.commandline.base import GoldrunCommand, add_flag
from webapp.commandline.first_use import administrator
from workers.sandboxes import choose_backend


class Command(GoldrunCommand):
    help = "Serve the site, with a worker and the scheduler in the same process."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_flag(parser, "host", default="127.0.0.1")
        add_flag(parser, "port", type=int, default=8000)
        add_flag(parser, "no_sample", action="store_true", help="do not load the sample benchmark")
        add_flag(parser, "no_worker", action="store_true", help="the site alone, where workers run apart")

    def run(self, host: str, port: int, no_sample: bool, no_worker: bool, **options: Any) -> None:
        from webapp.server import Server

        _keep_proxies_to_the_environment()
        listener = _listen(host, port)
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            # Whoever can reach the site could hand in code, so nothing may fall back to running on this host.
            if configured().sandbox == "auto":
                reconfigure(GOLDRUN_SANDBOX="docker")
            settings.ALLOWED_HOSTS += [host, socket.gethostname()]
        if not no_worker:
            self.progress(_describe_sandbox())
        user = administrator()
        if not no_sample:
            load_sample(user)

        shown = "127.0.0.1" if ipaddress.ip_address(address).is_unspecified else host
        url = settings.PUBLIC_URL or f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"
        link = url + sign_in_path(user) if user else None
        if self.json:
            self.row({"url": url, "sign_in": link})
        else:
            self.stdout.write(f"Goldrun is at {url}, with its data in {settings.GOLDRUN_HOME}")
            self.stdout.write(
                f"Sign in as {user} with this link, which works once:\n\n    {link}\n\n" if link else ""
            )
            self.stdout.flush()
        connections.close_all()
        Server(listener, with_worker=not no_worker).run()


def _keep_proxies_to_the_environment() -> None:
    """With no proxy variable set, Python asks macOS, which is unsafe around gunicorn's fork."""
    if not urllib.request.getproxies_environment():
        reconfigure(no_proxy="localhost,127.0.0.1,::1")


def _describe_sandbox() -> str:
    try:
        return f"Sandbox: {choose_backend(home=settings.GOLDRUN_HOME, bundled=True).describe()}"
    except InputError as error:
        return f"Nothing can be graded yet. {error}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --port or --host."
        ) from error
