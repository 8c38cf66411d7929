"""The compiled functions that a game supplies, and that the generic loops call.

Each is resolved when a loop is compiled, from the type of the board struct, so a call costs nothing
and only the game in use is compiled.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import from_dtype

from sackson_envs.base.errors import InvalidOptionError, OrderError
from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.jit.bitboards import unsigned
from sackson_envs.jit.compiler import chosen_kernel, kernel
from sackson_envs.jit.fingerprint import cover
from sackson_envs.jit.scratch import copy_of

_SUPPLIED: dict[tuple[str, Any], Callable[..., Any]] = {}  # By name and type of board.


POINT = 16  # What a point of the score counts in a search, which works with whole numbers.
TACTICAL = 1000
LONGEST_LINE = 64


def _hook(name: str) -> Callable[..., Any]:
    def choose(board: Any, *_: Any) -> Callable[..., Any]:
        if (name, board) not in _SUPPLIED:
            game = board.dtype.names[-1].removeprefix("is_")
            raise InvalidOptionError(f"This needs the hook {name}, which the game {game} lacks.")
        return _SUPPLIED[name, board]

    return chosen_kernel(choose, hook=True)


def is_supplied(name: str, board: Any) -> bool:
    """Whether a game has a hook. `board` is its board's type, in NumPy or in Numba."""
    return (name, from_dtype(board) if isinstance(board, np.dtype) else board) in _SUPPLIED


def _no_throw(board: Board, position: Position, number: int) -> int:
    return 0


def _all_is_stored(board: Board, position: Position) -> bool:
    return True


deal: Callable[[Board, Position, Struct], None] = _hook("deal")
"""Set up a new game from a random stream, and list its legal actions."""

resume: Callable[[Board, Position], bool] = _hook("resume")
"""From the stored fields, with all others zero, work out the rest. False if the phase misfits."""

play: Callable[[Board, Position, int], bool] = _hook("play")
"""Make a legal action and list the next ones. True if dice must be thrown first."""

throw: Callable[[Board, Position, int], int] = _hook("throw")
"""Show throw number 0 to `board.throws - 1`. Throws that play alike return the same number."""

score: Callable[[Board, Position, int], int] = _hook("score")
"""A player's score if the game ended here."""

key: Callable[[Board, Position], int] = _hook("key")
"""64 bits, unsigned, from the stamp and the stored fields alone."""

standing: Callable[[Board, Position, int], float] = _hook("standing")
"""A quick estimate of how well a player is doing, for bots and shaped rewards."""

foresee: Callable[[Board, Position, Array], None] = _hook("foresee")
"""For `greedy`: fill a row with `standings_after` each of the listed legal actions. A game supplies
this only if it has a quicker way to exactly those numbers."""

outlook: Callable[[Board, Position, int], float] = _hook("outlook")
"""A finer and slower `standing`, with which search judges its leaves."""

identity: Callable[[Board, Position], Any] = _hook("identity")
"""Unsigned words, not all 0, that fix the rest of the game and what it will add to each score."""

promise: Callable[[Board, Position, int], int] = _hook("promise")
"""How early a search should try a legal action. From `TACTICAL` on it takes something."""

forecast: Callable[[Board, Position, int, Array], int] = _hook("forecast")
"""For `expert`: by how many `POINT`s a player's lead will still change, given the weights."""

plan: Callable[[Board, Position, Array, Array, Array], None] = _hook("plan")
"""For `expert`, in place of `forecast`: given the weights, write a value and a line of actions,
ended by -1, for each of the listed legal actions."""

paint: Callable[[Board, Position, int, Array], None] = _hook("paint")
"""Write every byte of a player's planes, given flat with the planes of one cell together."""

paint_raw: Callable[[Board, Position, int, Array], None] = _hook("paint_raw")
"""The same for the ruleset's `raw_plane_names` alone."""

unpaint: Callable[[Board, Array, Position], None] = _hook("unpaint")
"""Into a struct of zeros, read the stored fields from a mover's planes. Whatever the bytes are,
`resume` and `describe` can take the result."""

describe: Callable[[Board, Position, Struct], None] = _hook("describe")
"""For the sparse networks: add the lists and the leads to an empty `facts.FACTS`."""


@kernel
def standings_after(board: Board, position: Position, action: int, standings: Array) -> None:
    """Each player's `standing` after a legal action, before any throw."""
    trial = copy_of(position)
    play(board, trial, action)
    for player in range(board.players):
        standings[player] = standing(board, trial, player)


def _try_each(board: Board, position: Position, standings: Array) -> None:
    for index in range(position.num_legal):
        standings_after(board, position, unsigned(position.legal[index]), standings[index])


def supply(board: np.dtype[Any], **functions: Callable[..., Any]) -> None:
    """Name the hooks of the game whose board struct has this dtype.

    `deal`, `play`, `score` and `paint` make a game. `score` then serves as its `standing` too.
    """
    kind = from_dtype(board)
    if ("deal", kind) in _SUPPLIED:
        raise OrderError("The game has its hooks already. To change them, restart Python.")
    if lacking := [name for name in ("deal", "play", "score", "paint") if name not in functions]:
        raise InvalidOptionError(f"Every game needs the hook {lacking[0]}.")
    standing = functions.get("standing", functions["score"])
    usual: dict[str, Any] = {"throw": _no_throw, "resume": _all_is_stored, "standing": standing}
    usual |= {"outlook": standing, "paint_raw": functions["paint"], "foresee": _try_each}
    for name, function in (usual | functions).items():
        _SUPPLIED[name, kind] = function
        cover(function)
