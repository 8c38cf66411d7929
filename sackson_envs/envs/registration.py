"""The environments' ids in PettingZoo's and Gymnasium's registries."""

import gymnasium
import pettingzoo

from sackson_envs.engine.catalog import RULESETS


def gymnasium_id(game: str) -> str:
    """`sackson/HexThrust-v0` for `hex_thrust`."""
    return f"sackson/{game.title().replace('_', '')}-v0"


def register() -> None:
    """The entry points are names, so an environment's code is imported only when it is made."""
    for game in RULESETS:
        pettingzoo.register(
            "aec", f"sackson/{game}-v0", "sackson_envs.envs.aec:TurnEnv", kwargs={"game": game}
        )
        gymnasium.register(
            gymnasium_id(game),
            entry_point="sackson_envs.envs.single:SeatEnv",
            vector_entry_point="sackson_envs.envs.vector:SeatVectorEnv",
            kwargs={"game": game},
        )
