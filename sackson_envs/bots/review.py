"""A whole game judged by a searching bot, for the board and for `sackson analyse`."""

from dataclasses import dataclass
from typing import NamedTuple

from sackson_envs.base.types import Progress
from sackson_envs.bots.analysis import analyse
from sackson_envs.bots.specs import Player, as_bot
from sackson_envs.core.analysis import Analysis, MoveNamer
from sackson_envs.core.state import State
from sackson_envs.core.turns import turn_numbers

MARKED = 3  # How many of each player's moves get a rank among those that lost most.


class Verdict(NamedTuple):
    """The judgement on one move that was a choice. Its values are the mover's."""

    turn: int
    number: int  # Among all the game's moves, from 1.
    player: int
    move: str  # Like `best`, it is written as the reviewer names moves.
    value: float
    best: str
    lost: float
    exact: bool


@dataclass(frozen=True)
class Review:
    verdicts: list[Verdict]
    turns: int
    unit: str | None  # There is none without a verdict.

    def worst(self, seat: int | None = None, count: int = MARKED) -> list[Verdict]:
        """List the mistakes of one seat, or of all seats, starting with the one that lost most."""
        own = (v for v in self.verdicts if seat in (None, v.player) and self.is_mistake(v))
        return sorted(own, key=lambda v: -v.lost)[:count]

    def ranks(self, count: int = MARKED) -> dict[Verdict, int]:
        """Number each player's worst moves from 1."""
        seats = {verdict.player for verdict in self.verdicts}
        return {v: rank for seat in seats for rank, v in enumerate(self.worst(seat, count), 1)}

    def is_mistake(self, verdict: Verdict) -> bool:
        """Whether the loss is large enough to be written."""
        return self.amount(verdict.lost) != self.amount(0)

    def amount(self, value: float, sign: str = "") -> str:
        return f"{value:.0%}" if self.unit == "chance to win" else f"{value:{sign}z.1f}"


class Reviewer:
    """Searches each position of one game only once, so a review keeps up with play."""

    def __init__(self, bot: Player, seed: int, name_of: MoveNamer = State.action_name) -> None:
        self.bot, self._seed, self._name_of = as_bot(bot), seed, name_of
        self._known: dict[bytes, Analysis] = {}

    def analysis(self, state: State) -> Analysis:
        if (key := state.array.tobytes()) not in self._known:
            bare = State(state.game, state.array, state.dice)  # Its moves need not be kept.
            self._known[key] = analyse(bare, self.bot, self._seed)
        return self._known[key]

    def review(self, final: State, progress: Progress = None) -> Review:
        """Judge every move that led to `final`, and call `progress` with 1 for each."""
        self.bot.check(final.game)
        verdicts, unit, turns = [], None, turn_numbers(final)
        moves = zip(turns, final.history, final.retrace(), strict=False)
        for number, (turn, (player, action, _), state) in enumerate(moves, 1):
            if len(state.legal_actions()) > 1:
                found = self.analysis(state)
                values, unit = found.values, found.unit
                best = max([action, found.line[0], *values], key=values.__getitem__)
                move, better = self._name_of(state, action), self._name_of(state, best)
                judged = values[action], better, values[best] - values[action], found.exact
                verdicts.append(Verdict(turn, number, player, move, *judged))
            if progress:
                progress(1)
        return Review(verdicts, max(turns, default=0), unit)
