"""Maps of a game onto itself, for planes, masks, policies and positions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sackson_envs.core.checks import brief
from sackson_envs.core.compiler import Array
from sackson_envs.core.errors import InvalidOptionError, InvalidPositionError
from sackson_envs.core.state import State

if TYPE_CHECKING:
    from sackson_envs.core.game import Game


@dataclass(frozen=True, repr=False)
class Symmetry:
    """A map that commutes with play. Players keep their numbers, so rewards and values stay.

    This is the identity. A game's subclass overrides `name`, `inverse` and the private methods.
    """

    game: "Game"

    @property
    def name(self) -> str:
        return "identity"

    @property
    def inverse(self) -> "Symmetry":
        """The symmetry that undoes this one."""
        return self

    def planes(self, planes: ArrayLike) -> Array:
        """The planes of the mapped position. Floats or bytes, with any axes in front."""
        shape = self.game.observation_shape
        given = _numbers("planes", planes, shape)
        if given.dtype != np.uint8 and given.dtype.kind != "f":
            raise InvalidOptionError(f"planes must be floats or uint8, not {given.dtype}.")
        flat = given.reshape(*given.shape[:-3], int(np.prod(shape)))
        mapped = flat.take(self._plane_sources().ravel(), axis=-1).reshape(given.shape)
        self._change_levels(mapped)
        return mapped

    def policy(self, policy: ArrayLike) -> Array:
        """Chances, logits or counts, one for each action, with any axes in front."""
        given = _numbers("A policy or mask", policy, (self.game.num_actions,))
        return given.take(np.argsort(self._action_images()), axis=-1)

    def mask(self, mask: ArrayLike) -> Array:
        """The action mask of the mapped position."""
        return self.policy(mask)

    def action(self, action: int) -> int:
        """The action that does the same in the mapped position."""
        return int(self._action_images()[self.game.notation.action(action)])

    def dice(self, dice: str) -> str:
        """A throw such as "YOR" as the mapped game must see it, for `State.apply`."""
        names = self.game.rules.throw_names
        if not names:
            raise InvalidOptionError(f"{self.game.rules.title} has no dice.")
        return self._recoloured(names[self.game.notation.throw(dice)])

    def state(self, state: State) -> State:
        """The mapped position, without a history. The dice to come are copied, not mapped."""
        if not isinstance(state, State) or state.game != self.game:
            other = f"one of {state.game}" if isinstance(state, State) else brief(state)
            raise InvalidPositionError(f"This symmetry maps a State of {self.game}, not {other}.")
        record = self.game.rules.read(self._position(state.to_dict()))
        return State(self.game, record, state.dice.copy())

    def _plane_sources(self) -> Array:
        """Spots × planes: where each entry of the mapped planes stood in the flat original."""
        shape = self.game.observation_shape
        return np.arange(np.prod(shape)).reshape(-1, shape[2])

    def _change_levels(self, planes: Array) -> None:
        """Whatever moving the entries does not do."""

    def _action_images(self) -> Array:
        return np.arange(self.game.num_actions)

    def _recoloured(self, letters: str) -> str:
        return letters

    def _position(self, data: dict[str, Any]) -> dict[str, Any]:
        return data

    def __repr__(self) -> str:
        return f"<Symmetry {self.name}>"


def _numbers(name: str, value: Any, last_axes: tuple[int, ...]) -> Array:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidOptionError(f"{name} must be an array that NumPy can read: {error}") from None
    if array.dtype.kind not in "biuf" or array.shape[-len(last_axes) :] != last_axes:
        raise InvalidOptionError(
            f"{name} must be numbers in a shape that ends in {last_axes}, "
            f"not {array.dtype} in the shape {array.shape}."
        )
    return array
