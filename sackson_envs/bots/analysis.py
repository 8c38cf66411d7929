"""The values of moves, in a position or a whole game: a search's estimates, or a proof."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sackson_envs.base.checks import whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_NODES
from sackson_envs.base.threads import call_interruptibly
from sackson_envs.base.types import Array, Progress
from sackson_envs.bots.bot import in_play
from sackson_envs.bots.search.deepening import NODE_SECONDS, Searcher
from sackson_envs.bots.specs import Player, as_bot
from sackson_envs.core.analysis import Analysis, MoveNamer
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.core.turns import turn_numbers
from sackson_envs.engine.random_streams import FOR_BOTS, key_of, new_streams

DEFAULT_NODES = 100_000_000
_FIRST_NODES, _GROWTH = 100_000, 20
MARKED = 3  # How many of each player's moves get a rank among those that lost most.


@dataclass(frozen=True)
class Solution:
    """What `sackson_envs.solve` proved."""

    margins: dict[int, int]
    """For each legal action, the mover's final score minus the opponent's under best play."""
    action: int
    """The lowest of the best actions."""
    nodes: int
    """The positions that the proof looked at."""


def solve(state: State, nodes: int = DEFAULT_NODES) -> Solution | None:
    """Prove the margin of every legal action in two-player THRUST or hex THRUST.

    The transposition table grows with the work, up to 512 MiB. It keeps whole positions, so a
    collision cannot falsify a proof.

    Args:
        state: A position that is not over. It does not change.
        nodes: The most positions to look at. One core manages some millions a second.

    Returns:
        The solution, or `None` if that many nodes are too few.

    Raises:
        InvalidOptionError: For another game, or a number of nodes out of range.
        OrderError: If the game is over.
    """
    rules, nodes = in_play(state).game.rules, whole_number("nodes", nodes, 1, MAX_NODES)
    if not rules.is_solvable:
        raise InvalidOptionError(
            f"solve takes two-player THRUST and hex THRUST, not {state.game}. analyse takes any."
        )
    array = state.array.copy()
    children, _, actions = Positions(state.game, array).expand(0)

    def prove(halt: Array) -> Solution | None:
        # Most proofs are small, and a small table is quicker to make and to read.
        used, budget = 0, _FIRST_NODES
        while used < nodes:
            budget = min(budget, nodes - used)
            searcher = Searcher(rules, rules.expert_weights, budget, halt, exact=True)
            margins = searcher.margins(array, children.array)
            if halt[0]:
                break
            used, budget = used + searcher.nodes_used, budget * _GROWTH
            if margins is not None and used <= nodes:
                by_action = dict(zip(actions.tolist(), margins, strict=True))
                return Solution(by_action, int(actions[np.argmax(margins)]), used)
        return None

    return call_interruptibly(prove, nodes * NODE_SECONDS)


def analyse(state: State, bot: Player = "expert", seed: int | None = None) -> Analysis:
    """A value for each legal action, and the best line, as a searching bot sees them.

    Args:
        state: A position that is not over. It does not change.
        bot: `expert`, `alphabeta:N`, `mcts:N`, `alphazero:N` or a `SearchBot`.
        seed: Fixes the random choices of a tree search.

    Returns:
        The values and the line, which draw themselves in a notebook.

    Raises:
        InvalidOptionError: If the bot does not search, or cannot play the game.
        OrderError: If the game is over.
    """
    state, searcher = in_play(state).copy(), as_bot(bot)
    searcher.check(state.game)
    return searcher.analysis(state, new_streams(key_of(seed), FOR_BOTS))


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
    """A whole game judged by a searching bot, for the board and for `sackson analyse`."""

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
