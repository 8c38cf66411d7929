"""A board in a notebook on which a person plays by clicking, made with anywidget."""

import time
from collections.abc import Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from sackson_envs.base.extras import require
from sackson_envs.core.record import Record
from sackson_envs.core.scenes import headline, scene
from sackson_envs.core.state import State
from sackson_envs.engine.drawing import Gesture, drawing_of
from sackson_envs.interactive.human_game import HumanGame
from sackson_envs.render import svg

if TYPE_CHECKING:
    import anywidget
    import traitlets
else:
    anywidget = require("anywidget", "notebook")
    traitlets = require("traitlets", "notebook")


class PlayBoard(anywidget.AnyWidget):
    """What `sackson_envs.play` returns. The browser only shows its view and reports clicks."""

    # As text: given a path, anywidget would watch the file for changes.
    _esm = files(__package__).joinpath("widget.js").read_text("utf-8")
    _css = files(__package__).joinpath("widget.css").read_text("utf-8")
    view = traitlets.Dict().tag(sync=True)

    def __init__(self, match: HumanGame, pause: float) -> None:
        for _ in match.replies():
            pass
        super().__init__()
        self._match, self._pause = match, pause
        self._picked: str | None = None
        self._serial = 0
        self.on_msg(self._clicked)
        self._show()

    @property
    def position(self) -> State:
        """A copy of the game as it stands."""
        return self._match.state.copy()

    @property
    def record(self) -> Record:
        """The game so far."""
        return self._match.record()

    def _clicked(self, widget: object, click: dict[str, Any], buffers: object) -> None:
        if click.get("serial") != self._serial:
            return
        kind, name, match = click["kind"], click["name"], self._match
        try:
            if kind == "spot":
                self._click_spot(name)
            elif kind == "move":
                self._play(name)
            elif name == "Hint":
                self._show("Thinking...", busy=True)
                self._offer_hint(match.hint())
            elif name == "Ask the bot again":
                self._await_replies()
            else:
                match.undo()
                self._picked = None
                self._show()
        except (Exception, KeyboardInterrupt) as error:
            # A user's bot may fail. Jupyter would put the error in a log that few people open.
            self._show(f"{type(error).__name__}: {error}")
            raise

    def _click_spot(self, name: str) -> None:
        """Complete a gesture, or pick the first spot of one. A second click lets go of it."""
        for gesture in self._gestures():
            if [spot.name for spot in gesture.spots] in ([name], [self._picked, name]):
                self._play(gesture.action)
                return
        self._picked = None if name == self._picked else name
        self._show()

    def _play(self, action: int | str) -> None:
        self._match.play(action)
        self._picked = None
        self._await_replies()

    def _await_replies(self) -> None:
        self._show_briefly()
        for _ in self._match.replies():
            self._show_briefly()
        self._show()

    def _show_briefly(self) -> None:
        """Give the eye time for a position from which a bot moves on."""
        if not (self._match.awaits_person or self._match.state.over):
            self._show(busy=True)
            time.sleep(self._pause)

    def _offer_hint(self, action: int) -> None:
        state = self._match.state
        spots = _gesture(state, action).spots
        self._picked = spots[0].name if len(spots) > 1 else None
        self._show(f"Hint: {state.action_name(action)}", only=action)

    def _gestures(self) -> list[Gesture]:
        state = self._match.state
        actions = state.legal_actions() if self._match.awaits_person else []
        return [_gesture(state, action) for action in actions]

    def _show(self, message: str = "", busy: bool = False, only: int | None = None) -> None:
        match, state = self._match, self._match.state
        gestures = [] if busy else self._gestures()
        begun = [g for g in gestures if g.spots and g.spots[0].name == self._picked]
        spots = [*(g.spots[0] for g in gestures if g.spots), *(g.spots[-1] for g in begun)]
        offered = [g.action for g in begun or gestures] if only is None else [only]
        stuck = not (match.awaits_person or state.over)
        tools = {
            "Hint": match.awaits_person,
            "Undo": match.can_undo,
            "Ask the bot again": stuck,
        }
        self._serial += 1
        self.view = {
            "serial": self._serial,
            "busy": busy,
            "svg": svg.document(scene(state, match.names, offered, self._picked)),
            "spots": [
                {"name": name, "x": x, "y": y, "radius": radius}
                for name, (x, y), radius in dict.fromkeys(spots)
            ],
            "moves": [
                {"name": state.action_name(g.action), "icon": g.icon and svg.document(g.icon)}
                for g in gestures
                if not g.spots
            ],
            "tools": [tool for tool, usable in tools.items() if usable and not busy],
            "message": message or self._advice(gestures),
        }

    def _advice(self, gestures: Sequence[Gesture]) -> str:
        if not gestures:
            return headline(self._match.state, self._match.names)
        if self._picked:
            return f"Click where {self._picked} is to land, or choose again."
        clicks = max(len(gesture.spots) for gesture in gestures)
        return ("Press a button.", "Click a marked place.", "Click a piece with an arrow.")[clicks]


def _gesture(state: State, action: int) -> Gesture:
    return drawing_of(state.game.rules).gesture(state.game.rules, state.record, action)
