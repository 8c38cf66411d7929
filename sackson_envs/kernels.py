"""The rules as functions for your own `@numba.njit` code. Python can call them too.

`tables` is `game.tables`, and `p` is one item of `Positions.array`, or of an array made like it.
They run the same compiled rules as the rest of the package. Each checks its arguments first, and
one that raises has changed nothing.
"""

from sackson_envs.base.errors import (
    IllegalActionError,
    InvalidOptionError,
    InvalidPositionError,
    OrderError,
)
from sackson_envs.base.types import Array, Board, Position
from sackson_envs.core.tables import Tables
from sackson_envs.engine import hooks
from sackson_envs.engine.position import PLAYING, awaits_throw, is_legal, legal_action, mover
from sackson_envs.jit.compiler import integer, kernel, quick_entry, unsigned
from sackson_envs.jit.tables_type import as_position, board_of, has_layout, plain_bytes, whole

__all__ = ["legal", "num_legal", "num_throws", "over", "play", "player", "throw"]
__all__ += ["evaluate", "key", "observe", "score"]


@kernel
def _checked_position(tables: Tables, p: Position) -> Position:
    if not has_layout(tables, p) or as_position(tables, p).stamp != board_of(tables).stamp:
        raise InvalidPositionError("The position is not one of the game that the tables are of.")
    return as_position(tables, p)


@kernel
def _checked_player(board: Board, player: int) -> int:
    if not 0 <= player < board.players:
        raise InvalidOptionError("player must be from 0 to the number of players minus 1.")
    return unsigned(player)


@quick_entry
def player(p: Position) -> int:
    """Tell whose action it is. A turn may take several actions.

    Args:
        p: One element of `Positions.array`.

    Returns:
        The number of the player to move.
    """
    return mover(p)


@quick_entry
def over(p: Position) -> bool:
    """Tell whether the game has ended.

    Args:
        p: One element of `Positions.array`.

    Returns:
        True after its end, by its rules or by truncation.
    """
    return p.status != PLAYING


@quick_entry
def num_legal(p: Position) -> int:
    """Count the legal actions.

    Args:
        p: One element of `Positions.array`.

    Returns:
        Their number, which is 0 when the game is over or dice must be thrown.
    """
    return unsigned(p.num_legal)


@quick_entry
def legal(p: Position, i: int) -> int:
    """Give one of the legal actions, which come in no fixed order.

    Args:
        p: One element of `Positions.array`.
        i: Which of them.

    Returns:
        The action's number.

    Raises:
        InvalidOptionError: Unless `i` is from 0 to `num_legal(p) - 1`.
    """
    if not 0 <= whole(i) < min(unsigned(p.num_legal), len(p.legal)):
        raise InvalidOptionError("i must be from 0 to num_legal(p) - 1.")
    return legal_action(p, unsigned(whole(i)))


@quick_entry
def play(tables: Tables, p: Position, action: int) -> bool:
    """Make an action, which changes `p`.

    Args:
        tables: The game's `tables`.
        p: One element of `Positions.array`.
        action: The action's number.

    Returns:
        True if `throw` must be called before the next action.

    Raises:
        IllegalActionError: If the action is not legal.
        InvalidPositionError: If `p` is no position of the tables' game, as in all that take both.
    """
    board, position = board_of(tables), _checked_position(tables, p)
    if not is_legal(position, whole(action)):
        raise IllegalActionError("The action is not legal. legal(p, i) gives those that are.")
    return hooks.play(board, position, whole(action))


@quick_entry
def num_throws(tables: Tables) -> int:
    """Count the equally likely throws of the dice.

    Args:
        tables: The game's `tables`.

    Returns:
        216 in PASSAGE, and 1 in a game without dice.
    """
    return board_of(tables).throws


@quick_entry
def throw(tables: Tables, p: Position, number: int) -> None:
    """Let the dice fall, which changes `p`. This can end a game.

    Args:
        tables: The game's `tables`.
        p: One element of `Positions.array`.
        number: Which of the throws.

    Raises:
        InvalidOptionError: Unless `number` is from 0 to `num_throws(tables) - 1`.
        OrderError: If the last `play` did not ask for a throw.
    """
    board, position = board_of(tables), _checked_position(tables, p)
    if not 0 <= whole(number) < board.throws:
        raise InvalidOptionError("A throw must be from 0 to num_throws(tables) - 1.")
    if not awaits_throw(position):
        raise OrderError("No throw is due. Throw once after each play() that returns True.")
    hooks.throw(board, position, whole(number))


@quick_entry
def score(tables: Tables, p: Position, player: int) -> int:
    """Score a position.

    Args:
        tables: The game's `tables`.
        p: One element of `Positions.array`.
        player: The player's number.

    Returns:
        The player's score if the game ended here.

    Raises:
        InvalidOptionError: If there is no such player.
    """
    board, position = board_of(tables), _checked_position(tables, p)
    return integer(hooks.score(board, position, _checked_player(board, whole(player))))


@quick_entry
def evaluate(tables: Tables, p: Position, player: int) -> float:
    """Estimate how well a player stands, as `greedy` does.

    Args:
        tables: The game's `tables`.
        p: One element of `Positions.array`.
        player: The player's number.

    Returns:
        A number that is higher for a better position.

    Raises:
        InvalidOptionError: If there is no such player.
    """
    board, position = board_of(tables), _checked_position(tables, p)
    return hooks.standing(board, position, _checked_player(board, whole(player)))


@quick_entry
def key(tables: Tables, p: Position) -> int:
    """Hash a position.

    Args:
        tables: The game's `tables`.
        p: One element of `Positions.array`.

    Returns:
        The uint64 that `State.key` gives for it.
    """
    board, position = board_of(tables), _checked_position(tables, p)
    return hooks.key(board, position)


@quick_entry
def observe(tables: Tables, p: Position, player: int, out: Array) -> None:
    """Write a player's planes to the start of `out`, as rows × columns × planes from 0 to 255.

    Args:
        out: A flat, contiguous, writable uint8 array. Any other does not compile.

    Raises:
        InvalidOptionError: If there is no such player, or `out` is shorter than the planes.
    """
    board, position = board_of(tables), _checked_position(tables, p)
    observer, planes = _checked_player(board, whole(player)), plain_bytes(out)
    if len(planes) < board.plane_size:
        raise InvalidOptionError("out is shorter than the product of game.observation_shape.")
    hooks.paint(board, position, observer, planes[: board.plane_size])
