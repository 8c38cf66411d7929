"""Keeps release 0.1.0's pickles opening, and its subclasses of `Bot` playing.

Those pickles have no version. They name classes by the modules that held them then, and hold raw
records, which `Picklable` reads by the names of their fields.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from sackson_envs.base import errors
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.compiled import CompiledBot
from sackson_envs.bots.search.alphazero import SearchBot
from sackson_envs.bots.trained import TrainedBot
from sackson_envs.bots.user_bots import PolicyBot
from sackson_envs.core.batch import Batch
from sackson_envs.core.game import game_from
from sackson_envs.core.positions import Positions
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.observations import observe_movers
from sackson_envs.envs.episode import Episode
from sackson_envs.envs.learner_games import LearnerGames
from sackson_envs.envs.seat_episode import SeatEpisode
from sackson_envs.envs.single import SeatEnv
from sackson_envs.envs.vector import SeatVectorEnv

# By old module: the names that a pickle or a program may hold, and where they are now.
_MOVED = {
    "bots.arena": {"ArenaResult Rating arena": "matches.arena"},
    "bots.chunks": {"Chunk": "core.chunk"},
    "bots.kinds": {
        "Bot": "bots.bot",
        "CompiledBot": "bots.compiled",
        "PolicyBot StateBot": "bots.user_bots",
    },
    "bots.search": {"SearchBot SearchResult search": "bots.search.alphazero"},
    "bots.selfplay": {"SelfplayResult": "matches.selfplay", "play_chunks": "matches.threads"},
    "bots.networks.trained": {"TrainedBot": "bots.trained"},
    "bots.weights": {"Weights": "bots.networks.weights"},
    "core.catalog": {"game game_from load_state": "core.game"},
    "core.errors": {" ".join(name for name in vars(errors) if name[0].isupper()): "base.errors"},
    "core.recycling": {"Recycler": "base.recycling"},
    "core.table": {"Exclusive Table": "engine.game_arrays"},
    "envs.matches": {"Matches": "envs.learner_games"},
    "games.passage.symmetries": {"PassageSymmetry": "core.symmetry"},
    "games.thrust.symmetries": {"ThrustSymmetry": "core.symmetry"},
    "interop.dataset": {"Dataset Samples": "datasets.reader"},
    "interop.parquet": {"Part Source": "datasets.parquet"},
    "playing": {"play": "interactive.notebook"},
    "running": {"selfplay": "runs"},
}
_RENAMED = {
    "Table": "GameArrays",
    "Matches": "LearnerGames",
    "PassageSymmetry": "Symmetry",
    "ThrustSymmetry": "Symmetry",
}


def install() -> None:
    for old, homes in _MOVED.items():
        module = sys.modules.setdefault(f"sackson_envs.{old}", ModuleType(f"sackson_envs.{old}"))
        vars(module)["__getattr__"] = functools.partial(_look_up, homes)
    for kind, migrate in (
        (Batch, _migrate_batch),
        (GameArrays, _migrate_arrays),
        (LearnerGames, _migrate_learner_games),
        (SeatEnv, _migrate_single),
        (SeatVectorEnv, _migrate_vector),
    ):
        kind._migrate = migrate  # type: ignore[method-assign,assignment]
    for bot in (Bot, CompiledBot, PolicyBot, SearchBot, TrainedBot):
        bot.act_in_table = _as_act_in_table(bot.act_in_positions)  # type: ignore[union-attr]
    Bot.__init_subclass__ = classmethod(_honour_act_in_table)  # type: ignore[method-assign,assignment]


def _look_up(homes: dict[str, str], name: str) -> Any:
    """Imports only now, since some of the modules need an extra."""
    for names, home in homes.items():
        if name in names.split():
            module = importlib.import_module(f"sackson_envs.{home}")
            return getattr(module, _RENAMED.get(name, name))
    raise AttributeError(name)


def _rename(data: dict[str, Any], **new_names: str) -> None:
    data.update({new: data.pop(old) for old, new in new_names.items() if old in data})


def _migrate_arrays(_: Any, data: dict[str, Any]) -> None:
    game = data.pop("game")
    data["rules"] = game.name, game.options
    del data["plane_size"]


def _migrate_batch(_: Any, data: dict[str, Any]) -> None:
    _rename(data, table="arrays")
    data["_game"] = game_from(data["arrays"].rules.name, data["arrays"].rules.options)


def _migrate_learner_games(_: Any, data: dict[str, Any]) -> None:
    _rename(data, table="arrays", records="episodes")


def _migrate_vector(_: Any, data: dict[str, Any]) -> None:
    _rename(data, _table="_arrays", _matches="_games")
    data.update(_terms=data["_games"].terms, _wanted_seat=data["_games"].wanted_seat)


def _migrate_single(_: Any, data: dict[str, Any]) -> None:
    choices, seat, old = data.pop("_choices", None), data.pop("_seat", None), data["_episode"]
    if isinstance(old, Episode):
        data["_episode"] = episode = SeatEpisode(old.state, old._terms, choices, seat)
        episode.learner["ledger"], episode.ended = old._ledger, old.over


def _as_act_in_table(act: Callable[..., Array]) -> Callable[..., Array]:
    def act_in_table(self: Bot, table: Any, games: Array, choices: Array) -> Array:
        """For the package's own use in that release."""
        return act(self, Positions(table.game, table.positions), games, choices, table.threads)

    return act_in_table


def _honour_act_in_table(kind: Any, **keywords: Any) -> None:
    """A subclass that has the method of that release gets what it was handed then."""
    super(Bot, kind).__init_subclass__(**keywords)

    def act(self: Any, positions: Positions, games: Array, choices: Array, threads: int) -> Array:
        game, array = positions.game, positions.array
        table = SimpleNamespace(game=game, positions=array, n=len(array), threads=threads)
        table.state, table.refuse_illegal = positions.state, positions.refuse_illegal
        table.observe = lambda games, dtype=np.float32: observe_movers(
            layout_of(game.rules, dtype=dtype), array, games, threads
        )
        return self.act_in_table(table, games, choices)

    if "act_in_table" in vars(kind):
        kind.act_in_positions = act
