"""The compiled loop of the benchmark's `fill` path."""

from sackson_envs.base.types import Array
from sackson_envs.engine.observations import CANVAS
from sackson_envs.engine.position import MAX_PLANE_BYTES
from sackson_envs.jit.byte_vectors import fill
from sackson_envs.jit.compiler import kernel
from sackson_envs.jit.scratch import scratch
from sackson_envs.jit.stores import stream, whole_lines
from sackson_envs.jit.thread_pool import parallel_entry


@kernel
def _zero(target: Array, zeros: Array, streaming: bool) -> None:
    start, stop, _ = whole_lines(target, 1) if streaming else (len(target), len(target), 0)
    fill(target[:start], 0)
    for first in range(start, stop, MAX_PLANE_BYTES):
        stream(target[first : min(first + MAX_PLANE_BYTES, stop)], zeros)
    fill(target[stop:], 0)


@parallel_entry
def zero_rows(
    planes: Array, masks: Array, games: int, streaming: bool, start: int, stop: int
) -> None:
    """Write zeros to some games' rows of the planes and masks, which are given as flat bytes."""
    zeros = scratch(CANVAS).bytes
    fill(zeros, 0)
    for target in (planes, masks):
        row = len(target) // games
        _zero(target[start * row : stop * row], zeros, streaming)
