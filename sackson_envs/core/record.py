"""A game written down: its start, its moves by name and its dice."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from sackson_envs.base.checks import brief, require_format, require_keys
from sackson_envs.base.errors import InvalidOptionError, InvalidRecordError, raising_as
from sackson_envs.base.files import read_json
from sackson_envs.base.limits import MAX_RECORD_MOVES
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import FilePath, Names
from sackson_envs.base.writing import atomic_write
from sackson_envs.core.game import Game, load_state
from sackson_envs.core.names import player_names
from sackson_envs.core.state import State
from sackson_envs.engine.position import NO_THROW

RECORD_FORMAT = 1
_KEYS = ("format", "names", "start", "moves", "dice")


class Record(Picklable):
    """An immutable game, finished or not, whose every move is known to be legal.

    Make one with `Record.of`, `Record.load` or `Record.from_dict`.
    """

    _pickled: ClassVar = stored("_final _names _moves _dice")

    def __init__(self, state: State, names: Names = None) -> None:
        if not isinstance(state, State):
            raise InvalidOptionError(
                f"A record is made of a State, such as env.unwrapped.position, not {brief(state)}."
            )
        self._final = state.copy()
        self._names = player_names(state.game.num_players, names)
        moves = state.moves
        _check_length(len(moves))
        self._moves = tuple(move for move, _ in moves)
        self._dice = tuple(dice for _, dice in moves if dice is not None)

    @classmethod
    def of(cls, state: State, names: Names = None) -> "Record":
        """Record a state's start and all moves since.

        Args:
            state: The state, which is copied.
            names: A name for each player.

        Returns:
            The record.

        Raises:
            InvalidOptionError: If that is no state, or there is not one name for each player.
            InvalidRecordError: If there are more moves than a record may hold.
        """
        return cls(state, names)

    @classmethod
    def load(cls, path: FilePath) -> "Record":
        """Read a file that `save` wrote, and check each move.

        Args:
            path: The JSON file.

        Returns:
            The record.

        Raises:
            InvalidFileError: If the file cannot be read as JSON.
            InvalidRecordError: If it is no record, or a move in it is not legal.
        """
        data = read_json(path)
        with raising_as(InvalidRecordError, f"{path}:"):
            return cls.from_dict(data)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Record":
        """Rebuild the record that `to_dict` described, and check each move.

        Args:
            data: The dict.

        Returns:
            The record.

        Raises:
            InvalidRecordError: If it is no record, or a move in it is not legal.
        """
        _check_outline(data)
        with raising_as(InvalidRecordError, "The record's start:"):
            state = load_state(data["start"])
        with raising_as(InvalidRecordError, "The record's"):
            names = player_names(state.game.num_players, data.get("names"))
        _make_moves(state, data["moves"], data.get("dice", []))
        return cls(state, names)

    @property
    def game(self) -> Game:
        """The game that was played."""
        return self._final.game

    @property
    def names(self) -> tuple[str, ...] | None:
        """The players' names, if they were given."""
        return self._names

    @property
    def moves(self) -> tuple[str, ...]:
        """The name of each move, in order."""
        return self._moves

    @property
    def dice(self) -> tuple[str, ...]:
        """The throws after the start, in order."""
        return self._dice

    def states(self) -> list[State]:
        """The start, and the state after each move."""
        return list(self._final.retrace())

    def final(self) -> State:
        """The state after the last move, as a copy to play on from."""
        return self._final.copy()

    def to_dict(self) -> dict[str, Any]:
        """The record as plain data, which `from_dict` reads."""
        return {
            "format": RECORD_FORMAT,
            "names": None if self._names is None else list(self._names),
            "start": self._final.start().to_dict(),
            "moves": list(self._moves),
            "dice": list(self._dice),
        }

    def save(self, path: FilePath) -> None:
        """Write a JSON file, whole or not at all.

        Args:
            path: The file, which is replaced if it exists.

        Raises:
            OSError: If the file cannot be written. Any file of that name then stays as it was.
        """
        items = self.to_dict().items()
        lines = [f' "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in items]
        with atomic_write(path) as file:
            file.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())

    def export(self, path: FilePath) -> None:
        """Draw the game to a file.

        Args:
            path: A `.gif` or `.html` file shows every move, and a `.svg` or `.png` file the end.

        Raises:
            InvalidOptionError: For another ending, or too many moves to draw.
            OSError: If the file cannot be written. Any file of that name then stays as it was.
        """
        from sackson_envs.core import animation

        animation.export(self._final, self._names, path)

    def _repr_html_(self) -> str | None:
        from sackson_envs.core import animation

        return animation.notebook_html(self._final, self._names)

    def _repr_svg_(self) -> str:
        return self._final.draw(names=self._names).svg()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.game, self._moves))

    def __repr__(self) -> str:
        return f"<Record of {self.game}: {len(self._moves)} moves, scores {self._final.scores()}>"


def _check_length(moves: int) -> None:
    if moves > MAX_RECORD_MOVES:
        raise InvalidRecordError(
            f"The record has {moves:,} moves, more than the limit of {MAX_RECORD_MOVES:,}."
        )


def _check_outline(data: object) -> None:
    if not isinstance(data, Mapping):
        raise InvalidRecordError(f"A record is a dict with {', '.join(_KEYS)}, not {brief(data)}.")
    if "game" in data and "phase" in data:
        raise InvalidRecordError("This is a position, not a record: load_state reads it.")
    if "format" in data:
        require_format("The record's format", data["format"], RECORD_FORMAT, InvalidRecordError)
    require_keys("The record", {"names": None, "dice": []} | dict(data), _KEYS, InvalidRecordError)
    # Text would make load_state open a file of the record's choosing.
    if not isinstance(data["start"], Mapping):
        raise InvalidRecordError(f"The record's start must be a dict, not {brief(data['start'])}.")
    for key in ("moves", "dice"):
        if not isinstance(data.get(key, []), list | tuple):
            raise InvalidRecordError(f"The record's {key} must be a list, not {brief(data[key])}.")
    _check_length(len(data["moves"]))


def _make_moves(state: State, moves: Sequence[Any], dice: Sequence[Any]) -> None:
    if dice and not state.game.rules.throw_names:
        raise InvalidRecordError(f"The record lists dice, but {state.game.name} has none.")
    if len(dice) > len(moves):
        raise InvalidRecordError(f"The record lists {len(dice)} throws for {len(moves)} moves.")
    throws = []
    for number, throw in enumerate(dice, 1):
        with raising_as(InvalidRecordError, f"Throw {number}:"):
            throws.append(state.game.notation.throw(throw))
    made = state.play_through(map(state.parse_action, moves), throws)
    used = 0
    for number, move in enumerate(moves, 1):
        with raising_as(InvalidRecordError, f"Move {number}:"):
            used += next(made) != NO_THROW
        if used > len(throws):
            raise InvalidRecordError(
                f"Move {number}: {brief(move)} leads to throw {used} of the dice, "
                f"but the record lists {len(throws)}."
            )
    if used < len(throws):
        raise InvalidRecordError(
            f"The record lists {len(throws)} throws of the dice, but its moves lead to {used}."
        )
