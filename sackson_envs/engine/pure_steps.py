"""The compiled loops of `Positions`. They read an array of positions, and write to other arrays."""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position
from sackson_envs.engine import hooks
from sackson_envs.engine.observations import write_planes
from sackson_envs.engine.position import PLAYING, awaits_throw, deal_playable, legal_action, step
from sackson_envs.engine.random_streams import FOR_DICE, STREAM, stream_start
from sackson_envs.engine.rewards import NOBODY, pay, write_scores
from sackson_envs.jit.compiler import entry, kernel, unsigned
from sackson_envs.jit.scratch import overwrite, scratch
from sackson_envs.jit.thread_pool import parallel_entry


@kernel
def _step(board: Board, position: Position, action: int, key: int, game: int) -> None:
    dice = scratch(STREAM)
    dice.state = stream_start(key, FOR_DICE, np.uint64(game))
    step(board, position, action, dice)


@entry
def first_unfit(boards: Array, positions: Array) -> int:
    """The first that is not of this game or that awaits a throw, or else -1."""
    for i in range(len(positions)):
        if positions[i].stamp != boards[0].stamp or awaits_throw(positions[i]):
            return i
    return -1


@parallel_entry
def deal_each(boards: Array, key: int, dealt: Array, start: int, stop: int) -> None:
    for i in range(unsigned(start), stop):
        dice = scratch(STREAM)
        dice.state = stream_start(key, FOR_DICE, np.uint64(i))
        deal_playable(boards[0], dealt[i], dice)


@parallel_entry
def step_each(
    boards: Array, positions: Array, actions: Array, key: int, after: Array, start: int, stop: int
) -> None:
    """The actions are legal, but for those in finished games."""
    for i in range(unsigned(start), stop):
        overwrite(after[i], positions[i])
        if positions[i].status == PLAYING:
            _step(boards[0], after[i], actions[i], key, i)


@parallel_entry
def expand_each(
    boards: Array, positions: Array, ends: Array, key: int, outputs: Any, start: int, stop: int
) -> None:
    """The children of position `i` end at `ends[i]`, in the order of their actions."""
    children, parents, actions = outputs
    for i in range(unsigned(start), stop):
        position = positions[i]
        first = unsigned(ends[i] - position.num_legal)
        for index in range(position.num_legal):
            action, rank = legal_action(position, index), 0
            for other in range(position.num_legal):
                rank += legal_action(position, other) < action
            child = unsigned(first + rank)
            parents[child], actions[child] = i, action
            overwrite(children[child], position)
            _step(boards[0], children[child], action, key, i)


@parallel_entry
def observe_each(boards: Array, positions: Array, views: Any, start: int, stop: int) -> None:
    players, layout, planes = views
    for i in range(unsigned(start), stop):
        write_planes(planes[i], boards[0], positions[i], players[i], layout, None)


@entry
def score_each(boards: Array, positions: Array, scores: Array) -> None:
    for i in range(len(positions)):
        write_scores(boards[0], positions[i], scores[i])


@entry
def reward_each(boards: Array, positions: Array, payoff: Array, rewards: Array) -> None:
    for i in range(len(positions)):
        pay(boards[0], positions[i], payoff[0], None, None, NOBODY, rewards[i])


@entry
def key_each(boards: Array, positions: Array, keys: Array) -> None:
    for i in range(len(positions)):
        keys[i] = hooks.key(boards[0], positions[i])
