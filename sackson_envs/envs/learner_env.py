"""The options that the single and the vector Gymnasium environment share."""

import copy
import os
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sackson_envs.base import old_rulings
from sackson_envs.base.checks import as_integer, brief, squeezed
from sackson_envs.base.errors import IllegalActionError, InvalidOptionError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.lineup import Lineup
from sackson_envs.bots.pool import Pool
from sackson_envs.bots.specs import Player, lineup
from sackson_envs.bots.user_bots import PolicyBot
from sackson_envs.core.game import Game, game_from
from sackson_envs.core.starts import start_pool
from sackson_envs.engine.layout import Layout, layout_of
from sackson_envs.engine.random_streams import key_of
from sackson_envs.engine.rewards import PAYOFF, checked_payoff
from sackson_envs.envs import rendering
from sackson_envs.envs.learner_step import ANY_SEAT

ENDS_TOO_SOON = "From the given positions, the game ended before the learner's first turn."


def _seat_of(game: Game, seat: object) -> int:
    """Check a user's `seat` argument, and return a player's number or `ANY_SEAT`."""
    if isinstance(seat, str) and squeezed(seat) == "random":
        return ANY_SEAT
    number = as_integer(seat)
    if number is None or not 0 <= number < game.num_players:
        raise InvalidOptionError(
            f'seat must be "random" or from 0 to {game.num_players - 1}, not {brief(seat)}.'
        )
    return number


def note_other_planes(error: Exception, game: Game, bots: Sequence[Bot], layout: Layout) -> None:
    """Add a note to an opponent's error, if a function gets other planes than the learner does."""
    for bot in dict.fromkeys(bots) if not isinstance(error, IllegalActionError) else ():
        if isinstance(bot, PolicyBot) and (own := bot.layout_in(game)) != layout:
            error.add_note(
                f"The opponent {bot.name} gets {own.dtype} planes of shape {own.shape}, and the "
                f"learner {layout.dtype} planes of shape {layout.shape}. The environment's planes, "
                "channels_first and dtype are only the learner's. To give them to an opponent too, "
                "pass se.as_bot(function, planes=..., channels_first=..., dtype=...)."
            )


class LearnerEnv(rendering.Renders, Picklable):
    """The base of both Gymnasium environments, in which a learner has one seat against bots."""

    metadata = copy.deepcopy(rendering.METADATA)
    _pickled: ClassVar = stored(
        "game _opponent _opponents _wanted_seat _payoff _layout _starts _seeded"
    )
    _derived = "_lineup _process"
    _structs: ClassVar = {"payoff": PAYOFF}

    _opponents: Sequence[Bot] = ()
    _np_random: np.random.Generator | None
    _np_random_seed: Any
    _process: int | None = None  # The id of the process in which it drew a seed. A copy has none.

    def __init__(
        self, name: str, options: Any, opponent: Any, seat: object, render_mode: object, shared: Any
    ) -> None:
        rewards, views, starts = shared  # The options that a batch has too.
        game = game_from(name, old_rulings.for_starts(name, options, starts))
        self._seeded, self._process = False, os.getpid()
        self._wanted_seat = _seat_of(game, seat)
        self._set_render_mode(render_mode, game.rules)
        self._payoff = checked_payoff(game.rules, *rewards)
        self._set_game(game, opponent, views, starts)
        rendering.draw_through_wrappers()

    def _set_game(self, game: Game, opponent: Any, views: tuple[Any, ...], starts: object) -> None:
        """Set the game, and check the arguments whose meaning depends on its rulings."""
        self.game, self._layout = game, layout_of(game.rules, *views)
        self._starts = None if starts is None else start_pool(game, starts)
        self.set_opponent(opponent)

    @abstractmethod
    def _fit_to_game(self) -> None:
        """Make the spaces and any arrays for the game and its planes."""

    @property
    def plane_names(self) -> tuple[str, ...]:
        """The names of the planes that the learner sees, in order."""
        return self._layout.names

    @property
    def spec(self) -> Any:
        """The spec from which Gymnasium made the environment, or `None` after a direct call."""
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        if old_rulings.is_old_spec(spec):  # Gymnasium shows it only after the constructor has run.
            spec.kwargs = given = old_rulings.spelled_out(self.game.name, spec.kwargs)
            known = {option.name for option in self.game.rules.known_options}
            game = game_from(self.game.name, {key: given[key] for key in known & given.keys()})
            if game != self.game:
                views = given.get("planes", "all"), self._layout.channels_first, self._layout.dtype
                self._set_game(game, self._opponent, views, self._starts)
                self._fit_to_game()
        vars(self)["spec"] = spec

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Setting it seeds all deals, dice and bots to come from it."""
        return super().np_random  # type: ignore[misc]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        if not isinstance(generator, np.random.Generator):
            raise InvalidOptionError(
                f"np_random must be a NumPy Generator, not {brief(generator)}."
            )
        self._seed_streams(int(generator.integers(2**64, dtype=np.uint64)))
        self._np_random, self._np_random_seed = generator, -1
        self._seeded = True

    def _part_from_copies(self) -> None:
        """Draw a new seed in an unseeded copy or fork, which would repeat the original's games."""
        if not self._seeded and self._process != os.getpid():
            self._np_random = self._np_random_seed = None
            self._seed_streams(key_of(self.np_random_seed))  # type: ignore[attr-defined]
            self._process = os.getpid()

    @abstractmethod
    def _seed_streams(self, key: int) -> None: ...

    @property
    def opponent(self) -> Player | Sequence[Player]:
        return self._opponent

    @opponent.setter
    def opponent(self, opponent: Player | Sequence[Player]) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Player | Sequence[Player]) -> None:
        """Replace the opponent, from the next reply on. Running games draw from a new pool."""
        bots = lineup(self.game, opponent, self.game.num_players - 1, "opponent")
        before, after = (
            [(k, bot) for k, bot in enumerate(each) if isinstance(bot, Pool)]
            for each in (self._opponents, bots)
        )
        self._opponent, self._opponents, self._lineup = opponent, bots, Lineup(self.game, bots)
        if before != after:
            self._draw_members()

    @abstractmethod
    def _draw_members(self) -> None:
        """Draw the opponents of any running games anew, or forget them if there is no pool."""

    @cached_property
    def _lineup(self) -> Lineup:
        return Lineup(self.game, self._opponents)
