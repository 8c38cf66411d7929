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
        pettingzoo.register(
            "parallel", f"sackson/{game}-v0", f"sackson_envs.{game}_v0:parallel_env"
        )
        _register_seats(gymnasium_id(game), game=game)
    pettingzoo.register("aec", "sackson/passage-v1", "sackson_envs.passage_v1:env")
    pettingzoo.register("parallel", "sackson/passage-v1", "sackson_envs.passage_v1:parallel_env")
    _register_seats("sackson/Passage-v1", game="passage", at_limit="score")


def _register_seats(name: str, **keywords: str) -> None:
    gymnasium.register(
        name,
        entry_point="sackson_envs.envs.single:SeatEnv",
        vector_entry_point="sackson_envs.envs.vector:SeatVectorEnv",
        kwargs=keywords,
    )
