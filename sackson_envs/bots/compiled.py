"""The compiled bots, and the loop in which they play.

A code is `RANDOM`, `GREEDY`, a number of simulations, or `OUTSIDE` for a bot that Python must ask.
Where `nodes` or `log` is `None`, the search or the logging is not even compiled.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sackson_envs.base.threads import NO_HALT, run_interruptibly
from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.bots.bot import OUTSIDE, Bot
from sackson_envs.bots.greedy import greedy_action
from sackson_envs.bots.search import mcts, tree
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine.position import (
    NO_ACTION,
    PLAYING,
    legal_action,
    mover,
    random_action,
    step,
)
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.bitboards import natural
from sackson_envs.jit.compiler import entry, kernel, quick_entry
from sackson_envs.jit.thread_pool import parallel_entry

RANDOM, GREEDY = 0, -1
MOVE = np.dtype([("game", "i4"), ("player", "i1"), ("action", "i2"), ("throw", "i2")], align=True)

_SIMULATION_SECONDS = 6e-6  # Roughly.


def run_bots(
    loop: Callable[..., None],
    rules: Ruleset,
    codes: Sequence[int],
    count: int,
    threads: int,
    *arguments: Any,
    whole_games: bool = False,
) -> None:
    """Call `loop(span, threads, *arguments, nodes, halt)` for `count` games in which bots move.

    A search needs a tree for each thread. It may take long, as whole games do, so both run where
    Ctrl-C can stop them.
    """
    if max(codes) <= 0 and not whole_games:
        loop(range(count), threads, *arguments, None, NO_HALT)
        return

    def block(span: range, halt: Array) -> None:
        nodes = tree.new_tree(rules, max(codes)) if max(codes) > 0 else None
        loop(span, 1, *arguments, nodes, halt)

    seconds = count * sum(code for code in codes if code > 0) * _SIMULATION_SECONDS
    run_interruptibly(block, count, threads, math.inf if whole_games else seconds)


@kernel
def choose(
    board: Board, position: Position, code: int, stream: Struct, nodes: Any, halt: Array
) -> int:
    if code == RANDOM:
        return random_action(position, stream)
    if position.choices == 1:
        return legal_action(position, 0)
    if nodes is not None:  # noqa: SIM102 (Numba drops the branch only if this test stands alone)
        if code != GREEDY:
            return mcts.search(board, position, code, stream, nodes, halt)
    return greedy_action(board, position, stream)


@kernel
def play_on(
    board: Board,
    position: Position,
    action: int,
    lineup: Array,
    seat: int,
    dice: Struct,
    choices: Struct,
    nodes: Any,
    halt: Array,
    log: Any,
) -> int:
    """Make `action`, unless it is `NO_ACTION`, and let compiled bots play as far as they can.

    `lineup` has a code for each player but `seat`, whose turn also stops the play, as does a full
    log. Returns the number of actions made.
    """
    made = 0
    while position.status == PLAYING and not halt[0]:
        if log is not None:  # noqa: SIM102
            if made == len(log):
                break
        player = mover(position)
        if action == NO_ACTION:
            code = OUTSIDE if player == seat else lineup[natural(player - (player > seat))]
            if code == OUTSIDE:
                break
            action = choose(board, position, code, choices, nodes, halt)
        thrown = step(board, position, action, dice)
        if log is not None:
            log[made].player, log[made].action, log[made].throw = player, action, thrown
        made += 1
        action = NO_ACTION
    return made


class CompiledBot(Bot):
    """`random`, `greedy` or `mcts:N`."""

    is_exact = True

    def __init__(self, name: str, code: int, seed: int | None) -> None:
        super().__init__(name, seed)
        self.code = code

    def act_in_state(self, state: State, choices: Array) -> int:
        if self.code <= 0:
            return _choose_one(state.game.rules.board, state.record, self.code, choices, NO_HALT)
        return self._act_alone(state, choices)

    def act_in_positions(
        self, positions: Positions, games: Array, choices: Array, threads: int
    ) -> Array:
        rules, actions = positions.game.rules, np.empty(len(games), np.int64)
        arguments = (rules.board, positions.array, self.code, choices, games, actions)
        run_bots(_choose, rules, [self.code], len(games), threads, arguments)
        return actions

    def analysis(self, state: State, choices: Array) -> Analysis:
        if self.code <= 0:
            return super().analysis(state, choices)
        rules, record = state.game.rules, state.record.copy()
        nodes = tree.new_tree(rules, self.code)

        def grow(span: range, halt: Array) -> None:
            _grow(rules.board, record, self.code * len(span), choices, nodes, halt)

        run_interruptibly(grow, 1, 1, self.code * _SIMULATION_SECONDS)
        return Analysis(state, *tree.findings(nodes), exact=False, unit=tree.UNIT)


@entry
def _grow(
    boards: Array, roots: Array, count: int, choices: Array, nodes: Array, halt: Array
) -> None:
    mcts.search(boards[0], roots[0], count, choices[0], nodes, halt)


@quick_entry
def _choose_one(boards: Array, positions: Array, code: int, choices: Array, halt: Array) -> int:
    return choose(boards[0], positions[0], code, choices[0], None, halt)


@parallel_entry
def _choose(arguments: Any, nodes: Any, halt: Array, start: int, stop: int) -> None:
    boards, positions, code, choices, games, actions = arguments
    for k in range(start, stop):
        actions[k] = choose(boards[0], positions[games[k]], code, choices[games[k]], nodes, halt)
