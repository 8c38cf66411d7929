"""The compiled functions that a game supplies, and that the generic loops call.

Each is resolved when a loop is compiled, from the type of the board record, so a call costs nothing
and only the game in use is compiled.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import from_dtype

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.jit.compiler import chosen_kernel
from sackson_envs.jit.fingerprint import cover

_SUPPLIED: dict[tuple[str, Any], Callable[..., Any]] = {}  # By name and type of board.


POINT = 16  # What a point of the score counts in a search, which works with whole numbers.
TACTICAL = 1000
LONGEST_LINE = 64


def _hook(name: str) -> Callable[..., Any]:
    return chosen_kernel(lambda board, *_: _SUPPLIED[name, board], hook=True)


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
"""Into a record of zeros, read the stored fields from a mover's planes. Whatever the bytes are,
`resume` and `describe` can take the result."""

describe: Callable[[Board, Position, Struct], None] = _hook("describe")
"""For the sparse networks: add the lists and the leads to an empty `facts.FACTS`."""


def supply(board: np.dtype[Any], **functions: Callable[..., Any]) -> None:
    """Name the hooks of the game whose board record has this dtype."""
    kind = from_dtype(board)
    for name, function in functions.items():
        _SUPPLIED[name, kind] = function
        cover(function)
