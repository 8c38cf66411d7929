"""The `greedy` bot."""

import numpy as np

from sackson_envs.base.types import Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.position import legal_action
from sackson_envs.engine.random_streams import below
from sackson_envs.engine.rewards import PER_PLAYER, turn_into_leads, write_standings
from sackson_envs.jit.compiler import kernel
from sackson_envs.jit.scratch import copy_of, overwrite, scratch


@kernel
def greedy_action(board: Board, position: Position, stream: Struct) -> int:
    """The action after which the mover leads by most, before any throw. Ties fall at random."""
    trial, leads = copy_of(position), scratch(PER_PLAYER).values[: board.players]
    best, best_lead, ties = 0, -np.inf, 0
    for index in range(position.num_legal):
        overwrite(trial, position)
        hooks.play(board, trial, legal_action(position, index))
        write_standings(board, trial, leads)
        turn_into_leads(leads)
        if leads[position.player] > best_lead:
            best_lead, ties = leads[position.player], 0
        if leads[position.player] == best_lead:
            ties += 1
            if below(stream, ties) == 0:
                best = index
    return legal_action(position, best)
