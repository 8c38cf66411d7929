"""The facts of many positions, and the sums of their rows of weights with a gradient."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from sackson_envs.base.types import Array, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.facts import FACTS, begin
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import entry, kernel, unsigned
from sackson_envs.jit.float_vectors import BLOCK, LANES, add_block, add_scaled
from sackson_envs.jit.scratch import copy_of
from sackson_envs.jit.stores import ON
from sackson_envs.jit.thread_pool import parallel_entry


def fact_lists(rules: Ruleset, positions: Array) -> tuple[Array, Array, Array]:
    """The rows of all lists, where each begins and the last ends, and the leads.

    The movers' lists come first, then those of each later player, then those of the legal actions.
    """
    found = np.empty(n := len(positions), FACTS)
    _describe_each(range(n), torch.get_num_threads(), rules.board, positions, found)
    rows = np.empty(found["count"].sum(), np.int32)
    _join(found, rules.players, rows, bounds := np.zeros(1 + found["lists"].sum(), np.int32))
    return rows, bounds, found["leads"][:, : rules.players].copy()


@parallel_entry
def _describe_each(boards: Array, positions: Array, found: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        begin(found[i])
        hooks.describe(boards[0], positions[i], found[i])


@kernel
def _append(facts: Struct, number: int, rows: Array, bounds: Array, done: int) -> int:
    shift = bounds[done] - facts.bounds[number]
    for index in range(unsigned(facts.bounds[number]), unsigned(facts.bounds[number + 1])):
        rows[unsigned(index + shift)] = facts.rows[index]
    bounds[done + 1] = facts.bounds[number + 1] + shift
    return done + 1


@entry
def _join(found: Array, players: int, rows: Array, bounds: Array) -> None:
    done = 0
    for later in range(players):
        for i in range(len(found)):
            done = _append(found[i], later, rows, bounds, done)
    for i in range(len(found)):
        for number in range(players, found[i].lists):
            done = _append(found[i], number, rows, bounds, done)


def entry_lists(planes: Array, actions: Array) -> tuple[Array, Array, Array]:
    """The same lists for a network on planes, with a factor for each row in place of the leads.

    The nonzero entries of each position's bytes come first, and then each action by itself.
    """
    count, size = len(planes), math.prod(planes.shape[1:])
    places = np.flatnonzero(planes != 0)
    firsts = np.searchsorted(places, size * np.arange(count + 1))
    entries = places - np.repeat(size * np.arange(count), np.diff(firsts))
    rows = np.concatenate([entries, size + actions], dtype=np.int32)
    bounds = np.concatenate([firsts, len(places) + 1 + np.arange(len(actions))], dtype=np.int32)
    factors = np.ones(len(rows), np.float32)
    factors[: len(places)] = planes.take(places) / np.float32(ON)
    return rows, bounds, factors


def sum_rows(weights: Tensor, rows: Array, bounds: Array, factors: Array | None = None) -> Tensor:
    """For each list, the sum of its rows of the table, each times its factor."""
    on_cpu = weights.device.type == "cpu" and weights.dtype == torch.float32
    return (_SumRows.apply if on_cpu else _sum_rows)(weights, rows, bounds, factors)


def _sum_rows(weights: Tensor, rows: Array, bounds: Array, factors: Array | None) -> Tensor:
    indices, offsets = (torch.from_numpy(part).to(weights.device) for part in (rows, bounds))
    scales = None if factors is None else torch.from_numpy(factors).to(weights)
    return embedding_bag(
        indices, weights, offsets, mode="sum", per_sample_weights=scales, include_last_offset=True
    )


class _SumRows(torch.autograd.Function):
    """On a CPU, PyTorch's own gradient sorts the rows. This makes PPO 1.9 times as fast."""

    @staticmethod
    def forward(context: Any, weights: Tensor, *lists: Any) -> Tensor:
        context.lists, context.count = lists, len(weights)
        return _sum_rows(weights.detach(), *lists)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        width = gradient.shape[1]
        padded = pad(gradient, (0, -width % LANES)) if width % LANES else gradient.contiguous()
        total = torch.zeros(context.count, padded.shape[1])
        _spread(total.numpy().view(BLOCK), padded.numpy().view(BLOCK), *context.lists)
        return total[:, :width], None, None, None


@entry
def _spread(total: Array, gradient: Array, rows: Array, bounds: Array, factors: Any) -> None:
    for block in range(total.shape[1]):
        for number in range(len(gradient)):
            share = copy_of(gradient[number, block])
            for index in range(unsigned(bounds[number]), unsigned(bounds[number + 1])):
                if factors is None:
                    add_block(total[unsigned(rows[index]), block], share)
                else:
                    add_scaled(total[unsigned(rows[index]), block], share, factors[index])
