"""Giving rewards to the decisions that earned them, when seats share one line of play."""

import numpy as np

from sackson_envs.base.types import Array
from sackson_envs.engine.rewards import win_shares


def advantages(
    seats: Array, rewards: Array, ends: Array, values: Array, discount: float, gae_lambda: float
) -> Array:
    """Generalised advantage estimates along each seat's own decisions.

    `seats` (time × games) has the mover, or -1 for a move not to learn from. `rewards` is time ×
    games × players, and `ends` marks the moves that ended a game. `values` and the result have an
    entry for each move to learn from, in the order of `seats`.

    A decision earns all that its seat is paid until that seat decides again, whoever moves in
    between. The discount applies between turns, not within one. A seat's last decision in a game
    that goes on has nothing to be measured against, and gets NaN.
    """
    worth, result = np.zeros(seats.shape, np.float32), np.zeros(seats.shape, np.float32)
    worth[seats >= 0] = values
    paid = np.zeros(rewards.shape[1:], np.float32)
    ahead = np.full_like(paid, np.nan)  # The value of each seat's next decision, plus its trace.
    for t in reversed(range(len(seats))):
        paid[ends[t]] = ahead[ends[t]] = 0
        paid += rewards[t]
        games = np.flatnonzero(seats[t] >= 0)
        movers = games, seats[t, games]
        turn_goes_on = seats[min(t + 1, len(seats) - 1), games] == seats[t, games]
        later = np.where(turn_goes_on, 1, discount) * ahead[movers]
        result[t, games] = paid[movers] + later - worth[t, games]
        ahead[movers] = worth[t, games] + gae_lambda * np.nan_to_num(result[t, games])
        paid[movers] = 0
    return result[seats >= 0]


def value_targets(
    seats: Array, values: Array, rewards: Array, ends: Array, value_lambda: float
) -> Array:
    """Each player's chance to win, from the searches that follow a position and its game's result.

    The arrays are time × games. `rewards` are those of `reward="outcome"`, by seat. `values` and
    the result have the mover first. With a `value_lambda` of 1, only a game's result counts.
    """
    players = np.arange(values.shape[2])
    by_seat = np.take_along_axis(values, (players - seats[..., None]) % len(players), axis=2)
    results, later = win_shares(rewards), by_seat[-1]
    for t in reversed(range(len(seats))):
        later = np.where(ends[t, :, None], results[t], later)
        by_seat[t] = later = by_seat[t] + value_lambda * (later - by_seat[t])
    return np.take_along_axis(by_seat, (players + seats[..., None]) % len(players), axis=2)
