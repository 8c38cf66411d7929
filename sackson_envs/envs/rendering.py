"""The render modes that all environments share, and their pictures in notebooks."""

import sys
import time
from operator import attrgetter
from typing import Any, ClassVar

import gymnasium

from sackson_envs.base.checks import one_of
from sackson_envs.base.errors import OrderError
from sackson_envs.base.notebooks import Drawn, in_marimo, notebook_shell
from sackson_envs.core.state import State
from sackson_envs.engine.ruleset import Ruleset

RENDER_MODES = ["human", "ansi", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}


def as_shown(state: State, forfeited: object) -> State:
    """Return the state, or after its mover's forfeit a copy whose text and picture say so."""
    if forfeited:
        (state := state.copy())._forfeited = True
    return state


class Renders(Drawn):
    """Gives an environment its render modes, and a picture at the end of a notebook cell."""

    _derived: ClassVar[str] = "_shown_at _display"
    metadata: dict[str, Any]
    render_mode: str | None
    _shown_at = 0.0
    _display: tuple[int, str] | None = None  # The number of a notebook's cell, and an id in it.

    def render(self) -> Any:
        """Show the game as `render_mode` says."""
        return self._frame(self._on_view())

    def _set_render_mode(self, mode: object, rules: Ruleset) -> None:
        """Check a user's `render_mode`, and list in the metadata those that the game supports."""
        self.render_mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)
        has_text = type(rules).text is not Ruleset.text
        modes = ["human", "ansi"] * has_text + ["rgb_array"] * rules.has_drawing
        self.metadata = self.metadata | METADATA | {"render_modes": modes}

    def _on_view(self) -> State:
        """Give the state that a picture shows. Raises `OrderError` before a reset."""
        raise NotImplementedError

    def _frame(self, state: State) -> Any:
        """Render a position as `render_mode` says, and return what `render()` should."""
        if self.render_mode == "ansi":
            return str(state)
        if self.render_mode == "rgb_array":
            return state.draw().pixels()
        if self.render_mode == "human":
            self._show(state)
        return None

    def _show(self, state: State) -> None:
        """Show a person the position: as a picture that changes in a notebook, or else as text."""
        shell, period = notebook_shell(), 1 / self.metadata["render_fps"]
        if shell or (sys.stdout and sys.stdout.isatty()):  # A log has nobody to wait for.
            time.sleep(min(max(self._shown_at + period - time.time(), 0), period))
            self._shown_at = time.time()
        if not shell:
            from sackson_envs.core.scenes import board_text

            print(board_text(state, sys.stdout), end="\n\n", flush=True)
            return
        from IPython.display import display, update_display

        if self._display and self._display[0] == shell.execution_count:
            update_display(state, display_id=self._display[1])
        else:
            self._display = shell.execution_count, display(state, display_id=True).display_id

    def _repr_svg_(self) -> str | None:
        try:
            return self._on_view()._repr_svg_()
        except OrderError:
            return None

    def _repr_html_(self) -> str | None:
        try:
            return self._on_view()._repr_html_()
        except OrderError as error:
            return f"<p>{error}</p>"


def draw_through_wrappers() -> None:
    """Let a notebook show an environment's picture through the wrappers of `gymnasium.make`.

    In a notebook, wrappers get the methods of what they wrap, and lack them if that does.
    """
    if notebook_shell() or in_marimo():
        for wrapper in (gymnasium.Wrapper, gymnasium.vector.VectorWrapper):
            for method in ("_repr_svg_", "_repr_html_"):
                setattr(wrapper, method, property(attrgetter(f"env.{method}")))
