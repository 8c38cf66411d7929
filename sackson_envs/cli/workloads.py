"""The loops that `sackson bench` times. They count resets, and most play random actions.

A function here sets one up and returns it as a `Work`.
"""

import itertools
import random
from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numba import njit

from sackson_envs import kernels
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import Array
from sackson_envs.bots.networks import sparse
from sackson_envs.bots.networks.weights import Weights
from sackson_envs.bots.specs import Player, bot
from sackson_envs.bots.trained import TrainedBot
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.tables import Tables
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.observations import CANVAS
from sackson_envs.engine.position import MAX_PLANE_BYTES
from sackson_envs.envs.aec import TurnEnv
from sackson_envs.envs.versions import newest
from sackson_envs.jit.scratch import fill as fill_bytes
from sackson_envs.jit.scratch import scratch
from sackson_envs.jit.stores import stream, whole_lines
from sackson_envs.jit.thread_pool import parallel_entry
from sackson_envs.matches.run import Run, on_threads

Work: TypeAlias = Callable[[], int]
"""Does a little work, and returns the number of steps in it."""

SIMULATIONS = 1000
_WIDTH = 64
_OPENING = 20  # The random actions before a position that counts as in mid-game.


def _pick(mask: Array, rng: random.Random) -> int:
    legal = mask.view(np.bool_).nonzero()[0]
    return int(legal[int(rng.random() * len(legal))])


def pettingzoo_loop(env: Any) -> Work:
    """Set up the work of playing one game of any AEC environment with an int8 action mask."""
    rng = random.Random(0)
    env.reset(seed=0)

    def work() -> int:
        steps = 0
        env.reset()
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(_pick(seen["action_mask"], rng))
                steps += 1
        return steps

    return work


def aec(game: Game) -> Work:
    return pettingzoo_loop(TurnEnv(game.name, **game.options))


def env_spec(game: Game) -> EnvSpec:
    """Find the spec of a game's newest version. Options given to `make` replace the spec's own."""
    return gymnasium.spec(newest(game.name).gymnasium_id)


def single(game: Game) -> Work:
    """Set up the work of one episode against `random`, which counts the learner's steps."""
    env = gymnasium.make(env_spec(game), opponent="random", **game.options)
    rng = random.Random(0)
    env.reset(seed=0)

    def work() -> int:
        (seen, _), steps, over = env.reset(), 0, False
        while not over:
            seen, _, terminated, truncated, _ = env.step(_pick(seen["action_mask"], rng))
            steps, over = steps + 1, terminated or truncated
        return steps

    return work


def vector_loop(envs: Any) -> Work:
    """Set up one step of any vector environment that resets on the next step."""
    rng, rows = np.random.default_rng(0), np.arange(envs.num_envs + 1)
    masks = envs.reset(seed=0)[0]["action_mask"]

    def work() -> int:
        nonlocal masks
        legal = np.flatnonzero(masks.view(np.bool_))
        bounds = np.searchsorted(legal, rows * masks.shape[1])
        counts = np.diff(bounds)
        picks = bounds[:-1] + (rng.random(len(counts)) * counts).astype(np.int64)
        actions = np.append(legal, 0)[picks] % masks.shape[1]  # An ended game has no action.
        masks = envs.step(actions)[0]["action_mask"]
        return int(np.count_nonzero(counts))

    return work


def vector(game: Game, n: int, threads: int | None = None) -> Work:
    options = {"opponent": "random", "threads": threads, **game.options}
    return vector_loop(gymnasium.make_vec(env_spec(game), n, **options))


def batch(game: Game, n: int, threads: int | None = None, **options: Any) -> Work:
    games = game.batch(n, 0, threads, **options)
    held = games.reset()

    def work() -> int:
        nonlocal held  # As in a user's loop, the last step lives while the next is written.
        held = games.step(games.random_actions())
        return n

    return work


def playouts(game: Game, threads: int | None = None, bots: Player = "random") -> Work:
    chunks = on_threads(Run.of(game, 10**12, 0, threads, bots))
    return lambda: int(next(chunks).lengths.sum())


def network(game: Game, threads: int | None = None) -> Work:
    """Set up self-play by the package's network, or for other options by a random one as large."""
    try:
        (player := bot("trained")).check(game)
    except InvalidOptionError:
        rng, shapes = np.random.default_rng(0), sparse.array_shapes(game.rules, _WIDTH)
        arrays = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
        player = TrainedBot("untrained", Weights(game, _WIDTH, "ppo", arrays), 0, None, False)
    return playouts(game, threads, player)


def search(game: Game) -> Work:
    """Set up searches from games' first positions, which count their simulations."""
    searcher, seeds = bot(f"mcts:{SIMULATIONS}", 0), itertools.count()

    def work() -> int:
        state = game.new(next(seeds))
        searcher.act(state)
        return SIMULATIONS if len(state.legal_actions()) > 1 else 0  # One action needs no search.

    return work


def in_mid_game(game: Game, n: int) -> Positions:
    games = game.batch(n, 0, 1, np.uint8, copy=False)
    games.reset()
    for _ in range(_OPENING):
        games.step(games.random_actions())
    return games.positions()


def expand(game: Game, threads: int | None = None) -> Work:
    """Set up the work of making the children of 10,000 positions."""
    positions = in_mid_game(game, 10_000)
    return lambda: len(positions.expand(0, threads=threads)[0])


@njit  # With Numba's defaults, as a user would write it.
def _perft(tables: Tables, stack: Array, ply: int, depth: int) -> int:
    if depth == 0:
        return 1
    leaves = 0
    for i in range(kernels.num_legal(stack[ply])):
        stack[ply + 1] = stack[ply]
        if kernels.play(tables, stack[ply + 1], kernels.legal(stack[ply], i)):
            kernels.throw(tables, stack[ply + 1], (leaves + 77 * i) % kernels.num_throws(tables))
        leaves += _perft(tables, stack, ply + 1, depth - 1)
    return leaves


def perft(game: Game) -> Work:
    """Set up counting the lines of five actions from 100 positions, with one throw for any dice."""
    positions = in_mid_game(game, 100)
    stacks = itertools.cycle([positions[[i] * 6].array for i in range(len(positions))])
    return lambda: sum(_perft(game.tables, next(stacks), 0, 5) for _ in range(len(positions)))


@parallel_entry
def _zero_rows(
    planes: Array, masks: Array, games: int, streaming: bool, start: int, stop: int
) -> None:
    """Write zeros to some games' rows of the planes and masks, which are given as flat bytes."""
    zeros = scratch(CANVAS).bytes
    fill_bytes(zeros, 0)
    for target in (planes, masks):
        row = len(target) // games
        part = target[start * row : stop * row]
        first, last, _ = whole_lines(part, 1) if streaming else (len(part), len(part), 0)
        fill_bytes(part[:first], 0)
        for at in range(first, last, MAX_PLANE_BYTES):
            stream(part[at : min(at + MAX_PLANE_BYTES, last)], zeros)
        fill_bytes(part[last:], 0)


def fill(game: Game, n: int, threads: int, streaming: bool | None = None) -> Work:
    """Set up what bounds a default batch: making its planes and masks, and zeroing them.

    By default the zeros are streamed past the CPU's cache if the batch's planes would be.
    """
    arrays = GameArrays(layout_of(game.rules), n, threads, outputs=2)
    streaming = arrays.streaming if streaming is None else streaming
    held: tuple[Array, ...] = ()

    def work() -> int:
        nonlocal held
        views = arrays.new_views()
        _zero_rows(range(n), threads, *(v.ravel().view(np.uint8) for v in views), n, streaming)
        held = views
        return n

    return work
