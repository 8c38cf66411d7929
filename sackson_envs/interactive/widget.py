"""A board in a notebook on which a person plays by clicking, made with anywidget."""

import json
import time
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from sackson_envs.base.extras import require
from sackson_envs.base.notebooks import scaling_image
from sackson_envs.core.names import shown_names
from sackson_envs.core.record import Record
from sackson_envs.core.state import State
from sackson_envs.interactive import overlays
from sackson_envs.interactive.board_view import Focus, board_view, gesture_of, gestures_of
from sackson_envs.interactive.human_game import HumanGame
from sackson_envs.jit.notice import MESSAGE, NOTICE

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

    def __init__(
        self, match: HumanGame, pause: float, policy: overlays.Policy | None = None
    ) -> None:
        for _ in match.replies():
            pass
        super().__init__()
        self._match, self._pause, self._focus = match, pause, Focus()
        self._overlays: dict[str, Callable[[State], overlays.Labelling]]
        self._overlays = {"Analysis": overlays.values}
        if policy is not None:
            self._overlays["Policy"] = partial(overlays.probabilities, policy)
        self._switch = "Policy" if policy is not None else None  # The one switch that is on.
        self._labelled: tuple[State, str, overlays.Labelling] | None = None
        self._serial, self._is_displayed = 0, False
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

    def _ipython_display_(self) -> None:
        """The widget, and a still picture that it hides for as long as a front end can show it."""
        from IPython.display import display

        data, metadata = self._repr_mimebundle_() or ({}, {})
        display(data, metadata=metadata, raw=True)
        display(self._still(), raw=True, display_id=self.model_id)
        self._is_displayed = True

    def _still(self) -> dict[str, str]:
        image = scaling_image(self.view["svg"], self.view["standing"])
        note = "This is a still picture. To play on, show the board again in a running notebook."
        return {"text/html": f'<div class="{self.view["still"]}">{image}<p>{note}</p></div>'}

    def _clicked(self, widget: object, click: dict[str, Any], buffers: object) -> None:
        self.send({"kind": "alive"})
        if click.get("serial") != self._serial:
            return
        kind, name = click["kind"], click["name"]
        try:
            with NOTICE.sent_to(partial(self._say, MESSAGE)):
                if kind == "tool":
                    self._tools()[name]()
                elif kind == "spot":
                    self._click_spot(name)
                elif kind == "move":
                    self._play(name)
                else:
                    self._look(name)
        except (Exception, KeyboardInterrupt) as error:
            # A user's bot may fail. Jupyter would put the error in a log that few people open.
            self._switch = None
            self._show(f"{type(error).__name__}: {error}")
            raise

    def _tools(self) -> dict[str, Callable[[], None]]:
        """The buttons that have a use now."""
        match = self._match
        is_past = self._focus.earlier is not None
        is_stuck = not (match.awaits_person or match.state.over)
        tools: list[tuple[str, Callable[[], None], bool]] = [
            ("Back to the game", partial(self._look, None), is_past),
            ("Hint", self._hint, match.awaits_person and not is_past),
            ("Undo", partial(self._change, match.undo), match.can_undo),
            ("Ask the bot again", self._await_replies, is_stuck),
            *((name, partial(self._flip, name), True) for name in self._overlays),
            *((name, partial(self._flip, name), True) for name in ("Rules", "Replay")),
            ("Save record", self._save, True),
            ("New game", partial(self._change, match.deal_again), True),
        ]
        return {name: tool for name, tool, is_usable in tools if is_usable}

    def _click_spot(self, name: str) -> None:
        """Complete a gesture, or pick the first spot of one. A second click lets go of it."""
        focus = self._focus
        for gesture in gestures_of(self._match.state):
            if [spot.name for spot in gesture.spots] in ([name], [focus.picked, name]):
                self._play(gesture.action)
                return
        if name != focus.picked or focus.hint is None:
            self._focus = Focus(None if name == focus.picked else name)
        self._show()

    def _play(self, action: int | str) -> None:
        self._change(partial(self._match.play, action))

    def _change(self, change: Callable[[], None]) -> None:
        change()
        self._focus = Focus()
        self._await_replies()

    def _await_replies(self) -> None:
        self._show_briefly()
        for _ in self._match.replies():
            self._show_briefly()
        self._show()

    def _show_briefly(self) -> None:
        """Give the eye time for a position from which a bot moves on."""
        match = self._match
        if not (match.awaits_person or match.state.over):
            names = shown_names(match.state.game.num_players, match.names)
            self._show(f"{names[match.state.player]} is thinking...", busy=True)
            time.sleep(self._pause)

    def _hint(self) -> None:
        self._say("Thinking...")
        action = self._match.hint()
        spots = gesture_of(self._match.state, action).spots
        self._focus = Focus(spots[0].name if len(spots) > 1 else None, action)
        self._show()

    def _look(self, turn: int | None) -> None:
        self._focus = Focus(earlier=turn)
        self._show()

    def _flip(self, switch: str) -> None:
        self._switch, self._focus = None if switch == self._switch else switch, Focus()
        self._show()

    def _save(self) -> None:
        text = json.dumps(self.record.to_dict(), ensure_ascii=False, indent=1)
        self.send({"kind": "file", "name": f"{self._match.state.game.name}.json", "text": text})
        self._show()

    def _labelling(self) -> overlays.Labelling | None:
        state, switch = self._match.state, self._switch
        if switch not in self._overlays or not self._match.awaits_person:
            return None
        if not self._labelled or self._labelled[:2] != (state, switch):
            self._say("Thinking...")
            self._labelled = state, switch, self._overlays[switch](state)
        return self._labelled[2]

    def _say(self, message: str) -> None:
        """Change only the message, while work goes on."""
        self.view = self.view | {"message": message, "busy": True}

    def _show(self, message: str = "", busy: bool = False) -> None:
        match, switch = self._match, self._switch
        view = board_view(match, self._focus, None if busy else self._labelling(), busy)
        if switch == "Replay":
            view["message"] = "This is the game so far. Press Replay again to go on playing."
            view["moves"] = []
        self._serial += 1
        self.view = view | {
            "serial": self._serial,
            "busy": busy,
            "still": f"sackson-still-{self.model_id}",
            "rules": match.state.game.rules.prose if switch == "Rules" else None,
            "replay": self.record._repr_html_() if switch == "Replay" and not busy else None,
            "tools": [{"name": name, "marked": name == switch} for name in self._tools()],
            "message": message or view["message"],
        }
        if self._is_displayed and not busy:
            from IPython.display import update_display

            update_display(self._still(), raw=True, display_id=self.model_id)
