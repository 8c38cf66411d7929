"""The compiled functions that a game supplies, and that the generic loops call.

Each is resolved when a loop is compiled, from the type of the board struct, so a call costs nothing
and only the game in use is compiled.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import from_dtype, types

from sackson_envs.base.checks import one_of
from sackson_envs.base.errors import InvalidOptionError, OrderError
from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.jit.compiler import chosen_kernel, compiled_for, kernel, unsigned
from sackson_envs.jit.fingerprint import cover, is_outside
from sackson_envs.jit.scratch import copy_of, fill

_SUPPLIED: dict[tuple[str, Any], Callable[..., Any]] = {}  # By name and type of board.
# What a hook must return, in words and as Numba's types.
_FLAG = "True or False", (types.Boolean, types.Integer)
_WHOLE, _NUMBER = ("an integer", _FLAG[1]), ("a number", (*_FLAG[1], types.Float))
_RESULTS: dict[str, tuple[str, Any]] = {}

POINT = 16  # What a point of the score counts in a search, which works with whole numbers.
TACTICAL = 1000
LONGEST_LINE = 64
NOTE_WORDS = 5


def _hook(name: str, result: tuple[str, Any] = ("anything", types.Type)) -> Callable[..., Any]:
    _RESULTS[name] = result

    def choose(board: Any, *rest: Any) -> Callable[..., Any]:
        if (name, board) not in _SUPPLIED:
            game = board.dtype.names[-1].removeprefix("is_")
            raise InvalidOptionError(f"This needs the hook {name}, which the game {game} lacks.")
        return _checked(name, _SUPPLIED[name, board], (board, *rest))

    return chosen_kernel(choose, hook=True)


def _checked(name: str, function: Callable[..., Any], arguments: Any) -> Callable[..., Any]:
    """Return a hook for arguments of these types. A user's must compile, with the right result."""
    if is_outside(function.__module__):
        try:
            found = compiled_for(function, arguments, hook=True).signature.return_type
        except Exception as error:  # Numba gives a KeyError for a struct's unknown field.
            cause = f"{type(error).__name__}: {error}"
            raise InvalidOptionError(f"The hook {name} does not compile. {cause}") from None
        wanted, kinds = _RESULTS[name]
        if not isinstance(found, kinds):
            raise InvalidOptionError(f"The hook {name} must always return {wanted}, not {found}.")
    return function


def is_supplied(name: str, board: Any) -> bool:
    """Whether a game has a hook. `board` is its board's type, in NumPy or in Numba."""
    return (name, from_dtype(board) if isinstance(board, np.dtype) else board) in _SUPPLIED


deal: Callable[[Board, Position, Struct], None] = _hook("deal")
"""Set up a new game from a random stream, and list its legal actions. A game from outside the
package gets a position of zeros, and the package's own write every field."""

resume: Callable[[Board, Position], bool] = _hook("resume", _FLAG)
"""From the stored fields, with all others zero, work out the rest. False if the phase misfits."""

play: Callable[[Board, Position, int], bool] = _hook("play", _FLAG)
"""Make a legal action and list the next ones. True if dice must be thrown first."""

throw: Callable[[Board, Position, int], int] = _hook("throw", _WHOLE)
"""Show throw number 0 to `board.throws - 1`. Throws that play alike return the same number."""

score: Callable[[Board, Position, int], int] = _hook("score", _WHOLE)
"""A player's score if the game ended here."""

key: Callable[[Board, Position], int] = _hook("key", _WHOLE)
"""64 bits, unsigned, from the stamp and the stored fields alone."""

standing: Callable[[Board, Position, int], float] = _hook("standing", _NUMBER)
"""A quick estimate of how well a player is doing, for bots and shaped rewards."""

noted_standing: Callable[[Board, Position, int, Array], float] = _hook("noted_standing", _NUMBER)
"""For shaping: exactly `standing`, with `NOTE_WORDS` integers in which to keep what was slow to
work out. They are zeros, or as this hook left them for some earlier position."""

