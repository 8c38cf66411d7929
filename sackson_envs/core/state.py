"""One game in progress."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.checks import brief, checked_index, flag, squeezed, whole_number
from sackson_envs.base.errors import IllegalActionError
from sackson_envs.base.notebooks import Drawn
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, Names, Planes
from sackson_envs.core.names import player_names
from sackson_envs.engine import hooks
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.layout import Layout, layout_of
from sackson_envs.engine.observations import write_mask, write_planes
from sackson_envs.engine.position import NO_THROW, PLAYING, TRUNCATED, is_legal, new_game, step
from sackson_envs.engine.pure_steps import key_each, score_each
from sackson_envs.engine.random_streams import STREAM
from sackson_envs.engine.reading import position_dict
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import quick_entry, specialised

if TYPE_CHECKING:
    from sackson_envs.core.game import Game
    from sackson_envs.core.picture import Picture

_REFUSED = -2


class State(Drawn, Picklable):
    """A position, the moves that led to it and the dice to come.

    `Game.new` and `load_state` make states. `array` and `dice` are the arrays that compiled code
    works on, for the package's own use.
    """

    _pickled: ClassVar = stored("_game _start _history _player _status dice", position="array")
    _structs: ClassVar = {"dice": STREAM}
    _forfeited = False  # True only in the copy that an environment shows after a forfeit.

    def __init__(self, game: "Game", array: Array, dice: Array) -> None:
        self._game = game
        self.array = array
        self.dice = dice
        self._start = array.copy()
        self._history: list[tuple[int, int, int]] = []  # Player, action and throw.
        self._player = int(array["player"][0])
        self._status = int(array["status"][0])

    @classmethod
    def dealt(cls, game: "Game", dice: Array, starts: Array | None = None) -> "State":
        """For the package's own use: deal a game, or draw one of `starts`. It keeps `dice`."""
        array = np.zeros(1, game.rules.position_dtype)
        _deal(game.rules.board, array, dice, starts)
        return cls(game, array, dice)

    @classmethod
    def within(cls, game: "Game", arrays: GameArrays, index: object) -> "State":
        """For the package's own use: a copy of one of many games, with its dice to come."""
        i = checked_index(index, arrays.n)
        return cls(game, arrays.positions[i : i + 1].copy(), arrays.dice[i : i + 1].copy())

    @property
    def game(self) -> "Game":
        """The game that this is a state of."""
        return self._game

    @property
    def player(self) -> int:
        """The player to move."""
        return self._player

    @property
    def over(self) -> bool:
        """Whether the game has ended, by its rules or by truncation."""
        return self._status != PLAYING

    @property
    def truncated(self) -> bool:
        """Whether the game was cut off at its limit of rounds, without a score."""
        return self._status == TRUNCATED

    @property
    def moves(self) -> list[tuple[str, str | None]]:
        """Each action since `start()` by name, with the throw that it led to or `None`."""
        names, throws = self._game.notation.names, self._game.rules.throw_names
        return [
            (names[player][action], None if thrown == NO_THROW else throws[thrown])
            for player, action, thrown in self._history
        ]

    def start(self) -> "State":
        """The position that this state was dealt or loaded in."""
        return State(self._game, self._start.copy(), self.dice.copy())

    @property
    def history(self) -> Sequence[tuple[int, int, int]]:
        """For the package's own use: the player, the action and the throw of each move."""
        return self._history

    def play_through(self, actions: Iterable[int], throws: Iterable[int]) -> Iterator[int]:
        """For the package's own use: make the actions, and yield the throw that each leads to.

        The dice fall as `throws` say, for as long as those last. `NO_THROW` among them is skipped.
        """
        coming = (throw for throw in throws if throw != NO_THROW)
        throw = next(coming, NO_THROW)
        for action in actions:
            if not self.try_apply(action, throw):
                raise self.refusal(action)
            yield (thrown := self._history[-1][2])
            throw = throw if thrown == NO_THROW else next(coming, NO_THROW)

    def retrace(self) -> Iterator["State"]:
        """For the package's own use: yield `start()`, and the state after each move since."""
        history, walker = self._history.copy(), self.start()
        yield self.start()
        moves = walker.play_through((move[1] for move in history), (move[2] for move in history))
        for count, _ in enumerate(moves, 1):
            state = _Retraced.__new__(_Retraced)
            vars(state).update(vars(walker), _whole_history=history, _count=count)
            state.array, state.dice = walker.array.copy(), walker.dice.copy()
            del state._history
            yield state

    def note_moves(self, moves: list[Any], start: Array | None, player: int, status: int) -> None:
        """For the package's own use: log compiled code's moves, from a new `start` if given."""
        if start is not None:
            self._start, self._history = start.copy(), []
        self._history += moves
        self._player, self._status = player, status

    def legal_actions(self) -> list[int]:
        """The legal actions, ascending."""
        return sorted(self.array["legal"][0, : self.array["num_legal"][0]].tolist())

    def action_mask(self) -> Array:
        """An int8 array with a 1 for each legal action."""
        mask = np.zeros(self._game.num_actions, np.int8)
        mask[self.legal_actions()] = 1
        return mask

    def apply(self, action: int | str, dice: str | None = None) -> None:
        """Make an action, which changes the state.

        Args:
            action: Its number, or its name such as "b4L".
            dice: A throw such as "YOR". It fixes the dice if the action leads to a throw.

        Raises:
            IllegalActionError: If the action is not legal. The state then stays as it was.
        """
        notation = self._game.notation
        number = self.parse_action(action) if isinstance(action, str) else notation.action(action)
        fixed = dice is not None and self._game.rules.throw_names
        if not self.try_apply(number, notation.throw(dice) if fixed else NO_THROW):
            raise self.refusal(number)

    def try_apply(self, action: int, throw: int = NO_THROW) -> tuple[int, int] | None:
        """For the package's own use: do as `apply` does, for numbers that are already checked.

        Returns the player to move and the game's status, or `None` if the action is not legal.
        """
        thrown, player, status = self._game.applier(self.array, self.dice, action, throw)
        if thrown == _REFUSED:
            return None
        self._history.append((self._player, action, thrown))
        self._player, self._status = player, status
        return player, status

    def refusal(self, action: int) -> IllegalActionError:
        """For the package's own use: the error that explains why an action is not legal."""
        name = self.action_name(action)
        if self.over:
            return IllegalActionError(f"{name} cannot be played: the game is over.")
        if self._game.rules.action_names(self._player)[action] is None:
            name, reason = f"Action {action}", "it lies off the board"
        else:
            reason = self._game.rules.why_illegal(self.array, action)
        return IllegalActionError(
            f"{name} is not legal for player_{self._player}: {reason}. {self._offer()}"
        )

    def _offer(self) -> str:
        names = ", ".join(map(self.action_name, self.legal_actions()))
        return f"Legal: {names}." if names else "The game is over."

    def scores(self) -> list[int]:
        """Each player's score, as it would be if the game ended here."""
        scores = np.empty((1, self._game.num_players), np.int64)
        score_each(self._game.rules.board, self.array, scores)
        return scores.tolist()[0]

    def key(self) -> int:
        """64 bits that stand for the position, however it was reached, in any process.

        States with equal `to_dict()` have equal keys. Others differ, but for a chance of about
        2**-64 for each pair.
        """
        key_each(self._game.rules.board, self.array, keys := np.empty(1, np.uint64))
        return keys.item()

    def observe(
        self,
        player: int | None = None,
        dtype: DTypeLike = np.float32,
        *,
        planes: Planes = "all",
        channels_first: bool = False,
    ) -> dict[str, Array]:
        """A player's `observation` planes and `action_mask`, which is empty unless it is to move.

        Args:
            player: Whose view. By default it is the mover's.
            dtype: `np.float32` for values from 0 to 1, or `np.uint8` for 0 to 255.
            planes: "all", "raw" or a list of the game's `plane_names`.
            channels_first: Whether the planes come before the rows and columns.

        Returns:
            A dict of the two arrays.

        Raises:
            InvalidOptionError: For an unknown player, plane or type.
        """
        game = self._game
        if player is None:
            player = self._player
        elif type(player) is not int or not 0 <= player < game.num_players:
            player = whole_number("player", player, 0, game.num_players - 1)
        return viewer(layout_of(game.rules, planes, channels_first, dtype))(self.array, player)

    def action_name(self, action: int) -> str:
        """Name an action as the player to move would write it.

        Args:
            action: Its number. It need not be legal.

        Returns:
            A name such as "b4L" or "peg d5".

        Raises:
            IllegalActionError: If the game has no such number.
        """
        notation = self._game.notation
        return notation.names[self._player][notation.action(action)]

    def parse_action(self, text: str) -> int:
        """Find the number of a named action, legal or not.

        Args:
            text: The name. Letter case and spaces do not matter.

        Returns:
            The action's number for the player to move.

        Raises:
            IllegalActionError: If the game has no such move.
        """
        numbers = self._game.notation.numbers[self._player]
        if not isinstance(text, str) or (number := numbers.get(squeezed(text))) is None:
            raise IllegalActionError(
                f"{brief(text)} is not a move of {self._game.name}. {self._offer()}"
            )
        return number

    def copy(self) -> "State":
        """An independent state with the same position, history and dice to come."""
        twin = State.__new__(State)
        twin.__dict__.update(self.__dict__)
        twin.array, twin.dice = self.array.copy(), self.dice.copy()
        twin._history = self._history.copy()
        return twin

    def to_dict(self) -> dict[str, Any]:
        """The position as JSON data, which `load_state` reads."""
        return position_dict(self._game.rules, self._game.rules.write(self.array))

    def draw(self, *, legal: bool = False, names: Names = None) -> "Picture":
        """Draw the position.

        Args:
            legal: Whether to mark the legal moves.
            names: A name for each player.

        Returns:
            A picture, which a notebook shows and which can be saved.

        Raises:
            InvalidOptionError: If there is not one name for each player.
        """
        from sackson_envs.core import picture, scenes  # Most programs draw nothing.

        offered = self.legal_actions() if flag("legal", legal) else []
        checked = player_names(self._game.num_players, names)
        return picture.Picture(scenes.scene(self, checked, offered))

    def _repr_svg_(self) -> str | None:
        return self.draw().svg() if self._game.rules.has_drawing else None

    def _to_data(self) -> dict[str, Any]:
        pack = self._game.rules.pack
        return super()._to_data() | {"position": pack(self.array), "start": pack(self._start)}

    def _from_data(self, data: dict[str, Any]) -> None:
        unpack = data["game"].rules.unpack
        super()._from_data(data | {key: unpack(data[key]) for key in ("position", "start")})

    def __deepcopy__(self, memo: object) -> "State":
        return self.copy()

    def __str__(self) -> str:
        text, who = self._game.rules.text(self.array, self.scores()), f"player_{self._player}"
        if self._forfeited:  # The line that says whose turn it is gives way to the result.
            return text.rsplit(f"\n{who} to ", 1)[0] + f"\nGame over: {who} forfeits"
        return text

    def __repr__(self) -> str:
        turn = "over" if self.over else f"player_{self._player} to move"
        return f"<State of {self._game}: {turn}>"


