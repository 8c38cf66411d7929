"""The sparse network in compiled code. `train.Network` computes the same in PyTorch.

Each player's facts are added up into one layer, with weights that all players share. The mover's
layer and the mean of the others' give a layer for the whole position. An action's logit comes from
its own facts and that layer. A player's value comes from the player's layer, the position's, and
the player's lead, whose weight the position sets.

A network on planes needs no facts from the game. The mover's are the nonzero entries of the planes,
each weighted by its level. The others have none, and an action's one fact is its number.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sackson_envs.base.limits import MAX_WIDTH
from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.facts import FACTS, begin
from sackson_envs.engine.layout import Layout
from sackson_envs.engine.observations import CANVAS
from sackson_envs.engine.position import MAX_LEGAL, MAX_PLAYERS, legal_action, mover
from sackson_envs.engine.random_streams import fraction
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit import float_vectors
from sackson_envs.jit.bitboards import count, each, lowest_cell
from sackson_envs.jit.byte_vectors import nonzero_bytes
from sackson_envs.jit.compiler import chosen_kernel, entry, kernel, unsigned
from sackson_envs.jit.float_vectors import BLOCK, LANES, add_block, add_scaled, dot, rectify
from sackson_envs.jit.instructions import aligned_zeros
from sackson_envs.jit.scratch import fill, overwrite, scratch
from sackson_envs.jit.stores import ON
from sackson_envs.jit.thread_pool import parallel_entry

_LOGIT, _OWN_VALUE, _LEAD_WEIGHT, _VALUES = range(4)  # The rows of `heads`.
_MATRICES = ("mover", "others", "context")
# A logit for each legal action, in the position's order, and each player's value, the mover first.
OUTPUT = np.dtype([("logits", np.float32, (MAX_LEGAL,)), ("values", np.float32, (MAX_PLAYERS,))])

JUDGE_SECONDS = 3e-6  # For a position, roughly.

# After the heads comes a row of two numbers: what the inputs are, and how many bytes are painted.
_INPUTS = _VALUES + MAX_PLAYERS
_FACTS, _RAW_PLANES, _ALL_PLANES = range(3)
_FIRST_MATRIX = _INPUTS + 1
_LAYERS = np.dtype([(name, BLOCK, (MAX_WIDTH // LANES,)) for name in ("mover", "others", "whole")])
_ENTRIES = np.dtype([("places", np.uint16, (CANVAS.itemsize,))])
_AT_ONCE = 4  # The entries that are listed without a branch.


def array_shapes(rules: Ruleset, width: int, layout: Layout | None = None) -> dict[str, Any]:
    """Give the shapes of a network's arrays, for the game's facts or a channels-last `layout`."""
    if layout:
        rows = {"facts": layout.size + rules.num_actions, "heads": _VALUES + MAX_PLAYERS}
        rows |= {"mover": width, "context": width}
    elif hooks.is_supplied("describe", rules.board.dtype):
        rows = {"facts": rules.fact_count, "heads": _VALUES + rules.players}
        rows |= dict.fromkeys(_MATRICES, width)
    else:
        raise rules.lacks('planes="raw", or else the hook describe')
    return {name: (number, width) for name, number in rows.items()}


def packed(arrays: Mapping[str, Array], layout: Layout | None = None) -> Array:
    """All weights as rows × blocks: the heads, the matrices and the facts, padded with zeros."""
    facts, inputs, size = arrays["facts"], _FACTS, 0
    if layout:
        is_raw, picked, size = layout.picking
        painted = np.zeros((size + 1, facts.shape[1]), np.float32)
        painted[picked] = facts[: layout.size] / ON
        facts = np.concatenate([painted[:size], facts[layout.size :]])
        inputs = _RAW_PLANES if is_raw else _ALL_PLANES
    blocks = -(-(width := facts.shape[1]) // LANES)
    starts = [0, *(_FIRST_MATRIX + k * blocks * LANES for k in range(len(_MATRICES) + 1))]
    network = aligned_zeros((starts[-1] + len(facts)) * blocks, BLOCK).reshape(-1, blocks)
    rows, parts = network.view(np.float32), {**arrays, "facts": facts}
    rows[_INPUTS, :2] = inputs, size
    for start, name in zip(starts, ("heads", *_MATRICES, "facts"), strict=True):
        if name in parts:
            scale = 1 / (len(arrays["heads"]) - _VALUES - 1) if name == "others" else 1
            rows[start : start + len(parts[name]), :width] = scale * parts[name]
    return network


@kernel
def _first_fact(network: Array) -> int:
    return _FIRST_MATRIX + len(_MATRICES) * LANES * network.shape[1]


@kernel
def _add_list(sums: Struct, facts: Struct, number: int, network: Array, block: int) -> None:
    first = _first_fact(network)
    for index in range(unsigned(facts.bounds[number]), unsigned(facts.bounds[number + 1])):
        add_block(sums, network[unsigned(first + facts.rows[index]), block])


@kernel
def _add_product(sums: Struct, layer: Array, matrix: int, network: Array, block: int) -> None:
    for part in range(network.shape[1]):
        first = unsigned(_FIRST_MATRIX + (matrix * network.shape[1] + part) * LANES)
        for lane in each(float_vectors.positive_lanes(layer[part])):
            add_scaled(sums, network[first + lane, block], layer[part].lanes[lane])


@kernel
def _list_entries(levels: Array, size: int, places: Array) -> int:
    """List the places of the nonzero levels, and count them. Those from `size` on are zero."""
    listed = 0
    for start in range(0, size, 64):
        left, at = nonzero_bytes(levels, start), listed
        listed += count(left)
        while True:
            for index in range(_AT_ONCE):
                places[unsigned(at + index)] = start + lowest_cell(left)
                left &= left - 1
            at += _AT_ONCE
            if not left:
                break
    return listed


def _judge_planes(board: Board, position: Position, network: Array, output: Struct) -> None:
    levels, places = scratch(CANVAS).bytes, scratch(_ENTRIES).places
    layers, sums, context = scratch(_LAYERS), scratch(BLOCK), scratch(BLOCK)
    size, first = unsigned(int(network[_INPUTS, 0].lanes[1])), _first_fact(network)
    if network[_INPUTS, 0].lanes[0] == _RAW_PLANES:
        hooks.paint_raw(board, position, mover(position), levels[:size])
    else:
        hooks.paint(board, position, mover(position), levels[:size])
    fill(levels[size : size + 64], 0)
    listed = _list_entries(levels, size, places)
    fill(output, 0)
    for block in range(network.shape[1]):
        fill(sums, 0)
        for index in range(listed):
            place = unsigned(places[index])
            add_scaled(sums, network[unsigned(first + place), block], np.float32(levels[place]))
        rectify(sums)
        overwrite(layers.mover[block], sums)
    for block in range(network.shape[1]):
        fill(sums, 0)
        _add_product(sums, layers.mover, 0, network, block)
        rectify(sums)
        overwrite(layers.whole[block], sums)
        for later in range(board.players):
            output.values[later] += dot(sums, network[_VALUES + later, block])
    for block in range(network.shape[1]):
        fill(context, 0)
        _add_product(context, layers.whole, 2, network, block)
        for index in range(position.num_legal):
            overwrite(sums, context)
            add_block(sums, network[unsigned(first + size + legal_action(position, index)), block])
            rectify(sums)
            output.logits[index] += dot(sums, network[_LOGIT, block])


def _judge_facts(board: Board, position: Position, network: Array, output: Struct) -> None:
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


_on_facts = chosen_kernel(lambda *_: _judge_facts, hook=True)
_on_planes = chosen_kernel(lambda *_: _judge_planes, hook=True)


def _judge_either(board: Board, position: Position, network: Array, output: Struct) -> None:
    if network[_INPUTS, 0].lanes[0] == _FACTS:
        _on_facts(board, position, network, output)
    else:
        _on_planes(board, position, network, output)


judge = chosen_kernel(
    lambda board, *_: _judge_either if hooks.is_supplied("describe", board) else _judge_planes,
    hook=True,
)
"""Write the network's `OUTPUT` for a position."""


