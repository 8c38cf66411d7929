"""The compiled loop of the benchmark's `fill` path."""

from sackson_envs.core.compiler import Array, kernel
from sackson_envs.core.crew import crew_entry
from sackson_envs.core.layers import fill
from sackson_envs.core.output import CANVAS, stream, whole_lines
from sackson_envs.core.position import MAX_PLANE_BYTES
from sackson_envs.core.scratch import scratch


@kernel
def _zero(target: Array, zeros: Array, streaming: bool) -> None:
    start, stop, _ = whole_lines(target, 1) if streaming else (len(target), len(target), 0)
    fill(target[:start], 0)
    for first in range(start, stop, MAX_PLANE_BYTES):
        stream(target[first : min(first + MAX_PLANE_BYTES, stop)], zeros)
    fill(target[stop:], 0)


@crew_entry
def zero_rows(
    planes: Array, masks: Array, games: int, streaming: bool, start: int, stop: int
) -> None:
    """Planes and masks are flat bytes."""
    zeros = scratch(CANVAS).bytes
    fill(zeros, 0)
    for target in (planes, masks):
        row = len(target) // games
        _zero(target[start * row : stop * row], zeros, streaming)
