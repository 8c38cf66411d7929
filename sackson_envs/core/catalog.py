"""Games and positions by name."""

import functools
import os
from collections.abc import Mapping
from typing import Any

from sackson_envs.core import chance
from sackson_envs.core.checks import brief, one_of, require_format
from sackson_envs.core.errors import InvalidOptionError, InvalidPositionError
from sackson_envs.core.files import read_json
from sackson_envs.core.game import Game
from sackson_envs.core.ruleset import Ruleset
from sackson_envs.core.state import POSITION_FORMAT, State

RULESETS: dict[str, type[Ruleset]] = {}
"""Every game by name. `sackson_envs.games` fills it."""


def game(name: str, **options: Any) -> Game:
    """The game `thrust`, `hex_thrust` or `passage`, with these options."""
    return game_from(name, options)


def game_from(name: object, options: Mapping[Any, Any]) -> Game:
    ruleset = RULESETS[one_of("The game", name, RULESETS)]
    known = [option.name for option in ruleset.known_options]
    for given in options:
        if given not in known:
            offer = f"Its options are {', '.join(known)}." if known else "It has no options."
            raise InvalidOptionError(f"{ruleset.name} has no option {brief(given)}. {offer}")
    values = {o.name: o.checked(options.get(o.name, o.default)) for o in ruleset.known_options}
    return _build(ruleset, **values)


@functools.lru_cache(maxsize=64)
def _build(ruleset: type[Ruleset], **options: Any) -> Game:
    return Game(ruleset(**options))


def as_game(value: object) -> Game:
    """A game, or the name of one with its default options."""
    return value if isinstance(value, Game) else game_from(value, {})


def load_state(d: Mapping[str, Any] | str | os.PathLike[str], seed: int | None = None) -> State:
    """The state that `State.to_dict` described, from the dict or a JSON file of it.

    The seed fixes the dice to come.
    """
    data = d
    if isinstance(d, str | os.PathLike):
        if not os.path.isfile(d):
            raise InvalidPositionError(
                f"A position is a dict or a JSON file of one, and there is no file {brief(d)}."
            )
        data = read_json(d)
    if not isinstance(data, Mapping):
        raise InvalidPositionError(f"A position is a dict, as to_dict gives, not {brief(data)}.")
    loaded = _game_of(data)
    keys = ("format", "game", "options", *loaded.rules.position_keys)
    for key in (*data, *keys):
        if (key in data) != (key in keys):
            fault = "has an unknown key" if key in data else "lacks the key"
            raise InvalidPositionError(
                f"The position {fault} {brief(key)}. Its keys must be {', '.join(keys)}."
            )
    return State(loaded, loaded.rules.read(data), chance.streams(chance.key_of(seed), chance.DICE))


def _game_of(data: Mapping[str, Any]) -> Game:
    require_format(
        "The position's format", data.get("format"), POSITION_FORMAT, InvalidPositionError
    )
    options = data.get("options", {})
    if not isinstance(options, Mapping):
        raise InvalidPositionError(f"The position's options must be a dict, not {brief(options)}.")
    try:
        return game_from(data.get("game"), options)
    except InvalidOptionError as error:
        raise InvalidPositionError(str(error)) from None


def starting_state(game: Game, position: object) -> State:
    """A copy of a state, or a loaded dict, that belongs to `game` and can be played on from."""
    state = position.copy() if isinstance(position, State) else load_state(position)  # type: ignore[arg-type]
    if state.game != game:
        raise InvalidPositionError(f"The position is one of {state.game}, but this is {game}.")
    if state.over:
        raise InvalidPositionError("The position's game is over. Start from one with a legal move.")
    return state
