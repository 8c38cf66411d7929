"""Enters the migrations in the loaders' tables of formats, and keeps the names of moved classes.

Each is imported only when old data is read, so that importing the package stays quick.
"""

import functools
import sys
from collections.abc import Callable
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from sackson_envs.base.pickling import PICKLE_UPGRADES
from sackson_envs.bots.networks.weights import NETWORK_KINDS

_ERRORS = (
    "ClusterError DivergedError IllegalActionError IllegalActionWarning InvalidFileError "
    "InvalidOptionError InvalidPositionError InvalidRecordError MissingExtraError OrderError "
    "SacksonError"
)
# Pickles name their classes. By old module: some names, and their module today with any new name.
_MOVED = {
    "bots.arena": {"ArenaResult Rating": "matches.arena"},
    "bots.kinds": {"CompiledBot": "bots.compiled", "PolicyBot StateBot": "bots.user_bots"},
    "bots.search": {"SearchBot SearchResult": "bots.search.alphazero"},
    "bots.selfplay": {"SelfplayResult": "matches.selfplay"},
    "bots.weights": {"Weights": "bots.networks.weights"},
    "core.catalog": {"game_from": "core.game:stored_game"},
    "core.errors": {_ERRORS: "base.errors"},
    "core.recycling": {"Recycler": "base.recycling"},
    "core.table": {"Exclusive": "compat.pickles", "Table": "engine.game_arrays:GameArrays"},
    "envs.matches": {"Matches": "envs.learner_games:LearnerGames"},
    "games.passage.symmetries": {"PassageSymmetry": "core.symmetry:Symmetry"},
    "games.thrust.symmetries": {"ThrustSymmetry": "core.symmetry:Symmetry"},
    "interop.dataset": {"Dataset Samples": "datasets.reader"},
    "interop.parquet": {"Part Source": "datasets.parquet"},
    "train.learner": {"Model": "train.model"},
    "train.patches": {"PatchNetwork": "compat.patch_network"},
}


def install() -> None:
    PICKLE_UPGRADES.update(dict.fromkeys((1, 2), _on_demand("pickles:upgraded")))
    NETWORK_KINDS["patches"] = _on_demand("patches:PatchWeights.described")
    for old, homes in _MOVED.items():
        module = sys.modules.setdefault(f"sackson_envs.{old}", ModuleType(f"sackson_envs.{old}"))
        vars(module)["__getattr__"] = functools.partial(_look_up, homes)


def _look_up(homes: dict[str, str], name: str) -> Any:
    """Import a moved name only now, since some of the modules need an extra."""
    for names, home in homes.items():
        if name in names.split():
            return resolve_name(f"sackson_envs.{home}" + f":{name}" * (":" not in home))
    raise AttributeError(name)


def _on_demand(function: str) -> Callable[..., Any]:
    """Stand in for a function of this folder, which is imported when it is first called."""
    return lambda *arguments: resolve_name(f"{__package__}.{function}")(*arguments)
