"""The benchmark's suite: its opponents, its numbers of games and its deals.

Whatever changes one of its games or the exam, be it here or in a rung's play, needs a new `SUITE`.
"""

from typing import NamedTuple

from sackson_envs.matches.arena import rotations_of
from sackson_envs.matches.tally import Pairings

SUITE = 1
SEED = 0
# A game's streams follow from the seed and its number. No user's run counts as far as this.
_GAMES_APART = 2**48
RESPONSE_BLOCK = 100  # The deals that rate a best response. A rung's block is its place.


class Rung(NamedTuple):
    opponent: str
    games: int
    quick_games: int


LADDERS = {
    "thrust": (
        Rung("random", 600, 120),
        Rung("greedy:0.4", 600, 120),
        Rung("greedy", 600, 120),
        Rung("alphabeta:1000", 480, 96),
        Rung("expert", 320, 64),
    ),
    "hex_thrust": (
        Rung("random", 360, 120),
        Rung("greedy:0.4", 360, 120),
        Rung("greedy", 360, 120),
        Rung("mcts:100", 180, 24),
        Rung("expert", 72, 6),
    ),
    "passage": tuple(
        Rung(opponent, 1000, 120)
        for opponent in ("random", "greedy:0.4", "greedy:0.7", "greedy", "expert")
    ),
}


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
