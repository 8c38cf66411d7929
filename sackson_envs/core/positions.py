"""Many positions of one game in an array, with pure operations."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sackson_envs.base.checks import as_array, as_integer, brief, checked_index
from sackson_envs.base.errors import IllegalActionError, InvalidOptionError, InvalidPositionError
from sackson_envs.base.notebooks import Drawn
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.resources import check_memory, thread_count
from sackson_envs.base.types import Array, Planes
from sackson_envs.core.state import State
from sackson_envs.engine import pure_steps
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.observations import write_masks
from sackson_envs.engine.position import PLAYING, TRUNCATED, first_illegal
from sackson_envs.engine.random_streams import FOR_DICE, key_of, new_streams
from sackson_envs.engine.rewards import checked_payoff

if TYPE_CHECKING:
    from sackson_envs.core.game import Game

_DRAWN = 4


class Positions(Drawn, Picklable):
    """An array of positions, for search, tables and replay buffers. No call changes it.

    `Game.deal`, `Batch.positions` and `Positions.of` make one. It holds neither moves nor dice to
    come. An index gives a `State`; a slice, an array of indices or a mask gives `Positions`.

    Args:
        game: The game of all the positions.
        array: Structs as in another's `array`, which compiled code may have played on. It is
            shared, not copied.

    Raises:
        InvalidPositionError: If `array` is no flat, contiguous array of the game's structs.
    """

    _pickled: ClassVar = stored("_game", positions="_array")

    def __init__(self, game: "Game", array: Array) -> None:
        dtype = getattr(getattr(game, "rules", None), "position_dtype", None)
        is_array = isinstance(array, np.ndarray) and dtype is not None and array.dtype == dtype
        if not (is_array and array.ndim == 1 and array.flags.carray):
            raise InvalidPositionError(
                "Positions takes a game and a flat, contiguous, writable array of its structs, not "
                f"{brief(game)} and {brief(type(array))}. Positions.of takes states."
            )
        self._game, self._array = game, array if array.dtype is dtype else array.view(dtype)

    @classmethod
    def of(cls, states: Iterable[State] | State) -> "Positions":
        """Gather the positions of some states of one game.

        Args:
            states: A state, or any number of them.

        Returns:
            Copies of their positions, in order.

        Raises:
            InvalidPositionError: If there is no state, or they are of different games.
        """
        return cls(*_joined([states] if isinstance(states, State) else states, State))

    @classmethod
    def concatenate(cls, parts: Iterable["Positions"]) -> "Positions":
        """Join several arrays of one game's positions.

        Args:
            parts: The arrays.

        Returns:
            All their positions, one array's after another's.

        Raises:
            InvalidPositionError: If there is no part, or they are of different games.
        """
        return cls(*_joined(parts, Positions))

    @property
    def game(self) -> "Game":
        """The game that these are positions of."""
        return self._game

    @property
    def array(self) -> Array:
        """The structs themselves, for `sackson_envs.kernels`. Their fields are not public."""
        return self._array

    @property
    def player(self) -> Array:
        """The player to move in each position."""
        return self._array["player"].astype(np.int64)

    @property
    def over(self) -> Array:
        """Whether each game has ended, by its rules or by truncation."""
        return self._array["status"] != PLAYING

    @property
    def truncated(self) -> Array:
        """For each position, whether its game was cut off at the limit of rounds."""
        return self._array["status"] == TRUNCATED

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[State]:
        return map(self.state, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> State: ...  # type: ignore[overload-overlap]

    @overload
    def __getitem__(self, index: slice | ArrayLike) -> "Positions": ...

    def __getitem__(self, index: Any) -> "State | Positions":
        if not getattr(index, "ndim", 0) and (number := as_integer(index)) is not None:
            return self.state(range(len(self))[number])
        if not isinstance(index, slice):
            index = as_array(index, "The index is not an array")
            if index.ndim != 1 or (index.dtype.kind not in "biu" and len(index)):
                raise InvalidOptionError(
                    "Positions take an integer, a slice, or a flat array of integers or booleans "
                    f"as an index, not {index.dtype} of shape {index.shape}."
                )
            index = index if len(index) or index.dtype == np.bool_ else slice(0)
        chosen = np.require(_opaque(self._array)[index], None, ["C", "O"])
        return Positions(self._game, chosen.view(self._array.dtype))

    def state(self, i: int, seed: int | None = None) -> State:
        """Copy one position into a state of its own.

        Args:
            i: Its index.
            seed: Fixes the state's dice to come.

        Returns:
            A state without a history.

        Raises:
            InvalidOptionError: If there is no such position.
        """
        i = checked_index(i, len(self))
        array = self.checked(slice(i, i + 1)).copy()
        return State(self._game, array, new_streams(key_of(seed), FOR_DICE))

    def step(
        self, actions: ArrayLike, seed: int | None = None, *, threads: int | None = None
    ) -> "Positions":
        """The positions after one action in each. A finished game stays as it is.

        Args:
            actions: An integer for each position. That of a finished game is ignored.
            seed: Fixes the dice. Each position gets a throw of its own.
            threads: The most threads to use, by default all. They do not change the result.

        Returns:
            The positions after the actions.

        Raises:
            IllegalActionError: If an action is not legal.
        """
        array, over = self.checked(), self.over
        numbers = self._game.notation.actions(actions, len(self), over if over.any() else None)
        playing = np.flatnonzero(~over)
        self.refuse_illegal(playing, numbers[playing])
        after = np.empty_like(array)
        pure_steps.step_each(*self._loop(threads), array, numbers, self._dice_key(seed), after)
        return Positions(self._game, after)

    def expand(
        self, seed: int | None = None, *, threads: int | None = None
    ) -> tuple["Positions", Array, Array]:
        """Make every legal action of every position.

        Args:
            seed: Fixes the dice. The children of a position share the throw that `step` gives it.
            threads: The most threads to use, by default all. They do not change the result.

        Returns:
            The children, the index of each one's parent, and the action that led to it. They are
            sorted by parent and then by action. A finished game has no children.

        Raises:
            InvalidOptionError: If the children would not fit in memory.
        """
        array, key = self.checked(), self._dice_key(seed)
        ends = np.cumsum(array["num_legal"], dtype=np.int64)
        count = int(ends[-1]) if len(ends) else 0
        check_memory(count, "children", array.itemsize + 16)
        outputs = np.empty(count, array.dtype), np.empty(count, np.int64), np.empty(count, np.int64)
        pure_steps.expand_each(*self._loop(threads), array, ends, key, outputs)
        return Positions(self._game, outputs[0]), *outputs[1:]

    def observe(
        self,
        player: ArrayLike | None = None,
        dtype: DTypeLike = np.float32,
        *,
        planes: Planes = "all",
        channels_first: bool = False,
        threads: int | None = None,
    ) -> Array:
        """The planes, as an array of positions × rows × columns × planes.

        Args:
            player: Whose view, for all positions or for each. By default it is the mover's.
            dtype: `np.float32` for values from 0 to 1, or `np.uint8` for 0 to 255.
            planes: "all", "raw" or a list of the game's `plane_names`.
            channels_first: Whether the planes come before the rows and columns.
            threads: The most threads to use, by default all.

        Returns:
            The planes, with the positions on the first axis.
        """
        array, layout = self.checked(), layout_of(self._game.rules, planes, channels_first, dtype)
        players = self.player if player is None else self._players(player)
        check_memory(len(self), "observations", layout.size * layout.dtype.itemsize)
        seen = np.empty((len(self), layout.size), layout.dtype)
        pure_steps.observe_each(*self._loop(threads), array, (players, layout.for_loops, seen))
        return seen.reshape(-1, *layout.shape)

    def action_mask(self) -> Array:
        """An int8 array of positions × actions, with a 1 for each legal action."""
        check_memory(len(self), "masks", self._game.num_actions)
        write_masks(self.checked(), masks := np.empty((len(self), self._game.num_actions), np.int8))
        return masks

    def scores(self) -> Array:
        """Positions × players: the scores, as they would be if the games ended here."""
        scores = np.empty((len(self), self._game.num_players), np.int64)
        pure_steps.score_each(self._game.rules.board, self.checked(), scores)
        return scores

    def rewards(self, reward: str = "margin") -> Array:
        """Positions × players: the final rewards, and 0 where a game goes on or was truncated.

        Args:
            reward: "margin", "outcome" or "score", as in the environments.

        Returns:
            An array of positions × players.
        """
        payoff = checked_payoff(self._game.rules, reward, False, "raise")
        rewards = np.empty((len(self), self._game.num_players), np.float32)
        pure_steps.reward_each(self._game.rules.board, self.checked(), payoff, rewards)
        return rewards

    def keys(self) -> Array:
        """A uint64 for each position, which is that of `State.key`."""
        keys = np.empty(len(self), np.uint64)
        pure_steps.key_each(self._game.rules.board, self.checked(), keys)
        return keys

    def checked(self, part: slice = slice(None)) -> Array:
        """For the package's own use: return the structs, or raise if users' code spoiled one."""
        structs = self._array[part]
        if (i := pure_steps.first_unfit(self._game.rules.board, structs)) >= 0:
            raise InvalidPositionError(
                f"Item {i + (part.start or 0)} is no position of {self._game}, or still waits "
                "for kernels.throw."
            )
        return structs

    def refuse_illegal(self, games: Array, actions: Array) -> None:
        """For the package's own use: raise if one of the `actions` is not legal in its game."""
        if (k := first_illegal(self._array, games, actions)) >= 0:
            reason = self.state(int(games[k])).refusal(int(actions[k]))
            raise IllegalActionError(f"Game {games[k]}, action {actions[k]}: {reason}")

    def _loop(self, threads: object) -> tuple[range, int, Array]:
        return range(len(self)), thread_count(threads), self._game.rules.board

    def _dice_key(self, seed: object) -> np.uint64:
        """Make the dice's key. A game without dice draws none, which would slow a small step."""
        return np.uint64(key_of(seed) if self._game.rules.has_chance or seed is not None else 0)

    def _players(self, player: object) -> Array:
        players, last = as_array(player, "player is not an array"), self._game.num_players - 1
        fits = players.dtype.kind in "iu" and players.shape in ((), (len(self),))
        if not (fits and np.all((players >= 0) & (players <= last))):
            raise InvalidOptionError(
                f"player must be a whole number from 0 to {last}, or one for each of the "
                f"{len(self)} positions, not {brief(player)}."
            )
        return np.full(len(self), players, np.int64)

    def _to_data(self) -> dict[str, Any]:
        return {"game": self._game, "positions": self._game.rules.pack(self.checked())}

    def _from_data(self, data: dict[str, Any]) -> None:
        self._game, self._array = data["game"], data["game"].rules.unpack(data["positions"])

    def _repr_svg_(self) -> str | None:
        from sackson_envs.core.scenes import scene  # Most programs draw nothing.
        from sackson_envs.render.svg import gallery

        drawn = min(len(self), _DRAWN) if self._game.rules.has_drawing else 0
        scenes = [scene(self.state(i, 0)) for i in range(drawn)]
        caption = f"{len(scenes)} of {len(self):,} positions"
        return gallery(scenes, caption) if scenes else None

    def __repr__(self) -> str:
        return f"<Positions: {len(self):,} × {self._game}>"


def _joined(things: Any, kind: type[Any]) -> tuple["Game", Array]:
    """Check that states or positions are of one game, and return it with all their structs."""
    given = list(things) if np.iterable(things) else []
    if not given or not all(isinstance(thing, kind) for thing in given):
        raise InvalidPositionError(
            f"This takes a list of at least one {kind.__name__}, not {brief(things)}."
        )
    for i, thing in enumerate(given):
        if thing.game is not given[0].game and thing.game != given[0].game:
            raise InvalidPositionError(
                f"{kind.__name__} {i} is one of {thing.game}, and the first of {given[0].game}."
            )
    structs = np.concatenate([_opaque(thing.array) for thing in given])
    return given[0].game, structs.view(given[0].array.dtype)


def _opaque(structs: Array) -> Array:
    """View structs as plain bytes, which NumPy copies whole instead of field by field."""
    return structs.view(f"V{structs.itemsize}")
