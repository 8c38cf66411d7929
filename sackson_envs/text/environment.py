"""The Gymnasium environment whose observations are prompts and whose actions are replies."""

import string
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector.utils import create_shared_memory

from sackson_envs.base.checks import flag, whole_number, with_fixed
from sackson_envs.base.errors import IllegalActionError, OrderError
from sackson_envs.base.limits import MAX_REPLY_LENGTH
from sackson_envs.base.pickling import stored
from sackson_envs.envs.single import SeatEnv
from sackson_envs.text.prompts import joined, news, task
from sackson_envs.text.replies import Reply, parse, text_of

_LONGEST_PROMPT = 20_000  # The rules, a board, 60 moves, and three walks through every hole.
_UNUSED = {"illegal": "forfeit", "planes": "all", "channels_first": False, "dtype": np.float32}


class Prompts(gymnasium.spaces.Text):
    """The observation space."""


@create_shared_memory.register(Prompts)
def _no_shared_memory(*_: Any, **__: Any) -> None:
    """Refuse shared memory, from which `AsyncVectorEnv` would read only before there is text."""
    raise gymnasium.error.CustomSpaceError("Prompts need shared_memory=False.")


class TextEnv(SeatEnv):
    """One seat against bots, played in text.

    `info` has `legal_moves` as a list of names, the episode's `illegal_replies` so far, whether
    it was `forfeited`, and the `seat`, `scores` and any `opponents` of `SeatEnv`. All of it is
    plain JSON data.

    Args:
        game: "thrust", "hex_thrust" or "passage".
        retries: The further tries at each move, after a reply without a legal one.
        legal_moves: Whether the prompts list the legal moves.
        **options: The game's options, and `SeatEnv`'s `opponent`, `seat`, `render_mode`, `reward`,
            `shaping` and `starts`.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
    """

    _pickled: ClassVar = stored("_retries _legal_moves _failed_tries _illegal_replies")

    def __init__(
        self, game: str, *, retries: int = 2, legal_moves: bool = True, **options: Any
    ) -> None:
        super().__init__(game, **with_fixed(options, _UNUSED, "text"))
        self._retries = whole_number("retries", retries, 0)
        self._legal_moves = flag("legal_moves", legal_moves)
        self._failed_tries = self._illegal_replies = 0  # At this move, and in this episode.
        prompts: Any = Prompts(_LONGEST_PROMPT, charset=string.printable)
        replies = gymnasium.spaces.Text(MAX_REPLY_LENGTH, min_length=0, charset=string.printable)
        self.observation_space, self.action_space = prompts, replies

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin a game as `SeatEnv.reset` does, and return the first prompt, with the rules."""
        super().reset(seed=seed, options=options)
        self._failed_tries = self._illegal_replies = 0
        return joined(self.game.rules.prose, self._prompt()), self._info()

    def step(self, action: Reply) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Make the reply's move and the bots' replies, or give the reason why it has no legal one.

        Args:
            action: The reply, as `parse` takes it.

        Returns:
            The next prompt, the reward, whether the episode is terminated or truncated, and the
            info. Another try has a reward of 0, and a forfeit the lowest there is.

        Raises:
            IllegalActionError: For a value that is neither text nor chat messages.
            OrderError: Before a reset, or after the episode's end.
        """
        if (episode := self._running()).over:
            raise OrderError("The episode is over. Call reset().")
        reply = text_of(action)
        try:
            number = parse(episode.state, reply)
        except IllegalActionError as error:
            return self._refuse(str(error).partition(" Legal: ")[0])
        _, reward, terminated, truncated, _ = super().step(number)
        self._failed_tries = 0
        return self._prompt(), reward, terminated, truncated, self._info()

    def _refuse(self, reason: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        episode, left = self._running(), self._retries - self._failed_tries
        self._failed_tries += 1
        self._illegal_replies += 1
        if left:
            again = task(episode.state, self._legal_moves)
            return joined(f"{reason} Tries left: {left}.", again), 0.0, False, False, self._info()
        episode.learner["episode"]["forfeited"] = True  # An illegal action now needs no warning.
        illegal = int(episode.state.action_mask().argmin())
        _, reward, terminated, truncated, _ = episode.play(illegal, self._lineup, self._layout)
        if self.render_mode == "human":
            self.render()
        return f"{reason} You forfeit the game.", reward, terminated, truncated, self._info()

    def _prompt(self) -> str:
        return joined(news(self.position, self.seat), task(self.position, self._legal_moves))

    def _info(self) -> dict[str, Any]:
        state, over, met = self.position, self._running().over, self._running().members
        pools = {} if met is None else {"opponents": self._lineup.places_in_pools(met).tolist()}
        return pools | {
            "seat": self.seat,
            "scores": [score * over for score in state.scores()],
            "legal_moves": [] if over else list(map(state.action_name, state.legal_actions())),
            "illegal_replies": self._illegal_replies,
            "forfeited": self._failed_tries > self._retries,
        }
