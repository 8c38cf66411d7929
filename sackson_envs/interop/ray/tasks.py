"""A run of games as Ray tasks. Ray places them, and runs one again if its worker dies."""

import math
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from sackson_envs.base import version
from sackson_envs.base.errors import ClusterError, InvalidOptionError, SacksonError
from sackson_envs.interop.ray.cluster import ray
from sackson_envs.matches.run import Run, on_threads

TASK_SECONDS = 0.5
TASKS_PER_SECOND = 200  # On a large cluster tasks grow longer, so that the driver keeps up.
_GROWTH = 32  # A task has at most this many times the games of the one that it was sized by.
_LARGEST_TASK, _LARGEST_LOGGED_TASK = 2**20, 2**13
_TASKS_PER_CPU = 3  # Given out and not yet passed on. This bounds the driver's memory.
_RETRIES = 10
_POLL_SECONDS = 0.1  # Left to wait, Ray looks for Ctrl-C only once a second.


@ray.remote(num_cpus=1, max_retries=_RETRIES)
def _play(run: Run, release: str, first: int, count: int) -> tuple[list[Any], float]:
    """The chunks of some games, and the seconds that they took. For no games it only compiles."""
    # Through the module, since Ray sends the driver's value of any global along with this function.
    if release != version.__version__:
        raise ClusterError(
            f"A Ray worker has sackson-envs {version.__version__}, and this process has "
            f"{release}. Install the same release on every node."
        )
    chunks = on_threads(replace(run, games=range(first, first + count), threads=1))
    began = time.perf_counter()
    return list(chunks), time.perf_counter() - began


def on_ray(run: Run) -> Iterator[Any]:
    """The `Runner` of the Ray that this process has joined. It uses at most `run.threads` CPUs."""
    try:
        shared = ray.put(run)
    except (TypeError, AttributeError) as error:
        raise InvalidOptionError(
            f"Ray sends the bots to its workers, and these cannot be pickled: {error.__cause__}"
        ) from error
    if not _cluster_cpus():
        warnings.warn("The Ray cluster has no CPUs. Waiting for a node to join.", stacklevel=2)

    def submit(start: int, count: int) -> Any:
        return _play.remote(shared, version.__version__, start, count)

    workers = min(usable_workers(run.threads), len(run.games))
    for warming in [submit(0, 0) for _ in range(workers)]:
        _result(warming)
    return _stream(run, submit)


def _cluster_cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def usable_workers(most: int | None) -> int:
    cpus = max(1, _cluster_cpus())
    return min(cpus, most or cpus)


def _stream(run: Run, submit: Callable[[int, int], Any]) -> Iterator[Any]:
    """Keep the CPUs supplied with tasks, and pass their chunks on in the order of the games.

    If the caller stops early, the few tasks that are out run to their end. `ray.cancel` can abort
    the whole driver when it meets a task that is just finishing.
    """
    first, end, unit = run.games.start, run.games.stop, run.unit
    cap = _LARGEST_LOGGED_TASK if run.log else _LARGEST_TASK
    tasks: deque[tuple[Any, int]] = deque()
    size, cpus, room, counted = 1, 1, 1, -math.inf
    while tasks or first < end:
        if time.monotonic() - counted > TASK_SECONDS:  # Nodes come and go.
            cpus, counted = usable_workers(run.threads), time.monotonic()
            # Where Ray has more CPUs than the run may use, no task would wait in a queue.
            room = cpus if cpus < _cluster_cpus() else _TASKS_PER_CPU * cpus
        while first < end and len(tasks) < room:
            # Tasks shrink towards the end, so that all CPUs finish together.
            stop = first + min(size, max(size // 8, (end - first) // (2 * cpus), 1))
            stop = min(-(-stop // unit) * unit, end)
            tasks.append((submit(first, stop - first), stop - first))
            first = stop
        task, count = tasks.popleft()
        chunks, seconds = _result(task)
        wanted = max(TASK_SECONDS, cpus / TASKS_PER_SECOND)
        size = max(1, min(int(count * wanted / seconds), _GROWTH * count, cap))
        yield from chunks


def _result(task: Any) -> tuple[list[Any], float]:
    try:
        while not ray.wait([task], timeout=_POLL_SECONDS)[0]:
            pass
        return ray.get(task)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, SacksonError):
            raise error.cause from None
        last_line = str(error.cause).strip().rpartition("\n")[2]
        if last_line.startswith(("ModuleNotFoundError", "No module named")):
            raise ClusterError(
                f"A Ray worker lacks a module ({last_line}). Every node needs sackson-envs and "
                "whatever the bots import."
            ) from error
        raise
    except ray.exceptions.WorkerCrashedError as error:
        raise ClusterError(
            f"The same games killed {_RETRIES + 1} Ray workers in a row. Ray's logs say why."
        ) from error
    except ray.exceptions.RayError as error:
        raise ClusterError(f"Ray could not finish the games: {error}") from error
