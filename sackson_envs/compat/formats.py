"""Enters the migrations that need the package's classes in the loaders' tables of formats.

Each is imported only when old data is read, so that importing the package stays quick.
"""

from typing import Any

from sackson_envs.base.pickling import PICKLE_UPGRADES


def install() -> None:
    PICKLE_UPGRADES[1] = _upgraded_pickle


def _upgraded_pickle(thing: Any, state: dict[str, Any]) -> dict[str, Any]:
    from sackson_envs.compat import pickles

    return pickles.upgraded(thing, state)
