"""Files of positions, as the arena and the exam take them."""

from collections.abc import Iterable, Mapping

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import InvalidPositionError, raising_as
from sackson_envs.base.files import read_json_items
from sackson_envs.base.types import FilePath
from sackson_envs.core.game import Game, load_state
from sackson_envs.core.record import Record
from sackson_envs.core.starts import checked_start
from sackson_envs.core.state import State


def read_states(path: FilePath, game: Game | None = None) -> list[State]:
    """Read a file of positions or records. Its states must be of one game, and none over."""
    return states_of(read_json_items(path), str(path), game)


def states_of(items: Iterable[object], source: str, game: Game | None = None) -> list[State]:
    """Make the `state_of` each item. They must be of one game, and none over."""
    states = []
    for number, item in enumerate(items, 1):
        with raising_as(InvalidPositionError, f"Position {number} of {source}:"):
            states.append(state := state_of(item))
            checked_start(game := game or state.game, state)
    if not states:
        raise InvalidPositionError(f"There is no position in {source}.")
    return states


def state_of(item: object) -> State:
    """Make a state from a position's dict, a dict with one as `position`, or a record's dict.

    A record stands for the position in which it stopped, or for its start if its game is over.
    """
    if isinstance(item, Mapping) and "position" in item:
        item = item["position"]
    if isinstance(item, State):
        return item
    if not isinstance(item, Mapping):  # Text would be taken for the name of a file.
        raise InvalidPositionError(f"It must be a state or a position's dict, not {brief(item)}.")
    if "start" not in item and "moves" not in item:
        return load_state(item, seed=0)
    final = Record.from_dict(item).final()
    return final.start() if final.over else final
