"""Writes a player's planes and mask into the arrays that users get."""

import functools
from typing import Any

import numpy as np
from numba.types import none

from sackson_envs.base.checks import as_array
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.types import Array, Board, Position
from sackson_envs.engine import hooks
from sackson_envs.engine.layout import Layout
from sackson_envs.engine.notation import NUMBER
from sackson_envs.engine.position import MAX_PLANE_BYTES, legal_action, mover, resume_all
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.byte_vectors import bytes_dtype
from sackson_envs.jit.compiler import chosen_kernel, entry, kernel
from sackson_envs.jit.instructions import CACHE_LINE
from sackson_envs.jit.scratch import fill, scratch
from sackson_envs.jit.shuffles import copy_runs, transpose_tiles
from sackson_envs.jit.stores import FLOAT_BYTES, ON, as_bytes, by_type, convert, stream
from sackson_envs.jit.thread_pool import BoundLoop, parallel_entry

CANVAS = bytes_dtype(MAX_PLANE_BYTES + CACHE_LINE)  # With room for zeros after the planes.


@functools.cache
def _painter(hook: Any) -> Any:
    """A function with the arguments of `_paint` that only calls the hook."""
    return lambda game, layout, levels: hook(game[0], game[1], game[2], levels)


def _paint_and_arrange(game: Any, layout: Any, levels: Array) -> None:
    painted, (raw, first, (size, runs, tiles)) = scratch(CANVAS).bytes, layout
    _paint(game, (raw, first, None), painted[:size])
    painted[size] = 0
    _arrange(levels, painted, runs, tiles)


@kernel
def _arrange(levels: Array, painted: Array, runs: Any, tiles: Any) -> None:
    if runs is not None:
        copy_runs(levels, painted, runs[0], runs[1])
    if tiles is not None:
        depth, plan, has_blank_planes = tiles
        if has_blank_planes:
            fill(levels, 0)
        transpose_tiles(levels, painted, depth, plan)


@chosen_kernel
def _paint(game: Any, layout: Any, levels: Any) -> Any:
    """Choose by the layout's type, so that only the hook in use is compiled."""
    raw, first, plan = (part != none for part in ([none] * 3 if layout == none else layout))
    hook = hooks.paint_raw_first if first else hooks.paint_raw if raw else hooks.paint
    return _paint_and_arrange if plan else _painter(hook)


def _write_bytes(
    planes: Array, board: Board, position: Position, player: int, layout: Any, streaming: Any
) -> None:
    levels = planes if streaming is None else scratch(CANVAS).bytes[: len(planes)]
    _paint((board, position, player), layout, levels)
    if streaming is not None:
        stream(planes, levels)


def _write_floats(
    planes: Array, board: Board, position: Position, player: int, layout: Any, streaming: Any
) -> None:
    levels = scratch(CANVAS).bytes[: len(planes)]
    _paint((board, position, player), layout, levels)
    if layout is not None:  # noqa: SIM102 (Numba drops the branch only if this test stands alone)
        if len(planes) * FLOAT_BYTES < CACHE_LINE:  # `convert` needs a whole line.
            stream(planes, levels)
            return
    if streaming is None:
        convert(planes, levels, FLOAT_BYTES)
    else:
        stream(planes, levels)


write_planes = by_type(_write_bytes, _write_floats)
"""A player's planes, flat: bytes as the game paints them, or the same divided by 255.

`layout` is `None` for all planes with channels last. Otherwise it says whether the raw planes are
painted, whether with channels first, and how to rearrange what is painted, with `None` for no.
`streaming` is `None` unless the planes are to bypass the cache. What is `None` is not compiled.
"""


@kernel
def write_mask(mask: Array, position: Position, player: int, streaming: Any) -> None:
    flags = as_bytes(mask) if streaming is None else scratch(CANVAS).bytes[: len(mask)]
    fill(flags, 0)
    if player == position.player:
        for index in range(position.num_legal):
            flags[legal_action(position, index)] = 1
    if streaming is not None:
        stream(as_bytes(mask), flags)


def checked_views(layout: Layout, planes: object, masks: object) -> tuple[Array, Array]:
    """A user's planes, which are bytes or floats from 0 to 1, as bytes; and the masks."""
    complaint = "The planes and masks are not arrays"
    levels, flags = as_array(planes, complaint), as_array(masks, complaint)
    count, shapes = levels.shape[:1], (layout.shape, (layout.rules.num_actions,))
    fit = (levels.shape, flags.shape) == tuple(count + shape for shape in shapes)
    if not fit or levels.dtype.kind not in "biuf":
        raise InvalidOptionError(
            "The network takes planes and masks as arrays with a row for each game, of the shapes "
            f"{shapes[0]} and {shapes[1]}."
        )
    if levels.dtype != np.uint8:
        levels = np.rint(levels * np.float32(ON)).astype(np.uint8)
    return levels, flags


def positions_shown(rules: Ruleset, planes: Array) -> Array:
    """The position structs that some movers' planes of bytes show."""
    positions = np.zeros(len(planes), rules.position_dtype)
    flat = np.require(planes.reshape(-1, rules.plane_size), None, ["C", "W"])
    _unpaint(rules.board, flat, positions)
    resume_all(rules.board, positions)
    return positions


@entry
def _unpaint(boards: Array, planes: Array, positions: Array) -> None:
    for i in range(len(positions)):
        hooks.unpaint(boards[0], planes[i], positions[i])


def observe_movers(
    layout: Layout, positions: Array, games: Array, threads: int
) -> tuple[Array, Array]:
    """The planes and masks of the players to move in some of the positions."""
    count, rules = len(games), layout.rules
    planes = np.empty((count, *layout.shape), layout.dtype)
    masks = np.empty((count, rules.num_actions), np.int8)
    given = np.ascontiguousarray(positions), np.ascontiguousarray(games, NUMBER)
    arrays = *given, planes.reshape(count, layout.size), masks
    _observer(layout).run(0, count, threads, (arrays,))
    return planes, masks


@functools.lru_cache
def _observer(layout: Layout) -> BoundLoop:
    return BoundLoop(_observe, MAX_GAMES, layout.rules.board, layout.for_loops)


@parallel_entry
def _observe(boards: Array, layout: Any, arrays: Any, start: int, stop: int) -> None:
    positions, games, planes, masks = arrays
    for k in range(start, stop):
        position = positions[games[k]]
        write_planes(planes[k], boards[0], position, mover(position), layout, None)
        write_mask(masks[k], position, mover(position), None)


@entry
def write_masks(positions: Array, masks: Array) -> None:
    for i in range(len(positions)):
        write_mask(masks[i], positions[i], mover(positions[i]), None)
