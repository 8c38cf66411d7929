"""From what a user gives as an action or a throw to its number, and back."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from sackson_envs.base.checks import as_array, as_integer, brief, squeezed
from sackson_envs.base.errors import IllegalActionError
from sackson_envs.base.types import Array
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import quick_entry, specialised

_ARRAY, NUMBER = np.ndarray, np.dtype(np.int64)  # Looking these up in NumPy is slow.
# Requests, which a loop over games takes in place of an action: let the bots move, leave the game
# alone, only show it, start from the position that is in place, deal anew, wait for Python's bot.
NO_ACTION, SKIP, SHOW, ADOPT, DEAL, WAIT = range(-1, -7, -1)


class Notation:
    """A game's names of actions, for each player, and of throws."""

    def __init__(self, rules: Ruleset) -> None:
        self._size = rules.num_actions
        self.names = [
            [name or f"unused {action}" for action, name in enumerate(rules.action_names(player))]
            for player in range(rules.players)
        ]
        self.numbers = [{squeezed(name): i for i, name in enumerate(row)} for row in self.names]
        self._throws = {squeezed(name): i for i, name in enumerate(rules.throw_names)}

    def action(self, value: object) -> int:
        """`value` as the number of an action, legal or not."""
        number = value if type(value) is int else as_integer(value)
        if number is None or not 0 <= number < self._size:
            raise IllegalActionError(
                f"An action must be an integer from 0 to {self._size - 1}, not {brief(value)}."
            )
        return number

    def actions(self, values: Any, count: int, ignored: Array | None = None) -> Array:
        """`values` as a private array of `count` action numbers, legal or not.

        Where `ignored` is true, any integer will do, and some action takes its place.
        """
        is_plain = type(values) is _ARRAY and values.dtype is NUMBER and values.shape == (count,)
        if is_plain and self._all_below(copy := values.copy(), self._size):
            return copy
        array = as_array(values, "The actions are not an array of integers", IllegalActionError)
        if array.shape != (count,):
            raise IllegalActionError(
                f"The actions must have shape ({count},), one for each game, not {array.shape}."
            )
        # NumPy would quietly read a boolean among a list's integers as 0 or 1.
        mixed = isinstance(values, list | tuple) and not set(map(type, values)) <= {int, np.int64}
        if array.dtype.kind in "iu" and not mixed:
            array = array if ignored is None else array * ~ignored
            numbers = array.astype(np.int64)
            if self._all_below(numbers, self._size):
                return numbers
        items = values if mixed else array.tolist()
        return np.array([self._action_in(game, item) for game, item in enumerate(items)], np.int64)

    @cached_property
    def _all_below(self) -> Callable[[Array, int], bool]:
        return specialised(_all_below, np.empty(1, NUMBER), np.int64(0))

    def _action_in(self, game: int, value: object) -> int:
        try:  # Not `raising_as`, which would take longer than the check, for each game.
            return self.action(value)
        except IllegalActionError as error:
            raise IllegalActionError(f"Game {game}: {error}") from None

    def throw(self, dice: object) -> int:
        """The number of a throw such as "YOR"."""
        if isinstance(dice, str) and (number := self._throws.get(squeezed(dice))) is not None:
            return number
        faces = " ".join(dict.fromkeys("".join(self._throws).upper()))
        size = len(next(iter(self._throws)))
        raise IllegalActionError(f"dice must be {size} of the letters {faces}, not {brief(dice)}.")


@quick_entry
def _all_below(numbers: Array, bound: int) -> bool:
    signs = 0
    for index in range(len(numbers)):
        signs |= numbers[index] | bound - 1 - numbers[index]
    return signs >= 0
