"""Playing by hand, and looking back at a game, in a notebook."""

from typing import TYPE_CHECKING, Any

from sackson_envs.base.checks import brief, real_number, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_DRAWN_MOVES
from sackson_envs.base.types import LogitsFunction, Names
from sackson_envs.bots.specs import Player
from sackson_envs.core.game import Game, as_game
from sackson_envs.core.record import Record
from sackson_envs.core.state import State
from sackson_envs.interactive.human_game import ADVISER, HUMAN, HumanGame

if TYPE_CHECKING:
    from sackson_envs.interactive.widget import PlayBoard

_LONGEST_PAUSE = 10


def play(
    game: Game | str | State,
    opponent: Any = "greedy",
    *,
    seat: int | None = None,
    seed: int | None = None,
    names: Names = None,
    pause: float = 0.5,
    policy: LogitsFunction | None = None,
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
            board can then show its probability for each legal action.

    Returns:
        The board. Its `position` and `record` give the game so far.

    Raises:
        InvalidOptionError: For a bad argument, or a bot that cannot play this game.
        MissingExtraError: Without the `notebook` extra.
    """
    from sackson_envs.interactive.widget import PlayBoard

    pause = real_number("pause", pause, 0, _LONGEST_PAUSE)
    state = game.copy() if isinstance(game, State) else as_game(game).new(seed)
    match = HumanGame(state, opponent, seat, names, seed)
    return PlayBoard(match, ADVISER, policy, match.people[0], pause)


def review(
    record: Record,
    bot: Player = ADVISER,
    *,
    policy: LogitsFunction | None = None,
    seat: int | None = None,
) -> "PlayBoard":
    """Make a board for the end of a notebook cell, which shows where a game was won and lost.

    Args:
        record: The game.
        bot: The searching bot that judges its moves, as for `analyse`.
        policy: A function whose probabilities the board can show, as for `play`.
        seat: The player whose worst moves are marked, until you choose another on the board. By
            default it is the one who made the worst move of the game.

    Returns:
        The board, at that player's worst move.

    Raises:
        InvalidOptionError: For a bad argument, or more moves than can be drawn.
        MissingExtraError: Without the `notebook` extra.
    """
    from sackson_envs.interactive.widget import PlayBoard

    if not isinstance(record, Record):
        raise InvalidOptionError(
            f"review takes a Record, from Record.load or Record.of, not {brief(record)}."
        )
    if (moves := len(record.moves)) > MAX_DRAWN_MOVES:
        raise InvalidOptionError(
            f"The record has {moves:,} moves, and the board shows at most {MAX_DRAWN_MOVES:,}."
        )
    seat = seat if seat is None else whole_number("seat", seat, 0, record.game.num_players - 1)
    match = HumanGame(record.final(), HUMAN, None, record.names, 0)
    match.is_closed = True
    return PlayBoard(match, bot, policy, seat)
