"""The games in OpenSpiel. Importing this registers each under its name with `sackson_` before it.

The deal is a chance node for each piece or disc, and every throw of the dice is one too.
"""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sackson_envs.base import old_rulings
from sackson_envs.base.checks import brief, one_of, require
from sackson_envs.base.errors import IllegalActionError, InvalidOptionError
from sackson_envs.core.game import game_from, load_state
from sackson_envs.core.state import State
from sackson_envs.engine.catalog import RULESETS
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.position import NO_THROW
from sackson_envs.engine.reading import position_dict
from sackson_envs.engine.rewards import MARGIN, OUTCOME, SCORE, checked_payoff
from sackson_envs.envs.episode import Episode

if TYPE_CHECKING:
    import pyspiel
else:
    pyspiel = require("pyspiel", "openspiel")

_PREFIX = "sackson_"
_UNSET = 0  # OpenSpiel's parameters cannot be None.
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


def _game_type(name: str, zero_sum: bool = True) -> "pyspiel.GameType":
    kinds, options = pyspiel.GameType, RULESETS[name].known_options
    default_players = game_from(name, {}).num_players
    players = next((o.allowed for o in options if o.name == "players"), [default_players])
    return kinds(
        short_name=_PREFIX + name,
        long_name=f"Sid Sackson's {RULESETS[name].title}",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.PERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM if zero_sum else kinds.Utility.GENERAL_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        min_num_players=players[0],
        max_num_players=players[-1],
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_defaults(name),
    )


def _defaults(name: str) -> dict[str, Any]:
    options = {option.name: option.default or _UNSET for option in RULESETS[name].known_options}
    return options | {"reward": "margin", "planes": "all"}


class SpielGame(pyspiel.Game):
    """What `pyspiel.load_game` returns. `game` is the same game as `sackson_envs.game` gives it."""

    _name: str

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        defaults = _defaults(self._name)
        params = defaults | old_rulings.spiel_parameters(self._name, dict(params or {}))
        chosen = {key: value for key, value in params.items() if value != defaults.get(key)}
        reward = chosen.pop("reward", defaults["reward"])
        self._planes = one_of("planes", chosen.pop("planes", "all"), ("all", "raw"))
        self.game = game = game_from(self._name, chosen)
        self._payoff = checked_payoff(game.rules, reward, False, "raise")
        rules, mode = game.rules, int(self._payoff["mode"][0])
        bags = rules.bags()
        # For each draw of the deal: its place, its bag's items, and the bag's first draw.
        self._draws: list[tuple[str, Mapping[str, int], int]] = []
        for bag in bags:
            first = len(self._draws)
            self._draws += [(place, bag.items, first) for place in bag.places]
        best_margin = rules.max_score / float(rules.board["margin_unit"][0])
        info = pyspiel.GameInfo(
            num_distinct_actions=game.num_actions,
            max_chance_outcomes=max(len(rules.throw_names), *(len(bag.items) for bag in bags)),
            num_players=game.num_players,
            min_utility=float(self._payoff["lowest"][0]),
            max_utility={MARGIN: best_margin, OUTCOME: 1.0, SCORE: float(rules.max_score)}[mode],
            utility_sum=None if mode == SCORE else 0.0,
            max_game_length=game.max_actions,
        )
        super().__init__(_game_type(self._name, zero_sum=mode != SCORE), info, params)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        if isinstance(iig_obs_type, dict):  # OpenSpiel leaves the type out if it has none.
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise InvalidOptionError(f"Observations have no parameters, but got {brief(params)}.")
        if iig_obs_type is None or (iig_obs_type.public_info and not iig_obs_type.perfect_recall):
            return _Observer(self)
        observation = require("open_spiel.python.observation", "openspiel")
        return observation.IIGObserverForPublicInfoGame(iig_obs_type, params)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self._name, self.get_parameters())


def _load(name: str, params: dict[str, Any]) -> SpielGame:
    return pyspiel.load_game(_PREFIX + name, params)


