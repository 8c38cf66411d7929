"""A language model as a bot."""

import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np

from sackson_envs.base.checks import brief, flag
from sackson_envs.base.errors import IllegalActionError, InvalidOptionError
from sackson_envs.base.pickling import stored
from sackson_envs.base.progress import count_for_run
from sackson_envs.base.types import Array, FilePath
from sackson_envs.bots.bot import Bot, Query, forfeit_or_raise
from sackson_envs.text.prompts import prompt
from sackson_envs.text.replies import Reply, parse, text_of
from sackson_envs.text.reply_log import ReplyLog

Model = Callable[[list[str]], Sequence[Reply]]

# For each log, the newest player that uses it without a name.
_unnamed: "WeakValueDictionary[str, ModelBot]" = WeakValueDictionary()


def player(
    function: Model,
    name: str | None = None,
    *,
    legal_moves: bool = True,
    log: FilePath | None = None,
) -> Bot:
    """Make a bot of a language model, for the arena, the exam and `evaluate`.

    Args:
        function: From a list of all waiting prompts, each with the rules, to a reply for each.
        name: For reports. By default it is that of the function.
        legal_moves: Whether the prompts list the legal moves.
        log: A file that keeps every prompt with its reply. A prompt that it holds under this
            `name` is answered from there, so models that share a file need a `name` each.

    Returns:
        A bot that `forfeits`: a reply without a legal move loses its game or its position of the
        exam, and is counted.

    Raises:
        InvalidOptionError: If `function` cannot be called, or `log` is no path.
        InvalidFileError: If `log` is damaged, or another kind of file. It is left as it is.
    """
    if not callable(function):
        raise InvalidOptionError(f"A text player needs a function, not {brief(function)}.")
    if not isinstance(log, str | os.PathLike | None):
        raise InvalidOptionError(f"log must be the path of a file, not {brief(log)}.")
    shown = name or getattr(function, "__name__", type(function).__name__)
    bot = ModelBot(function, shown, flag("legal_moves", legal_moves))
    if log is not None:
        bot._log = ReplyLog(os.path.realpath(log), str(name) if name else None)
        bot._log.update({})
        if not name:
            _unnamed[bot._log.path] = bot
    return bot


class ModelBot(Bot):
    forfeits = True
    _pickled: ClassVar = stored("function _legal_moves")
    _derived = "_log"
    _log: ReplyLog | None = None

    def __init__(self, function: Model, name: str | None, legal_moves: bool) -> None:
        super().__init__(name)
        self.function, self._legal_moves = function, legal_moves

    def act_in_positions(self, query: Query) -> Array:
        states, actions = list(query.positions[query.games]), np.empty(len(query.games), np.int64)
        prompts = [prompt(state, legal_moves=self._legal_moves) for state in states]
        texts = self._ask_log(self._log, prompts) if self._log else self._ask_model(prompts)
        for k, text in enumerate(texts):
            try:
                actions[k] = parse(states[k], text)
            except IllegalActionError as error:
                actions[k] = forfeit_or_raise(self, error, query.may_forfeit)
        return actions

    def _ask_model(self, prompts: list[str]) -> list[str]:
        """Get the text of each prompt's reply. Anything else is a bug, so it never forfeits."""
        replies = self.function(prompts.copy())
        if not isinstance(replies, list | tuple | np.ndarray) or len(replies) != len(prompts):
            raise IllegalActionError(
                f"The bot {self.name} is at fault. It must return a list with a reply for each of "
                f"its {len(prompts)} prompts, not {brief(replies)}."
            )
        return list(map(text_of, replies))

    def _ask_log(self, log: ReplyLog, prompts: list[str]) -> list[str]:
        """Get each prompt's reply from the log, and first ask the model for the missing ones."""
        if log.name is None and _unnamed.get(log.path, self).function != self.function:
            raise InvalidOptionError(
                f"Two models share the log {log.path}, and would play each other's replies. Give "
                "each player a name or a log of its own."
            )
        log.update({})
        if missing := [text for text in dict.fromkeys(prompts) if text not in log.replies]:
            log.update(dict(zip(missing, self._ask_model(missing), strict=True)))
        count_for_run(f"Replies of {self.name} from {log.path}", len(prompts) - len(missing))
        return [log.replies[text] for text in prompts]

    def _to_data(self) -> dict[str, Any]:
        return super()._to_data() | ({"log": (self._log.path, self._log.name)} if self._log else {})

    def _from_data(self, data: dict[str, Any]) -> None:
        self._log = ReplyLog(*data.pop("log")) if "log" in data else None
        super()._from_data(data)
