"""Reinforcement-learning environments for THRUST, hex THRUST and PASSAGE, by Sid Sackson."""

from sackson_envs import games, hex_thrust_v0, passage_v0, thrust_v0
from sackson_envs.bots.kinds import Bot
from sackson_envs.bots.selfplay import SelfplayResult, selfplay
from sackson_envs.bots.specs import as_bot, bot
from sackson_envs.core.batch import Batch, Step
from sackson_envs.core.catalog import game, load_state
from sackson_envs.core.errors import (
    IllegalActionError,
    IllegalActionWarning,
    InvalidFileError,
    InvalidOptionError,
    InvalidPositionError,
    MissingExtraError,
    OrderError,
    SacksonError,
)
from sackson_envs.core.game import Game
from sackson_envs.core.state import State
from sackson_envs.envs import registration as _registration

__version__ = "0.1.0"

__all__ = [
    "Batch",
    "Bot",
    "Game",
    "IllegalActionError",
    "IllegalActionWarning",
    "InvalidFileError",
    "InvalidOptionError",
    "InvalidPositionError",
    "MissingExtraError",
    "OrderError",
    "SacksonError",
    "SelfplayResult",
    "State",
    "Step",
    "as_bot",
    "bot",
    "game",
    "games",
    "hex_thrust_v0",
    "load_state",
    "passage_v0",
    "selfplay",
    "thrust_v0",
]

_registration.register()
