"""The learner's step, as both Gymnasium environments make it.

A `game` here is its board, its position and its `EPISODE`.
"""

from typing import Any

import numpy as np

from sackson_envs.base.types import Struct
from sackson_envs.bots.play_loop import draw_members, play_on
from sackson_envs.engine.notation import DEAL, NO_ACTION, SHOW
from sackson_envs.engine.observations import write_mask, write_planes
from sackson_envs.engine.position import PLAYING, TERMINATED, TRUNCATED, is_legal, mover, new_game
from sackson_envs.engine.random_streams import below
from sackson_envs.engine.rewards import NOBODY, PER_PLAYER, begin_shaping, pay, write_scores
from sackson_envs.jit.compiler import integer, kernel
from sackson_envs.jit.scratch import fill, overwrite, scratch, struct_dtype

ANY_SEAT = -1
MOST_REDEALS = 1000

EPISODE = struct_dtype(
    steps=np.int64,  # The learner's, which a vector environment counts.
    redeals=np.int16,  # In a row, each of which ended before the learner's turn.
    seat=np.int8,
    dealt=np.bool_,  # Not a given position, so it may be dealt again.
    opening=np.bool_,  # The learner has not had a turn yet.
    ended=np.bool_,
    forfeited=np.bool_,
)


@kernel
def play_to_learner(
    game: Any, request: int, streams: Any, opponents: Any, starts: Any, members: Any, log: Any
) -> tuple[int, bool]:
    """Carry out a request, and let compiled opponents reply up to the learner's turn or the end.

    `opponents` begins with a `Lineup`'s codes and bounds, and the seat that the learner wants. A
    `log` has room for the moves, and for the position as it was dealt. Returns the number of moves
    made since any deal, and whether there was one.
    """
    (board, position, episode), (dice, bot_stream) = game, streams
    (codes, bounds), seat, workspace, halt = opponents
    if request == SHOW or (request >= 0 and not is_legal(position, request)):
        episode.forfeited |= request != SHOW
        return 0, False
    while True:
        if request == DEAL:
            new_game(board, position, dice, starts)
            if log is not None:
                overwrite(log[1][0], position)
        if request < 0:
            drawn = request == DEAL and seat == ANY_SEAT and starts is None
            own = below(bot_stream, board.players) if drawn else mover(position)
            episode.seat = own if seat == ANY_SEAT else seat
            episode.dealt, episode.opening, episode.forfeited = request == DEAL, True, False
            if members is not None:
                draw_members(bounds, board.players - 1, episode.seat, bot_stream, members)
        moves = None if log is None else log[0]
        action, bots = max(request, NO_ACTION), (codes, members, integer(episode.seat), workspace)
        made = play_on((board, position, bot_stream), action, dice, bots, halt, moves)
        again = episode.opening and episode.dealt and episode.redeals < MOST_REDEALS
        if position.status == PLAYING or not again:
            return made, request == DEAL
        request, episode.redeals = DEAL, episode.redeals + 1


@kernel
def is_waiting(game: Any) -> bool:
    """Whether an opponent is to move, whom Python must ask."""
    _, position, episode = game
    return position.status == PLAYING and position.player != episode.seat and not episode.forfeited


@kernel
def report(
    game: Any, request: int, payoff: Struct, shaping_state: Struct, notes: Any, views: Any
) -> tuple[float, bool, bool]:
    """Write the learner's planes, mask and the final scores. Returns the reward and the flags."""
    (board, position, episode), (planes, layout, streaming, mask, scores) = game, views
    seat, paid = integer(episode.seat), scratch(PER_PLAYER).values[: board.players]
    status = TERMINATED if episode.forfeited else position.status
    paid[seat] = 0.0
    if episode.opening:
        begin_shaping(board, position, payoff, shaping_state)
    elif request != SHOW:
        offender = seat if episode.forfeited else NOBODY
        pay(board, position, payoff, shaping_state, notes, offender, paid)
    episode.opening, episode.ended, episode.redeals = False, status != PLAYING, 0
    fill(scores, 0)
    if episode.ended:
        write_scores(board, position, scores)
    write_planes(planes, board, position, seat, layout, streaming)
    write_mask(mask, position, NOBODY if episode.ended else seat, streaming)
    return paid[seat], status == TERMINATED, status == TRUNCATED
