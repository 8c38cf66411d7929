"""What a game's `drawing` module is handed, and what it gives back."""

import importlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol, cast

from sackson_envs.base.types import Array
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.render.shapes import Point, Scene
from sackson_envs.render.sheet import Diagram


class Played(NamedTuple):
    before: Array  # One position struct.
    action: int


class View(NamedTuple):
    """A position, and what to mark in it."""

    position: Array
    scores: Sequence[int]
    last_turn: Sequence[Played]  # The latest actions, in order. They may span several turns.
    offered: Sequence[int]  # Some of the legal actions.
    picked: str | None  # The name of a spot that was clicked.


class Spot(NamedTuple):
    """A round place in a picture that a person can click."""

    name: str
    centre: Point
    radius: float


class Gesture(NamedTuple):
    """How a person makes an action: by clicking spots in order or, with none, by a button."""

    action: int
    spots: tuple[Spot, ...] = ()
    icon: Scene | None = None  # Its description is what the clickable board calls the move.


class Capture(NamedTuple):
    place: str
    owner: int | None  # Nobody owns a neutral piece.
    piece: str = ""  # Its name, unless it is an ordinary one.


class Drawing(Protocol):
    """What a game's `drawing` module has."""

    def diagram(self, ruleset: Ruleset, view: View) -> Diagram: ...

    def gesture(self, ruleset: Ruleset, array: Array, action: int) -> Gesture: ...

    def capture(self, ruleset: Ruleset, array: Array, action: int) -> Capture | None:
        """What a legal action takes off the board."""

    def remarks(self, ruleset: Ruleset, turn: Sequence[Played]) -> list[str]:
        """What the names of a turn's moves leave unsaid, apart from its captures."""

    def prompt(
        self, ruleset: Ruleset, array: Array, turn: Sequence[int], picked: str | None = None
    ) -> str:
        """What the mover can click, and why, after these actions of the turn and a first spot."""

    def coloured(self, text: str) -> str:
        """The game's text board with a terminal's colour codes."""


def drawing_of(rules: Ruleset) -> Drawing:
    """Imported only now, as most programs draw nothing."""
    if not rules.has_drawing:
        raise rules.lacks("a module drawing.py beside its ruleset")
    return cast(Drawing, importlib.import_module(f"{rules.package}.drawing"))
