"""Maps of a game onto itself, for planes, masks, policies and positions."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sackson_envs.base.checks import as_array, brief
from sackson_envs.base.errors import InvalidOptionError, InvalidPositionError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.core.state import State
from sackson_envs.engine.layout import Layout, layout_of
from sackson_envs.engine.ruleset import SymmetryMap

if TYPE_CHECKING:
    from sackson_envs.core.game import Game


class Symmetry(Picklable):
    """A map that commutes with play. Players keep their numbers, so rewards and values stay.

    `Game.symmetries` has them all. `Symmetry(game)` is the identity.
    """

    _pickled: ClassVar = stored("_game _map")

    def __init__(self, game: "Game", numbers: SymmetryMap | None = None) -> None:
        self._game, self._map = game, numbers or game.rules.symmetries()[0]

    @property
    def game(self) -> "Game":
        """The game in which the symmetry holds."""
        return self._game

    @property
    def name(self) -> str:
        """What the symmetry does, in a few words."""
        return self._map.name

    @property
    def inverse(self) -> "Symmetry":
        """The symmetry that undoes this one."""
        return Symmetry(self.game, self._map.inverse)

    def planes(
        self, planes: ArrayLike, *, names: Planes | None = None, channels_first: bool = False
    ) -> Array:
        """Map the planes of a position.

        Args:
            planes: Floats or bytes, with any axes in front.
            names: The `planes` option that they were made with, by default "all".
            channels_first: Whether the planes come before the rows and columns.

        Returns:
            The planes of the mapped position, in the same shape and type.

        Raises:
            InvalidOptionError: If the shape does not fit, or the mapped planes need one that the
                list lacks, as `gain_left` needs `gain_right` under a mirror.
        """
        layout = layout_of(self.game.rules, "all" if names is None else names, channels_first)
        hint = ' Unless they are all the planes, give names="raw" or a list.' * (names is None)
        given = _numbers("planes", planes, layout.shape, hint)
        if given.dtype != np.uint8 and given.dtype.kind != "f":
            raise InvalidOptionError(f"planes must be floats or uint8, not {given.dtype}.")
        flat = given.reshape(*given.shape[:-3], layout.size)
        mapped = flat.take(self._sources(layout), axis=-1).reshape(given.shape)
        self._map.change_levels(layout.channels_last(mapped), layout.names)
        return mapped

    def _sources(self, layout: Layout) -> Array:
        """Find, for each entry of the mapped planes, its index in the flattened original."""
        every, own = self.game.plane_names, np.isin(layout.names, self.game.plane_names)
        chosen = [every.index(name) for name in layout.names if name in every]
        sources = layout.channels_last(np.arange(layout.size).reshape(layout.shape))
        places = np.full((*self.game.rules.grid, len(every)), -1)
        places[..., chosen] = sources[..., own]
        wanted = self._map.plane_sources()[:, chosen]
        if ((found := places.take(wanted)) < 0).any():
            lacking = every[wanted[found < 0][0] % len(every)]
            raise InvalidOptionError(f"The symmetry {self.name} also needs the plane {lacking}.")
        (sources := sources.reshape(-1, len(own)))[:, own] = found  # Planes of zeros stay.
        return (sources.T if layout.channels_first else sources).ravel()

    def policy(self, policy: ArrayLike) -> Array:
        """Map a number for each action.

        Args:
            policy: Probabilities, logits or counts, with any axes in front.

        Returns:
            The same numbers, each at the place of its action's image.

        Raises:
            InvalidOptionError: If the last axis does not have an entry for each action.
        """
        given = _numbers("A policy or mask", policy, (self.game.num_actions,))
        return given.take(np.argsort(self._action_images()), axis=-1)

    def mask(self, mask: ArrayLike) -> Array:
        """Map an action mask.

        Args:
            mask: The mask, with any axes in front.

        Returns:
            The mask of the mapped position.

        Raises:
            InvalidOptionError: If the last axis does not have an entry for each action.
        """
        return self.policy(mask)

    def action(self, action: int) -> int:
        """Map an action.

        Args:
            action: Its number.

        Returns:
            The action that does the same in the mapped position.

        Raises:
            IllegalActionError: If the game has no such number.
        """
        return int(self._action_images()[self.game.notation.action(action)])

    def dice(self, dice: str) -> str:
        """Map a throw, for `State.apply`.

        Args:
            dice: A throw such as "YOR".

        Returns:
            The throw as the mapped game must see it.

        Raises:
            InvalidOptionError: If the game has no dice.
        """
        names = self.game.rules.throw_names
        if not names:
            raise InvalidOptionError(f"{self.game.rules.title} has no dice.")
        return self._map.recoloured(names[self.game.notation.throw(dice)])

    def state(self, state: State) -> State:
        """Map a state.

        Args:
            state: The state, which does not change.

        Returns:
            The mapped position, without a history. The dice to come are copied, not mapped.

        Raises:
            InvalidPositionError: If it is no state of this game.
        """
        if not isinstance(state, State) or state.game != self.game:
            other = f"one of {state.game}" if isinstance(state, State) else brief(state)
            raise InvalidPositionError(f"This symmetry maps a State of {self.game}, not {other}.")
        array = self.game.rules.read(self._map.position(state.to_dict()))
        return State(self.game, array, state.dice.copy())

    def _action_images(self) -> Array:
        return self._map.action_images(np.arange(self.game.num_actions))

    def _to_data(self) -> dict[str, Any]:
        own = vars(self._map).keys() - {"plane_names", "grid"}
        return {"game": self.game, "map": {name: getattr(self._map, name) for name in sorted(own)}}

    def _from_data(self, data: dict[str, Any]) -> None:
        self._game = data["game"]
        self._map = replace(self.game.rules.symmetries()[0], **data["map"])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symmetry) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self._map)

    def __repr__(self) -> str:
        return f"<Symmetry {self.name}>"


def _numbers(name: str, value: Any, last_axes: tuple[int, ...], hint: str = "") -> Array:
    array = as_array(value, f"{name} must be an array that NumPy can read")
    if array.dtype.kind not in "biuf" or array.shape[-len(last_axes) :] != last_axes:
        raise InvalidOptionError(
            f"{name} must be numbers in a shape that ends in {last_axes}, "
            f"not {array.dtype} in the shape {array.shape}.{hint}"
        )
    return array
