"""The compiled bots, and the loop in which they play.

A code is `RANDOM`, `GREEDY`, a number of simulations, or `OUTSIDE` for a bot that Python must ask.
Where `nodes` or `log` is `None`, the search or the logging is not even compiled.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sackson_envs.base.threads import run_interruptibly
from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.bots.bot import OUTSIDE, Bot
from sackson_envs.bots.greedy import greedy_action
from sackson_envs.bots.search import mcts, tree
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
from sackson_envs.jit.compiler import kernel, quick_entry
from sackson_envs.jit.thread_pool import parallel_entry

RANDOM, GREEDY = 0, -1
MOVE = np.dtype([("game", "i4"), ("player", "i1"), ("action", "i2"), ("throw", "i2")], align=True)

# The simulations that are worth another thread, and those that need one for Ctrl-C to stop them.
_SHARED_SEARCH, _LONG_SEARCH = 200, 5000
_FIRST, _NO_HALT = np.zeros(1, np.int64), np.zeros(1, np.bool_)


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
    Ctrl-C can stop them. Untouched nodes cost no memory.
    """
    if max(codes) <= 0 and not whole_games:
        loop(range(count), threads, *arguments, None, _NO_HALT)
        return

    def block(span: range, halt: Array) -> None:
        nodes = np.empty(tree.capacity(rules, max(codes)), tree.NODE) if max(codes) > 0 else None
        loop(span, 1, *arguments, nodes, halt)

    simulations = count * sum(code for code in codes if code > 0)
    if whole_games or simulations >= (_SHARED_SEARCH if min(count, threads) > 1 else _LONG_SEARCH):
        run_interruptibly(block, count, threads)
    else:
        block(range(count), _NO_HALT)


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

    def __init__(self, name: str, code: int, seed: int | None) -> None:
        super().__init__(name, seed)
        self.code = code

    def act_in_state(self, state: State, choices: Array) -> int:
        if self.code <= 0:
            return _choose_one(state.game.rules.board, state.record, self.code, choices, _NO_HALT)
        # A copy, since another thread may move the state while this one runs without the GIL.
        alone = Positions(state.game, state.record.copy())
        return int(self.act_in_positions(alone, _FIRST, choices, threads=1)[0])

    def act_in_positions(
        self, positions: Positions, games: Array, choices: Array, threads: int
    ) -> Array:
        rules, actions = positions.game.rules, np.empty(len(games), np.int64)
        arguments = (rules.board, positions.array, self.code, choices, games, actions)
        run_bots(_choose, rules, [self.code], len(games), threads, arguments)
        return actions


@quick_entry
def _choose_one(boards: Array, positions: Array, code: int, choices: Array, halt: Array) -> int:
    return choose(boards[0], positions[0], code, choices[0], None, halt)


@parallel_entry
def _choose(arguments: Any, nodes: Any, halt: Array, start: int, stop: int) -> None:
    boards, positions, code, choices, games, actions = arguments
    for k in range(start, stop):
        actions[k] = choose(boards[0], positions[games[k]], code, choices[games[k]], nodes, halt)
