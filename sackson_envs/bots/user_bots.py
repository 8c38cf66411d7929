"""Users' own players as bots: functions of observations, and objects that act on positions."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np

from sackson_envs.base.errors import IllegalActionError
from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot, Query, checked_actions, forfeit_or_raise, legal_answer
from sackson_envs.core.game import Game
from sackson_envs.core.state import State, viewer
from sackson_envs.engine.layout import Layout, layout_of
from sackson_envs.engine.observations import observe_movers

Policy: TypeAlias = Callable[[Array, Array], Any]
"""From float32 planes and int8 masks, each with a row for each game, to one action for each."""


def padded(*views: Array) -> tuple[Array, ...]:
    """Pad each array with copies of its last row, until its length is a power of two."""
    count = len(views[0])
    if count & count - 1 == 0:
        return views
    rows = np.minimum(np.arange(1 << count.bit_length()), count - 1)
    return tuple(view[rows] for view in views)


class PolicyBot(Bot):
    """A `Policy`. It is called once for all the games in which it is to move."""

    _pickled: ClassVar = stored("policy _pad _views")
    _derived = "_layout"
    _layout: Layout | None = None  # That of the last game.

    def __init__(self, policy: Policy, pad: bool, views: tuple[Any, ...]) -> None:
        super().__init__(_name_of(policy))
        self.policy, self._pad, self._views = policy, pad, views  # The observation options.

    def check(self, game: Game) -> None:
        self.layout_in(game)

    def layout_in(self, game: Game) -> Layout:
        """Find the planes that the function gets in a game."""
        if (layout := self._layout) is None or layout.rules is not game.rules:
            layout = self._layout = layout_of(game.rules, *self._views)
        return layout

    def act_in_state(self, state: State, streams: Array) -> int:
        seen = viewer(self.layout_in(state.game))(state.array, state.player)
        answer = self.policy(seen["observation"][None], seen["action_mask"][None])
        try:
            return legal_answer(state, int(state.game.notation.actions(answer, 1)[0]))
        except IllegalActionError as error:
            return forfeit_or_raise(self, error, False)

    def act_in_positions(self, query: Query, checks_legality: bool = True) -> Array:
        """Call the function. Without `checks_legality`, the caller must refuse illegal actions."""
        positions, games, _, threads, _ = query
        shown = padded(games)[0] if self._pad else games
        views = observe_movers(self.layout_in(positions.game), positions.array, shown, threads)
        answer = self.policy(*views)
        if not checks_legality:
            try:
                return positions.game.notation.actions(answer, len(shown))[: len(games)]
            except IllegalActionError:
                pass  # The whole check raises it again, with the bot's name.
        return checked_actions(self, answer, query, len(shown) - len(games))


class _ObjectBot(Bot):
    """Wraps a user's object, or one of its methods."""

    _pickled: ClassVar = stored("player")

    def __init__(self, player: Any) -> None:
        super().__init__(_name_of(player) if inspect.isroutine(player) else type(player).__name__)
        self.player = player


class StateBot(_ObjectBot):
    """Any object with `act(state) -> action`. It gets a copy with dice of its own."""

    def act_in_state(self, state: State, streams: Array) -> int:
        return self._checked_answer(state, streams, False)

    def _users_answer(self, state: State) -> Any:
        return getattr(self.player, "act", self.player)(state)


class PositionsBot(_ObjectBot):
    """An object with `act_batch(positions) -> actions`. It gets all the games that wait for it."""

    def act_in_positions(self, query: Query) -> Array:
        answer = getattr(self.player, "act_batch", self.player)(query.positions[query.games])
        return checked_actions(self, answer, query)


def _name_of(player: object) -> str:
    return getattr(player, "__name__", type(player).__name__)
