"""Rulesets by name and options, as users and files give them."""

import functools
from collections.abc import Mapping
from typing import Any

from sackson_envs.base import old_rulings
from sackson_envs.base.checks import brief, one_of, require_format
from sackson_envs.base.errors import InvalidFileError, InvalidOptionError
from sackson_envs.base.pickling import PICKLE_FORMAT
from sackson_envs.engine.position import MAX_PLANE_BYTES, MAX_PLAYERS
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.engine.trial import try_out
from sackson_envs.jit.fingerprint import is_outside
from sackson_envs.jit.stores import FEWEST_LEVELS

RULESETS: dict[str, type[Ruleset]] = {}
"""Every game by name. `sackson_envs.games` fills it."""


def find_ruleset(name: object, options: object) -> Ruleset:
    ruleset = RULESETS[one_of("The game", name, RULESETS)]
    if not isinstance(options, Mapping):
        raise InvalidOptionError(f"The options must be a dict, not {brief(options)}.")
    known = [option.name for option in ruleset.known_options]
    for given in options:
        if given not in known:
            offer = f"Its options are {', '.join(known)}." if known else "It has no options."
            raise InvalidOptionError(f"{ruleset.name} has no option {brief(given)}. {offer}")
    values = {o.name: o.checked(options.get(o.name, o.default)) for o in ruleset.known_options}
    quiet = [o.name for o in ruleset.known_options if o.is_quiet and values[o.name] == o.default]
    return _build(ruleset, **{name: value for name, value in values.items() if name not in quiet})


def stored_ruleset(name: object, options: object) -> Ruleset:
    """Find the ruleset for a name and options that were read from a file or a pickle."""
    return find_ruleset(name, old_rulings.spelled_out(name, options))


def pickled_ruleset(version: object, name: str, options: dict[str, Any]) -> Ruleset:
    require_format("The pickle's format", version, PICKLE_FORMAT, InvalidFileError)
    return stored_ruleset(name, options)


@functools.lru_cache(maxsize=64)
def _build(ruleset: type[Ruleset], **options: Any) -> Ruleset:
    rules = ruleset(**options)
    if rules.players > MAX_PLAYERS or max(rules.plane_size, rules.num_actions) > MAX_PLANE_BYTES:
        raise InvalidOptionError(f"{rules.name} is larger than the engine has room for.")
    if rules.plane_size < FEWEST_LEVELS:
        raise InvalidOptionError(f"{rules.name} needs planes of {FEWEST_LEVELS} values or more.")
    rules.board["stamp"] = rules.stamp
    rules.board["plane_size"] = rules.plane_size
    if is_outside(ruleset.__module__):
        try_out(rules)
    return rules