class SpielState(pyspiel.State):
    """OpenSpiel copies and serialises the attributes, so they hold nothing that the game has."""

    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self._drawn: list[str] = []
        self._state: State | None = None
        self._waiting: int | None = None  # An action that is made once its dice have fallen.

    @property
    def position(self) -> State | None:
        """A copy of the state, for this package's bots, pictures and records; `None` in the deal.

        While the dice are falling, it is the one before the action that ended the turn.
        """
        return self._state and self._state.copy()

    def current_player(self) -> int:
        if self._state is None or self._waiting is not None:
            return _CHANCE
        return _TERMINAL if self._state.over else self._state.player

    def is_terminal(self) -> bool:
        return self._state is not None and self._state.over

    def _legal_actions(self, player: int) -> list[int]:
        return self._state.legal_actions() if self._state else []

    def chance_outcomes(self) -> list[tuple[int, float]]:
        counts = self._chances()
        total = sum(counts.values())
        return [(number, count / total) for number, count in enumerate(counts.values()) if count]

    def _chances(self) -> dict[str, int]:
        """Each outcome of this chance node, in the order of their numbers, with its weight."""
        game = self.get_game()
        if self._state is not None:
            return {} if self._waiting is None else dict.fromkeys(game.game.rules.throw_names, 1)
        _, items, first = game._draws[len(self._drawn)]
        gone = Counter(self._drawn[first:])
        return {item: count - gone[item] for item, count in items.items()}

    def _apply_action(self, action: int) -> None:
        if self._state is None:
            self._draw(self._outcome(action))
        elif self._waiting is not None:
            self._state.apply(self._waiting, self._outcome(action))
            self._waiting = None
        elif not self._state.game.rules.throw_names:
            self._state.apply(action)
        else:  # Only playing an action shows whether it leads to a throw.
            trial = self._state.copy()
            trial.apply(action)
            if trial.history[-1][2] == NO_THROW:
                self._state = trial
            else:
                self._waiting = action

    def _outcome(self, action: int) -> str:
        chances = list(self._chances().items())
        if not (0 <= action < len(chances) and chances[action][1]):
            raise IllegalActionError(
                f"{action} is not an outcome of this chance node. chance_outcomes() lists them."
            )
        return chances[action][0]

    def _draw(self, item: str) -> None:
        self._drawn.append(item)
        if len(self._drawn) < len(self.get_game()._draws):
            return
        game, drawn, self._drawn = self.get_game().game, self._drawn, []
        self._state = load_state(position_dict(game.rules, game.rules.opening(drawn)), seed=0)

    def _action_to_string(self, player: int, action: int) -> str:
        game = self.get_game()
        if player != _CHANCE:
            notation = game.game.notation
            return notation.names[player][notation.action(action)]
        if self._state is None:
            place, items, _ = game._draws[len(self._drawn)]
        else:
            place, items = "dice", game.game.rules.throw_names
        return f"{place}: {list(items)[action]}" if 0 <= action < len(items) else f"chance {action}"

    def returns(self) -> list[float]:
        if self._state is None or not self._state.over:
            return [0.0] * self.num_players()
        return Episode(self._state, self.get_game()._payoff).pay()

    def __str__(self) -> str:
        if self._state is None:
            return " ".join(["Dealing:", *self._drawn])
        if self._waiting is None:
            return str(self._state)
        return f"{self._state}\nAfter {self._state.action_name(self._waiting)}, the dice fall."


class _Observer:
    """The planes with channels first, as OpenSpiel's algorithms expect. All zeros in the deal."""

    def __init__(self, game: SpielGame) -> None:
        self._planes = game._planes
        layout = layout_of(game.game.rules, game._planes, channels_first=True)
        self.tensor = np.zeros(layout.size, np.float32)
        self.dict = {"observation": self.tensor.reshape(layout.shape)}

    def set_from(self, state: SpielState, player: int) -> None:
        if state._state is None:
            self.tensor.fill(0)
        else:
            planes = state._state.observe(player, planes=self._planes)["observation"]
            self.dict["observation"][:] = planes.transpose(2, 0, 1)

    def string_from(self, state: SpielState, player: int) -> str:
        return str(state)


for _name in RULESETS:
    pyspiel.register_game(_game_type(_name), type("SpielGame", (SpielGame,), {"_name": _name}))
