"""The sparse network in compiled code. `train.Network` computes the same in PyTorch.

Each player's facts are added up into one layer, with weights that all players share. The mover's
layer and the mean of the others' give a layer for the whole position. An action's logit comes from
its own facts and that layer. A player's value comes from the player's layer, the position's, and
the player's lead, whose weight the position sets.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sackson_envs.base.limits import MAX_WIDTH
from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.facts import FACTS, begin
from sackson_envs.engine.position import MAX_LEGAL, MAX_PLAYERS, legal_action
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.bitboards import unsigned
from sackson_envs.jit.byte_vectors import fill
from sackson_envs.jit.compiler import chosen_kernel, kernel
from sackson_envs.jit.float_vectors import BLOCK, LANES, add_block, add_scaled, dot, rectify
from sackson_envs.jit.instructions import aligned_zeros
from sackson_envs.jit.scratch import overwrite, scratch
from sackson_envs.jit.thread_pool import parallel_entry

_LOGIT, _OWN_VALUE, _LEAD_WEIGHT, _VALUES = range(4)  # The rows of `heads`.
_MATRICES = ("mover", "others", "context")
# A logit for each legal action, in the position's order, and each player's value, the mover first.
OUTPUT = np.dtype([("logits", np.float32, (MAX_LEGAL,)), ("values", np.float32, (MAX_PLAYERS,))])

JUDGE_SECONDS = 3e-6  # For a position, roughly.

_HEADS = _VALUES + MAX_PLAYERS
_LAYERS = np.dtype([(name, BLOCK, (MAX_WIDTH // LANES,)) for name in ("mover", "others", "whole")])


def array_shapes(rules: Ruleset, width: int) -> dict[str, tuple[int, ...]]:
    shapes = {"facts": (rules.fact_count, width), "heads": (_VALUES + rules.players, width)}
    return {**shapes, **dict.fromkeys(_MATRICES, (width, width))}


def packed(arrays: Mapping[str, Array]) -> Array:
    """All weights as rows × blocks: the heads, the matrices and the facts, padded with zeros."""
    (count, width), players = arrays["facts"].shape, len(arrays["heads"]) - _VALUES
    blocks = -(-width // LANES)
    starts = [0, *(_HEADS + k * blocks * LANES for k in range(len(_MATRICES) + 1))]
    network = aligned_zeros((starts[-1] + count) * blocks, BLOCK).reshape(-1, blocks)
    rows = network.view(np.float32)
    for start, name in zip(starts, ("heads", *_MATRICES, "facts"), strict=True):
        scale = 1 / (players - 1) if name == "others" else 1
        rows[start : start + len(arrays[name]), :width] = scale * arrays[name]
    return network


@kernel
def _add_list(sums: Struct, facts: Struct, number: int, network: Array, block: int) -> None:
    first = _HEADS + len(_MATRICES) * LANES * network.shape[1]
    for index in range(unsigned(facts.bounds[number]), unsigned(facts.bounds[number + 1])):
        add_block(sums, network[unsigned(first + facts.rows[index]), block])


@kernel
def _add_product(sums: Struct, layer: Array, matrix: int, network: Array, block: int) -> None:
    for part in range(network.shape[1]):
        first = unsigned(_HEADS + (matrix * network.shape[1] + part) * LANES)
        for lane in range(LANES):
            add_scaled(sums, network[first + lane, block], layer[part].lanes[lane])


def _judge(board: Board, position: Position, network: Array, output: Struct) -> None:
    facts, layers, sums, context = scratch(FACTS), scratch(_LAYERS), scratch(BLOCK), scratch(BLOCK)
    begin(facts)
    hooks.describe(board, position, facts)
    fill(output, 0)
    for block in range(network.shape[1]):
        fill(layers.others[block], 0)
        for later in range(board.players):
            fill(sums, 0)
            _add_list(sums, facts, later, network, block)
            rectify(sums)
            output.values[later] += dot(sums, network[_OWN_VALUE, block])
            if later:
                add_block(layers.others[block], sums)
            else:
                overwrite(layers.mover[block], sums)
    lead_weight = 1.0
    for block in range(network.shape[1]):
        fill(sums, 0)
        _add_product(sums, layers.mover, 0, network, block)
        _add_product(sums, layers.others, 1, network, block)
        rectify(sums)
        overwrite(layers.whole[block], sums)
        lead_weight += dot(sums, network[_LEAD_WEIGHT, block])
        for later in range(board.players):
            output.values[later] += dot(sums, network[_VALUES + later, block])
    for later in range(board.players):
        output.values[later] += lead_weight * facts.leads[later]
    for block in range(network.shape[1]):
        fill(context, 0)
        _add_product(context, layers.whole, 2, network, block)
        for index in range(position.num_legal):
            overwrite(sums, context)
            _add_list(sums, facts, unsigned(board.players + index), network, block)
            rectify(sums)
            output.logits[index] += dot(sums, network[_LOGIT, block])


judge = chosen_kernel(lambda *_: _judge, hook=True)
"""Write the network's `OUTPUT` for a position."""


@kernel
def likeliest(board: Board, position: Position, network: Array) -> int:
    """The legal action with the highest logit. Of equals, it is the lowest."""
    output = scratch(OUTPUT)
    judge(board, position, network, output)
    best, highest = legal_action(position, 0), output.logits[0]
    for index in range(1, position.num_legal):
        action, logit = legal_action(position, index), output.logits[index]
        if logit > highest or (logit == highest and action < best):
            best, highest = action, logit
    return best


def outputs(rules: Ruleset, positions: Array, network: Array, threads: int) -> Array:
    """An `OUTPUT` for each position struct."""
    found = np.empty(len(positions), OUTPUT)
    _judge_each(range(len(positions)), threads, rules.board, positions, network, found)
    return found


@parallel_entry
def _judge_each(
    boards: Array, positions: Array, network: Array, found: Any, start: int, stop: int
) -> None:
    for i in range(unsigned(start), stop):
        judge(boards[0], positions[i], network, found[i])
