"""What the structs of all games have in common, and the compiled steps that need no more."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sackson_envs.base.checks import whole_number
from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.random_streams import below, below_large
from sackson_envs.jit.bitboards import count, each, lowest_cell
from sackson_envs.jit.byte_vectors import among_first
from sackson_envs.jit.compiler import entry, kernel, quick_entry, unsigned
from sackson_envs.jit.instructions import aligned_zeros
from sackson_envs.jit.scratch import overwrite

MAX_PLAYERS = 6
MAX_LEGAL = 64  # Actions in one position.
MAX_PLANE_BYTES = 16384
PLAYING, TERMINATED, TRUNCATED = range(3)
NO_THROW = -1
_USUAL_CHOICES = 6


def board_dtype(game: str, *fields: tuple[Any, ...]) -> np.dtype[Any]:
    """A game's board struct: its own fields, and those that generic code reads."""
    shared = [
        ("stamp", np.uint32),  # Stands for the game and its options, and is never 0.
        ("plane_size", np.int64),
        ("players", np.int64),
        ("throws", np.int64),  # How many equally likely throws the dice have.
        ("margin_unit", np.float64),  # The points that make a margin reward of 1.
        ("clear_lead", np.float64),  # The lead in `standing` that usually wins.
        ("playouts_finish", np.bool_),  # Whether search may count on random play to end soon.
        (f"is_{game}", np.bool_),  # The type picks the hooks, so no two games may share one.
    ]
    return np.dtype([*fields, *shared], align=True)


def new_board(dtype: np.dtype[Any], **values: Any) -> Array:
    """An array of one board struct. By default it is that of a short game for two without dice."""
    board = aligned_zeros(1, dtype)
    usual = {"players": 2, "throws": 1, "margin_unit": 1, "clear_lead": 1, "playouts_finish": True}
    for name, value in (usual | values).items():
        board[name] = value
    return board


def position_dtype(
    *fields: tuple[Any, ...], action: type, most_legal: int, last: Sequence[tuple[Any, ...]] = ()
) -> np.dtype[Any]:
    """Make a game's position struct, from its own fields and those that generic code reads.

    Args:
        *fields: The game's fields, as NumPy's dtypes list them.
        action: An integer type that holds the number of any action.
        most_legal: The most legal actions in one position, which is at most 64.
        last: More of the game's fields, which lie behind the list of legal actions.

    Returns:
        The struct's dtype.

    Raises:
        InvalidOptionError: If `most_legal` is out of range.
    """
    most_legal = whole_number("most_legal", most_legal, 1, MAX_LEGAL)
    # Whole 4-byte words. Stored JAX states hold these bytes.
    room = most_legal + 1 + -(most_legal + 1) % max(4 // np.dtype(action).itemsize, 1)
    shared = [
        # The first `num_legal` entries are the legal actions, in no order. One is spare, because a
        # generator may write a candidate before it knows that it is legal.
        ("legal", action, (room,)),
        *last,
        ("num_legal", np.int8),
        ("player", np.int8),
        ("status", np.int8),
        ("stamp", np.uint32),  # The board's. It tells this game's positions from other bytes.
    ]
    return np.dtype([*fields, *shared], align=True)


def legal_slots(positions: Array) -> tuple[Array, Array]:
    """For Python: positions × slots of legal actions, padded with 0, and the slots in use."""
    used = np.arange(positions["num_legal"].max(initial=1)) < positions["num_legal"][:, None]
    return (positions["legal"][:, : used.shape[1]] * used).astype(np.int64), used


@kernel
def list_legal(position: Position, candidates: Array, chosen: int) -> int:
    """List the candidates that have their bit in `chosen`, and return their number.

    A CPU cannot foresee where a loop ends, and a wrong guess costs more than a few needless turns.
    Those list `candidates[MAX_LEGAL]`, past the end of the legal actions.
    """
    rest = chosen
    for listed in range(_USUAL_CHOICES):
        position.legal[listed] = candidates[lowest_cell(rest)]
        rest &= rest - 1
    for listed, bit in enumerate(each(rest)):
        position.legal[_USUAL_CHOICES + unsigned(listed)] = candidates[bit]
    return count(chosen)


@kernel
def legal_action(position: Position, index: int) -> int:
    return unsigned(position.legal[index])


@kernel
def mover(position: Position) -> int:
    return unsigned(position.player)


@kernel
def awaits_throw(position: Position) -> bool:
    return position.status == PLAYING and position.num_legal == 0


@kernel
def is_legal(position: Position, action: int) -> bool:
    return among_first(position.legal, position.num_legal, action)


@kernel
def random_action(position: Position, stream: Struct) -> int:
    return legal_action(position, below(stream, position.num_legal))


@kernel
def deal_playable(board: Board, position: Position, dice: Struct) -> None:
    """Deal a game whose first player can move, as every loop after a deal assumes."""
    position.stamp = board.stamp
    while True:
        hooks.deal(board, position, dice)
        if position.status == PLAYING:
            return


@kernel
def new_game(board: Board, position: Position, dice: Struct, starts: Any) -> None:
    """A deal or, unless `starts` is `None`, one of those positions, all equally likely."""
    if starts is None:
        deal_playable(board, position, dice)
    else:
        overwrite(position, starts[below_large(dice, len(starts))])


@kernel
def step(board: Board, position: Position, action: int, dice: Struct) -> int:
    """Make a legal action, and throw the dice if it calls for that. Returns the throw."""
    if not hooks.play(board, position, action):
        return NO_THROW
    thrown = below(dice, board.throws)
    hooks.throw(board, position, thrown)
    return thrown


@entry
def first_illegal(positions: Array, games: Array, actions: Array) -> int:
    for k in range(len(games)):
        if not is_legal(positions[games[k]], actions[k]):
            return k
    return -1


@quick_entry
def resume_all(boards: Array, positions: Array) -> bool:
    """The `resume` hook for each position. True if all their phases fit."""
    fit = True
    for index in range(len(positions)):
        positions[index].stamp = boards[0].stamp
        fit &= hooks.resume(boards[0], positions[index])
    return fit
