import signal
from argparse import ArgumentParser
from contextlib import nullcontext
from threading import Event
from typing import Any

from webapp.commandline.base import GoldrunCommand, add_flag


class Command(GoldrunCommand):
    help = "Take runs from the queue until stopped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_flag(parser, "scheduler", action="store_true", help="take no runs; only start scheduled work")

    def run(self, scheduler: bool, **options: Any) -> None:
        from workers.process.presence import present
        from workers.process.scheduling import scheduling
        from workers.process.worker import working

        stop = Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        with present() if scheduler else nullcontext(), scheduling() if scheduler else working():
            self.progress(f"The {'scheduler' if scheduler else 'worker'} is ready. Stop it with Ctrl+C.")
            stop.wait()
