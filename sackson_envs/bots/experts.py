"""The bots `alphabeta:NODES` and `expert`. Their choice depends on the position alone.

A `VariedBot` makes them vary. For each action it draws a *salt*, which seeds the noise in a search.
The salt 0 means no noise.
"""

import itertools
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache, partial
from typing import ClassVar, TypeAlias

import numpy as np

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.pickling import stored
from sackson_envs.base.threads import HALTED, call_interruptibly, run_interruptibly
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot, Query
from sackson_envs.bots.search import playouts, tree
from sackson_envs.bots.search.deepening import NODE_SECONDS, Searcher
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine import hooks
from sackson_envs.engine.hooks import LONGEST_LINE
from sackson_envs.engine.random_streams import scrambled
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import entry

_ANALYSIS_BUDGETS = 4  # A value for every action takes this many times the nodes of a choice.
_PLAN_NOISE = 0.1  # The most that a varying planner adds to the value of an action, in pegs.
_Chooser: TypeAlias = Callable[[Array, int], int]
_Findings: TypeAlias = tuple[dict[int, float], tuple[int, ...], bool]  # As in an `Analysis`.


class _Thinker(Bot):
    """A bot that takes one position after another, on threads where Ctrl-C can stop it."""

    is_exact = True
    seconds = 0.003  # For an action, roughly.

    @abstractmethod
    def _chooser(self, rules: Ruleset, halt: Array) -> _Chooser:
        """Make one thread's function from a position struct and a salt to the action."""

    @abstractmethod
    def _findings(self, state: State, halt: Array) -> _Findings: ...

    def act_in_positions(self, query: Query, salts: list[int] | None = None) -> Array:
        """Choose an action in each of the query's games, with that game's salt if there are any."""
        rules, structs = query.positions.game.rules, query.positions[query.games].array
        actions = structs["legal"][:, 0].astype(np.int64)
        open_ones = np.flatnonzero(structs["num_legal"] > 1)

        def choose(span: range, halt: Array) -> None:
            if not span:  # Halted from the start, a search only compiles.
                self._chooser(rules, HALTED)(structs[:1], 0)
            chooser = self._chooser(rules, halt)
            for k in itertools.takewhile(lambda _: not halt[0], open_ones[span]):
                actions[k] = chooser(structs[k : k + 1], salts[k] if salts else 0)

        if len(open_ones):
            run_interruptibly(choose, len(open_ones), query.threads, len(open_ones) * self.seconds)
        return actions

    def analysis(self, state: State, streams: Array) -> Analysis:
        found = call_interruptibly(partial(self._findings, state), _ANALYSIS_BUDGETS * self.seconds)
        return Analysis(state, *found, state.game.rules.value_unit)


class AlphaBetaBot(_Thinker):
    """Alpha-beta search with some nodes for each action: plain, or with an expert's weights."""

    _pickled: ClassVar = stored("_nodes _weights seconds")

    def __init__(self, nodes: int, weights: Array | None = None) -> None:
        super().__init__(f"alphabeta:{nodes}", 0)
        self._nodes, self._weights, self.seconds = nodes, weights, nodes * NODE_SECONDS

    def check(self, game: Game) -> None:
        if game.num_players != 2 or game.rules.has_chance:
            raise InvalidOptionError(
                f"{self.name} plays only two-player games without throws of dice, and so not "
                f"{game}. The bot expert plays every game."
            )

    def _chooser(self, rules: Ruleset, halt: Array) -> _Chooser:
        return Searcher(rules, self._weights, self._nodes, halt).best_action

    def _findings(self, state: State, halt: Array) -> _Findings:
        rules, (children, _, actions) = state.game.rules, Positions.of(state).expand(0)
        budget = _ANALYSIS_BUDGETS * self._nodes
        # The best line is read from the table, so little of it may be overwritten.
        searcher = Searcher(rules, self._weights, budget, halt, rules.is_solvable, room=8)
        values, proven = searcher.values(state.array, children.array)
        line = searcher.line(state, int(actions[np.argmax(values)])) if values else ()
        return dict(zip(actions.tolist(), values, strict=False)), line, proven and rules.is_solvable


