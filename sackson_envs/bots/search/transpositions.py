"""The transposition table: bounds on the values of positions that a search has met.

An entry tells its position by a 64-bit hash or, for a proof, by the whole of its `identity`, so
that a collision costs time and cannot change a result. Values count from the position's lead.
"""

from typing import Any

import numpy as np

from sackson_envs.base.limits import MAX_TABLE_BYTES
from sackson_envs.base.types import Array, Struct
from sackson_envs.engine import hooks
from sackson_envs.jit.compiler import kernel, quick_entry, unsigned
from sackson_envs.jit.scratch import overwrite

INFINITY = 32_000
PROVEN = 30_000  # The depth of an entry whose search met no horizon.
_SMALLEST = 256


def new_table(words: int, entries: int) -> Array:
    """An empty table of about that size, within the limit. One word stands for a hash."""
    fields = [(name, np.int16) for name in ("lower", "upper", "depth")]
    dtype = np.dtype([("words", np.uint64, (words,)), *fields, ("action", np.int16)])
    most = min(max(entries, _SMALLEST), MAX_TABLE_BYTES // dtype.itemsize)
    return np.zeros(1 << most.bit_length() - 1, dtype)


@quick_entry
def identity_size(boards: Array, positions: Array) -> int:
    return len(hooks.identity(boards[0], positions[0]))


@kernel
def _holds(entry: Struct, words: Any, hashed: Struct) -> bool:
    if len(entry.words) == 1:
        return entry.words[0] == hashed
    differences = np.uint64(0)
    for index in range(len(words)):
        differences |= entry.words[index] ^ words[index]
    return not differences


@kernel
def find(table: Array, words: Any, hashed: Struct) -> int:
    """The position's entry, which is one of a pair, or else -1."""
    slot = unsigned(hashed & np.uint64(len(table) - 1))
    if _holds(table[slot], words, hashed):
        return slot
    return slot ^ 1 if _holds(table[slot ^ 1], words, hashed) else -1


@kernel
def remember(
    table: Array, words: Any, hashed: Struct, bounds: Any, depth: int, action: int
) -> None:
    """Store a position's bounds. A new one moves the first entry of its pair to the second."""
    slot, (lower, upper) = find(table, words, hashed), bounds
    if slot < 0:
        slot = unsigned(hashed & np.uint64(len(table) - 1))
        overwrite(table[slot ^ 1], table[slot])
        for index in range(len(table[slot].words)):
            table[slot].words[index] = hashed if len(table[slot].words) == 1 else words[index]
    elif table[slot].depth == depth == PROVEN:
        lower, upper = max(lower, table[slot].lower), min(upper, table[slot].upper)
    entry = table[unsigned(slot)]
    entry.lower, entry.upper, entry.depth, entry.action = lower, upper, depth, action
