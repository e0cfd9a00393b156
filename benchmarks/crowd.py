"""Many clients upload and browse at once, on SQLite. It exits with 1 on any error or wrong verdict."""

import argparse
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import requests

from benchmarks.served import Served, served
from benchmarks.services import wait_until
from tests.support.shop import FIX, prices_with

PATIENCE_SECONDS = 600
PAGES = [
    "/b/shop/",
    "/tasks/1/",
    "/b/shop/submissions/",
    "/b/shop/leaderboards/",
    "/b/shop/leaderboards/agent/",
    "/api/benchmarks/shop/leaderboards/agent",
]


def visit(site: Served, number: int, rounds: int, start: threading.Barrier) -> list[tuple[str, float]]:
    """One client's answers, as status and seconds. Odd ones upload through the form, even ones to the API."""
    answers: list[tuple[str, float]] = []

    def ask(method: str, path: str, **options: object) -> None:
        started = time.perf_counter()
        try:
            status = str(
                client.request(method, site.url + path, timeout=PATIENCE_SECONDS, **options).status_code
            )
        except requests.RequestException as error:
            status = type(error).__name__
        answers.append((status, time.perf_counter() - started))

    with site.client() as client:
        start.wait()
        for turn in range(rounds):
            verdict, line = (
                ("resolved", FIX) if (number // 2 + turn) % 2 else ("unresolved", "    amount += 1\n")
            )
            patch = prices_with(f"{line}    # {number}, {turn}\n")
            path, field = (
                ("/tasks/1/upload/", "file") if number % 2 else ("/api/tasks/1/submissions", "patch")
            )
            ask("POST", path, data={"tool": f"{verdict} {number}"}, files={field: ("answer.patch", patch)})
            for page in PAGES:
                ask("GET", page)
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=2, help="uploads by each client")
    options = parser.parse_args()
    start = threading.Barrier(options.clients)
    with served() as site, ThreadPoolExecutor(options.clients) as pool:
        visits = pool.map(lambda number: visit(site, number, options.rounds, start), range(options.clients))
        statuses, seconds = zip(*(answer for answers in visits for answer in answers), strict=True)
        print(f"{options.clients} clients, {len(statuses)} requests: {dict(Counter(statuses))}")
        print(f"Median {statistics.median(seconds):.2f} s (target: at most 0.5)")
        print(f"Slowest {max(seconds):.2f} s (target: at most 5)", flush=True)

        def submissions() -> list[dict]:
            with site.client() as client:
                return client.get(f"{site.url}/api/benchmarks/shop/submissions?offset=2&limit=1000").json()[
                    "items"
                ]

        wait_until(
            lambda: time.sleep(3) or all(row["finished"] for row in submissions()),
            "verdicts",
            PATIENCE_SECONDS,
        )
        right = sum(row["verdict"] == row["tool"].split()[0] for row in submissions())
        errors, uploads = site.logged_errors(), options.clients * options.rounds
        print(f"{right} of {uploads} uploads have the right verdict. The server logged {len(errors)} errors.")
        print(*errors[:3], sep="\n")
    raise SystemExit(set(statuses) != {"200"} or right != uploads or bool(errors))


if __name__ == "__main__":
    main()
