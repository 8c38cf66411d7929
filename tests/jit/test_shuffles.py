"""Runs and tiles against NumPy's indexing, for boards of any size."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sackson_envs.jit import shuffles
from sackson_envs.jit.compiler import entry, with_bounds_checks

UNTOUCHED, SPARE = 7, 16


@entry
def by_runs(target, source, runs, last):
    shuffles.copy_runs(target, source, runs, last)


@entry
def by_tiles(target, source, width, tiles):
    shuffles.transpose_tiles(target, source, width, tiles)


@st.composite
def tables(draw, fewest_rows):
    """Random bytes with room behind them, their rows and width, and some columns in any order."""
    rows, width = draw(st.integers(fewest_rows, 100)), draw(st.integers(1, 50))
    columns = draw(st.lists(st.integers(0, width - 1), min_size=1, unique=True))
    source = np.random.default_rng(0).integers(256, size=rows * width + SPARE, dtype=np.uint8)
    return source, rows, width, columns


@settings(derandomize=True, deadline=None)
@given(tables(1), st.booleans(), st.integers(1, 3))
def test_runs_give_any_order(table, transposed, repeats):
    source, rows, width, columns = table
    places = np.arange(rows * width).reshape(rows, width)[:, columns]
    places = (places.T if transposed else places).repeat(repeats)
    arguments = np.zeros(len(places), np.uint8), source, *shuffles.plan_runs(places)
    with_bounds_checks(by_runs, *arguments)(*arguments)
    assert np.array_equal(arguments[0], source[places])


@settings(derandomize=True, deadline=None)
@given(tables(shuffles.TILE_ROWS), st.integers(0, 50))
def test_tiles_transpose_the_chosen_columns_and_leave_a_blank_one_alone(table, blank):
    source, rows, width, columns = table
    columns.insert(blank, width)
    target = np.full(rows * len(columns), UNTOUCHED, np.uint8)
    arguments = target, source, width, shuffles.plan_tiles(rows, width, columns)
    with_bounds_checks(by_tiles, *arguments)(*arguments)
    padded = np.column_stack([source[:-SPARE].reshape(rows, width), [UNTOUCHED] * rows])
    assert np.array_equal(target, padded[:, columns].T.ravel())
