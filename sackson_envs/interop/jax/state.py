"""A game's state as a pytree, which can draw itself."""

import dataclasses
from contextlib import suppress
from typing import Any

import jax
import numpy as np

from sackson_envs.base.errors import InvalidOptionError, InvalidPositionError
from sackson_envs.base.notebooks import Drawn
from sackson_envs.base.types import Array, FilePath
from sackson_envs.base.writing import atomic_write
from sackson_envs.core.game import Game
from sackson_envs.core.picture import file_kind
from sackson_envs.core.positions import Positions
from sackson_envs.interop.jax import host

# Each environment's game and the dtype of its bytes, to find the game of a stored state.
KNOWN: set[tuple[Game, np.dtype[Any]]] = set()


@dataclasses.dataclass(frozen=True)
class State(Drawn):
    """One game, as a pytree. Under `vmap` each field has the games in front."""

    _bytes: jax.Array
    current_player: jax.Array
    observation: jax.Array
    """The planes of the player to move."""
    legal_action_mask: jax.Array
    """Booleans. As in Pgx, all are true in a finished game."""
    rewards: jax.Array
    """For each player, what the last step paid."""
    terminated: jax.Array
    truncated: jax.Array
    _game: Game | None = dataclasses.field(default_factory=lambda: None, repr=False)
    """It is static, so that an environment refuses another's state while JAX traces."""

    def __getattr__(self, name: str) -> Any:
        """A pickle need not name its game, which is then found once it has an environment."""
        if name != "_game":
            raise AttributeError(f"A state has no attribute {name!r}.")
        return _kind_of(self._bytes)[0]

    def replace(self, **changes: Any) -> "State":
        """Return a copy in which the named fields have other values."""
        return dataclasses.replace(self, **changes)

    def to_svg(self) -> str:
        """Draw the game, or the first four of many. It is not for use under `jit`.

        Returns:
            The text of an SVG file.

        Raises:
            InvalidPositionError: If the bytes are no positions of any environment made so far.
            InvalidOptionError: If the game has no drawing.
        """
        game, sealed = _kind_of(words := np.asarray(self._bytes))
        if game is None:
            raise InvalidPositionError("The state is not one of any environment made so far.")
        positions = positions_in(words, game, sealed)
        gallery = positions._repr_svg_() if words.ndim > 1 else None
        return gallery or positions.state(0, 0).draw().svg()

    def save_svg(self, filename: FilePath) -> None:
        """Write `to_svg()` to a file, whole or not at all.

        Args:
            filename: A `.svg` file.

        Raises:
            InvalidOptionError: For another ending.
            OSError: If the file cannot be written.
        """
        file_kind(filename, [".svg"])
        with atomic_write(filename) as file:
            file.write(self.to_svg().encode())

    def _repr_svg_(self) -> str | None:
        """A state may also hold shapes or tracers, which a notebook then shows as text."""
        with suppress(InvalidPositionError, InvalidOptionError, TypeError):
            return self.to_svg()
        return None


_FIELDS = [field.name for field in dataclasses.fields(State) if field.name != "_game"]
jax.tree_util.register_dataclass(State, data_fields=_FIELDS, meta_fields=["_game"])


def _structs(words: Any, sealed: np.dtype[Any]) -> Array:
    return np.array(words, np.uint32, order="C").reshape(-1).view(sealed)


def _kind_of(words: Any) -> tuple[Game | None, Any]:
    """Find the game and the dtype of states' bytes among the environments made so far."""
    for game, sealed in tuple(KNOWN):
        fits = np.shape(words)[-1:] == (sealed.itemsize // 4,)
        if fits and game.rules.stamp in _structs(words, sealed)["position"]["stamp"]:
            return game, sealed
    return None, None


def positions_in(words: Any, game: Game, sealed: np.dtype[Any]) -> Positions:
    """Read and check the positions in states' bytes."""
    host.clear_unsound(games := _structs(words, sealed))
    positions = Positions(game, games["position"].copy())
    positions.checked()
    return positions


with suppress(ImportError):  # Flax does not look at pytrees, and has a list of its own.
    from flax import serialization

    def _as_dict(state: State) -> dict[str, Any]:
        return {name: getattr(state, name) for name in _FIELDS}

    def _restored(target: State, stored: dict[str, Any]) -> State:
        fields = serialization.from_state_dict(_as_dict(target), stored)
        return State(**fields, _game=_kind_of(fields["_bytes"])[0] or target._game)

    serialization.register_serialization_state(State, _as_dict, _restored)
