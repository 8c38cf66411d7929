"""Reinforcement-learning environments for THRUST, hex THRUST and PASSAGE, by Sid Sackson."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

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

from . import games, hex_thrust_v0, kernels, passage_v0, passage_v1, passage_v2, text, thrust_v0

if _TYPE_CHECKING:
    from sackson_envs.core.picture import Picture
    from sackson_envs.core.plots import plot_planes

# Games, and the modules.
__all__ = ["Batch", "Ended", "Game", "Positions", "State", "Step", "Symmetry", "game", "load_state"]
__all__ += ["hex_thrust_v0", "passage_v0", "passage_v1", "passage_v2", "thrust_v0"]
__all__ += ["__version__", "games", "kernels", "text"]
# Players and searches.
__all__ += ["Bot", "Pool", "SearchBot", "SearchResult", "as_bot", "bot", "search"]
__all__ += ["Analysis", "Solution", "analyse", "solve"]
# Matches and their results.
__all__ += ["ArenaResult", "Match", "Rating", "SelfplayResult", "arena", "selfplay"]
__all__ += ["Evaluation", "ExamResult", "Exploit", "evaluate", "exam", "exploit"]
__all__ += ["Baselines", "baselines"]
# Stored games, pictures and play by hand.
__all__ += ["Dataset", "Picture", "Record", "Samples", "play", "plot_planes", "review"]
# Errors and warnings.
__all__ += ["ClusterError", "DivergedError", "MissingExtraError", "OrderError", "SacksonError"]
__all__ += ["InvalidFileError", "InvalidOptionError", "InvalidPositionError", "InvalidRecordError"]
__all__ += ["IllegalActionError", "IllegalActionWarning", "UntestedVersionWarning"]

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
