"""Measuring the speed and the memory of some work."""

import time
import tracemalloc
from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

Work: TypeAlias = Callable[[], int]
"""Does a little work, and returns the number of steps in it."""
Key = TypeVar("Key")


def round_rates(works: Mapping[Key, Work], rounds: int, seconds: float) -> dict[Key, list[float]]:
    """Measure each work's steps a second, in turns, after a first call that may compile."""
    for work in works.values():
        work()
    rates: dict[Key, list[float]] = {key: [] for key in works}
    for _ in range(rounds):
        for key, work in works.items():
            work()  # Untimed: it refills the CPU's caches.
            began = time.perf_counter()
            steps = work()
            while (elapsed := time.perf_counter() - began) < seconds:
                steps += work()
            rates[key].append(steps / elapsed)
    return rates


def peak_bytes(make: Callable[[], Work]) -> int:
    """Measure the peak memory of setting up and doing some work, which must be compiled already."""
    tracemalloc.start()
    try:
        make()()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
