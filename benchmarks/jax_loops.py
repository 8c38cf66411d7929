"""Loops that are written once for Pgx's interface, and so run on our games and on Pgx's alike."""

import runpy
from pathlib import Path

import numpy as np
import peers  # noqa: F401 (it sets up JAX's devices)

import sackson_envs as se
from sackson_envs.base.checks import require
from sackson_envs.cli.workloads import Work

STEPS = 16  # In one call.
SIMULATIONS, ROOTS = 32, 256


def scans(init, step, n: int, all_cores: bool = True) -> dict[str, Work]:
    """`lax.scan` over `vmap(step)` with the first legal action, on one device or on several."""
    jax, jnp = require("jax", "bench"), require("jax.numpy", "bench")

    def work_of(devices: int) -> Work:
        def advance(state, keys):
            mask = state.legal_action_mask
            # XLA's argmax is a scalar loop, and its maximum of floats uses vector instructions.
            places_left = jnp.arange(mask.shape[1], 0, -1, dtype=jnp.float32)
            first = mask.shape[1] - (mask * places_left).max(axis=1)
            return jax.vmap(step)(state, first.astype(jnp.int32), keys), None

        def run(state, key):
            key, stepping = jax.random.split(key)
            return jax.lax.scan(advance, state, jax.random.split(stepping, (STEPS, n // devices)))[
                0
            ], key

        def start(key):
            return jax.vmap(init)(jax.random.split(key, n // devices)), key

        spread = jax.jit if devices == 1 else jax.pmap
        key = jax.random.key(0)
        carried = spread(start)(key if devices == 1 else jax.random.split(key, devices))
        compiled = spread(run, donate_argnums=0)

        def work() -> int:
            nonlocal carried
            carried = jax.block_until_ready(compiled(*carried))
            return n // devices * devices * STEPS

        return work

    counts = sorted({1, jax.device_count() if all_cores else 1})
    return {"jit" if devices == 1 else "pmap": work_of(devices) for devices in counts}


def our_scan(game: se.Game, n: int) -> Work:
    env = require("sackson_envs.interop.jax", "bench").make(game, auto_reset=True, dtype=np.uint8)
    return scans(env.init, env.step, n, all_cores=False)["jit"]


def pgx_scans(name: str, n: int) -> dict[str, Work]:
    env = require("pgx", "bench").make(name)
    step = require("pgx.experimental", "bench").auto_reset(env.step, env.init)
    return scans(env.init, step, n)


def mctx_search() -> Work:
    """Simulations of the example's search, whose judge costs next to nothing."""
    jax = require("jax", "bench")
    example = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "mctx_gumbel.py"))
    state, key = example["env"].from_positions(se.game("thrust").deal(ROOTS, 0)), jax.random.key(0)

    def work() -> int:
        example["search"](state, key, SIMULATIONS).block_until_ready()
        return ROOTS * SIMULATIONS

    return work


def our_search() -> Work:
    """The same with `se.search`."""
    game = se.game("thrust")
    roots, lead = game.deal(ROOTS, 0), game.plane_names.index("lead")

    def evaluate(planes, masks):
        chance = planes[..., lead].max(axis=(1, 2))
        return np.zeros(masks.shape, np.float32), np.stack([chance, 1 - chance], axis=1)

    def work() -> int:
        se.search(roots, evaluate, SIMULATIONS, seed=0)
        return ROOTS * SIMULATIONS

    return work