class _Retraced(State):
    """A state that copies its moves only on demand, or a game's would take quadratic memory."""

    _derived = "_whole_history _count"
    _whole_history: list[tuple[int, int, int]]
    _count: int

    @cached_property
    def _history(self) -> list[tuple[int, int, int]]:  # type: ignore[override]
        return self._whole_history[: self._count]


def applier_of(rules: Ruleset) -> Callable[..., tuple[int, int, int]]:
    position, dice = np.empty(1, rules.position_dtype), np.empty(1, STREAM)
    apply = specialised(_apply, rules.board, position, dice, np.int64(0), np.int64(0))
    return functools.partial(apply, rules.board)


@functools.lru_cache
def viewer(layout: Layout) -> Callable[[Array, int], dict[str, Array]]:
    """Make a quick `State.observe` for checked arguments, with all else looked up beforehand."""
    shape, dtype, for_loops = layout.shape, layout.dtype, layout.for_loops
    board, actions, flag = layout.rules.board, layout.rules.num_actions, np.dtype(np.int8)
    examples = np.empty(1, layout.rules.position_dtype), np.int64(0), for_loops
    write = specialised(_observe, board, *examples, np.empty(1, dtype), np.empty(1, flag))

    def view(array: Array, player: int) -> dict[str, Array]:
        planes, mask = np.empty(shape, dtype), np.empty(actions, flag)
        write(board, array, player, for_loops, planes.ravel(), mask)
        return {"observation": planes, "action_mask": mask}

    return view


@quick_entry
def _deal(boards: Array, positions: Array, dice: Array, starts: Any) -> None:
    new_game(boards[0], positions[0], dice[0], starts)


@quick_entry
def _apply(
    boards: Array, positions: Array, dice: Array, action: int, fixed: int
) -> tuple[int, int, int]:
    board, position = boards[0], positions[0]
    if not is_legal(position, action):
        thrown = _REFUSED
    elif fixed == NO_THROW:
        thrown = step(board, position, action, dice[0])
    elif hooks.play(board, position, action):
        hooks.throw(board, position, fixed)
        thrown = fixed
    else:
        thrown = NO_THROW
    return thrown, position.player, position.status


@quick_entry
def _observe(
    boards: Array, positions: Array, player: int, layout: Any, planes: Array, mask: Array
) -> None:
    write_planes(planes, boards[0], positions[0], player, layout, None)
    write_mask(mask, positions[0], player, None)
