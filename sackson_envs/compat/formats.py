"""Enters the migrations that need the package's classes in the loaders' tables of formats.

Each is imported only when old data is read, so that importing the package stays quick.
"""

from typing import Any

from sackson_envs.base.pickling import PICKLE_UPGRADES
from sackson_envs.bots.networks.weights import NETWORK_KINDS, Weights


def install() -> None:
    PICKLE_UPGRADES.update(dict.fromkeys((1, 2), _upgraded_pickle))
    NETWORK_KINDS["patches"] = _patch_weights


def _patch_weights(header: Any) -> Weights:
    from sackson_envs.compat.patches import PatchWeights

    return PatchWeights.described(header)


def _upgraded_pickle(thing: Any, state: dict[str, Any]) -> dict[str, Any]:
    from sackson_envs.compat import pickles

    return pickles.upgraded(thing, state)
