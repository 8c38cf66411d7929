"""`call`, `get_attr` and `set_attr`, by which Gymnasium's tools reach a vector's environments."""

import inspect
from typing import Any

import numpy as np

from sackson_envs.base.errors import InvalidOptionError

WITH_A_ROW_EACH = ("action_masks", "render")
_SPACES = ("observation_space", "action_space")


class ForEachGame:
    """Reaches a vector's games as if each were an environment. They share most attributes."""

    num_envs: int

    def call(self: Any, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Get a single environment's attribute for each game, or call its method.

        A method such as `set_opponent` is called once for all games.

        Raises:
            AttributeError: If there is no such attribute.
            InvalidOptionError: For `step` and `reset`, which take all games at once.
        """
        games, own = range(self.num_envs), vars(self).get("_attributes", {})
        if name in ("step", "reset"):
            raise InvalidOptionError(f"Use the vector environment's own {name}().")
        if name in own:
            return own[name]
        if name == "position":
            return tuple(map(self.state, games))
        if name == "seat":
            return tuple(self._ready().episodes["seat"].tolist())
        value = getattr(self, f"single_{name}" if name in _SPACES else name)
        if inspect.ismethod(value) and value.__self__ is self:
            value = value(*args, **kwargs)
        is_each = name in WITH_A_ROW_EACH or (name == "np_random_seed" and isinstance(value, tuple))
        return tuple(value[i] if is_each and value is not None else value for i in games)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Get an attribute for each game, as `call` gives it."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute, such as `opponent`.

        Args:
            values: One value, or a list or tuple with one for each game.

        Raises:
            InvalidOptionError: For a list of another length, or if its values differ and the games
                share the attribute.
        """
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise InvalidOptionError(
                f"Give one value or one for each of the {self.num_envs} games, not {len(values)}."
            )
        if name in ("seat", "position"):
            raise InvalidOptionError(f"A game's {name} changes only with a reset.")
        if not hasattr(self, name):
            vars(self).setdefault("_attributes", {})[name] = values
        elif all(value is values[0] or np.array_equal(value, values[0]) for value in values):
            setattr(self, name, values[0])
        else:
            raise InvalidOptionError(f"The games share {name}, so all must get the same value.")
