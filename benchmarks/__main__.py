"""`make bench`: every measurement, one after another. Run it on a quiet machine with a Docker engine."""

import argparse
import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import grading
from benchmarks.library import fetch_library
from benchmarks.mining import to_ready_tasks
from benchmarks.rebuilding import rebuilding
from benchmarks.verdict import against_its_tests


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        library = functools.cache(lambda: fetch_library(folder))

        def module(name: str, *flags: str | Path) -> object:
            return subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *flags], check=True)

        parts: dict[str, Callable[[], object]] = {
            "peers": lambda: grading.against_peers(library(), folder, arguments.peers.absolute()),
            "verdict": lambda: against_its_tests(library(), folder, arguments.patches),
            "mining": lambda: to_ready_tasks(library(), folder, arguments.ready_tasks),
            "size": lambda: grading.repository_size(library(), folder),
            "rebuilding": lambda: rebuilding(folder, arguments.cpp_image),
            "workers": lambda: grading.throughput(library(), folder),
            "disk": lambda: grading.disk(library(), folder),
            "memory": lambda: grading.memory(folder, arguments.runs),
            "evoeval": lambda: module("evoeval", "--peers", arguments.peers.absolute()),
            "leaderboard": lambda: module("leaderboard"),
            "cached": lambda: module("cached"),
            "recipe": lambda: module("scale", "recipe"),
            "packs": lambda: module("scale", "packs"),
            "export": lambda: module("scale", "export"),
            "pages": lambda: module("scale", "pages"),
            "bytes": lambda: module("scale", "bytes"),
            "crowd": lambda: module("crowd"),
        }
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(parts)}")
        parser.add_argument(
            "--peers", type=Path, default=Path(sys.prefix, "peers"), help="where peers are installed"
        )
        parser.add_argument("--cpp-image", default="gcc:13", help="for the rebuilding part")
        parser.add_argument("--runs", type=int, default=1000, help="for the memory part")
        parser.add_argument("--patches", type=int, default=grading.PATCHES, help="for the verdict part")
        parser.add_argument("--ready-tasks", type=int, default=20, help="for the mining part")
        arguments = parser.parse_args()
        if unknown := set(arguments.parts) - parts.keys():
            parser.error(f"There is no part {', '.join(unknown)}.")
        for part in arguments.parts or parts:
            print(f"\n== {part}", flush=True)
            parts[part]()
            sys.stdout.flush()


main()
