"""What a block of code costs in time, queries and transactions."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import connection


@dataclass
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0  # This thread's, which a busy machine disturbs less.
    queries: int = 0
    longest_transaction_seconds: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU), {self.queries:,} queries"


@contextmanager
def measured() -> Iterator[Cost]:
    cost, began = Cost(), []

    def committed() -> None:
        lasted = time.perf_counter() - began.pop()
        cost.longest_transaction_seconds = max(cost.longest_transaction_seconds, lasted)

    def observe(execute: Callable[..., Any], *arguments: Any) -> Any:
        cost.queries += 1
        if connection.in_atomic_block and not began:
            began.append(time.perf_counter())
            connection.on_commit(committed)
        return execute(*arguments)

    started, cpu_started = time.perf_counter(), time.thread_time()
    with connection.execute_wrapper(observe):
        yield cost
    cost.seconds, cost.cpu_seconds = time.perf_counter() - started, time.thread_time() - cpu_started
