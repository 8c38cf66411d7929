"""The compiled loop of the benchmark's `fill` path."""

from sackson_envs.core.compiler import Array
from sackson_envs.core.crew import crew_entry


@crew_entry
def zero_rows(planes: Array, masks: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        for index in range(planes.shape[1]):
            planes[i, index] = 0
        for index in range(masks.shape[1]):
            masks[i, index] = 0
