"""How much faster JAX steps through XLA's foreign function interface than through a callback."""

import os
from statistics import median

os.environ["XLA_FLAGS"] = ""  # One device.

from jax_loops import our_scan

import sackson_envs as se
from sackson_envs.cli.bench import round_rates
from sackson_envs.interop.jax import ffi

CALLERS = {"ffi": ffi.caller, "callback": lambda *_: None}

for name in ("thrust", "hex_thrust", "passage"):
    works = {}
    for way, ffi.caller in CALLERS.items():
        works[way] = our_scan(se.game(name), 1024)
        works[way]()  # The way is chosen while JAX traces.
    quick, slow = map(median, round_rates(works, rounds=7, seconds=0.4).values())
    print(f"{name}: {quick:,.0f} and {slow:,.0f} steps a second, a ratio of {quick / slow:.1f}")
