"""Positions as dicts: their header, and the checks that all games' readers share."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sackson_envs.base.checks import brief, require_format, require_keys, squeezed
from sackson_envs.base.errors import InvalidPositionError, raising_as
from sackson_envs.base.files import read_json
from sackson_envs.base.types import Array
from sackson_envs.engine.catalog import RULESETS, find_ruleset, stored_ruleset
from sackson_envs.engine.ruleset import Ruleset


def position_dict(rules: Ruleset, fields: dict[str, Any]) -> dict[str, Any]:
    """A position as JSON data, from what the game's rules write of it."""
    header = {"format": rules.position_format, "game": rules.name, "options": dict(rules.options)}
    return header | fields


def read_position(data: object) -> tuple[Ruleset, Array]:
    """The rules and the struct of a position's dict, or of a JSON file of one."""
    if isinstance(data, str | os.PathLike):
        if not os.path.isfile(data):
            raise InvalidPositionError(
                f"A position is a dict or a JSON file of one, and there is no file {brief(data)}."
            )
        data = read_json(data)
    if not isinstance(data, Mapping):
        raise InvalidPositionError(f"A position is a dict, as to_dict gives, not {brief(data)}.")
    name = data.get("game")
    named = RULESETS.get(squeezed(name)) if isinstance(name, str) else None
    newest = max(each.position_format for each in ([named] if named else RULESETS.values()))
    found = require_format(
        "The position's format", data.get("format"), newest, InvalidPositionError
    )
    with raising_as(InvalidPositionError):
        rules = (find_ruleset if found == newest else stored_ruleset)(name, data.get("options", {}))
        keys = ("format", "game", "options", *rules.position_keys)
        require_keys("The position", data, keys, InvalidPositionError)
        return rules, rules.read(data)


def items(name: str, value: object, length: int) -> Sequence[Any]:
    value = value.tolist() if isinstance(value, np.ndarray) else value  # As pandas gives a list.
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
