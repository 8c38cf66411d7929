"""Reinforcement-learning environments for THRUST, hex THRUST and PASSAGE, by Sid Sackson."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from sackson_envs import (
    games,
    hex_thrust_v0,
    kernels,
    passage_v0,
    passage_v1,
    passage_v2,
    text,
    thrust_v0,
)
from sackson_envs.base.errors import (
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
    UntestedVersionWarning,
)
from sackson_envs.base.version import __version__
from sackson_envs.bots.analysis import Solution, analyse, solve
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.pool import Pool
from sackson_envs.bots.search.alphazero import SearchBot, SearchResult, search
from sackson_envs.bots.specs import as_bot, bot
from sackson_envs.compat import formats as _old_formats
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.batch import Batch, Ended, Step
from sackson_envs.core.game import Game, game, load_state
from sackson_envs.core.positions import Positions
from sackson_envs.core.record import Record
from sackson_envs.core.state import State
from sackson_envs.core.symmetry import Symmetry
from sackson_envs.datasets.reader import Dataset, Samples
from sackson_envs.envs import versions as _versions
from sackson_envs.interactive.notebook import play, review
from sackson_envs.matches.arena import ArenaResult, Rating, arena
from sackson_envs.matches.baselines import Baselines, baselines
from sackson_envs.matches.evaluation import Evaluation, Match, evaluate
from sackson_envs.matches.exam import ExamResult, exam
from sackson_envs.matches.exploit import Exploit, exploit
from sackson_envs.matches.selfplay import SelfplayResult
from sackson_envs.runs import selfplay

if _TYPE_CHECKING:
    from sackson_envs.core.picture import Picture
    from sackson_envs.core.plots import plot_planes

__all__ = [
    "Analysis",
    "ArenaResult",
    "Baselines",
    "Batch",
    "Bot",
    "ClusterError",
    "Dataset",
    "DivergedError",
    "Ended",
    "Evaluation",
    "ExamResult",
    "Exploit",
    "Game",
    "IllegalActionError",
    "IllegalActionWarning",
    "InvalidFileError",
    "InvalidOptionError",
    "InvalidPositionError",
    "InvalidRecordError",
    "Match",
    "MissingExtraError",
    "OrderError",
    "Picture",
    "Pool",
    "Positions",
    "Rating",
    "Record",
    "SacksonError",
    "Samples",
    "SearchBot",
    "SearchResult",
    "SelfplayResult",
    "Solution",
    "State",
    "Step",
    "Symmetry",
    "UntestedVersionWarning",
    "__version__",
    "analyse",
    "arena",
    "as_bot",
    "baselines",
    "bot",
    "evaluate",
    "exam",
    "exploit",
    "game",
    "games",
    "hex_thrust_v0",
    "kernels",
    "load_state",
    "passage_v0",
    "passage_v1",
    "passage_v2",
    "play",
    "plot_planes",
    "review",
    "search",
    "selfplay",
    "solve",
    "text",
    "thrust_v0",
]

for _version in _versions.VERSIONS:
    _version.register()
_old_formats.install()


def __getattr__(name: str) -> object:
    """Drawing code is imported only when it is asked for."""
    if name in ("Picture", "plot_planes"):
        from sackson_envs.core import picture, plots

        return picture.Picture if name == "Picture" else plots.plot_planes
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
