"""The peers' nearest games, each as a `Work` with the best settings that we could find."""

import math
import os

import numpy as np
from numba import njit

from sackson_envs.base.checks import require
from sackson_envs.base.resources import usable_cpus
from sackson_envs.cli.workloads import SIMULATIONS, Work, pettingzoo_loop

# Read when JAX starts: it lets Pgx split a batch over all cores.
os.environ.setdefault("XLA_FLAGS", f"--xla_force_host_platform_device_count={usable_cpus()}")
os.environ.setdefault("JAX_PLATFORMS", "cpu")

_FUSED_STEPS = 16


def pettingzoo_connect_four() -> Work:
    require("pygame", "bench")
    env = require("pettingzoo", "bench").make("aec", "classic/connect_four-v3")
    return pettingzoo_loop(env)


def pgx_size(name: str) -> int:
    return math.prod(require("pgx", "bench").make(name).observation_shape)


def pgx(name: str, n: int) -> dict[str, Work]:
    """Ways to run a Pgx game: on one device or on all cores, and one step a call or many fused."""
    jax, jnp = require("jax", "bench"), require("jax.numpy", "bench")
    env = require("pgx", "bench").make(name)
    step_all = jax.vmap(require("pgx.experimental", "bench").auto_reset(env.step, env.init))

    def step(carried):
        state, key = carried
        key, choosing, resetting = jax.random.split(key, 3)
        # One random number for each game is cheaper than `jax.random.categorical`.
        running = jnp.cumsum(state.legal_action_mask, axis=1, dtype=jnp.int16)
        picks = jax.random.uniform(choosing, (len(running), 1)) * running[:, -1:]
        actions = (running <= picks).sum(axis=1)
        return step_all(state, actions, jax.random.split(resetting, len(running))), key

    def work_of(devices: int, steps: int) -> Work:
        def start(key):
            return jax.vmap(env.init)(jax.random.split(key, n // devices)), key

        def run(carried):
            return jax.lax.fori_loop(0, steps, lambda _, c: step(c), carried)

        if devices == 1:
            carried, compiled = jax.jit(start)(jax.random.key(0)), jax.jit(run, donate_argnums=0)
        else:
            carried = jax.pmap(start)(jax.random.split(jax.random.key(0), devices))
            compiled = jax.pmap(run, donate_argnums=0)

        def work() -> int:
            nonlocal carried
            carried = jax.block_until_ready(compiled(carried))
            return n // devices * devices * steps

        return work

    return {
        f"{'jit' if devices == 1 else 'pmap'}, {steps} a call": work_of(devices, steps)
        for devices in sorted({1, jax.device_count()})
        for steps in (1, _FUSED_STEPS)
    }


@njit
def _random_legal(masks):
    """Compiled, as ours is. A finished game's action is ignored."""
    actions = np.zeros(len(masks), np.int32)
    for game, mask in enumerate(masks):
        skipped = int(np.random.random() * mask.sum())
        for legal in mask[:-1]:
            skipped -= legal
            actions[game] += skipped >= 0
    return actions


def envpool_size(name: str) -> int:
    """It writes the observations of both players."""
    pool = require("envpool", "bench").make(name, "gymnasium", num_envs=1)
    return pool.reset()[0].size


def envpool(name: str, n: int) -> dict[str, Work]:
    """Ways to run an EnvPool game. A step that only resets a game counts too, in its favour."""

    def work_of(threads: int, with_ids: bool) -> Work:
        pool = require("envpool", "bench").make(name, "gymnasium", num_envs=n, num_threads=threads)
        info = pool.reset()[1]

        def work() -> int:
            nonlocal info
            actions, ids = _random_legal(info["legal_action_mask"]), info["env_id"]
            if with_ids:  # This spares it finding out whose the actions are.
                info = pool.step({"action": actions, "env_id": ids, "players.env_id": ids})[-1]
            else:
                info = pool.step(actions, ids)[-1]
            return n

        return work

    return {
        f"threads={threads}{', ids given' * with_ids}": work_of(threads, with_ids)
        for threads in sorted({1, 2, usable_cpus()})
        for with_ids in (False, True)
    }


def openspiel_playouts(name: str, rollouts: int) -> Work:
    """Random playouts wholly in C++. It does not count steps, so the mean length is sampled."""
    pyspiel = require("pyspiel", "bench")
    game = pyspiel.load_game(name)
    bots = [pyspiel.make_uniform_random_bot(p, p) for p in range(game.num_players())]
    lengths = []
    for seed in range(10 * rollouts):
        state = game.new_initial_state()
        pyspiel.evaluate_bots(state, bots, seed)
        lengths.append(len(state.history()))
    steps = round(rollouts * sum(lengths) / len(lengths))
    # A search of one simulation does nothing but hand its root to the playouts.
    evaluator = pyspiel.RandomRolloutEvaluator(rollouts, 0)
    bot = pyspiel.MCTSBot(game, evaluator, 2.0, 1, 1000, False, 0, False)

    def work() -> int:
        bot.mcts_search(game.new_initial_state())
        return steps

    return work


def openspiel_search(name: str) -> Work:
    """The C++ `MCTSBot`, with one playout a simulation, from the first position."""
    pyspiel = require("pyspiel", "bench")
    game = pyspiel.load_game(name)
    evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, evaluator, 2.0, SIMULATIONS, 1000, False, 0, False)

    def work() -> int:
        bot.step(game.new_initial_state())
        return SIMULATIONS

    return work
