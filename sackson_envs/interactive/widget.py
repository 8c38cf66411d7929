"""A board in a notebook on which a person plays by clicking, made with anywidget."""

import json
import time
import uuid
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from sackson_envs.base.checks import brief, require
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.notebooks import scaling_image
from sackson_envs.base.progress import reporting
from sackson_envs.bots.analysis import Review, Reviewer, Verdict
from sackson_envs.bots.specs import Player
from sackson_envs.core.record import Record
from sackson_envs.core.scenes import Labelling, scene
from sackson_envs.core.state import State
from sackson_envs.core.turns import turn_numbers
from sackson_envs.interactive import board_view
from sackson_envs.interactive.board_view import Focus, gesture_of, gestures_of, move_name
from sackson_envs.interactive.human_game import HumanGame
from sackson_envs.jit.notice import MESSAGE, NOTICE
from sackson_envs.render import compact, svg

if TYPE_CHECKING:
    import anywidget
    import traitlets
else:
    anywidget = require("anywidget", "notebook")
    traitlets = require("traitlets", "notebook")

_THINKING = "Thinking..."


class PlayBoard(anywidget.AnyWidget):
    """What `play` and `review` return. The browser only shows its view and reports clicks."""

    # As text: given a path, anywidget would watch the file for changes.
    _esm = compact.SCRIPT + files(__package__).joinpath("widget.js").read_text("utf-8")
    _css = compact.STYLE + files(__package__).joinpath("widget.css").read_text("utf-8")
    view = traitlets.Dict().tag(sync=True)
    _still_output: Any = None  # IPython's handle on the still picture, once that is shown.

    def __init__(
        self, match: HumanGame, bot: Player, policy: Any, seat: int | None, pause: float = 0
    ) -> None:
        if policy is not None and not callable(policy):
            raise InvalidOptionError(
                f"policy must be a function of planes and masks, not {brief(policy)}."
            )
        self._match, self._pause, self._focus = match, pause, Focus()
        self._reviewer = reviewer = Reviewer(bot, 0, move_name)
        self._overlays = {"Analysis": lambda state: reviewer.analysis(state)._labelling(move_name)}
        if policy is not None:
            self._overlays["Policy"] = partial(board_view.probabilities, policy)
        self._overlay = "Policy" if policy is not None else None  # The one that is on.
        self._review: Review | None = None
        self._seat, self._id = seat or 0, uuid.uuid4().hex  # The seat whose worst moves are marked.
        self._serial, self._shows_rules = 0, False
        trouble = ""
        if match.is_closed:
            with reporting(None, "Analysing", len(match.state.history), " moves") as progress:
                worst = reviewer.review(match.state, progress).worst(seat)
            self._seat, self._overlay = worst[0].player if worst else self._seat, None
            self._flip("Analysis")
        try:
            list(match.replies())
        except Exception as error:
            trouble = _told(error)
        self._show(trouble)
        super().__init__()  # This sends the widget to the browser, so it needs its view by now.
        self.on_msg(self._clicked)

    @property
    def position(self) -> State:
        """A copy of the game as it stands."""
        return self._match.state.copy()

    @property
    def record(self) -> Record:
        """The game so far."""
        return self._match.record()

    def _ipython_display_(self) -> None:
        """Show the widget, and a still picture that it hides for as long as it works."""
        from IPython.display import display

        data, metadata = self._repr_mimebundle_() or ({}, {})
        display(data, metadata=metadata, raw=True)
        self._still_output = display({"text/html": self._still()}, raw=True, display_id=self._id)

    def _still(self) -> str:
        """Draw the game as it stands, whichever turn is being looked at."""
        now = scene(self._match.state, self._match.names)
        image = scaling_image(svg.document(now), now.description)
        note = "This is a still picture. To use the board, show it again in a running notebook."
        return f'<div class="sackson-still-{self._id}">{image}<p>{note}</p></div>'

    def _clicked(self, widget: object, click: dict[str, Any], buffers: object) -> None:
        self.send({"kind": "alive"})
        if click.get("serial") != self._serial:
            return
        actions: dict[str, Callable[[Any], object]] = {
            "tool": lambda name: (tool := self._tools()[name]) and tool(),
            "spot": self._click_spot,
            "move": self._play,
            "turn": self._look_at_turn,
            "note": lambda number: self._look(number - 1),
            "seat": self._look_at_seat,
        }
        try:
            with NOTICE.sent_to(partial(self._say, MESSAGE)):
                actions[click["kind"]](click["name"])
                self._show()
        except (Exception, KeyboardInterrupt) as error:
            # A user's bot may fail. Jupyter would put the error in a log that few people open.
            try:
                self._show(_told(error))
            except Exception:  # A policy that fails as well has now been switched off.
                self._show(_told(error))
            raise

    def _tools(self) -> dict[str, Callable[[], None] | Literal[False]]:
        """List the buttons, always the same ones, with what each does, or False while it is off."""
        match, earlier = self._match, self._focus.earlier
        is_now, has_moves = earlier is None, bool(match.state.history)
        tools: dict[str, Callable[[], None] | Literal[False]] = {
            "Previous move": earlier != 0 and has_moves and partial(self._step, -1),
            "Next move": not is_now and partial(self._step, 1),
            "Back to the game": not is_now and partial(self._look, None),
            **{name: partial(self._flip, name) for name in self._overlays},
            "Rules": self._flip_rules,
            "Replay": self._flip_replay,
            "Save record": self._save,
        }
        if not match.is_closed:
            tools["Hint"] = match.awaits_person and is_now and self._hint
            tools["Undo"] = match.can_undo and is_now and partial(self._change, match.undo)
            tools["New game"] = partial(self._change, match.deal_again)
            tools["Ask the bot again"] = match.awaits_bot and partial(self._change, lambda: None)
        return tools

    def _click_spot(self, name: str) -> None:
        """Complete a gesture, or pick the first spot of one. A second click lets go of it."""
        focus = self._focus
        for gesture in gestures_of(self._match.state):
            if [spot.name for spot in gesture.spots] in ([name], [focus.picked, name]):
                self._play(gesture.action)
                return
        if name != focus.picked or focus.hint is None:
            self._focus = Focus(None if name == focus.picked else name)

    def _play(self, action: int | str) -> None:
        self._change(partial(self._match.play, action))

    def _change(self, change: Callable[[], None]) -> None:
        """Change the game, and let the bots reply, with time to see each position on the way."""
        change()
        match, self._focus = self._match, Focus()
        for _ in chain([None], match.replies()):
            if match.awaits_bot:
                self._show(f"{match.shown_names[match.state.player]} is thinking...", busy=True)
                time.sleep(self._pause)
            elif self._overlay:
                self._show(_THINKING, busy=True)

    def _hint(self) -> None:
        self._say(_THINKING)
        action = self._match.hint()
        spots = gesture_of(self._match.state, action).spots
        self._focus = Focus(spots[0].name if len(spots) > 1 else None, action)

    def _look(self, moves: int | None) -> None:
        self._focus = Focus(earlier=moves)

    def _step(self, by: int) -> None:
        total, earlier = len(self._match.state.history), self._focus.earlier
        moves = (total if earlier is None else earlier) + by
        self._look(moves if moves < total else None)

    def _look_at_turn(self, number: int) -> None:
        """Show the board after a turn. With labels, show it before its worst or first move."""
        numbers = turn_numbers(self._match.state)
        judged = [v for v in self._review.verdicts if v.turn == number] if self._review else []
        first = numbers.index(number)
        self._look_at_worst(judged, first if self._overlay else first + numbers.count(number))

    def _look_at_seat(self, seat: int) -> None:
        self._seat, verdicts = seat, self._reviewer.review(self._match.state).verdicts
        self._look_at_worst([v for v in verdicts if v.player == seat], 0)

    def _look_at_worst(self, verdicts: list[Verdict], otherwise: int) -> None:
        self._look(max(verdicts, key=lambda v: v.lost).number - 1 if verdicts else otherwise)

    def _flip(self, name: str) -> None:
        """Switch labels on or off, with the same move in view. From the end, go to the worst."""
        self._say(_THINKING)
        overlay = None if name == self._overlay else name
        match, earlier = self._match, self._focus.earlier
        if earlier is not None:
            self._look(max(0, earlier + bool(self._overlay) - bool(overlay)))
        elif overlay and match.has_ended and match.state.history:
            self._look_at_seat(self._seat)
        self._overlay, self._focus.replay = overlay, False

    def _flip_rules(self) -> None:
        self._shows_rules = not self._shows_rules

    def _flip_replay(self) -> None:
        self._focus = Focus(replay=not self._focus.replay)

    def _save(self) -> None:
        text = json.dumps(self.record.to_dict(), ensure_ascii=False, indent=1)
        self.send({"kind": "file", "name": f"{self._match.state.game.name}.json", "text": text})

    def _think(self) -> Labelling | None:
        """Bring the review up to date, and label the position. An overlay that fails goes off."""
        overlay, self._overlay, self._review = self._overlay, None, None
        if not overlay:
            return None
        match, state = self._match, board_view.shown_state(self._match, self._focus)
        if overlay == "Analysis" or match.has_ended:
            self._review = self._reviewer.review(match.state)
        labelling = None if state.over or self._focus.replay else self._overlays[overlay](state)
        self._overlay = overlay
        return labelling

    def _say(self, message: str) -> None:
        """Change only the message, while work goes on."""
        self.view = self.view | {"message": message, "busy": True}

    def _show(self, message: str = "", busy: bool = False) -> None:
        match, focus, labelling = self._match, self._focus, None if busy else self._think()
        view = board_view.board_view(match, focus, labelling, self._review, self._seat, busy)
        lit = self._overlay, "Rules" * self._shows_rules, "Replay" * focus.replay
        self._serial += 1
        self.view = view | {
            "serial": self._serial,
            "busy": busy,
            "id": self._id,
            "still": None if busy else self._still(),
            "rules": match.state.game.rules.prose if self._shows_rules else None,
            "replay": self.record._repr_html_() if focus.replay else None,
            "tools": [
                {"name": name, "marked": name in lit, "disabled": not tool}
                for name, tool in self._tools().items()
            ],
            "message": message or view["message"],
        }
        if self._still_output and not busy:
            self._still_output.update({"text/html": self.view["still"]}, raw=True)


def _told(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
