"""The compiled call behind the JAX environment, from one array of games' bytes to the next.

JAX programs make states out of anything: zeros, or a mixture of two. So the bytes carry a checksum,
and those whose checksum fails never reach the rules. Zeros are a finished game, and all others fail
the call.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from sackson_envs.base.types import Array, Struct
from sackson_envs.engine.batch_step import play_or_forfeit
from sackson_envs.engine.observations import write_mask, write_planes
from sackson_envs.engine.position import PLAYING, TERMINATED, TRUNCATED, mover, new_game
from sackson_envs.engine.random_streams import STREAM, scrambled
from sackson_envs.engine.rewards import SHAPING_STATE, begin_shaping
from sackson_envs.jit.compiler import entry, integer, kernel, unsigned
from sackson_envs.jit.instructions import WORD, Memory, call_intrinsic, instruction
from sackson_envs.jit.scratch import fill, overwrite, scratch
from sackson_envs.jit.stores import as_bytes
from sackson_envs.jit.thread_pool import parallel_entry

PLAY, START, RESUME, LOOK = range(4)  # What a call does: step, deal, take a position, only observe.
REFUSED = -1  # The player to move where the bytes are no position of the game.
REFUSAL = "The state is one of another game or of other options, or its bytes are damaged."
_LANE = ir.IntType(32)


@functools.cache
def sealed_dtype(position: np.dtype[Any], shaping: bool) -> np.dtype[Any]:
    """One game's bytes."""
    shaping_states = ("shaping_states", SHAPING_STATE, (int(shaping),))
    return np.dtype([("checksum", np.uint64), ("position", position), shaping_states], align=True)


@instruction(types.uint64)
def _checksum(builder: Any, game: Memory) -> Any:
    """A weighted sum of all its words but the first. Changing any one of them changes it."""
    count = game.size // 4
    weights = [0, 0, *np.random.RandomState(0).randint(2**31, size=count - 2, dtype="i8") * 2 + 1]
    wide = ir.VectorType(WORD, count)
    words = builder.zext(game.read(ir.VectorType(_LANE, count)), wide)
    products = builder.mul(words, wide([int(weight) for weight in weights]))
    return call_intrinsic(builder, f"llvm.vector.reduce.add.v{count}i64", WORD, products)


@instruction(types.boolean)
def _is_zeros(builder: Any, game: Memory) -> Any:
    whole = ir.IntType(8 * game.size)
    return builder.icmp_unsigned("==", game.read(whole), whole(0))


@kernel
def _is_intact(game: Struct) -> bool:
    """Compare the checksum's lower half, which is all that stored states share across systems."""
    return np.uint32(game.checksum) == np.uint32(_checksum(game))


@entry
def clear_unsound(games: Array) -> None:
    for i in range(len(games)):
        if not _is_intact(games[i]):
            fill(games[i], 0)


@parallel_entry
def run(boards: Array, options: Any, inputs: Any, outputs: Any, start: int, stop: int) -> None:
    """All arrays are flat. `numbers` are the actions or, to `LOOK`, the observers."""
    (payoffs, task, auto_reset, actions, size, layout, starts), board = options, boards[0]
    before, numbers, keys, was_terminated, was_truncated = inputs
    after, players, all_planes, masks, all_rewards, terminated, truncated = outputs
    payoff, dice, shaping_state = payoffs[0], scratch(STREAM), scratch(SHAPING_STATE)
    fill(shaping_state, 0)
    fill(all_rewards[start * board.players : stop * board.players], 0)
    for i in range(unsigned(start), stop):
        game, number, status = after[i], integer(numbers[i]), PLAYING
        planes = all_planes[unsigned(i * size) :][:size]
        mask = as_bytes(masks[unsigned(i * actions) :][:actions])
        rewards = all_rewards[unsigned(i * board.players) :][: board.players]
        overwrite(game, before[i])
        position, own = game.position, game.shaping_states[0] if payoff.shaping else shaping_state
        dice.state = scrambled(keys[i])
        sound = position.stamp == board.stamp and (task == RESUME or _is_intact(game))
        if not sound and not _is_zeros(game):
            players[i] = REFUSED
            continue
        if not sound:
            status = PLAYING if task == START else TERMINATED
        elif (was_terminated[i] or was_truncated[i]) and not auto_reset:
            status = TERMINATED if was_terminated[i] else TRUNCATED
        elif position.status != PLAYING or task != PLAY:
            status = position.status
        else:
            status = play_or_forfeit(board, position, number, dice, (payoff, own, None), rewards)
            if auto_reset and status == TRUNCATED:  # No last position is left to bootstrap from.
                for player in range(board.players):
                    rewards[player] -= own.paid[player]
        deals = task == START or (task == PLAY and auto_reset and status != PLAYING)
        if deals:
            new_game(board, position, dice, starts)
        if deals or task == RESUME:
            begin_shaping(board, position, payoff, own)
        game.checksum = _checksum(game)
        players[i], observer = mover(position), number if task == LOOK else mover(position)
        terminated[i], truncated[i] = status == TERMINATED, status == TRUNCATED
        if (sound or deals) and 0 <= observer < board.players:
            write_planes(planes, board, position, observer, layout, None)
        else:
            fill(planes, 0)
        if deals or status == PLAYING:
            write_mask(mask, position, mover(position), None)
        else:
            fill(mask, 1)  # As in Pgx, so that a softmax over the mask stays finite.
