"""Reinforcement-learning environments for THRUST, hex THRUST and PASSAGE, by Sid Sackson."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from sackson_envs import games, hex_thrust_v0, passage_v0, thrust_v0
from sackson_envs.bots.arena import ArenaResult, Rating, arena
from sackson_envs.bots.kinds import Bot
from sackson_envs.bots.search import SearchBot, SearchResult, search
from sackson_envs.bots.selfplay import SelfplayResult
from sackson_envs.bots.specs import as_bot, bot
from sackson_envs.core.batch import Batch, Step
from sackson_envs.core.catalog import game, load_state
from sackson_envs.core.errors import (
    ClusterError,
    DivergedError,
    IllegalActionError,
    IllegalActionWarning,
    InvalidFileError,
    InvalidOptionError,
    InvalidPositionError,
    InvalidRecordError,
    MissingExtraError,
    OrderError,
    SacksonError,
)
from sackson_envs.core.game import Game
from sackson_envs.core.record import Record
from sackson_envs.core.state import State
from sackson_envs.core.symmetry import Symmetry
from sackson_envs.core.version import __version__
from sackson_envs.envs import registration as _registration
from sackson_envs.interop.dataset import Dataset, Samples
from sackson_envs.playing import play
from sackson_envs.running import selfplay

if _TYPE_CHECKING:
    from sackson_envs.core.picture import Picture, plot_planes

__all__ = [
    "ArenaResult",
    "Batch",
    "Bot",
    "ClusterError",
    "Dataset",
    "DivergedError",
    "Game",
    "IllegalActionError",
    "IllegalActionWarning",
    "InvalidFileError",
    "InvalidOptionError",
    "InvalidPositionError",
    "InvalidRecordError",
    "MissingExtraError",
    "OrderError",
    "Picture",
    "Rating",
    "Record",
    "SacksonError",
    "Samples",
    "SearchBot",
    "SearchResult",
    "SelfplayResult",
    "State",
    "Step",
    "Symmetry",
    "__version__",
    "arena",
    "as_bot",
    "bot",
    "game",
    "games",
    "hex_thrust_v0",
    "load_state",
    "passage_v0",
    "play",
    "plot_planes",
    "search",
    "selfplay",
    "thrust_v0",
]

_registration.register()


def __getattr__(name: str) -> object:
    """Drawing code is imported only when it is asked for."""
    if name in ("Picture", "plot_planes"):
        from sackson_envs.core import picture

        return getattr(picture, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
