"""What the records of all games have in common, and the compiled steps that need no more."""

from typing import Any

import numpy as np

from sackson_envs.core import hooks
from sackson_envs.core.bits import count, each, lowest_cell, natural
from sackson_envs.core.chance import below
from sackson_envs.core.compiler import (
    Array,
    Board,
    Position,
    Struct,
    kernel,
)
from sackson_envs.core.layers import among_first
from sackson_envs.core.vectors import CACHE_LINE

MAX_PLAYERS = 6
MAX_PLANE_BYTES = 16384
PLAYING, TERMINATED, TRUNCATED = range(3)
NO_THROW = -1
ON = 255  # The byte that stands for 1.0 in a plane.
# One for each bit of a word, and one that `list_chosen` reads when it finds none.
CANDIDATES = np.dtype([("actions", np.int16, (65,))])
_USUAL_CHOICES = 6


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


def new_board(dtype: np.dtype[Any]) -> Array:
    """An array of one board record, all zeros, that begins where a cache line does."""
    memory = np.zeros(dtype.itemsize + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][: dtype.itemsize].view(dtype)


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
def list_chosen(position: Position, candidates: Array, chosen: int) -> int:
    """List the `CANDIDATES` that have their bit in `chosen`, and return their number.

    A CPU cannot foresee where a loop ends, and a wrong guess costs more than a few needless turns.
    """
    rest, candidates[-1] = chosen, 0
    for listed in range(_USUAL_CHOICES):
        position.legal[listed] = candidates[lowest_cell(rest)]
        rest &= rest - 1
    for listed, bit in enumerate(each(rest)):
        position.legal[_USUAL_CHOICES + natural(listed)] = candidates[bit]
    return count(chosen)


@kernel
def mover(position: Position) -> int:
    return natural(position.player)


@kernel
def is_legal(position: Position, action: int) -> bool:
    return among_first(position.legal, position.choices, action)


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