class PlayoutBot(_Thinker):
    """The expert among three or more players, which searches by greedy playouts."""

    def __init__(self, simulations: int) -> None:
        super().__init__("playouts", 0)
        self._simulations, self.seconds = simulations, simulations * 1e-5

    def _chooser(self, rules: Ruleset, halt: Array) -> _Chooser:
        nodes = tree.new_tree(rules, self._simulations)
        return partial(playouts.grow, rules.board, self._simulations, nodes, halt)

    def _findings(self, state: State, halt: Array) -> _Findings:
        nodes = tree.new_tree(state.game.rules, self._simulations)
        playouts.grow(state.game.rules.board, self._simulations, nodes, halt, state.array, 0)
        return *tree.findings(nodes), False


class PlanBot(_Thinker):
    """The game's own planner. One plan takes some milliseconds, so it needs no `halt`."""

    def __init__(self, weights: Array) -> None:
        super().__init__("plan", 0)
        self._weights = weights

    def _plan(self, rules: Ruleset, array: Array) -> tuple[Array, Array]:
        count = array["num_legal"].item()
        values, lines = np.empty(count), np.empty((count, LONGEST_LINE), np.int16)
        _plan(rules.board, array, self._weights, values, lines)
        return values, lines

    def _chooser(self, rules: Ruleset, halt: Array) -> _Chooser:
        def choose(array: Array, salt: int) -> int:
            values, lines = self._plan(rules, array)
            if salt:
                bits = scrambled(np.arange(len(values), dtype=np.uint64) + np.uint64(salt << 16))
                values += bits / 2.0**64 * _PLAN_NOISE
            return lines[values.argmax(), 0]

        return choose

    def _findings(self, state: State, halt: Array) -> _Findings:
        values, lines = self._plan(state.game.rules, state.array)
        line = itertools.takewhile(lambda action: action >= 0, lines[values.argmax()].tolist())
        by_action = dict(sorted(zip(lines[:, 0].tolist(), values.tolist(), strict=True)))
        return by_action, tuple(line), False


@entry
def _plan(boards: Array, positions: Array, weights: Array, values: Array, lines: Array) -> None:
    hooks.plan(boards[0], positions[0], weights, values, lines)


class ExpertBot(Bot):
    """Plays each game with the search or the planner that suits it."""

    is_exact = True

    def __init__(self) -> None:
        super().__init__("expert", 0)

    def check(self, game: Game) -> None:
        _expert_for(game.rules)

    def act_in_positions(self, query: Query, salts: list[int] | None = None) -> Array:
        return _expert_for(query.positions.game.rules).act_in_positions(query, salts)

    def analysis(self, state: State, streams: Array) -> Analysis:
        return _expert_for(state.game.rules).analysis(state, streams)


class VariedBot(Bot):
    """`alphabeta:NODES` or `expert` with random noise in its search."""

    _pickled: ClassVar = stored("_bot")
    is_exact = True

    def __init__(self, bot: AlphaBetaBot | ExpertBot, seed: int | None) -> None:
        super().__init__(bot.name, seed)
        self._bot = bot

    def check(self, game: Game) -> None:
        self._bot.check(game)

    def act_in_positions(self, query: Query) -> Array:
        salts = query.offshoots()["state"] >> np.uint64(32) | np.uint64(1)
        return self._bot.act_in_positions(query, salts.tolist())

    def analysis(self, state: State, streams: Array) -> Analysis:
        return self._bot.analysis(state, streams)


@lru_cache(maxsize=64)
def _expert_for(rules: Ruleset) -> _Thinker:
    if not rules.expert_budget:
        return PlanBot(rules.expert_weights)
    if rules.players > 2:
        return PlayoutBot(rules.expert_budget)
    return AlphaBetaBot(rules.expert_budget, rules.expert_weights)
