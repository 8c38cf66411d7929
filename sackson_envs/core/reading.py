"""Checks that the readers of all games' positions share."""

from collections.abc import Mapping, Sequence
from typing import Any

from sackson_envs.core.checks import brief, one_of, squeezed, whole_number
from sackson_envs.core.errors import InvalidPositionError


def number(name: str, value: object, low: int, high: int) -> int:
    return whole_number(name, value, low, high, InvalidPositionError)


def phase(value: object, phases: Sequence[str]) -> int:
    return phases.index(one_of("phase", value, phases, InvalidPositionError))


def items(name: str, value: object, length: int) -> Sequence[Any]:
    if not isinstance(value, list | tuple) or len(value) != length:
        raise InvalidPositionError(f"{name} must be a list of {length}, not {brief(value)}.")
    return value


def cell(name: str, value: object, cells: Mapping[str, int]) -> int:
    """The number of a cell that `name` refers to."""
    if not isinstance(value, str) or (found := cells.get(squeezed(value))) is None:
        first, *_, last = cells
        raise InvalidPositionError(
            f"{name} names {brief(value)}, which is not on the board ({first} to {last})."
        )
    return found


def by_cell(name: str, value: object, cells: Mapping[str, int]) -> dict[int, Any]:
    """A dict with cells' names as keys, keyed by their numbers instead."""
    if not isinstance(value, Mapping):
        raise InvalidPositionError(f"{name} must be a dict keyed by cell, not {brief(value)}.")
    found: dict[int, Any] = {}
    for key, item in value.items():
        if (at := cell(name, key, cells)) in found:
            raise InvalidPositionError(f"{name} names {squeezed(key)} twice.")
        found[at] = item
    return found


def require_fit(fits: object, phase: str, reason: str) -> None:
    if not fits:
        raise InvalidPositionError(f"The phase {phase!r} does not fit the position: {reason}.")
