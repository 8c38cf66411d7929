"""The versions of the environments. A row gives the ids in both registries, and a `NAME_vN`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec

import gymnasium
import pettingzoo

from sackson_envs.engine.catalog import RULESETS
from sackson_envs.envs.aec import TurnEnv
from sackson_envs.envs.parallel import ParallelTurnEnv

P = ParamSpec("P")
_SUMMARIES = {
    "env": "An AEC environment in which every seat is an agent, from `player_0` on.",
    "parallel_env": "A parallel environment, in which only the action of the agent to move counts.",
}


@dataclass(frozen=True)
class Version:
    game: str
    number: int
    options: dict[str, Any] = field(default_factory=dict)
    """The version's rulings, spelled out so that a saved spec keeps them."""
    text_number: int | None = None
    """The version of the text environment that plays under those rulings, if one does."""

    @property
    def name(self) -> str:
        return f"{self.game}_v{self.number}"

    @property
    def gymnasium_id(self) -> str:
        return f"{self._gymnasium_name}-v{self.number}"

    @property
    def _gymnasium_name(self) -> str:
        return f"sackson/{self.game.title().replace('_', '')}"

    def env(self, **keywords: Any) -> TurnEnv:
        env = TurnEnv(self.game, **self.options | keywords)
        env.metadata["name"] = self.name
        return env

    def parallel_env(self, **keywords: Any) -> ParallelTurnEnv:
        return ParallelTurnEnv(self.env(**keywords))

    def register(self) -> None:
        if hasattr(pettingzoo, "register"):  # From 1.27.
            for kind, make in (("aec", self.env), ("parallel", self.parallel_env)):
                pettingzoo.register(kind, f"sackson/{self.game}-v{self.number}", make)
        gymnasium.register(
            self.gymnasium_id,
            entry_point="sackson_envs.envs.single:SeatEnv",
            vector_entry_point="sackson_envs.envs.vector:SeatVectorEnv",
            kwargs={"game": self.game, **self.options},
        )
        if self.text_number is not None:
            gymnasium.register(
                f"{self._gymnasium_name}Text-v{self.text_number}",
                entry_point="sackson_envs.text:TextEnv",
                kwargs={"game": self.game, **self.options},
            )


VERSIONS = [
    Version("thrust", 0, text_number=0),
    Version("hex_thrust", 0, text_number=0),
    Version("passage", 0, {"at_limit": "truncate", "masters": "blocking", "skill_dice": "shared"}),
    Version("passage", 1, {"at_limit": "score", "masters": "blocking", "skill_dice": "shared"}),
    Version(
        "passage",
        2,
        {"at_limit": "score", "masters": "removable", "skill_dice": "own"},
        text_number=0,
    ),
]


def newest(game: str) -> Version:
    return [version for version in VERSIONS if version.game == game][-1]


def entry_points(
    module: str, kind: Callable[Concatenate[str, P], TurnEnv]
) -> tuple[Callable[P, TurnEnv], Callable[P, ParallelTurnEnv]]:
    """Make a module's `env` and `parallel_env`, with the game's options and `kind`'s keywords."""
    [version] = [each for each in VERSIONS if module.endswith(f".{each.name}")]
    options = RULESETS[version.game].known_options
    own = [option.parameter(version.options.get(option.name, option.default)) for option in options]
    _, *shared = inspect.signature(kind).parameters.values()
    rest = (inspect.getdoc(kind) or "").partition("    game: ")[2].partition("\n")[2]
    described = "".join(f"    {option.name}: {option.description}\n" for option in options)

    def published(method: Callable[..., Any]) -> Any:
        def function(**keywords: Any) -> Any:
            return method(**keywords)

        function.__module__ = module
        function.__name__ = function.__qualname__ = method.__name__
        function.__doc__ = f"{_SUMMARIES[method.__name__]}\n\nArgs:\n{described}{rest}"
        vars(function)["__signature__"] = inspect.signature(method).replace(parameters=own + shared)
        return function

    return published(version.env), published(version.parallel_env)
