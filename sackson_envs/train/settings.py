"""A run's settings as its files hold them, and what becomes of them when the run resumes."""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from sackson_envs.base.checks import brief, real_number, whole_number
from sackson_envs.base.errors import InvalidFileError, InvalidOptionError, SacksonError
from sackson_envs.base.files import parse_json
from sackson_envs.base.types import Array
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import start_pool
from sackson_envs.train.rollouts import opposing_bots

Check = Callable[[str, Any], Any]
"""From a setting's name and a user's value to the checked value."""


def whole(low: int, high: int) -> Check:
    return lambda name, value: whole_number(name, value, low, high)


def real(low: float, high: float) -> Check:
    return lambda name, value: real_number(name, value, low, high)


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def checked_starts(game: Game, starts: object) -> Positions | None:
    """With their legal actions in the order that they will have when they are read again."""
    if starts is None:
        return None
    return Positions(game, game.rules.unpack(game.rules.pack(start_pool(game, starts).array)))


def _label(starts: Positions | None) -> str | None:
    """What stands for a pool of starts in a header."""
    if starts is None:
        return None
    digest = hashlib.sha256()

    def add(fields: Any) -> None:
        for name in sorted(fields):
            part = fields[name]
            add(part) if isinstance(part, dict) else digest.update(part.tobytes())

    add(starts.game.rules.pack(starts.array))
    return f"{len(starts)} positions, {digest.hexdigest()[:12]}"


def written(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON data."""
    return json.loads(json.dumps({**settings, "starts": _label(settings["starts"])}))


def written_starts(starts: Positions | None) -> dict[str, Array]:
    """A checkpoint's array of their JSON, if the game can write its positions."""
    if starts is None or not starts.game.rules.position_keys:
        return {}
    text = json.dumps([state.to_dict() for state in starts], separators=(",", ":"))
    return {"starts": np.frombuffer(text.encode(), np.uint8)}


def read(header: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Those of the names that a header has."""
    if not isinstance(found := header.get("settings"), dict):
        raise InvalidOptionError(f"settings must be a dict, not {brief(found)}.")
    return {name: value for name, value in found.items() if name in names}


def revived(
    game: Game, found: Mapping[str, Any], header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> dict[str, Any]:
    """Some settings of a checkpoint, as a user would give them."""
    try:
        if "opponents" in found:
            opposing_bots(game, None if header.get("own_opponents") else found["opponents"])
    except SacksonError:
        raise InvalidOptionError(
            f"its opponents, {brief(found['opponents'])}, cannot be made from their names. "
            "Give them again, as opponents=."
        ) from None
    if found.get("starts") is None:
        return dict(found)
    if "starts" not in arrays:
        raise InvalidOptionError("it lacks the run's starts. Give them again, as starts=.")
    starts = parse_json(arrays["starts"].tobytes(), "The list of starts")
    if not isinstance(starts, list) or not all(isinstance(each, dict) for each in starts):
        raise InvalidOptionError(f"starts must be a list of positions, not {brief(starts)}.")
    return {**found, "starts": starts}


def require_same(where: object, run: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Refuse a value that differs from the one with which the run began."""
    names = [name for name in given if run.get(name, given[name]) != given[name]]
    if differences := [f"{k}={brief(run[k])}, not {brief(given[k])}" for k in names]:
        raise InvalidFileError(
            f"{where} holds a run with {', and '.join(differences)}. To begin a changed run from "
            "its weights, give this file as start= (or --start), and choose another checkpoint."
        )
