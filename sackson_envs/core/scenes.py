"""From a state to a scene, through the `drawing` module in its game's folder."""

import importlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol, TextIO, cast

from sackson_envs.core.game import Game
from sackson_envs.core.state import State
from sackson_envs.render.shapes import Point, Scene
from sackson_envs.render.sheet import Board, Standing, sheet
from sackson_envs.render.terminal import takes_colour


class Played(NamedTuple):
    before: State
    action: int


class Spot(NamedTuple):
    """A round place in a picture that a person can click."""

    name: str
    centre: Point
    radius: float


@dataclass(frozen=True)
class Gesture:
    """How a person makes an action: by clicking spots in order or, with none, by a button."""

    action: int
    spots: tuple[Spot, ...] = ()
    icon: Scene | None = None


class Drawing(Protocol):
    """What a game's `drawing` module has."""

    def board(
        self, state: State, last_turn: Sequence[Played], offered: Sequence[int], picked: str | None
    ) -> Board:
        """The position, with marks for the last turn, some legal actions and a clicked spot."""

    def gesture(self, state: State, action: int) -> Gesture: ...

    def coloured(self, text: str) -> str:
        """The game's text board with a terminal's colour codes."""


def drawing_of(game: Game) -> Drawing:
    return cast(Drawing, importlib.import_module(f"{game.rules.package}.drawing"))


def scene(
    state: State,
    names: Sequence[str] | None = None,
    offered: Sequence[int] = (),
    picked: str | None = None,
) -> Scene:
    return _scene(state, _last_turn(state), names, offered, picked)


def scenes(final: State, names: Sequence[str] | None) -> Iterator[Scene]:
    """A scene for each state of a game, from its start to `final`."""
    turn: list[Played] = []
    yield _scene(final.start(), turn, names, (), None)
    for (before, after), (player, action, _) in zip(
        pairwise(final.retrace()), final.history, strict=True
    ):
        if turn and turn[-1].before.player != player:
            turn = []
        turn.append(Played(before, action))
        yield _scene(after, turn, names, (), None)


def board_text(state: State, stream: TextIO) -> str:
    """The text board, in colour if it is to be printed to a terminal."""
    return drawing_of(state.game).coloured(str(state)) if takes_colour(stream) else str(state)


def headline(state: State, names: Sequence[str] | None) -> str:
    """Whose turn it is, or the result."""
    names = shown_names(state.game, names)
    if not state.over:
        return f"{names[state.player]} to move"
    winners = [names[player] for player in _winners(state)]
    if not winners:
        return "No result" if state.truncated else "A draw"
    return f"Winner: {winners[0]}" if len(winners) == 1 else f"Winners: {', '.join(winners)}"


def shown_names(game: Game, names: Sequence[str] | None) -> Sequence[str]:
    """Players who share a name, as bots do, are told apart by their numbers."""
    if not names:
        return [f"Player {player}" for player in range(game.num_players)]
    return [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names)]


def _winners(state: State) -> list[int]:
    scores = state.scores()
    return [player for player, score in enumerate(scores) if score == max(scores) > min(scores)]


def _last_turn(state: State) -> list[Played]:
    """The latest actions that one player made in a row."""
    history = state.history
    first = len(history)
    while first and history[first - 1][0] == history[-1][0]:
        first -= 1
    walker, turn = state.start(), []
    for index, (_, action, thrown) in enumerate(history):
        if index >= first:
            turn.append(Played(State(walker.game, walker.record.copy(), walker.dice), action))
        walker.try_apply(action, thrown)
    return turn


def _scene(
    state: State,
    last_turn: Sequence[Played],
    names: Sequence[str] | None,
    offered: Sequence[int],
    picked: str | None,
) -> Scene:
    standing = Standing(
        headline=headline(state, names),
        names=shown_names(state.game, names),
        scores=state.scores(),
        marked=_winners(state) if state.over else [state.player],
        over=state.over,
        last_mover=last_turn[-1].before.player if last_turn else None,
        last_moves=[before.action_name(action) for before, action in last_turn],
        legal_moves=[state.action_name(action) for action in offered],
    )
    return sheet(drawing_of(state.game).board(state, last_turn, offered, picked), standing)
