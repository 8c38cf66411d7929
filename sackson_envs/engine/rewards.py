"""Rewards: from the final scores, from shaping on the way, and for a forfeit."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sackson_envs.base.checks import flag, one_of
from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.position import MAX_PLAYERS, TERMINATED
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import entry, kernel, quick_entry
from sackson_envs.jit.scratch import fill, scratch, struct_dtype

MODES = ("margin", "outcome", "score")
MARGIN, OUTCOME, SCORE = range(3)
NOBODY = -1

PAYOFF = struct_dtype(lowest=np.float64, mode=np.int8, shaping=np.bool_, forfeit=np.bool_)
# One game's shaping so far: each player's last potential, and the sum of what was paid.
SHAPING_STATE = struct_dtype(potential=("f8", MAX_PLAYERS), paid=("f8", MAX_PLAYERS))
NOTES = struct_dtype(words=(np.int64, (MAX_PLAYERS, hooks.NOTE_WORDS)))  # For `noted_standing`.
PER_PLAYER = struct_dtype(values=(np.float64, MAX_PLAYERS))


def checked_payoff(rules: Ruleset, reward: object, shaping: object, illegal: object) -> Array:
    """A user's reward options, checked, as the struct that compiled code reads."""
    mode = MODES.index(one_of("reward", reward, MODES))
    forfeit = one_of("illegal", illegal, ("forfeit", "raise")) == "forfeit"
    lowest = (rules.lowest_margin, -1.0, 0.0)[mode]
    return np.array([(lowest, mode, flag("shaping", shaping), forfeit)], PAYOFF)


@kernel
def _total(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@kernel
def _lead(value: float, total: float, players: int) -> float:
    return value - (total - value) / (players - 1)


@kernel
def lead_of(values: Array, player: int) -> float:
    """A player's lead over the mean of the others."""
    return _lead(values[player], _total(values), len(values))


@kernel
def _turn_into_leads(values: Array, unit: float) -> None:
    """Replace each value by its lead, counted in that unit."""
    total = _total(values)
    for player in range(len(values)):
        values[player] = _lead(values[player], total, len(values)) / unit


@kernel
def turn_into_shares(scores: Array) -> int:
    """Replace each score by its share of the win. Returns the number of winners."""
    best, winners = scores[0], 0
    for value in scores:
        best = max(best, value)
    for value in scores:
        winners += value == best
    for player in range(len(scores)):
        scores[player] = (scores[player] == best) / winners
    return winners


@kernel
def write_scores(board: Board, position: Position, values: Array) -> None:
    for player in range(len(values)):
        values[player] = hooks.score(board, position, player)


@kernel
def _final_rewards(board: Board, position: Position, mode: int, values: Array) -> None:
    write_scores(board, position, values)
    if mode == MARGIN:
        _turn_into_leads(values, board.margin_unit)
    elif mode == OUTCOME:
        losers = len(values) - turn_into_shares(values)
        for player in range(len(values)):
            values[player] = (values[player] or -1 / losers) if losers else 0.0


@kernel
def _potentials(board: Board, position: Position, mode: int, notes: Any, values: Array) -> None:
    """The standings, on the scale of the final reward."""
    words = scratch(NOTES).words if notes is None else notes.words
    if notes is None:
        fill(words[: len(values)], 0)
    for player in range(len(values)):
        values[player] = hooks.noted_standing(board, position, player, words[player])
    if mode != SCORE:
        _turn_into_leads(values, board.margin_unit if mode == MARGIN else board.clear_lead)


@kernel
def begin_shaping(board: Board, position: Position, payoff: Struct, shaping_state: Struct) -> None:
    """Begin a game's shaping at this position."""
    if shaping_state is not None:  # noqa: SIM102 (Numba drops the branch only if this test stands alone)
        if payoff.shaping:
            potentials = shaping_state.potential[: board.players]
            _potentials(board, position, payoff.mode, None, potentials)
            fill(shaping_state.paid, 0)


@kernel
def pay(
    board: Board,
    position: Position,
    payoff: Struct,
    shaping_state: Struct,
    notes: Any,
    offender: int,
    rewards: Array,
) -> None:
    """Write each player's reward since the last call. `offender` forfeits, unless it is `NOBODY`.

    The last payment takes back all shaping, so a game's return is its final reward. A truncation
    takes nothing back. A learner adds its estimate of the rewards to come there, and that estimate
    already expects the shaping to be taken back at the end.
    Without shaping, `shaping_state` may be `None`. `notes` are `None`, or the game's `NOTES`.
    """
    values = scratch(PER_PLAYER).values[: board.players]
    if offender == NOBODY and position.status != TERMINATED:
        if shaping_state is not None:  # noqa: SIM102
            if payoff.shaping:
                _potentials(board, position, payoff.mode, notes, values)
                for player in range(board.players):
                    rewards[player] = gain = values[player] - shaping_state.potential[player]
                    shaping_state.potential[player] = values[player]
                    shaping_state.paid[player] += gain
                return
        fill(rewards, 0)
        return
    for player in range(board.players):
        values[player] = payoff.lowest if player == offender else 0.0
    if position.status == TERMINATED:
        _final_rewards(board, position, payoff.mode, values)
    for player in range(board.players):
        paid = 0.0 if shaping_state is None else shaping_state.paid[player]
        rewards[player] = values[player] - paid


@quick_entry
def begin_shaping_one(
    boards: Array, positions: Array, payoff: Array, shaping_states: Array
) -> None:
    begin_shaping(boards[0], positions[0], payoff[0], shaping_states[0])


@quick_entry
def pay_one(
    boards: Array, positions: Array, payoff: Array, shaping: Any, offender: int, rewards: Array
) -> None:
    shaping_state = None if shaping is None else shaping[0]
    pay(boards[0], positions[0], payoff[0], shaping_state, None, offender, rewards)


def win_shares(scores: ArrayLike) -> Array:
    """Along the last axis, which is the players': 1 for a sole winner, and shared in a tie."""
    shares = np.array(scores, np.float64, order="C")
    _share_wins(shares.reshape(-1, shares.shape[-1]))
    return shares


@entry
def _share_wins(scores: Array) -> None:
    for game in range(len(scores)):
        turn_into_shares(scores[game])
