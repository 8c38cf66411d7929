"""The native Gymnasium vector environment of any game."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike

from sackson_envs.bots.specs import Player
from sackson_envs.core import chance
from sackson_envs.core.catalog import game_from
from sackson_envs.core.checks import brief, flag, one_of, whole_number
from sackson_envs.core.compiler import Array
from sackson_envs.core.errors import (
    IllegalActionWarning,
    InvalidOptionError,
    InvalidPositionError,
    OrderError,
)
from sackson_envs.core.limits import MAX_GAMES
from sackson_envs.core.pickling import OwnsArrays
from sackson_envs.core.rewards import reward_terms
from sackson_envs.core.state import State
from sackson_envs.core.table import Table
from sackson_envs.envs import rendering, seating
from sackson_envs.envs.episode import NOT_RESET, reset_option
from sackson_envs.envs.matches import ADOPT, DEAL, SHOW, SKIP, Matches, Outputs
from sackson_envs.envs.spaces import observation_space

# Two steps' arrays, and the bounds that Gymnasium's batched space keeps for every element.
_OUTPUTS_IN_MEMORY = 6
_MODES = {"nextstep": "next_step", "samestep": "same_step"}


def _autoreset_mode(mode: object) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    word = _MODES.get(mode.lower(), mode) if isinstance(mode, str) else mode
    return AutoresetMode[one_of("autoreset_mode", word, [*_MODES.values(), "disabled"]).upper()]


class SeatVectorEnv(
    seating.HasOpponent, rendering.Renders, OwnsArrays, VectorEnv[dict[str, Array], Any, Array]
):
    """`num_envs` games of `SeatEnv`, stepped by one compiled call.

    `threads`, `dtype` and `copy` are as for `Game.batch`. Keywords beyond those named are the
    game's options.
    """

    metadata = {  # noqa: RUF012 (Gymnasium reads it from the class)
        "render_modes": list(rendering.RENDER_MODES),
        "render_fps": rendering.RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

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
        **options: Any,
    ) -> None:
        self.game = game_from(game, options)
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        self.set_opponent(opponent)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = rendering.render_mode_of(render_mode)
        self._copy = flag("copy", copy)
        terms = reward_terms(self.game, reward, shaping, illegal)
        wanted_seat = seating.seat_of(self.game, seat)
        self._table = Table(self.game, self.num_envs, threads, dtype, _OUTPUTS_IN_MEMORY)
        self._table.seed(chance.key_of(None))
        self._matches = Matches(self._table, terms, wanted_seat)
        self.single_observation_space = observation_space(self.game, self._table.dtype)
        self.single_action_space = spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._buffers: Outputs | None = None
        self._started = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Deal the games anew and play up to the learner's turns.

        With a list of seeds, each game is the single environment's for its seed. The option
        `position` is one start for all games or a list; `reset_mask` chooses the games to reset.
        """
        table, position = self._table, reset_option(options, "position")
        with table.in_use, self._matches.undone_on_error():
            chosen = self._chosen(reset_option(options, "reset_mask"))
            if position is not None:
                starts = table.starts(position)
                for i in np.flatnonzero(chosen).tolist():
                    table.place(i, *starts[i])
            self._seed(seed, chosen)
            out = self._outputs()
            orders = np.where(chosen, DEAL if position is None else ADOPT, SHOW)
            self._matches.run(orders, self._opponents, out)
            if (self._matches.records["ended"] & chosen).any():
                raise InvalidPositionError(seating.ENDS_TOO_SOON)
            self._started = True
        super().reset(seed=seed if isinstance(seed, int) else None)
        if self.render_mode == "human":
            self.render()
        return {"observation": out.planes, "action_mask": out.masks}, self._infos(out, chosen)

    def step(self, actions: Any) -> tuple[dict[str, Array], Array, Array, Array, dict[str, Any]]:
        matches = self._ready()
        with self._table.in_use, matches.undone_on_error() if self._may_fail() else nullcontext():
            orders, out = self._orders(actions), self._outputs()
            matches.run(orders, self._opponents, out)
            forfeited = matches.records["forfeited"].copy()
            infos = self._infos(out, np.ones(self.num_envs, np.bool_))
            if self.autoreset_mode is AutoresetMode.SAME_STEP and matches.records["ended"].any():
                infos = self._restart_ended(out, infos)
        if forfeited.any():
            warnings.warn(
                f"Game {forfeited.argmax()}: the action is not legal, so the learner forfeits, as "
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
        matches = self._ready()
        with self._table.in_use:
            return self._table.masks().view(np.bool_) & ~matches.records["ended"][:, None]

    def state(self, i: int) -> State:
        """A copy of game `i`, with its dice to come."""
        self._ready()
        with self._table.in_use:
            return self._table.state(self._table.index(i))

    def render(self) -> Any:
        """A frame for each game. A person is shown only the first game."""
        if self.render_mode in (None, "human"):
            return self.render_mode and self._frame(self._on_view())
        return tuple(self._frame(self.state(i)) for i in range(self.num_envs))

    def _on_view(self) -> State:
        return self.state(0)

    def _ready(self) -> Matches:
        if not self._started:
            raise OrderError(NOT_RESET)
        return self._matches

    def _outputs(self) -> Outputs:
        out = self._buffers or self._matches.new_outputs()
        if not self._copy:
            self._buffers = out
        return out

    def _chosen(self, reset_mask: Any) -> Array:
        if reset_mask is None:
            return np.ones(self.num_envs, np.bool_)
        shape, is_array = (self.num_envs,), isinstance(reset_mask, np.ndarray)
        if not is_array or reset_mask.dtype != np.bool_ or reset_mask.shape != shape:
            raise InvalidOptionError(
                f"reset_mask must be a boolean array of shape {shape}, not {brief(reset_mask)}."
            )
        if not reset_mask.all():
            self._ready()
        return reset_mask.copy()

    def _seed(self, seed: object, chosen: Array) -> None:
        table, n = self._table, self.num_envs
        if isinstance(seed, list | tuple):
            if len(seed) != n:
                raise InvalidOptionError(f"Give one seed or a list of {n}, not of {len(seed)}.")
            keys = {i: chance.key_of(seed[i]) for i in range(n) if seed[i] is not None}
            for i, key in keys.items():
                if chosen[i]:
                    table.dice[i] = chance.streams(key, chance.DICE)[0]
                    table.choices[i] = chance.streams(key, chance.CHOICES)[0]
        elif seed is not None:
            key = chance.key_of(seed)
            table.dice[chosen] = chance.streams(key, chance.DICE, n)[chosen]
            table.choices[chosen] = chance.streams(key, chance.CHOICES, n)[chosen]

    def _orders(self, actions: Any) -> Array:
        ended = self._matches.records["ended"]
        if self.autoreset_mode is AutoresetMode.DISABLED and ended.any():
            raise OrderError(
                f"Game {ended.argmax()} is over, and autoreset is disabled. "
                'Call reset(options={"reset_mask": terminated | truncated}).'
            )
        orders = self.game.notation.actions(actions, self.num_envs, ignored=ended)
        if not self._matches.terms["forfeit"][0]:
            games = np.flatnonzero(~ended)
            self._table.refuse_illegal(games, orders[games])
        orders[ended] = DEAL
        return orders

    def _infos(self, out: Outputs, present: Array) -> dict[str, Any]:
        seats = self._matches.records["seat"].astype(np.int64)
        return {"seat": seats, "_seat": present, "scores": out.scores, "_scores": present.copy()}

    def _restart_ended(self, out: Outputs, infos: dict[str, Any]) -> dict[str, Any]:
        """Deal the ended games anew in `out`, and move their last view into the infos."""
        ended = self._matches.records["ended"].copy()
        final_obs = np.full(self.num_envs, None, object)
        for i in np.flatnonzero(ended).tolist():
            final_obs[i] = {"observation": out.planes[i].copy(), "action_mask": out.masks[i].copy()}
        final_info = {
            **{"seat": infos["seat"] * ended, "_seat": ended.copy()},
            **{"scores": out.scores.copy(), "_scores": ended.copy()},
        }
        spare = {name: getattr(out, name).copy() for name in ("rewards", "terminated", "truncated")}
        self._matches.run(np.where(ended, DEAL, SKIP), self._opponents, out._replace(**spare))
        return self._infos(out, infos["_seat"]) | {
            **{"final_obs": final_obs, "_final_obs": ended},
            **{"final_info": final_info, "_final_info": ended.copy()},
        }

    def __getstate__(self) -> dict[str, Any]:
        with self._table.in_use:
            return self.__dict__ | {"_buffers": None}
