"""Short loops that threads share."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sackson_envs.jit.thread_pool import BoundLoop, parallel_entry


@parallel_entry
def visit(visits, amount, start, stop):
    for index in range(start, stop):
        visits[index] += amount


def visit_often(count, threads, dtype, calls=300):
    """Every call must have visited every item, once, by the time that it returns."""
    visits = np.zeros(count, dtype)
    for call in range(1, calls + 1):
        visit(range(count), threads, visits, 1)
        assert (visits == call).all()


@pytest.mark.parametrize("count", [0, 1, 33, 20_000])
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_every_item_is_visited_once(count, threads):
    visit_often(count, threads, np.int64)


@pytest.mark.parametrize("count", [33, 20_000])
def test_a_bound_loop_takes_any_span_and_any_threads(count):
    visits = np.zeros(count, np.int64)
    loop = BoundLoop(visit, count, visits)
    for start, threads, amount in [(count, 1, 1), (0, 7, 2), (10, 2, 3)]:
        loop.run(start, count, threads, (amount,))
    assert visits.tolist() == [2] * 10 + [5] * (count - 10)


def test_callers_with_other_types_and_thread_counts_share_the_helpers():
    calls = [(5000, 2, np.int64), (777, 5, np.float32), (9000, 3, np.int32), (64, 1, np.int64)]
    with ThreadPoolExecutor(len(calls)) as pool:
        for future in [pool.submit(visit_often, *call, calls=2000) for call in calls]:
            future.result()


def test_helpers_sleep_when_there_is_no_work():
    visit_often(1000, 4, np.int64)
    time.sleep(0.1)
    before = time.process_time()
    time.sleep(0.5)
    assert time.process_time() - before < 0.25
