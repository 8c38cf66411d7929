"""Where the learner sits and who plays the other seats, in the Gymnasium environments."""

from collections.abc import Sequence

from sackson_envs.bots.compiled import GREEDY, RANDOM
from sackson_envs.bots.kinds import Bot
from sackson_envs.bots.specs import Player, lineup
from sackson_envs.core.chance import below
from sackson_envs.core.checks import as_integer, brief, squeezed
from sackson_envs.core.compiler import Array, Board, Struct, kernel, quick_entry
from sackson_envs.core.errors import InvalidOptionError
from sackson_envs.core.game import Game

ANY_SEAT = -1
ENDS_TOO_SOON = "From this position the game ended before the learner's first turn."


def seat_of(game: Game, seat: object) -> int:
    """A user's `seat` argument, checked."""
    if isinstance(seat, str) and squeezed(seat) == "random":
        return ANY_SEAT
    number = as_integer(seat)
    if number is None or not 0 <= number < game.num_players:
        raise InvalidOptionError(
            f'seat must be "random" or from 0 to {game.num_players - 1}, not {brief(seat)}.'
        )
    return number


@kernel
def draw_seat(board: Board, wanted: int, choices: Struct) -> int:
    return below(choices, board.players) if wanted == ANY_SEAT else wanted


@quick_entry
def draw_one_seat(boards: Array, wanted: int, choices: Array) -> int:
    return draw_seat(boards[0], wanted, choices[0])


class HasOpponent:
    """`opponent` is one player for all other seats, or a list of them in the order of the seats."""

    game: Game
    _opponents: list[Bot]

    @property
    def opponent(self) -> Player | Sequence[Player]:
        return self._opponent

    @opponent.setter
    def opponent(self, opponent: Player | Sequence[Player]) -> None:
        self.set_opponent(opponent)

    def _may_fail(self) -> bool:
        """Whether a step may have to be undone: a bot may raise, or a search be interrupted."""
        return any(bot.code not in (RANDOM, GREEDY) for bot in self._opponents)

    def set_opponent(self, opponent: Player | Sequence[Player]) -> None:
        """Replace the opponent, from the next reply on."""
        self._opponents = lineup(self.game, opponent, self.game.num_players - 1, "opponent")
        self._opponent = opponent
