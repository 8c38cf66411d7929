"""The rulings of PASSAGE that stored data means when it names none."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from sackson_envs.base.checks import squeezed

_UNNAMED = {"at_limit": "truncate", "masters": "blocking", "skill_dice": "shared"}
_IDS = ("sackson/Passage-v0", "sackson/Passage-v1")
_SPIEL_PARAMETERS = {"board", "edges", "max_rounds", "players", "reward", "variant"}


def spelled_out(game: object, options: Any) -> Any:
    """Add the rulings that stored options leave out. Bad arguments are left for the caller."""
    is_passage = isinstance(game, str) and squeezed(game) == "passage"
    if is_passage and isinstance(options, Mapping) and "masters" not in options:
        return _UNNAMED | dict(options)
    return options


def for_starts(game: object, options: Any, starts: object) -> Any:
    """Spell out the options of a saved spec whose `starts` are in format 1, so that those fit."""
    first = starts[0] if isinstance(starts, list) and starts else starts
    is_old = isinstance(first, Mapping) and first.get("format") == 1
    return spelled_out(game, options) if is_old else options


def is_old_spec(spec: Any) -> bool:
    """Whether a Gymnasium spec was saved for PASSAGE before specs named its rulings.

    The arguments of such a spec are those of a direct call, so only its id tells the two apart.
    """
    return spec is not None and spec.id in _IDS and "masters" not in spec.kwargs


def spiel_parameters(game: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Spell out the rulings of a game that OpenSpiel has stored, and leave a user's as they are.

    A stored game names every parameter that it had. OpenSpiel lists the given parameters in the
    order of the alphabet, and then the defaults.
    """
    names = list(parameters)
    count = next((k for k, (a, b) in enumerate(pairwise(names), 1) if a > b), len(names))
    given = {name: parameters[name] for name in names[:count]}
    is_stored = given.keys() >= _SPIEL_PARAMETERS
    return parameters | spelled_out(game, given) if is_stored else parameters
