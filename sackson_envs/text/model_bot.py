"""A language model as a bot."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from sackson_envs.base.checks import brief, flag
from sackson_envs.base.errors import IllegalActionError, InvalidOptionError
from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot, forfeit_or_raise
from sackson_envs.core.positions import Positions
from sackson_envs.text.prompts import prompt
from sackson_envs.text.replies import Reply, parse, text_of

Model = Callable[[list[str]], Sequence[Reply]]


def player(function: Model, name: str | None = None, *, legal_moves: bool = True) -> Bot:
    """Make a bot of a language model, for the arena, the exam and `evaluate`.

    Args:
        function: From a list of all waiting prompts, each with the rules, to a reply for each.
        name: For reports. By default it is that of the function.
        legal_moves: Whether the prompts list the legal moves.

    Returns:
        A bot that `forfeits`: a reply without a legal move loses its game or its position of the
        exam, and is counted.

    Raises:
        InvalidOptionError: If `function` cannot be called.
    """
    if not callable(function):
        raise InvalidOptionError(f"A text player needs a function, not {brief(function)}.")
    name = name or getattr(function, "__name__", type(function).__name__)
    return ModelBot(function, name, flag("legal_moves", legal_moves))


class ModelBot(Bot):
    forfeits = True
    _pickled: ClassVar = stored("function _legal_moves")

    def __init__(self, function: Model, name: str | None, legal_moves: bool) -> None:
        super().__init__(name)
        self.function, self._legal_moves = function, legal_moves

    def act_in_positions(
        self, positions: Positions, games: Array, streams: Array, threads: int, may_forfeit: bool
    ) -> Array:
        states = list(positions[games])
        replies = self.function([prompt(state, legal_moves=self._legal_moves) for state in states])
        if not isinstance(replies, list | tuple | np.ndarray) or len(replies) != len(states):
            raise IllegalActionError(
                f"The bot {self.name} is at fault. It must return a list with a reply for each of "
                f"its {len(states)} prompts, not {brief(replies)}."
            )
        actions = np.empty(len(states), np.int64)
        for k, text in enumerate(map(text_of, replies)):  # What is no text is a bug, not a move.
            try:
                actions[k] = parse(states[k], text)
            except IllegalActionError as error:
                actions[k] = forfeit_or_raise(self, error, may_forfeit)
        return actions
