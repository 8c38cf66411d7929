"""Writes a player's planes and mask into the arrays that users get."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.checks import as_array, brief
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import Array, Board, Position
from sackson_envs.engine import hooks
from sackson_envs.engine.position import MAX_PLANE_BYTES, legal_action, mover, resume_all
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.byte_vectors import bytes_dtype, fill
from sackson_envs.jit.compiler import entry, kernel
from sackson_envs.jit.scratch import scratch
from sackson_envs.jit.stores import FLOAT_BYTES, ON, as_bytes, by_type, convert, prefetch, stream
from sackson_envs.jit.thread_pool import parallel_entry

CANVAS = bytes_dtype(MAX_PLANE_BYTES)


def _write_bytes(
    planes: Array, board: Board, position: Position, player: int, streaming: bool
) -> None:
    levels = scratch(CANVAS).bytes[: len(planes)] if streaming else planes
    prefetch(planes, len(planes) - 1)
    hooks.paint(board, position, player, levels)
    if streaming:
        stream(planes, levels)


def _write_floats(
    planes: Array, board: Board, position: Position, player: int, streaming: bool
) -> None:
    levels = scratch(CANVAS).bytes[: len(planes)]
    prefetch(planes, len(planes) - 1)
    hooks.paint(board, position, player, levels)
    if streaming:
        stream(planes, levels)
    else:
        convert(planes, levels, FLOAT_BYTES)


write_planes = by_type(_write_bytes, _write_floats)
"""A player's planes, flat: bytes as the game paints them, or the same divided by 255."""


@kernel
def write_mask(mask: Array, position: Position, player: int, streaming: bool) -> None:
    flags = scratch(CANVAS).bytes[: len(mask)] if streaming else as_bytes(mask)
    fill(flags, 0)
    if player == position.player:
        for index in range(position.choices):
            flags[legal_action(position, index)] = 1
    if streaming:
        prefetch(mask, 2 * len(mask) - 1)  # The end of the next game's.
        stream(as_bytes(mask), flags)


def plane_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """A user's `dtype` argument, checked."""
    try:
        if dtype is not None and (checked := np.dtype(dtype)) in (np.float32, np.uint8):
            return checked
    except (TypeError, ValueError, SyntaxError):
        pass
    raise InvalidOptionError(f"dtype must be np.float32 or np.uint8, not {brief(dtype)}.")


def checked_views(rules: Ruleset, planes: object, masks: object) -> tuple[Array, Array]:
    """A user's planes, which are bytes or floats from 0 to 1, as bytes; and the masks."""
    levels, flags = (
        as_array(part, "The planes and masks are not arrays") for part in (planes, masks)
    )
    count, shapes = levels.shape[:1], (rules.observation_shape, (rules.num_actions,))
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
    """The position records that some movers' planes of bytes show."""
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
    rules: Ruleset, positions: Array, games: Array, dtype: DTypeLike, threads: int
) -> tuple[Array, Array]:
    """The planes and masks of the players to move in some of the positions."""
    planes = np.empty((len(games), rules.plane_size), dtype)
    masks = np.empty((len(games), rules.num_actions), np.int8)
    _observe(range(len(games)), threads, rules.board, positions, games, (planes, masks))
    return planes.reshape(-1, *rules.observation_shape), masks


@parallel_entry
def _observe(
    boards: Array, positions: Array, games: Array, views: Any, start: int, stop: int
) -> None:
    planes, masks = views
    for k in range(start, stop):
        position = positions[games[k]]
        write_planes(planes[k], boards[0], position, mover(position), False)
        write_mask(masks[k], position, mover(position), False)


@entry
def write_masks(positions: Array, masks: Array) -> None:
    for i in range(len(positions)):
        write_mask(masks[i], positions[i], mover(positions[i]), False)
