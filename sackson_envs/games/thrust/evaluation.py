"""How well a THRUST player stands."""

from sackson_envs.core.compiler import Board, Position, kernel
from sackson_envs.games.thrust.rules import score


@kernel
def standing(board: Board, position: Position, player: int) -> float:
    """The score so far: it counts both captures and ground gained."""
    return float(score(board, position, player))