foresee: Callable[[Board, Position, Array], None] = _hook("foresee")
"""For `greedy`: fill a row with `standings_after` each of the listed legal actions. A game supplies
this only if it has a quicker way to exactly those numbers."""

outlook: Callable[[Board, Position, int], float] = _hook("outlook", _NUMBER)
"""A finer and slower `standing`, with which search judges its leaves."""

identity: Callable[[Board, Position], Any] = _hook("identity")
"""Unsigned words, not all 0, that fix the rest of the game and what it will add to each score."""

promise: Callable[[Board, Position, int], int] = _hook("promise", _WHOLE)
"""How early a search should try a legal action. From `TACTICAL` on it takes something."""

forecast: Callable[[Board, Position, int, Array], int] = _hook("forecast", _WHOLE)
"""For `expert`: by how many `POINT`s a player's lead will still change, given the weights."""

plan: Callable[[Board, Position, Array, Array, Array], None] = _hook("plan")
"""For `expert`, in place of `forecast`: given the weights, write a value and a line of actions,
ended by -1, for each of the listed legal actions."""

paint: Callable[[Board, Position, int, Array], None] = _hook("paint")
"""Write a player's planes, given flat with the planes of one cell together. A game from outside
the package gets zeros, and the package's own write every byte."""

paint_raw: Callable[[Board, Position, int, Array], None] = _hook("paint_raw")
"""The same for the ruleset's `raw_plane_names` alone."""

paint_raw_first: Callable[[Board, Position, int, Array], None] = _hook("paint_raw_first")
"""Those planes with channels first. Without this hook, the engine transposes them."""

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


_DEFAULTS: dict[str, Any] = {  # For the hooks that a game leaves out.
    "resume": lambda board, position: True,
    "throw": lambda board, position, number: 0,
    "noted_standing": lambda board, position, player, notes: standing(board, position, player),
    "foresee": _try_each,
}


def _guarded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a user's hook, if it could otherwise meet or leave stale bytes."""
    own = chosen_kernel(lambda *arguments: _checked(name, function, arguments), hook=True)

    def deal(board: Board, position: Position, stream: Struct) -> None:
        fill(position, 0)
        position.stamp = board.stamp
        own(board, position, stream)

    def play(board: Board, position: Position, action: int) -> bool:
        throws = bool(own(board, position, action))
        if throws or position.status:  # Nobody may act before a throw, or after the end.
            position.num_legal = 0
        return throws

    def paint(board: Board, position: Position, player: int, planes: Array) -> None:
        fill(planes, 0)
        own(board, position, player, planes)

    wrappers: dict[str, Any] = {"deal": deal, "play": play}
    return paint if name.startswith("paint") else wrappers.get(name, function)


def supply(board: np.dtype[Any], **functions: Callable[..., Any]) -> None:
    """Name the hooks of a game.

    Args:
        board: The dtype of the game's board struct.
        **functions: The hooks by their names. `deal`, `play`, `score` and `paint` make a game,
            and `score` then serves as its `standing` too.

    Raises:
        InvalidOptionError: If a hook is missing, has an unknown name, or is no plain function.
        OrderError: If the game has its hooks already.
    """
    kind = from_dtype(board)
    if ("deal", kind) in _SUPPLIED:
        raise OrderError("The game has its hooks already. To change them, restart Python.")
    for name, function in functions.items():
        one_of("A hook's name", name, _RESULTS)
        if not inspect.isfunction(function):
            raise InvalidOptionError(f"The hook {name} must be a plain function, without @njit.")
    if lacking := [name for name in ("deal", "play", "score", "paint") if name not in functions]:
        raise InvalidOptionError(f"Every game needs the hook {lacking[0]}.")
    for name, function in functions.items():
        if is_outside(function.__module__):
            cover(function, f"{name} of {kind}")
            functions[name] = _guarded(name, function)
    standing = functions.get("standing", functions["score"])
    usual = _DEFAULTS | {"standing": standing, "outlook": standing, "paint_raw": functions["paint"]}
    _SUPPLIED.update({(name, kind): function for name, function in (usual | functions).items()})
