"""What a game of your own is made from. `examples/own_game.py` is one."""

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.engine.catalog import RULESETS
from sackson_envs.engine.hooks import supply
from sackson_envs.engine.position import PLAYING, TERMINATED, board_dtype, new_board, position_dtype
from sackson_envs.engine.random_streams import below
from sackson_envs.engine.ruleset import Option, Ruleset
from sackson_envs.envs.versions import VERSIONS, Version
from sackson_envs.jit.compiler import kernel

__all__ = ["PLAYING", "TERMINATED", "Option", "Ruleset", "below", "board_dtype", "kernel"]
__all__ += ["new_board", "position_dtype", "register", "supply"]
_NEEDED = "name title board position_dtype grid plane_names num_actions max_actions max_score"


def register(ruleset: type[Ruleset]) -> None:
    """Make a game known by its name, and as version 0 to PettingZoo and Gymnasium.

    Args:
        ruleset: The game's class.

    Raises:
        InvalidOptionError: If the name is taken, or the class lacks a piece that every game needs.
    """
    rules = ruleset(**{option.name: option.default for option in ruleset.known_options})
    if lacking := [name for name in _NEEDED.split() if not hasattr(rules, name)]:
        raise InvalidOptionError(f"{ruleset.__name__} lacks {', '.join(lacking)}.")
    if RULESETS.setdefault(rules.name, ruleset) is not ruleset:
        raise InvalidOptionError(f"There is a game {rules.name} already.")
    VERSIONS.append(version := Version(rules.name, 0))
    version.register()
