"""Giving rewards to the decisions that earned them, when seats share one line of play."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sackson_envs.base.checks import as_array, real_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import Array
from sackson_envs.engine.rewards import win_shares


def advantages(
    seats: ArrayLike,
    rewards: ArrayLike,
    ends: ArrayLike,
    values: ArrayLike,
    discount: float = 0.99,
    gae_lambda: float = 0.95,
    last_values: ArrayLike | None = None,
) -> Array:
    """Generalised advantage estimates along each seat's own decisions.

    A decision earns all that its seat is paid until that seat decides again, whoever moves in
    between. The advantages plus the values are the targets for the values.

    Args:
        seats: Time × games: the player who moved, or -1 for a move not to learn from.
        rewards: Time × games × players: what each move paid to each seat.
        ends: Time × games: whether the move ended its game, in any way.
        values: Time × games: the mover's value before each move. It may also be flat, with an
            entry for each move to learn from, in the order of `seats`.
        discount: It applies from one of a seat's turns to its next, and not within a turn.
        gae_lambda: From 0, which trusts the next decision's value, to 1, which trusts only rewards.
        last_values: Games × players: each seat's value after the last move.

    Returns:
        Float32 in the shape of `values`. A move not to learn from gets NaN. Without `last_values`,
        so does a seat's last decision in a game that goes on.

    Raises:
        InvalidOptionError: If the shapes do not fit each other, or a number is out of range.
    """
    rewards = _numbers("rewards", rewards, [], "time × games × players")
    shape, players = rewards.shape[:2], rewards.shape[2]
    seats = _numbers("seats", seats, [shape], "time × games")
    if seats.dtype.kind not in "iu" or not np.all((seats >= -1) & (seats < players)):
        raise InvalidOptionError(f"seats must be integers from -1 to {players - 1}.")
    ends, own = _numbers("ends", ends, [shape], "time × games") != 0, seats >= 0
    values = _numbers("values", values, [shape, (int(own.sum()),)], "time × games")
    discount = real_number("discount", discount, 0, 1)
    gae_lambda = real_number("gae_lambda", gae_lambda, 0, 1)

    worth, result = np.zeros(shape, np.float32), np.full(shape, np.nan, np.float32)
    worth[own] = values if values.ndim == 1 else values[own]
    paid = np.zeros(rewards.shape[1:], np.float32)
    ahead = np.full_like(paid, np.nan)  # The value of each seat's next decision, plus its trace.
    if last_values is not None:
        ahead[:] = _numbers("last_values", last_values, [paid.shape], "games × players")
    for t in reversed(range(len(seats))):
        paid[ends[t]] = ahead[ends[t]] = 0
        paid += rewards[t]
        games = np.flatnonzero(own[t])
        movers = games, seats[t, games]
        turn_goes_on = t + 1 < len(seats) and seats[t + 1, games] == seats[t, games]
        later = np.where(turn_goes_on, 1, discount) * ahead[movers]
        result[t, games] = paid[movers] + later - worth[t, games]
        ahead[movers] = worth[t, games] + gae_lambda * np.nan_to_num(result[t, games])
        paid[movers] = 0
    return result[own] if values.ndim == 1 else result


def _numbers(name: str, value: Any, shapes: list[tuple[int, ...]], axes: str) -> Array:
    array = as_array(value.detach() if hasattr(value, "detach") else value, f"{name} is no array")
    if array.dtype.kind not in "biuf" or (array.shape not in shapes if shapes else array.ndim != 3):
        raise InvalidOptionError(
            f"{name} must be numbers of the shape {axes}{f', {shapes[0]}' if shapes else ''}, "
            f"not {array.dtype} of the shape {array.shape}."
        )
    return array


def value_targets(
    seats: Array, values: Array, rewards: Array, ends: Array, value_lambda: float
) -> Array:
    """Each player's chance to win, from the searches that follow a position and its game's result.

    The arrays are time × games. `rewards` are those of `reward="outcome"`, by seat. `values` and
    the result have the mover first. With a `value_lambda` of 1, only a game's result counts.
    Values of NaN, for an opponent's move, are passed over.
    """
    players = np.arange(values.shape[2])
    by_seat = np.take_along_axis(values, (players - seats[..., None]) % len(players), axis=2)
    results, later = win_shares(rewards), by_seat[-1]
    for t in reversed(range(len(seats))):
        later = np.where(ends[t, :, None], results[t], later)
        blend = by_seat[t] + value_lambda * (later - by_seat[t])
        by_seat[t] = later = np.where(np.isnan(blend), np.fmax(by_seat[t], later), blend)
    return np.take_along_axis(by_seat, (players + seats[..., None]) % len(players), axis=2)
