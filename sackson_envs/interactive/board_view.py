"""What the notebook's board shows, as the plain data that its front end draws."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from sackson_envs.bots.review import Review
from sackson_envs.core import scenes
from sackson_envs.core.names import shown_names
from sackson_envs.core.state import State
from sackson_envs.core.turns import Turn, mover, turn_numbers, turns_of
from sackson_envs.engine.drawing import Gesture, drawing_of
from sackson_envs.interactive import chart
from sackson_envs.interactive.human_game import HumanGame
from sackson_envs.interactive.move_list import described, mistakes, news
from sackson_envs.render import compact, svg


@dataclass
class Focus:
    """What a person has chosen to see of the game as it stands."""

    picked: str | None = None  # The first spot of a move that takes two clicks.
    hint: int | None = None
    earlier: int | None = None  # The position after so many moves, in place of the present one.
    replay: bool = False


def shown_state(match: HumanGame, focus: Focus) -> State:
    if focus.earlier is None:
        return match.state
    return next(islice(match.state.retrace(), focus.earlier, None))


def gesture_of(state: State, action: int) -> Gesture:
    return drawing_of(state.game.rules).gesture(state.game.rules, state.array, action)


def gestures_of(state: State) -> list[Gesture]:
    return [gesture_of(state, action) for action in state.legal_actions()]


def board_view(
    match: HumanGame,
    focus: Focus,
    labelling: scenes.Labelling | None,
    review: Review | None,
    busy: bool,
) -> dict[str, Any]:
    """With labels, an earlier position is shown for the move that came next, and else the last."""
    state, turns = shown_state(match, focus), turns_of(match.state)
    if focus.earlier is None:
        marked, played, number = news(match, turns), None, len(turns)
        listed = range(number - len(marked) + 1, number + 1)
    else:
        marked = turns_of(state)[-1:]
        played = match.state.history[focus.earlier][1] if labelling else None
        number = [0, *turn_numbers(match.state)][focus.earlier + bool(labelling)]
        listed = range(number, number + 1)
    can_move = match.awaits_person and not (busy or focus.replay) and focus.earlier is None
    gestures = gestures_of(state) if can_move or labelling else []
    begun = [g for g in gestures if g.spots and g.spots[0].name == focus.picked]
    spots = [*(g.spots[0] for g in gestures if g.spots), *(g.spots[-1] for g in begun)]
    offered = [g.action for g in begun or gestures] if focus.hint is None else [focus.hint]
    scene = scenes.scene(state, match.names, offered, focus.picked, marked, labelling, played)
    notes = mistakes(review) if review else {}
    return {
        "svg": svg.document(scene),
        "boardWidth": compact.board_width(scene),
        "scores": "".join(compact.scores(scenes.panel_of(state, match.names))),
        "line": labelling and ", ".join(labelling[2]),
        "spots": [
            {"name": name, "x": x, "y": y, "radius": radius}
            for name, (x, y), radius in dict.fromkeys(spots)
            if can_move
        ],
        "moves": [
            {
                "name": state.action_name(g.action),
                "icon": g.icon and svg.document(g.icon),
                "label": labelling and labelling[0][g.action],
                "marked": g.action in (focus.hint, played),
                "disabled": not can_move,
            }
            for g in gestures
            if not g.spots
        ],
        "turns": [
            {"name": described(match, turn), "marked": i in listed, "mistakes": notes.get(i, [])}
            for i, turn in enumerate(turns, 1)
        ],
        "chart": _chart(review, number) if review and review.verdicts else None,
        "message": _advice(match, focus, turns, bool(review))
        if focus.earlier is None
        else _caption(match, state, number, labelling, played),
    }


def _chart(review: Review, shown: int) -> dict[str, Any]:
    """With the shares of its width at which the game begins and ends."""
    ends = [chart.LEFT / chart.WIDTH, chart.RIGHT / chart.WIDTH]
    return {"svg": svg.document(chart.chart(review, shown)), "ends": ends}


def _caption(
    match: HumanGame,
    state: State,
    number: int,
    labelling: scenes.Labelling | None,
    played: int | None,
) -> str:
    numbers = turn_numbers(match.state)
    if labelling is None or played is None:
        when = "in" if number in numbers[len(state.history) :] else "after"
        place = f"{when} turn {number} of {numbers[-1]}" if number else "at the start"
        return f"This is the board {place}."
    labels, name = labelling[0], shown_names(state.game.num_players, match.names)[state.player]
    first = next(iter(labels))
    chosen, best = (f"{state.action_name(a)} ({labels[a]})" for a in (played, first))
    said = f"Turn {number} of {numbers[-1]}: {name} played {chosen}, marked in black."
    return said + f" The first choice is {best}." * (labels[played] != labels[first])


def _advice(match: HumanGame, focus: Focus, turns: list[Turn], is_reviewed: bool) -> str:
    state, rules = match.state, match.state.game.rules
    if focus.replay:
        return "This is the game so far. Press Replay again to go back to the board."
    if not match.awaits_person:
        more = ". Click a turn to see the numbers for its moves." * is_reviewed
        return scenes.headline(state, match.names) + more
    if focus.hint is not None:
        return f"Hint: {state.action_name(focus.hint)}"
    so_far = (
        [action for _, action in turns[-1]] if turns and mover(turns[-1]) == state.player else []
    )
    return drawing_of(rules).prompt(rules, state.array, so_far, focus.picked)
