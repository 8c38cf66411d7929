"""The compiled step of a batch."""

from typing import Any

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine.observations import write_mask, write_planes
from sackson_envs.engine.position import (
    ADOPT,
    PLAYING,
    TERMINATED,
    TRUNCATED,
    deal_playable,
    is_legal,
    mover,
    random_action,
    step,
)
from sackson_envs.engine.random_streams import STREAM, ahead
from sackson_envs.engine.rewards import NOBODY, open_ledger, pay
from sackson_envs.jit.bitboards import natural
from sackson_envs.jit.byte_vectors import fill
from sackson_envs.jit.compiler import entry, kernel
from sackson_envs.jit.scratch import scratch
from sackson_envs.jit.thread_pool import parallel_entry


@kernel
def _suggestion(position: Position, choices: Struct, draws: int) -> int:
    stream = scratch(STREAM)
    stream.state = ahead(choices, draws)
    return random_action(position, stream)


@entry
def suggest_all(positions: Array, choices: Array, draws: int, suggestions: Array) -> None:
    for i in range(len(positions)):
        suggestions[i] = _suggestion(positions[i], choices[i], draws)


@kernel
def play_or_forfeit(
    board: Board,
    position: Position,
    action: int,
    dice: Struct,
    terms: Struct,
    ledger: Struct,
    rewards: Array,
) -> int:
    """Returns the game's status. `rewards` come as zeros."""
    offender, status = mover(position), TERMINATED
    if is_legal(position, action):
        step(board, position, action, dice)
        offender, status = NOBODY, position.status
    if status != PLAYING or terms.shaping:
        pay(board, position, terms, ledger, offender, rewards)
    return status


@parallel_entry
def step_all(games: Any, orders: Array, outputs: Any, extras: Any, start: int, stop: int) -> None:
    """Carry out each game's order, write the `Step`, and suggest a random action to follow."""
    boards, positions, dice, choices, ledgers = games
    planes, masks, players, rewards, terminated, truncated = outputs
    all_terms, streaming, forfeit, draws, suggestions = extras
    board, terms = boards[0], all_terms[0]
    fill(rewards[start:stop], 0)
    for i in range(natural(start), stop):
        position, order, status = positions[i], orders[i], PLAYING
        if order >= 0:
            if not is_legal(position, order):
                forfeit[0] = min(forfeit[0], i)
            status = play_or_forfeit(board, position, order, dice[i], terms, ledgers[i], rewards[i])
        if status != PLAYING or order <= ADOPT:
            if order != ADOPT:
                deal_playable(board, position, dice[i])
            open_ledger(board, position, terms, ledgers[i])
        terminated[i], truncated[i] = status == TERMINATED, status == TRUNCATED
        players[i], suggestions[i] = mover(position), _suggestion(position, choices[i], draws)
        write_planes(planes[i], board, position, mover(position), streaming)
        write_mask(masks[i], position, mover(position), streaming)
