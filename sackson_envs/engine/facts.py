"""What a game tells a sparse network about a position: lists of facts, as in an NNUE.

A fact is the number of a row of weights. There is one list for each player, the mover first, and
then one for each legal action, in the order of the position's own list.
"""

import itertools

import numpy as np

from sackson_envs.base.types import Struct
from sackson_envs.engine.position import MAX_LEGAL, MAX_PLAYERS
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import struct_dtype

MOST_FACTS = 3072  # THRUST's bound is 33 actions of 86 facts, and 2 players of 82.
ILLEGAL = -1e9  # The logit of an action that is not legal. Finite, so that 0 times it is 0.
FACTS = struct_dtype(
    count=np.int64,
    lists=np.int64,
    leads=(np.float32, MAX_PLAYERS),  # For each player. About 1 where a win is likely.
    bounds=(np.int16, 1 + MAX_PLAYERS + MAX_LEGAL),  # Where each list begins and ends.
    rows=(np.int16, MOST_FACTS),
)


def first_rows(*sizes: int, start: int = 0) -> list[int]:
    """The first row of each of some kinds of fact, and the row after the last."""
    return list(itertools.accumulate(sizes, initial=start))


@kernel
def begin(facts: Struct) -> None:
    facts.count = facts.lists = facts.bounds[0] = 0


@kernel
def note(facts: Struct, row: int) -> None:
    facts.rows[unsigned(facts.count)] = row
    facts.count += 1


@kernel
def end_list(facts: Struct) -> None:
    facts.lists += 1
    facts.bounds[unsigned(facts.lists)] = facts.count


@kernel
def graded(value: int, grades: int) -> int:
    """The nearest number from 0 to `grades - 1`."""
    return min(max(value, 0), grades - 1)
