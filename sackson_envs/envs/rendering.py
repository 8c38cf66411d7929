"""The render modes that all environments share."""

from typing import Any

from sackson_envs.core.checks import one_of
from sackson_envs.core.state import State

RENDER_MODES = ["ansi"]
RENDER_FPS = 2


def render_mode_of(mode: object) -> str | None:
    """A user's `render_mode` argument, checked."""
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def render(state: State, mode: str | None) -> Any:
    """What `env.render()` returns for a position."""
    return str(state) if mode == "ansi" else None
