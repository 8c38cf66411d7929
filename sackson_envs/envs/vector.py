"""The native Gymnasium vector environment of any game."""

import inspect
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike

from sackson_envs.base.checks import as_integer, flag, game_mask, one_of, whole_number
from sackson_envs.base.docstrings import arguments_as_in
from sackson_envs.base.errors import IllegalActionWarning, InvalidOptionError, OrderError
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.bots.specs import Player
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Starts, checked_starts
from sackson_envs.core.state import State
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.notation import ADOPT, DEAL, NUMBER, SHOW
from sackson_envs.engine.observations import write_masks
from sackson_envs.engine.random_streams import FOR_BOTS, FOR_DICE, key_of, new_streams
from sackson_envs.envs.episode import NOT_RESET, reset_option
from sackson_envs.envs.learner_env import LearnerEnv
from sackson_envs.envs.learner_games import ENDED, FORFEITED, LearnerGames, Outputs
from sackson_envs.envs.rendering import as_shown
from sackson_envs.envs.spaces import observation_space

# Two steps' arrays, and the bounds that Gymnasium's batched space keeps for every element.
_OUTPUTS_IN_MEMORY = 6
WITH_A_ROW_EACH = ("action_masks", "render")
_SPACES = ("observation_space", "action_space")
_MODES = {"nextstep": "next_step", "samestep": "same_step"}


def _autoreset_mode(mode: object) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    word = _MODES.get(mode.lower(), mode) if isinstance(mode, str) else mode
    return AutoresetMode[one_of("autoreset_mode", word, [*_MODES.values(), "disabled"]).upper()]


