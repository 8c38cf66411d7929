"""The compiled step of a batch."""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine.notation import ADOPT
from sackson_envs.engine.observations import write_mask, write_planes
from sackson_envs.engine.position import (
    PLAYING,
    TERMINATED,
    TRUNCATED,
    is_legal,
    mover,
    new_game,
    random_action,
    step,
)
from sackson_envs.engine.rewards import NOBODY, begin_shaping, pay
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import fill, overwrite, struct_dtype
from sackson_envs.jit.thread_pool import parallel_entry

# By the batch's count of steps: when a game began, and when the one before it ended and its length.
TIMING = struct_dtype(began=np.int64, ended=np.int64, length=np.int64)


@parallel_entry
def draw_actions(positions: Array, streams: Array, actions: Array, start: int, stop: int) -> None:
    for i in range(unsigned(start), stop):
        actions[i] = random_action(positions[i], streams[i])


@kernel
def play_or_forfeit(
    board: Board, position: Position, action: int, dice: Struct, terms: Any, rewards: Array
) -> int:
    """Make an action, pay for it into `rewards`, which come as zeros, and return the status."""
    payoff, shaping_state, notes = terms
    offender, status = mover(position), TERMINATED
    if is_legal(position, action):
        step(board, position, action, dice)
        offender, status = NOBODY, position.status
    if status != PLAYING or payoff.shaping:
        pay(board, position, payoff, shaping_state, notes, offender, rewards)
    return status


@parallel_entry
def step_all(
    games: Any, shaping: Any, requests: Array, clock: int, outputs: Any, start: int, stop: int
) -> None:
    """Carry out each game's request, and write the `Step`.

    `shaping` is as `GameArrays.for_shaping` gives it. If it is `None`, shaping is not compiled.
    """
    boards, positions, dice, timings, finals, forfeit, options = games
    payoffs, layout, streaming, starts = options
    planes, masks, players, rewards, terminated, truncated = outputs
    board, payoff = boards[0], payoffs[0]
    fill(rewards[start:stop], 0)
    for i in range(unsigned(start), stop):
        position, request, status = positions[i], requests[i], PLAYING
        shaping_state = None if shaping is None else shaping[0][i]
        notes = None if shaping is None else shaping[1][i]
        if request >= 0:
            terms = payoff, shaping_state, notes
            status = play_or_forfeit(board, position, request, dice[i], terms, rewards[i])
        if status != PLAYING or request <= ADOPT:
            if status != PLAYING:
                if position.status == PLAYING:
                    forfeit[0] = i if i < forfeit[0] else forfeit[0]
                overwrite(finals[i], position)
                timings[i].ended, timings[i].length = clock, clock - timings[i].began
            timings[i].began = clock
            if request != ADOPT:
                new_game(board, position, dice[i], starts)
            begin_shaping(board, position, payoff, shaping_state)
        terminated[i], truncated[i] = status == TERMINATED, status == TRUNCATED
        players[i] = mover(position)
        write_planes(planes[i], board, position, mover(position), layout, streaming)
        write_mask(masks[i], position, mover(position), streaming)
