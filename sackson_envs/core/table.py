"""The arrays behind many games at once: what a batch and a vector environment both keep."""

import threading
from collections.abc import Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.core import chance
from sackson_envs.core.checks import brief, whole_number
from sackson_envs.core.compiler import Array, entry
from sackson_envs.core.crew import crew_entry
from sackson_envs.core.errors import (
    IllegalActionError,
    InvalidOptionError,
    InvalidPositionError,
    OrderError,
)
from sackson_envs.core.machine import cache_bytes, check_memory, thread_count
from sackson_envs.core.output import write_mask, write_planes
from sackson_envs.core.pickling import OwnsArrays
from sackson_envs.core.position import is_legal, mover
from sackson_envs.core.recycling import Recycler
from sackson_envs.core.rewards import LEDGER
from sackson_envs.core.state import State

if TYPE_CHECKING:
    from sackson_envs.core.game import Game

# Waking a thread costs about as much as stepping this many games.
_GAMES_PER_THREAD = 64


class Exclusive:
    """A lock that refuses a second caller instead of making it wait. Its copies are unlocked."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        if not self._lock.acquire(blocking=False):
            raise OrderError("These games are in use by another call. Give each thread its own.")

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return Exclusive, ()


def plane_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """A user's `dtype` argument, checked."""
    try:
        if dtype is not None and (checked := np.dtype(dtype)) in (np.float32, np.uint8):
            return checked
    except (TypeError, ValueError, SyntaxError):
        pass
    raise InvalidOptionError(f"dtype must be np.float32 or np.uint8, not {brief(dtype)}.")


class Table(OwnsArrays):
    """`n` positions, each with its dice, its bots' random stream and its shaping ledger."""

    def __init__(
        self, game: "Game", n: int, threads: object, dtype: DTypeLike, outputs: int = 0
    ) -> None:
        """Refuses a size for which the memory would not also hold `outputs` sets of planes."""
        self.game = game
        self.n = n
        self.threads = thread_count(threads)
        self.dtype = plane_dtype(dtype)
        self.plane_size = int(np.prod(game.observation_shape))
        check_memory(self.n, "games", self.kept_bytes + outputs * self.output_bytes)
        self.positions = np.zeros(self.n, game.rules.position_dtype)
        self.dice = np.zeros(self.n, chance.STREAM)
        self.choices = np.zeros(self.n, chance.STREAM)
        self.ledgers = np.zeros(self.n, LEDGER)
        self.in_use = Exclusive()
        self.streaming = min(outputs, 2) * n * self.output_bytes > cache_bytes() * 3 / 4
        self._planes = Recycler((n, *game.observation_shape), self.dtype)
        self._masks = Recycler((n, game.num_actions), np.dtype(np.int8))

    @property
    def kept_bytes(self) -> int:
        """The memory of one game between steps."""
        position = self.game.rules.position_dtype.itemsize
        return position + 2 * chance.STREAM.itemsize + LEDGER.itemsize

    @property
    def output_bytes(self) -> int:
        """The memory of one game's planes and mask."""
        return self.plane_size * self.dtype.itemsize + self.game.num_actions

    def threads_for(self, count: int) -> int:
        """The threads that are worth using for one step of that many games."""
        return max(1, min(self.threads, count // _GAMES_PER_THREAD))

    def seed(self, key: int, first: int = 0) -> None:
        self.dice[:] = chance.streams(key, chance.DICE, self.n, first)
        self.choices[:] = chance.streams(key, chance.CHOICES, self.n, first)

    def index(self, i: object) -> int:
        return whole_number("The game's index", i, -self.n, self.n - 1) % self.n

    def state(self, i: int) -> State:
        return State(self.game, self.positions[i : i + 1].copy(), self.dice[i : i + 1].copy())

    def start(self, position: object) -> tuple[Array, Array | None]:
        """A checked position, and the dice to come if it is a state."""
        from sackson_envs.core.catalog import starting_state

        state = starting_state(self.game, position)
        return state.record, state.dice if isinstance(position, State) else None

    def starts(self, positions: object) -> list[tuple[Array, Array | None]]:
        """The `start` of each game, from one position for all or one for each."""
        if isinstance(positions, str) or not isinstance(positions, Sequence):
            record, dice = self.start(positions)
            # Games that share a start keep their own dice, or they would all be one game.
            return [(record, dice if self.n == 1 else None)] * self.n
        if len(positions) != self.n:
            raise InvalidPositionError(
                f"Give one position, or one for each of the {self.n} games, not {len(positions)}."
            )
        starts = []
        for i, position in enumerate(positions):
            try:
                starts.append(self.start(position))
            except InvalidPositionError as error:
                raise InvalidPositionError(f"Game {i}: {error}") from None
        return starts

    def place(self, i: int, record: Array, dice: Array | None) -> None:
        self.positions[i] = record[0]
        if dice is not None:
            self.dice[i] = dice[0]

    def refuse_illegal(self, games: Array, actions: Array) -> None:
        """Raise if one of the `actions` is not legal in its game."""
        if (k := _first_illegal(self.positions, games, actions)) >= 0:
            reason = self.state(int(games[k])).refusal(int(actions[k]))
            raise IllegalActionError(f"Game {games[k]}, action {actions[k]}: {reason}")

    def new_views(self) -> tuple[Array, Array]:
        """Empty planes and masks for all games, which nothing else refers to."""
        return self._planes.empty(), self._masks.empty()

    def observe(self, games: Array, dtype: DTypeLike = np.float32) -> tuple[Array, Array]:
        """The planes and masks of the players to move in some of the games."""
        planes = np.empty((len(games), *self.game.observation_shape), dtype)
        masks = np.empty((len(games), self.game.num_actions), np.int8)
        flat, board = planes.reshape(len(games), self.plane_size), self.game.rules.board
        _observe(
            len(games), self.threads_for(len(games)), board, self.positions, games, flat, masks
        )
        return planes, masks

    def masks(self) -> Array:
        """The masks of the players to move."""
        masks = np.empty((self.n, self.game.num_actions), np.int8)
        _masks(self.positions, masks)
        return masks


@entry
def _masks(positions: Array, masks: Array) -> None:
    for i in range(len(positions)):
        write_mask(masks[i], positions[i], mover(positions[i]), False)


@entry
def _first_illegal(positions: Array, games: Array, actions: Array) -> int:
    for k in range(len(games)):
        if not is_legal(positions[games[k]], actions[k]):
            return k
    return -1


@crew_entry
def _observe(
    boards: Array,
    positions: Array,
    games: Array,
    planes: Array,
    masks: Array,
    start: int,
    stop: int,
) -> None:
    for k in range(start, stop):
        position = positions[games[k]]
        write_planes(planes[k], boards[0], position, mover(position), False)
        write_mask(masks[k], position, mover(position), False)
