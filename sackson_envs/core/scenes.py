"""From a state to a scene, through the `drawing` module in its game's folder."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise
from typing import TYPE_CHECKING, Any, TextIO, TypeAlias

import numpy as np

from sackson_envs.core.names import shown_names
from sackson_envs.engine.drawing import Played, View, drawing_of
from sackson_envs.engine.rewards import win_shares
from sackson_envs.render.shapes import Scene, Shape
from sackson_envs.render.sheet import TAG_HEIGHT, Standing, sheet, tag
from sackson_envs.render.terminal import takes_colour

if TYPE_CHECKING:
    from sackson_envs.core.state import State

Turn: TypeAlias = list[tuple["State", int]]
"""One player's actions in a row, each with the state before it."""


def scene(
    state: "State",
    names: Sequence[str] | None = None,
    offered: Sequence[int] = (),
    picked: str | None = None,
    marked: Sequence[Turn] | None = None,
) -> Scene:
    """`marked` are the latest turns, whose moves are drawn. By default that is the last one."""
    if marked is None:
        [(_, last_turn)] = deque(_turns(state), maxlen=1)
        marked = [last_turn]
    return _scene(state, marked, names, offered, picked)


def scenes(final: "State", names: Sequence[str] | None) -> Iterator[Scene]:
    """A scene for each state of a game, from its start to `final`."""
    return (_scene(state, [last_turn], names, (), None) for state, last_turn in _turns(final))


def turns(final: "State") -> list[Turn]:
    """All of a game so far. The last may be unfinished."""
    moves = zip(final.retrace(), (move[1] for move in final.history), strict=False)
    return [list(turn) for _, turn in groupby(moves, lambda move: move[0].player)]


def labelled_scene(
    state: "State",
    labels: dict[int, str],
    heading: str,
    line: Sequence[str],
    names: Sequence[str] | None = None,
    picked: str | None = None,
) -> Scene:
    """A position with a label for each legal action, the best first, and any line of moves."""
    rules, actions = state.game.rules, list(labels)
    listed = [f"{state.action_name(action)} {label}" for action, label in labels.items()]
    lists = {"last_mover": state.player if line else None, "last_moves": line}
    lists |= {"legal_moves": listed, "headings": ("BEST LINE", heading.upper())}
    plain = _scene(state, [], names, actions, picked, **lists)
    tags: list[Shape] = []
    stacked: Counter[str] = Counter()
    for action, label in labels.items():
        for name, (x, y), radius in (
            drawing_of(rules).gesture(rules, state.array, action).spots[-1:]
        ):
            below = y + 0.75 * radius + TAG_HEIGHT * stacked[name]
            tags[:0] = tag((x, below), label, action == actions[0])  # The best lies on top.
            stacked[name] += 1
    return replace(plain, shapes=(*plain.shapes, *tags))


def board_text(state: "State", stream: TextIO) -> str:
    """The text board, in colour if it is to be printed to a terminal."""
    in_colour = takes_colour(stream) and state.game.rules.has_drawing
    return drawing_of(state.game.rules).coloured(str(state)) if in_colour else str(state)


def headline(state: "State", names: Sequence[str] | None) -> str:
    """Whose turn it is, or the result."""
    names = shown_names(state.game.num_players, names)
    if not state.over:
        return f"{names[state.player]} to move"
    winners = [names[player] for player in _winners(state)]
    if not winners:
        return "No result" if state.truncated else "A draw"
    return f"Winner: {winners[0]}" if len(winners) == 1 else f"Winners: {', '.join(winners)}"


def _winners(state: "State") -> list[int]:
    """Nobody wins if all tie."""
    shares = win_shares(state.scores())
    return np.flatnonzero(shares > shares.min()).tolist()


def _turns(final: "State") -> Iterator[tuple["State", Turn]]:
    """Each state of a game, with the latest turn so far."""
    turn: Turn = []
    yield final.start(), turn
    for (before, after), move in zip(pairwise(final.retrace()), final.history, strict=True):
        goes_on = turn and turn[-1][0].player == before.player
        turn = [*(turn if goes_on else ()), (before, move[1])]
        yield after, turn


def _scene(
    state: "State",
    marked: Sequence[Turn],
    names: Sequence[str] | None,
    offered: Sequence[int],
    picked: str | None,
    **changes: Any,
) -> Scene:
    last_turn = marked[-1] if marked else []
    standing = Standing(
        headline=headline(state, names),
        names=shown_names(state.game.num_players, names),
        scores=state.scores(),
        marked=_winners(state) if state.over else [state.player],
        over=state.over,
        last_mover=last_turn[-1][0].player if last_turn else None,
        last_moves=[before.action_name(action) for before, action in last_turn],
        legal_moves=[state.action_name(action) for action in offered],
    )
    played = [Played(before.array, action) for before, action in chain(*marked)]
    view, rules = View(state.array, standing.scores, played, offered, picked), state.game.rules
    return sheet(drawing_of(rules).diagram(rules, view), replace(standing, **changes))
