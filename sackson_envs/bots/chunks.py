"""A run of whole games between bots, played on a thread pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sackson_envs.bots.compiled import MOVE, NO_ACTION, new_halt, new_tree, play_on
from sackson_envs.bots.kinds import Bot
from sackson_envs.bots.outside import ask_outside
from sackson_envs.core.compiler import Array, entry
from sackson_envs.core.game import Game
from sackson_envs.core.position import PLAYING, TRUNCATED, deal_playable
from sackson_envs.core.rewards import write_scores
from sackson_envs.core.state import State
from sackson_envs.core.table import Table
from sackson_envs.core.threads import share

_DEAL = NO_ACTION - 1  # A game's first order; later ones are an outside bot's action or none.
_LOG_MOVES = 2**16
_BLOCKS_PER_THREAD = 32  # So that no thread idles long while another finishes its last block.


@dataclass(frozen=True)
class Chunk:
    """The games of a run from number `first` on. The last three fields are there if logged."""

    first: int
    scores: Array
    lengths: Array
    truncated: Array
    starts: Array | None = None
    """The position records as dealt."""
    actions: Array | None = None
    """All actions, one game after another."""
    throws: Array | None = None
    """For each action, the number of the throw that it led to, or -1."""

    def final_state(self, game: Game, i: int) -> State:
        """Replay the chunk's game `i`, so that the state holds its start and its moves."""
        if self.starts is None or self.actions is None or self.throws is None:
            raise ValueError("These games were played without a log.")
        state = State(game, self.starts[i : i + 1].copy(), game.new(0).dice)
        moves = slice(begin := int(self.lengths[:i].sum()), begin + int(self.lengths[i]))
        for move in zip(self.actions[moves].tolist(), self.throws[moves].tolist(), strict=True):
            state.try_apply(*move)
        return state


def play_chunk(
    game: Game, bots: Sequence[Bot], key: int, first: int, count: int, threads: int, log: bool
) -> Chunk:
    """Play games `first` to `first + count - 1` of the run with this key.

    Playing no games compiles the loop on the caller's thread, where Ctrl-C reaches it.
    """
    table = Table(game, count, threads, np.uint8)
    table.seed(key, first)
    board, positions = game.rules.board, table.positions
    codes, halt = np.array([bot.code for bot in bots]), new_halt()
    scores, lengths = np.empty((count, game.num_players), np.int64), np.zeros(count, np.int64)
    orders = np.full(count, _DEAL)
    starts = np.zeros_like(positions) if log else None
    logs: list[Array] = []

    def play(start: int, stop: int) -> None:
        nodes = new_tree(game, codes.tolist())
        arrays = (board, positions, table.dice, table.choices, codes, orders, scores, lengths)
        while True:
            moves = np.empty(_LOG_MOVES, MOVE) if log else None
            start, logged = _play(*arrays, nodes, halt, starts, moves, start, stop)
            if moves is not None:
                logs.append(moves[:logged].copy())
            if start == stop:
                return

    if not count:
        play(0, 0)
    block = 1 + count // (_BLOCKS_PER_THREAD * threads)
    share(play, count, threads, block, halt)
    while len(waiting := np.flatnonzero(positions["status"] == PLAYING)):
        orders[waiting] = ask_outside(table, bots, waiting, positions["player"][waiting])
        if codes.max() > 0:
            share(play, count, threads, block, halt)
        else:
            play(0, count)

    chunk = (first, scores, lengths, positions["status"] == TRUNCATED)
    if not log:
        return Chunk(*chunk)
    moves = np.concatenate(logs)
    moves = moves[np.argsort(moves["game"], kind="stable")]
    return Chunk(*chunk, starts, moves["action"].copy(), moves["throw"].copy())


@entry
def _play(
    boards: Array,
    positions: Array,
    dice: Array,
    choices: Array,
    lineup: Array,
    orders: Array,
    scores: Array,
    lengths: Array,
    nodes: Any,
    halt: Array,
    starts: Any,
    log: Any,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Play each game as far as compiled bots can.

    Returns the game to go on with, which is `stop` unless the log filled up, and the moves logged.
    """
    board, logged = boards[0], 0
    for i in range(start, stop):
        position, action = positions[i], max(orders[i], NO_ACTION)
        if orders[i] == _DEAL:
            deal_playable(board, position, dice[i])
            if starts is not None:
                starts[i] = position
        orders[i] = NO_ACTION
        room = None if log is None else log[logged:]
        made = play_on(
            board, position, action, lineup, len(lineup), dice[i], choices[i], nodes, halt, room
        )
        lengths[i] += made
        write_scores(board, position, scores[i])
        if log is not None:
            for move in range(logged, logged + made):
                log[move].game = i
            logged += made
            if logged == len(log):
                return i, logged
    return stop, logged
