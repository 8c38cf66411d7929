"""The gate to Numba's private parts: `pipeline` and `cache` are used only if they are seen to work.

Without the pipeline the games are the same, and somewhat slower. Without the cache every process
compiles for itself.
"""

import functools
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from numba import njit

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import UntestedVersionWarning

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
STOCK = os.environ.get("SACKSON_STOCK_NUMBA", "0") not in ("", "0")


def attach_cache(dispatcher: Any) -> None:
    """Loading needs no probe: entries are saved only by a Numba of this version that passed it."""
    with suppress(Exception):  # `findings` will meet the same trouble, and report it.
        from sackson_envs.jit.cache import DiskCache

        DiskCache(dispatcher, STOCK, lambda: findings()[1] is not None)


@functools.cache
def findings() -> tuple[ModuleType | None, ModuleType | None]:
    """The modules `pipeline` and `cache`, each only if it works."""
    faults = []

    def tried(trial: Callable[[], ModuleType], otherwise: str) -> ModuleType | None:
        try:
            return trial()
        except Exception as error:
            faults.append(f"{otherwise} ({type(error).__name__}: {brief(str(error))})")
            return None

    pipeline = None if STOCK else tried(_try_pipeline, "uses its stock compiler, which is slower")
    cache = tried(_try_cache, "keeps no compiled code on disk")
    if faults:
        warnings.warn(
            f"This version of Numba has changed inside, so sackson-envs {' and '.join(faults)}. "
            "The games are the same. A newer sackson-envs may know this version.",
            UntestedVersionWarning,
            stacklevel=2,
        )
    return pipeline, cache


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise RuntimeError(what)


def _try_pipeline() -> ModuleType:
    """Compile and run an entry that calls a hook that calls a kernel."""
    from sackson_envs.jit import pipeline

    def inner(function: Callable[[int], int], role: str) -> Callable[[int], int]:
        options = {"no_cpython_wrapper": True, "pipeline_class": pipeline.COMPILERS[role]}
        dispatcher = njit(**options, **OPTIONS)(function)
        pipeline.call_directly(function, lambda *_: dispatcher)
        return function

    _require(not (gone := pipeline.unmatched_overrides()), f"no {gone}")
    double = inner(lambda number: 2 * number, "kernel")
    odd = inner(lambda number: double(number) + 1, "hook")
    outer = njit(pipeline_class=pipeline.COMPILERS["entry"], **OPTIONS)(lambda n: odd(n) - n)
    _require(outer(20) == 21, "a wrong result")
    (compiled,) = outer.overloads.values()
    _require(isinstance(compiled.library, pipeline.OptimisedOnce), "another library")
    return pipeline


def _try_cache() -> ModuleType:
    """Both of the cache's patches set an attribute, so Numba would not say if it ignored them."""
    from sackson_envs.jit import cache

    dispatcher, offers = njit(**OPTIONS)(lambda: None), [False]
    cache.DiskCache(dispatcher, STOCK, may_save=offers.pop)
    dispatcher()
    (compiled,) = dispatcher.overloads.values()
    _require(not offers, "the cache is not used")
    _require(cache.has_unique_name(compiled), "names are not unique")
    return cache
