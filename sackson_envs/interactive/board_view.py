"""What the notebook's board shows, as the plain data that its front end draws."""

from dataclasses import dataclass
from typing import Any

from sackson_envs.core import scenes
from sackson_envs.core.state import State
from sackson_envs.engine.drawing import Gesture, drawing_of
from sackson_envs.interactive.human_game import HumanGame
from sackson_envs.interactive.move_list import described, mover, news
from sackson_envs.interactive.overlays import Labelling
from sackson_envs.render import svg
from sackson_envs.render.sheet import PANEL_WIDTH


@dataclass
class Focus:
    """What a person has chosen in the present position."""

    picked: str | None = None  # The first spot of a move that takes two clicks.
    hint: int | None = None
    earlier: int | None = None  # The number of a turn that is shown in the position's place.


def gesture_of(state: State, action: int) -> Gesture:
    return drawing_of(state.game.rules).gesture(state.game.rules, state.array, action)


def gestures_of(state: State) -> list[Gesture]:
    return [gesture_of(state, action) for action in state.legal_actions()]


def board_view(
    match: HumanGame, focus: Focus, labelling: Labelling | None, busy: bool
) -> dict[str, Any]:
    state, turns = match.state, scenes.turns(match.state)
    marked = news(match, turns)
    if focus.earlier is not None:
        state = [*(turn[0][0] for turn in turns), state][focus.earlier + 1]
        marked = [turns[focus.earlier]]
    gestures = gestures_of(state) if match.awaits_person and not busy else []
    gestures = gestures if focus.earlier is None else []
    begun = [g for g in gestures if g.spots and g.spots[0].name == focus.picked]
    spots = [*(g.spots[0] for g in gestures if g.spots), *(g.spots[-1] for g in begun)]
    offered = [g.action for g in begun or gestures] if focus.hint is None else [focus.hint]
    if labelling and gestures and focus.hint is None:
        scene = scenes.labelled_scene(state, *labelling, match.names, focus.picked)
    else:
        scene = scenes.scene(state, match.names, offered, focus.picked, marked)
    return {
        "svg": svg.document(scene),
        "boardWidth": scene.width - PANEL_WIDTH,
        "standing": scene.description,
        "spots": [
            {"name": name, "x": x, "y": y, "radius": radius}
            for name, (x, y), radius in dict.fromkeys(spots)
        ],
        "moves": [
            {
                "name": state.action_name(g.action),
                "icon": g.icon and svg.document(g.icon),
                "label": labelling and labelling[0][g.action],
                "marked": g.action == focus.hint,
            }
            for g in gestures
            if not g.spots
        ],
        "turns": [
            {"name": described(match, turn), "marked": any(turn is each for each in marked)}
            for turn in turns
        ],
        "message": _advice(match, focus, turns),
    }


def _advice(match: HumanGame, focus: Focus, turns: list[scenes.Turn]) -> str:
    state, rules = match.state, match.state.game.rules
    if focus.earlier is not None:
        return f"This is the board after turn {focus.earlier + 1} of {len(turns)}."
    if not match.awaits_person:
        return scenes.headline(state, match.names)
    if focus.hint is not None:
        return f"Hint: {state.action_name(focus.hint)}"
    if focus.picked:
        return f"Click where {focus.picked} is to land, or choose again."
    so_far = turns[-1] if turns and mover(turns[-1]) == state.player else []
    return drawing_of(rules).prompt(rules, state.array, [action for _, action in so_far])
