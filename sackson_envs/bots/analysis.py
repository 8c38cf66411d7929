"""Values for the actions of a position: a search's estimates, or the solver's proof."""

from dataclasses import dataclass

import numpy as np

from sackson_envs.base.checks import whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_NODES
from sackson_envs.base.threads import call_interruptibly
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import in_play
from sackson_envs.bots.search.deepening import NODE_SECONDS, Searcher
from sackson_envs.bots.specs import Player, as_bot
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine.random_streams import FOR_BOTS, key_of, new_streams

DEFAULT_NODES = 100_000_000
_FIRST_NODES, _GROWTH = 100_000, 20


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
