"""Finding solved THRUST endgames, for the exam and for puzzles."""

import random
from collections.abc import Sequence
from typing import Any

from sackson_envs.bots.analysis import solve
from sackson_envs.bots.specs import bot
from sackson_envs.core.game import game
from sackson_envs.core.state import State


def find_endgame(
    players: Sequence[str], pieces: range, fewest: int, most: int, seed: int, moves: int = 2
) -> dict[str, Any] | None:
    """Look for an endgame in the seed's game, and return its `position`, `margins` and `nodes`.

    Each seat gets one of the `players`, so that not only good play leads to endgames. One is kept
    if it has that many pieces, a proof of `fewest` to `most` nodes, and at least so many
    `moves`, whose margins are not all equal.
    """
    rng, state = random.Random(seed), game("thrust").new(seed)
    bots, wanted = [bot(rng.choice(players), seed + seat) for seat in range(2)], rng.choice(pieces)
    while _count(state) > wanted or len(state.legal_actions()) < moves:
        if state.over:
            return None
        state.apply(bots[state.player].act(state))
    solution = solve(state, most) if _count(state) in pieces else None
    if solution is None or solution.nodes < fewest or len(set(solution.margins.values())) < 2:
        return None
    margins = {state.action_name(action): margin for action, margin in solution.margins.items()}
    return {"position": state.to_dict(), "margins": margins, "nodes": solution.nodes}


def _count(state: State) -> int:
    """Count the pieces on the board. `to_dict` would take longer than the bots do."""
    return sum(army.bit_count() for army in state.array["armies"][0].tolist())
