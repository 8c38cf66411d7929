"""The arrays behind many games at once: what a batch and a vector environment both keep."""

import threading
from typing import Any, ClassVar

import numpy as np

from sackson_envs.base.errors import OrderError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.recycling import Recycler
from sackson_envs.base.resources import cache_bytes, check_memory, thread_count
from sackson_envs.base.types import Array
from sackson_envs.engine.layout import Layout
from sackson_envs.engine.random_streams import FOR_BOTS, FOR_DICE, STREAM, new_streams
from sackson_envs.engine.rewards import NOTES, SHAPING_STATE


class GameArrays(Picklable):
    """`n` positions, each with its dice, its bots' random stream and its shaping so far."""

    _pickled: ClassVar = stored(
        "layout n threads streaming positions starts dice bot_streams shaping_states"
    )
    _derived = "rules _lock _planes _masks"
    _structs: ClassVar = {"dice": STREAM, "bot_streams": STREAM, "shaping_states": SHAPING_STATE}

    starts: Array | None = None
    """Position structs, from which new games are drawn in place of a deal."""

    def __init__(self, layout: Layout, n: int, threads: object, outputs: int = 0) -> None:
        """Refuses a size for which the memory would not also hold `outputs` sets of planes."""
        self.rules, self.layout, self.n = (rules := layout.rules), layout, n
        self.threads = thread_count(threads)
        kept = rules.position_dtype.itemsize + 2 * STREAM.itemsize + SHAPING_STATE.itemsize
        shown = layout.size * layout.dtype.itemsize + rules.num_actions
        check_memory(n, "games", kept + outputs * shown)
        self.positions = np.zeros(n, rules.position_dtype)
        self.shaping_states = np.zeros(n, SHAPING_STATE)
        self.dice, self.bot_streams = np.zeros(n, STREAM), np.zeros(n, STREAM)
        self.streaming = min(outputs, 2) * n * shown > cache_bytes() * 3 / 4
        self._add_helpers()

    def _add_helpers(self) -> None:
        self._lock = threading.Lock()
        self._planes = Recycler((self.n, *self.layout.shape), self.layout.dtype)
        self._masks = Recycler((self.n, self.rules.num_actions), np.dtype(np.int8))

    @property
    def in_use(self) -> threading.Lock:
        """The lock to hold during a call. A second caller is refused instead of made to wait."""
        if self._lock.locked():
            raise OrderError("These games are in use by another call. Give each thread its own.")
        return self._lock

    @property
    def views_for_loops(self) -> tuple[Any, Any]:
        """The `layout` and `streaming` that `write_planes` takes."""
        return self.layout.for_loops, self.streaming or None

    def for_shaping(self, payoff: Array) -> tuple[Array, Array] | None:
        """Give the shaping states and new notes for a compiled loop, or `None` without shaping."""
        return (self.shaping_states, np.zeros(self.n, NOTES)) if payoff["shaping"][0] else None

    def seed(self, key: int, first: int = 0, chosen: Array | slice = slice(None)) -> None:
        self.dice[chosen] = new_streams(key, FOR_DICE, self.n, first)[chosen]
        self.bot_streams[chosen] = new_streams(key, FOR_BOTS, self.n, first)[chosen]

    def place(self, structs: Array, dice: dict[int, Array], chosen: Array) -> None:
        """Where `chosen` is true, put a game's struct in place, and its dice if it has any."""
        self.positions[chosen] = structs[chosen]
        for i, own in dice.items():
            if chosen[i]:
                self.dice[i] = own[0]

    def new_views(self) -> tuple[Array, Array]:
        """Empty planes and masks for all games, which nothing else refers to."""
        return self._planes.empty(), self._masks.empty()

    def _to_data(self) -> dict[str, Any]:
        with self.in_use:
            data = super()._to_data() | {"positions": self.rules.pack(self.positions)}
        return data | {"starts": None if self.starts is None else self.rules.pack(self.starts)}

    def _from_data(self, data: dict[str, Any]) -> None:
        self.rules = data["layout"].rules
        packed = [key for key in ("positions", "starts") if data[key] is not None]
        super()._from_data(data | {key: self.rules.unpack(data[key]) for key in packed})
