"""Playing by hand in a notebook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sackson_envs.base.checks import brief, real_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.core.game import Game, as_game
from sackson_envs.core.state import State
from sackson_envs.interactive.human_game import HumanGame
from sackson_envs.interactive.overlays import Policy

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
    policy: Policy | None = None,
) -> "PlayBoard":
    """Make a board for the end of a notebook cell, on which you play by clicking.

    Args:
        game: A game, its name, or a state to go on from.
        opponent: A bot, its spec, a function of planes and masks, or "human". A list gives one of
            those for each other seat.
        seat: Your seat. By default it is the one that is to move.
        seed: Fixes the deal, the dice and the bots' choices.
        names: A name for each player.
        pause: The seconds that a bot waits before each action, from 0 to 10.
        policy: A function from planes and masks to logits, or an evaluator as for `search`. The
            board can then show its probability for each of your legal actions.

    Returns:
        The board. Its `position` and `record` give the game so far.

    Raises:
        InvalidOptionError: For a bad argument, or a bot that cannot play this game.
        MissingExtraError: Without the `notebook` extra.
    """
    from sackson_envs.interactive.widget import PlayBoard

    pause = real_number("pause", pause, 0, _LONGEST_PAUSE)
    if policy is not None and not callable(policy):
        raise InvalidOptionError(
            f"policy must be a function of planes and masks, not {brief(policy)}."
        )
    state = game.copy() if isinstance(game, State) else as_game(game).new(seed)
    return PlayBoard(HumanGame(state, opponent, seat, names, seed), pause, policy)
