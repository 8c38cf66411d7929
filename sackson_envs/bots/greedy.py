"""The `greedy` bot."""

import numpy as np

from sackson_envs.base.types import Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.position import MAX_LEGAL, MAX_PLAYERS, legal_action, mover
from sackson_envs.engine.random_streams import below
from sackson_envs.engine.rewards import lead_of
from sackson_envs.jit.compiler import kernel
from sackson_envs.jit.scratch import copy_of, scratch

_FORESEEN = np.dtype([("standings", np.float64, (MAX_LEGAL, MAX_PLAYERS))], align=True)


@kernel
def greedy_action(board: Board, position: Position, stream: Struct) -> int:
    """The action after which the mover leads by most, before any throw. Ties fall at random."""
    standings = scratch(_FORESEEN).standings
    hooks.foresee(board, position, standings)
    best, best_lead, ties = 0, -np.inf, 0
    for index in range(position.num_legal):  # Without branches, which a CPU could not foresee.
        lead = lead_of(standings[index][: board.players], mover(position))
        tied, drawing = lead >= best_lead, copy_of(stream)
        ties, best_lead = ties * (lead <= best_lead) + tied, max(best_lead, lead)
        best += (index - best) * (tied & (below(drawing, ties) == 0))
        stream.state += (drawing.state - stream.state) * np.uint64(tied)
    return legal_action(position, best)
