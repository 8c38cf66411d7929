"""Other versions of Numba, made by changing the installed one in a process of its own."""

import json
import re

import pytest
from helpers import ROOT, python

import sackson_envs as se

pytestmark = pytest.mark.slow

# Prints a deal's legal actions, the warnings, and whether the tuned pipeline compiled it.
DEAL = """
import json, warnings
with warnings.catch_warnings(record=True) as caught:
    import sackson_envs as se
    state = se.game("thrust").new(0)
    state.scores()
(compiled,) = se.core.state._deal.overloads.values()
tuned = type(compiled.library).__module__.startswith("sackson_envs")
print(json.dumps([state.legal_actions(), [str(each.message) for each in caught], tuned]))
"""
RENAME = """
import importlib, inspect, re, sys
def rename(module, owner, name):
    "As a release of Numba might: in a class, and in all of its code that uses the name."
    owner = getattr(importlib.import_module(module), owner)
    if name in vars(owner):
        setattr(owner, name + "_now", vars(owner)[name])
        delattr(owner, name)
    for each in vars(owner).values():
        if inspect.isfunction(function := getattr(each, "__func__", each)):
            names = tuple(n + "_now" * (n == name) for n in function.__code__.co_names)
            function.__code__ = function.__code__.replace(co_names=names)
"""


def deal(cache, before="", **env):
    env = {"NUMBA_CACHE_DIR": cache, "SACKSON_STOCK_NUMBA": ""} | env
    actions, warnings, tuned = json.loads(python(RENAME + before + DEAL, env=env))
    assert actions == se.game("thrust").new(0).legal_actions()
    return warnings, tuned, any(cache.rglob("*"))


def test_the_installed_numba_gets_the_tuned_pipeline_and_the_cache(tmp_path):
    assert deal(tmp_path) == ([], True, True)


def test_the_stock_pipeline_can_be_forced(tmp_path):
    assert deal(tmp_path, SACKSON_STOCK_NUMBA=1) == ([], False, True)


@pytest.mark.parametrize(
    "change",
    [
        "rename('numba.core.codegen', 'CPUCodeLibrary', '_verify_declare_only_symbols')",
        "import sys; sys.modules['sackson_envs.jit.pipeline'] = None",  # An import fails.
        "from numba.core.compiler import CompilerBase as C; f = C.compile_extra;"
        "C.compile_extra = lambda self, g: (self.state.update(library=None), f(self, g))[1]",
    ],
)
def test_a_change_under_the_pipeline_gives_the_stock_one_and_one_warning(change, tmp_path):
    (warning,), tuned, cached = deal(tmp_path, change)
    assert "stock compiler" in warning and not tuned and cached


@pytest.mark.parametrize(
    "change",
    [
        "rename('numba.core.bytecode', 'FunctionIdentity', '_unique_ids')",
        "rename('numba.core.dispatcher', 'Dispatcher', '_cache')",
        "import sys; sys.modules['sackson_envs.jit.cache'] = None",  # An import fails.
    ],
)
def test_a_change_under_the_cache_turns_it_off_with_one_warning(change, tmp_path):
    (warning,), tuned, cached = deal(tmp_path, change)
    assert "no compiled code on disk" in warning and tuned and not cached


@pytest.mark.parametrize("stock", [0, 1])
def test_the_games_run_compiled_where_users_disable_the_jit(stock, tmp_path):
    check = "; import numba; assert not hasattr(numba.njit(lambda: 0), 'py_func')"
    env = {"NUMBA_DISABLE_JIT": 1, "SACKSON_STOCK_NUMBA": stock, "NUMBA_CACHE_DIR": tmp_path}
    play = "import sackson_envs as se; print(se.selfplay('thrust', 'greedy', 20, 0).steps)"
    assert int(python(play + check, env=env)) == se.selfplay("thrust", "greedy", 20, 0).steps


def test_only_jit_reaches_below_numbas_public_interface():
    private = re.compile(r"from numba\.core(?! import event)")
    files = (ROOT / "sackson_envs").rglob("*.py")
    assert {path.parent.name for path in files if private.search(path.read_text())} == {"jit"}
