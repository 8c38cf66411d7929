"""The benchmark's suite: its opponents, its numbers of games and its deals.

Whatever changes one of its games or the exam, be it here or in a rung's play, needs a new `SUITE`.
"""

from typing import NamedTuple

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.specs import bot
from sackson_envs.core.game import Game, as_game, game_from
from sackson_envs.matches.arena import rotations_of
from sackson_envs.matches.tally import Pairings

SUITE = 2  # The newest, which is the default.
SEED = 0
# A game's streams follow from the seed and its number. No user's run counts as far as this.
_GAMES_APART = 2**48
# The deals that rate a best response, and those that choose it. A rung's block is its place.
RESPONSE_BLOCK, TRIAL_BLOCK = 100, 101


class Rung(NamedTuple):
    opponent: str
    games: int
    quick_games: int


_DICE = tuple(
    Rung(opponent, 1000, 120)
    for opponent in ("random", "greedy:0.4", "greedy:0.7", "greedy", "expert")
)
# By suite and game. Two-player PASSAGE has a ladder of its own for the variant `skill`.
LADDERS = {
    1: {
        "thrust": (
            *(Rung(opponent, 600, 120) for opponent in ("random", "greedy:0.4", "greedy")),
            Rung("alphabeta:1000", 480, 96),
            Rung("expert", 320, 64),
        ),
        "hex_thrust": (
            *(Rung(opponent, 360, 120) for opponent in ("random", "greedy:0.4", "greedy")),
            Rung("mcts:100", 180, 24),
            Rung("expert", 72, 6),
        ),
        "passage": _DICE,
    },
    2: {
        "thrust": (
            *(Rung(opponent, 600, 120) for opponent in ("random", "greedy:0.4", "greedy")),
            Rung("mcts:100", 300, 48),
            Rung("mcts:300", 240, 48),
            Rung("alphabeta:1000", 300, 48),
            Rung("alphabeta:8000", 200, 32),
            Rung("expert", 120, 24),
        ),
        "hex_thrust": (
            *(Rung(opponent, 300, 120) for opponent in ("random", "greedy:0.4", "greedy:0.7")),
            Rung("greedy", 360, 120),
            Rung("mcts:100", 180, 12),
            Rung("expert", 48, 6),
        ),
        "passage": _DICE,
        # In this game `mcts` draws no random numbers, so it cannot be a rung.
        "passage_skill": (
            *(Rung(rung.opponent, 600, 120) for rung in _DICE[:-1]),
            Rung("alphabeta:3000", 300, 48),
            Rung("expert", 200, 24),
        ),
    },
}


def ladder_of(game: Game, suite: int) -> tuple[tuple[Rung, ...], Game]:
    """Find a game's ladder in a suite, and the game whose results on it are the standard.

    Raises:
        InvalidOptionError: If the game has no ladder.
    """
    ladders = LADDERS[suite]
    is_skill = (game.name, game.options.get("variant"), game.num_players) == ("passage", "skill", 2)
    if is_skill and "passage_skill" in ladders:
        return ladders["passage_skill"], game_from("passage", {"variant": "skill"})
    if game.name not in ladders:
        raise InvalidOptionError(
            f"Only {', '.join(LADDERS[1])} have a suite. Rate a player of {game.name} with arena."
        )
    return ladders[game.name], as_game(game.name)


def opponent_of(rung: Rung, suite: int) -> Bot:
    """Make a rung's bot. From suite 2 on, the searches vary their play."""
    return bot(rung.opponent, SEED, vary=suite > 1)


def strong_opponents(game: Game) -> list[Bot]:
    """Make the bots of the newest suite's rungs above `greedy`, if the game has a ladder."""
    ladder = ladder_of(game, SUITE)[0] if game.name in LADDERS[SUITE] else ()
    weak = "random", "greedy"
    return [opponent_of(rung, SUITE) for rung in ladder if not rung.opponent.startswith(weak)]


def seatings(players: int) -> Pairings:
    """List the orders of seats in which bot 0 plays against copies of bot 1.

    Two players replay each deal with the seats swapped, which cancels much of its luck. Among more
    players a new deal for each seat tells more.
    """
    orders = rotations_of((0, *[1] * (players - 1)))
    return [orders] if players == 2 else [[order] for order in orders]


def reserved_deals(block: int, count: int) -> range:
    """Give the numbers of a block's first deals, which no other block and no user's run has."""
    return range(first := (block + 1) * _GAMES_APART, first + count)
