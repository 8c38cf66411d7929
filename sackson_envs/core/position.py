"""What the records of all games have in common, and the compiled steps that need no more."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from sackson_envs.core import hooks
from sackson_envs.core.bits import natural
from sackson_envs.core.chance import below
from sackson_envs.core.compiler import (
    INNER_OPTIONS,
    Array,
    Board,
    Position,
    Struct,
    kernel,
)
from sackson_envs.core.scratch import scratch

MAX_PLAYERS = 6
MAX_PLANE_BYTES = 16384
PLAYING, TERMINATED, TRUNCATED = range(3)
NO_THROW = -1
ON = 255  # The byte that stands for 1.0 in a plane.

_CANVAS = np.dtype([("bytes", np.uint8, (MAX_PLANE_BYTES,))])


def board_dtype(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """A game's board record: its own fields, and those that generic code reads."""
    shared = [
        ("players", np.int64),
        ("throws", np.int64),  # How many equally likely throws the dice have.
        ("margin_unit", np.float64),  # The points that make a margin reward of 1.
        ("clear_lead", np.float64),  # The lead in `standing` that usually wins.
        ("playouts_finish", np.bool_),  # Whether search may count on random play to end soon.
    ]
    return np.dtype([*fields, *shared], align=True)


def position_dtype(*fields: tuple[Any, ...], action: type, most_legal: int) -> np.dtype[Any]:
    """A game's position record: its own fields, and those that generic code reads."""
    shared = [
        # The first `choices` entries are the legal actions, in no order. One is spare, because a
        # generator may write a candidate before it knows that it is legal.
        ("legal", action, (most_legal + 1,)),
        ("choices", np.int8),
        ("player", np.int8),
        ("status", np.int8),
    ]
    return np.dtype([*fields, *shared], align=True)


@kernel
def legal_action(position: Position, index: int) -> int:
    return natural(position.legal[index])


@kernel
def mover(position: Position) -> int:
    return natural(position.player)


@kernel
def is_legal(position: Position, action: int) -> bool:
    for index in range(position.choices):  # noqa: SIM110 (Numba cannot compile a generator here)
        if position.legal[index] == action:
            return True
    return False


@kernel
def random_action(position: Position, stream: Struct) -> int:
    return legal_action(position, below(stream, position.choices))


@kernel
def deal_playable(board: Board, position: Position, dice: Struct) -> None:
    """Deal a game whose first player can move, as every loop after a deal assumes."""
    while True:
        hooks.deal(board, position, dice)
        if position.status == PLAYING:
            return


@kernel
def step(board: Board, position: Position, action: int, dice: Struct) -> int:
    """Make a legal action, and throw the dice if it calls for that. Returns the throw."""
    if not hooks.play(board, position, action):
        return NO_THROW
    thrown = below(dice, board.throws)
    hooks.throw(board, position, thrown)
    return thrown


def write_planes(board: Board, position: Position, player: int, planes: Array) -> None:
    """A player's planes, flat: bytes as the game paints them, or the same divided by 255."""
    raise TypeError("write_planes can only be called from compiled code.")


@overload(write_planes, jit_options=INNER_OPTIONS, strict=False)
def _by_type(board: Any, position: Any, player: Any, planes: Any) -> Any:
    return _write_bytes if planes.dtype == types.uint8 else _write_floats


def _write_bytes(board: Board, position: Position, player: int, planes: Array) -> None:
    hooks.paint(board, position, player, planes)


def _write_floats(board: Board, position: Position, player: int, planes: Array) -> None:
    painted = scratch(_CANVAS).bytes[: len(planes)]
    hooks.paint(board, position, player, painted)
    for index in range(len(planes)):
        planes[index] = np.float32(painted[index]) * np.float32(1 / ON)


@kernel
def write_mask(position: Position, player: int, mask: Array) -> None:
    for action in range(len(mask)):
        mask[action] = 0
    if player == position.player:
        for index in range(position.choices):
            mask[legal_action(position, index)] = 1