@kernel
def policy_action(
    board: Board, position: Position, network: Array, stream: Struct, sample: bool
) -> int:
    """The action that the network's policy plays, by itself."""
    output = scratch(OUTPUT)
    judge(board, position, network, output)
    return _chosen(position, output.logits, stream, sample)


@kernel
def _chosen(position: Position, logits: Array, stream: Struct, sample: bool) -> int:
    """Draw a legal action by its logit, or take the likeliest, which of equals is the lowest.

    The logits are in the order of the position's legal actions. Sampling overwrites them.
    """
    best, highest = legal_action(position, 0), logits[0]
    for index in range(1, position.num_legal):
        action, logit = legal_action(position, index), logits[index]
        if logit > highest or (logit == highest and action < best):
            best, highest = action, logit
    if sample:
        total = np.float32(0)
        for index in range(position.num_legal):
            logits[index] = total = total + np.exp(logits[index] - highest)
        drawn = total * fraction(stream)
        for index in range(position.num_legal):
            if drawn < logits[index]:
                return legal_action(position, index)
    return best


@entry
def choose_each(positions: Array, logits: Array, streams: Array, sample: bool, out: Array) -> None:
    """Choose in the same way from any other network's logits, with a row for each position."""
    for i in range(len(positions)):
        out[i] = _chosen(positions[i], logits[i], streams[i], sample)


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
