"""From a state to a scene, through the `drawing` module in its game's folder."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, TextIO, TypeAlias

import numpy as np

from sackson_envs.base.reports import tabulate
from sackson_envs.base.types import Names
from sackson_envs.core.names import shown_names
from sackson_envs.core.turns import Turn, mover, turns_of
from sackson_envs.engine.drawing import Played, View, drawing_of
from sackson_envs.engine.rewards import win_shares
from sackson_envs.render import palette
from sackson_envs.render.shapes import Scene, Shape
from sackson_envs.render.sheet import TAG_HEIGHT, Panel, sheet, tag
from sackson_envs.render.terminal import takes_colour

if TYPE_CHECKING:
    from sackson_envs.core.analysis import MoveNamer
    from sackson_envs.core.state import State

Labelling: TypeAlias = tuple[dict[int, str], str, list[str]]
"""Each legal action's label with the best first, their heading, and any line of moves."""


def scene(
    state: "State",
    names: Names = None,
    offered: Sequence[int] = (),
    picked: str | None = None,
    marked: Sequence[Turn] | None = None,
    labelling: Labelling | None = None,
    played: int | None = None,
    name_of: "MoveNamer" = lambda state, action: state.action_name(action),
) -> Scene:
    """Draw a position, with arrows and any labels for the `offered` actions.

    `marked` are the latest turns, whose moves are drawn. By default that is the last one. `played`
    is the action that came next in the game, whose label stands out.
    """
    marked = deque(turns_of(state), maxlen=1) if marked is None else marked
    panel, rules = panel_of(state, names), state.game.rules
    if marked and (last_turn := marked[-1]):
        moves = [name_of(before, action) for before, action in last_turn]
        panel = replace(panel, last_mover=mover(last_turn), last_moves=moves)
    if offered:
        panel = replace(panel, legal_moves=[name_of(state, a) for a in state.legal_actions()])
    tags: list[Shape] = []
    if labelling:
        labels, heading, line = labelling
        listed = [f"{name_of(state, action)} {label}" for action, label in labels.items()]
        panel = replace(panel, legal_moves=listed, legal_heading=heading.upper())
        if line:
            panel = replace(panel, last_mover=state.player, last_moves=line, heading="BEST LINE")
        tags = _tags(state, labels, offered, played)
    latest = [Played(before.array, action) for before, action in chain(*marked)]
    view = View(state.array, panel.scores, latest, offered, picked)
    diagram = drawing_of(rules).diagram(rules, view)
    plain = sheet(replace(diagram, task="Game over") if state._forfeited else diagram, panel)
    return replace(plain, shapes=(*plain.shapes, *tags))


def panel_of(state: "State", names: Names) -> Panel:
    return Panel(
        headline=headline(state, names),
        names=shown_names(state.game.num_players, names),
        scores=state.scores(),
        marked=_winners(state) if state.over else [] if state._forfeited else [state.player],
        over=state.over,
    )


def board_text(state: "State", stream: TextIO) -> str:
    """Write the board as text, in colour if `stream` is a terminal."""
    in_colour = takes_colour(stream) and state.game.rules.has_drawing
    return drawing_of(state.game.rules).coloured(str(state)) if in_colour else str(state)


def score_table(state: "State", names: Names) -> str:
    """Write a table of the scores, and below it the result or whose turn it is."""
    shown = shown_names(state.game.num_players, names)
    # Names go last, since a terminal may show their letters at any width.
    rows = [(str(seat), str(score), shown[seat]) for seat, score in enumerate(state.scores())]
    return f"{tabulate(('seat', 'score', 'name'), rows, left=3)}\n{headline(state, names)}"


def headline(state: "State", names: Names) -> str:
    """Say whose turn it is, or how the game ended."""
    names = shown_names(state.game.num_players, names)
    if not state.over:
        return f"{names[state.player]} {'forfeits' if state._forfeited else 'to move'}"
    winners = [names[player] for player in _winners(state)]
    if not winners:
        return "No result" if state.truncated else "A draw"
    return f"Winner: {winners[0]}" if len(winners) == 1 else f"Winners: {', '.join(winners)}"


def _winners(state: "State") -> list[int]:
    """List the players who share the win. Nobody wins if all tie."""
    shares = win_shares(state.scores())
    return np.flatnonzero(shares > shares.min()).tolist()


def _tags(
    state: "State", labels: dict[int, str], offered: Sequence[int], played: int | None
) -> list[Shape]:
    rules, tags = state.game.rules, list[Shape]()
    colours = {next(iter(labels)): palette.LAST_MOVE, played: palette.INK}
    stacked: Counter[str] = Counter()
    for action in filter(offered.__contains__, labels):
        spots = drawing_of(rules).gesture(rules, state.array, action).spots
        for name, (x, y), radius in spots[-1:]:
            at = x, y + 0.75 * radius + TAG_HEIGHT * stacked[name]
            tags[:0] = tag(at, labels[action], colours.get(action, palette.LEGAL))  # Best on top.
            stacked[name] += 1
    return tags