@arguments_as_in(Game.batch)
class SeatVectorEnv(LearnerEnv, VectorEnv[dict[str, Array], Any, Array]):
    """`num_envs` games of `SeatEnv`, stepped by one compiled call.

    Args:
        game: "thrust", "hex_thrust" or "passage".
        num_envs: How many games.
        opponent: A player for all other seats, or a list of them in the order of the seats.
        seat: The learner's number, or "random". From a given position, that is the one to move.
        autoreset_mode: One of Gymnasium's three.
        threads: The most threads to use, by default all. They do not change the result.
        copy: With `False`, every step overwrites the arrays of the one before.
        render_mode: "ansi", "rgb_array" or "human".
        reward, shaping, illegal, planes, channels_first, dtype, starts: As in `Game.batch`.
        max_episode_steps: Truncate a game after that many of the learner's steps.
        disable_env_checker: Is ignored. `gymnasium.make_vec` passes it on.
        **options: The game's options.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
        InvalidPositionError: If a start is over, or one of another game.
    """

    _pickled: ClassVar = stored("_arrays _games _copy _started _step_limit _attributes")
    _derived = "_buffers _every_game"

    metadata = LearnerEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    _step_limit: int | None = None
    _buffers: Outputs | None = None

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        *,
        opponent: Player | Sequence[Player] = "greedy",
        seat: int | str = "random",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        dtype: DTypeLike = np.float32,
        copy: bool = True,
        render_mode: str | None = None,
        reward: str = "margin",
        shaping: bool = False,
        illegal: str = "forfeit",
        planes: Planes = "all",
        channels_first: bool = False,
        starts: Starts | None = None,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,
        **options: Any,
    ) -> None:
        shared = (reward, shaping, illegal), (planes, channels_first, dtype), starts
        super().__init__(game, options, opponent, seat, render_mode, shared)
        if max_episode_steps is not None and as_integer(max_episode_steps) != -1:
            limit = whole_number("max_episode_steps", max_episode_steps, 1)
            self._step_limit = min(limit, 2**62)
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._copy = flag("copy", copy)
        self._make_games(threads)

    def _fit_to_game(self) -> None:
        self._make_games(self._arrays.threads)

    def _make_games(self, threads: int | None) -> None:
        self._arrays = GameArrays(self._layout, self.num_envs, threads, _OUTPUTS_IN_MEMORY)
        self._arrays.starts = self._starts.array if self._starts else None
        self._arrays.seed(key_of(self.np_random_seed))
        self._games = LearnerGames(self._arrays, self._payoff, self._wanted_seat)
        self._started, self._buffers = False, None
        self._draw_members()
        self.single_observation_space = observation_space(self._layout)
        self.single_action_space = spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Begin new games, and play up to the learner's turns.

        Args:
            seed: Fixes all games. With a list, each game is the single environment's for its seed.
            options: Its `position` is one start for all games or a list of them, and its
                `reset_mask` chooses the games to reset.

        Returns:
            The observations and the infos, as arrays over the games.

        Raises:
            InvalidPositionError: If a position is over, or one of another game.
        """
        arrays, position = self._arrays, reset_option(options, "position")
        self._part_from_copies()
        self._lineup = self._lineup.current()
        with arrays.in_use, self._games.undone_on_error(only_plays=False):
            chosen = game_mask("reset_mask", reset_option(options, "reset_mask"), self.num_envs)
            if not chosen.all():
                self._ready()
            if position is not None:
                arrays.place(*checked_starts(self.game, position, self.num_envs, chosen), chosen)
            self._seed(seed, chosen)
            out = self._outputs()
            requests = np.where(chosen, DEAL if position is None else ADOPT, SHOW).astype(NUMBER)
            self._play(self._games.every_game, requests, out)
            self._started = True
        self._note_seed(seed, chosen)
        if self.render_mode == "human":
            self.render()
        return {"observation": out.planes, "action_mask": out.masks}, self._infos(out, chosen)

    def step(self, actions: Any) -> tuple[dict[str, Array], Array, Array, Array, dict[str, Any]]:
        """Make the learner's action in every game, and all replies.

        Args:
            actions: An integer for each game.

        Returns:
            The observations, rewards, terminations, truncations and infos, as arrays over the
            games.

        Raises:
            IllegalActionError: For a value that is no action, or as `illegal="raise"` asks.
            OrderError: Before a reset.
        """
        games, self._lineup = self._ready(), self._lineup.current()
        with self._arrays.in_use:
            if self._lineup.may_fail or self._starts is not None:
                with games.undone_on_error(only_plays=True):
                    out, infos, forfeit = self._step(actions)
            else:
                out, infos, forfeit = self._step(actions)
        if forfeit is not None:
            warnings.warn(
                f"Game {forfeit}: the action is not legal, so the learner forfeits, as "
                'in any game with an illegal action. Use the action mask, or illegal="raise".',
                IllegalActionWarning,
                stacklevel=2,
            )
        if self.render_mode == "human":
            self.render()
        seen = {"observation": out.planes, "action_mask": out.masks}
        return seen, out.rewards, out.terminated, out.truncated, infos

    def action_masks(self) -> Array:
        """The learner's legal actions in every game, as booleans."""
        games, masks = self._ready(), np.empty((self.num_envs, self.game.num_actions), np.int8)
        with self._arrays.in_use:
            write_masks(self._arrays.positions, masks)
            return masks.view(np.bool_) & ~games.episodes["ended"][:, None]

    def state(self, i: int) -> State:
        """Copy one game out of the environment.

        Args:
            i: Its index.

        Returns:
            A state with the same dice to come.

        Raises:
            InvalidOptionError: If there is no such game.
        """
        self._ready()
        with self._arrays.in_use:
            return State.within(self.game, self._arrays, i)

    def render(self) -> Any:
        """Render a frame for each game. In the mode "human", only the first game is shown."""
        if self.render_mode in (None, "human"):
            return self.render_mode and self._frame(self._on_view())
        return tuple(self._frame(self._on_view(i)) for i in range(self.num_envs))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Get a single environment's attribute for each game, or call its method.

        The games share most attributes. A method such as `set_opponent` is called once for all.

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

    def _on_view(self, i: int = 0) -> State:
        return as_shown(self.state(i), self._games.episodes["forfeited"][i])

    def _ready(self) -> LearnerGames:
        if not self._started:
            raise OrderError(NOT_RESET)
        return self._games

    def _step(self, actions: Any) -> tuple[Outputs, dict[str, Any], int | None]:
        """Step all games. Returns the arrays, the infos, and the first forfeited game, if any."""
        requests, out = self._requests(actions), self._outputs()
        games = self._games
        news = games.play(games.every_game, requests, self._lineup, self._step_limit or 0, out)
        forfeit = int(games.episodes["forfeited"].argmax()) if news[FORFEITED] else None
        if news[ENDED] and self.autoreset_mode is AutoresetMode.SAME_STEP:
            finals = self._restart_ended(out)
            return out, self._infos(out, self._every_game) | finals, forfeit
        return out, self._infos(out, self._every_game), forfeit

    def _play(self, games: Array, requests: Array, out: Outputs) -> list[bool]:
        return self._games.play(games, requests, self._lineup, self._step_limit or 0, out)

    def _draw_members(self) -> None:
        if (games := vars(self).get("_games")) is not None:
            with (arrays := self._arrays).in_use:
                streams = arrays.bot_streams if self._started else arrays.bot_streams.copy()
                drawn = self._lineup.draw(games.episodes["seat"], streams)
                games.members = None if self._lineup.bounds is None else drawn

    @cached_property
    def _every_game(self) -> Array:
        return np.ones(self.num_envs, np.bool_)

    def _outputs(self) -> Outputs:
        if self._copy:
            return self._games.new_outputs()
        self._buffers = self._buffers or self._games.new_outputs()
        # New views, as a caller can change an array's shape in place.
        return Outputs(*[array.view() for array in self._buffers])

    def _seed(self, seed: object, chosen: Array) -> None:
        arrays, n = self._arrays, self.num_envs
        if isinstance(seed, list | tuple):
            if len(seed) != n:
                raise InvalidOptionError(f"Give one seed or a list of {n}, not of {len(seed)}.")
            keys = {i: key_of(seed[i]) for i in range(n) if seed[i] is not None}
            for i, key in keys.items():
                if chosen[i]:
                    arrays.dice[i] = new_streams(key, FOR_DICE)[0]
                    arrays.bot_streams[i] = new_streams(key, FOR_BOTS)[0]
        elif seed is not None:
            arrays.seed(key_of(seed), chosen=chosen)

    def _note_seed(self, seed: Any, chosen: Array) -> None:
        """Update `np_random_seed`. After a list it has one for each game, as `SyncVectorEnv`'s."""
        if not isinstance(seed, list | tuple):
            self._seeded |= seed is not None
            super().reset(seed=None if seed is None else int(seed))
            return
        self._seeded |= any(each is not None for each in seed)
        if given := {i: int(each) for i, each in enumerate(seed) if each is not None and chosen[i]}:
            known = self._np_random_seed
            known = known if isinstance(known, tuple) else (-1,) * self.num_envs
            self._np_random = np.random.default_rng(list(given.values()))
            self._np_random_seed = tuple(given.get(i, old) for i, old in enumerate(known))

    def _seed_streams(self, key: int) -> None:
        with self._arrays.in_use:
            self._arrays.seed(key)

    def _requests(self, actions: Any) -> Array:
        ended = self._games.episodes["ended"]
        if self.autoreset_mode is AutoresetMode.DISABLED and ended.any():
            raise OrderError(
                f"Game {ended.argmax()} is over, and autoreset is disabled. "
                'Call reset(options={"reset_mask": terminated | truncated}).'
            )
        requests = self.game.notation.actions(actions, self.num_envs, ended)
        if not self._payoff["forfeit"][0]:
            games = np.flatnonzero(~ended)
            Positions(self.game, self._arrays.positions).refuse_illegal(games, requests[games])
        return requests

    def _infos(self, out: Outputs, present: Array) -> dict[str, Any]:
        infos = {
            "seat": out.seats,
            "_seat": present.copy(),
            "scores": out.scores,
            "_scores": present.copy(),
            "action_mask": out.masks,
            "_action_mask": present.copy(),
        }
        if (members := self._games.members) is not None:
            infos["opponents"] = self._lineup.places_in_pools(members)
            infos["_opponents"] = present.copy()
        return infos

    def _restart_ended(self, out: Outputs) -> dict[str, Any]:
        """Deal the ended games anew in `out`, and return their last views as infos."""
        n, ended = self.num_envs, self._games.episodes["ended"].copy()
        final_obs, masks = np.empty(n, object), np.zeros(out.masks.shape, np.int8)
        for i in ended.nonzero()[0].tolist():
            masks[i] = mask = out.masks[i].copy()
            final_obs[i] = {"observation": out.planes[i].copy(), "action_mask": mask}
        spare = np.empty(n), np.empty(n, np.bool_), np.empty(n, np.bool_)
        last = Outputs(out.planes, masks, *spare, out.scores.copy(), out.seats * ended)
        games, final_info = self._games.every_game[ended], self._infos(last, ended)
        first = Outputs(out.planes, out.masks, *spare, out.scores, out.seats)
        self._play(games, np.full(len(games), DEAL, NUMBER), first)
        return {
            "final_obs": final_obs,
            "_final_obs": ended,
            "final_info": final_info,
            "_final_info": ended.copy(),
        }
