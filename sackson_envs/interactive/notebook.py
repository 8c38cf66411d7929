"""Playing by hand in a notebook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sackson_envs.base.checks import real_number
from sackson_envs.core.game import Game, as_game
from sackson_envs.core.state import State
from sackson_envs.interactive.human_game import HumanGame

if TYPE_CHECKING:
    from sackson_envs.interactive.widget import PlayBoard

_LONGEST_PAUSE = 10


def play(
    game: Game | str | State,
    opponent: Any = "greedy",
    *,
    seat: int | None = None,
    seed: int | None = None,
    names: Sequence[str] | None = None,
    pause: float = 0.5,
) -> "PlayBoard":
    """A board for the end of a notebook cell, on which you play by clicking.

    `game` is a game, its name, or a state to go on from. `opponent` is a bot, its spec, a function
    of planes and masks, or "human"; or a list of those, one for each other seat. You have the seat
    that is to move unless you give `seat`. Bots wait `pause` seconds before each action.
    """
    from sackson_envs.interactive.widget import PlayBoard

    pause = real_number("pause", pause, 0, _LONGEST_PAUSE)
    state = game.copy() if isinstance(game, State) else as_game(game).new(seed)
    return PlayBoard(HumanGame(state, opponent, seat, names, seed), pause)
