"""What the notebook's board shows, as the plain data that its front end draws."""

from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

import numpy as np

from sackson_envs.base.checks import as_array
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import LogitsFunction
from sackson_envs.bots.analysis import Review, Verdict
from sackson_envs.core.scenes import Labelling, headline, panel_of, scene
from sackson_envs.core.state import State
from sackson_envs.core.turns import Turn, mover, turn_numbers, turns_of
from sackson_envs.engine.drawing import Gesture, Played, drawing_of
from sackson_envs.interactive.human_game import HumanGame
from sackson_envs.render import compact, palette, svg
from sackson_envs.render.fitting import IN_TEXT, shortened
from sackson_envs.render.shapes import Line, Point, Scene, Shape, Text
from sackson_envs.render.sheet import paper
from sackson_envs.render.tokens import lettered_disc, tint, token

WIDTH, HEIGHT = 300, 130  # Of the chart.
LEFT, RIGHT, TOP, BOTTOM = 48, 284, 30, 108  # Of the chart's area with the lines.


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


def move_name(state: State, action: int) -> str:
    """Name a move as the board shows it. One whose button has a picture is named for that."""
    icon = gesture_of(state, action).icon
    return icon.description if icon else state.action_name(action)


def probabilities(policy: LogitsFunction, state: State) -> Labelling:
    """Label each legal action with the probability that a user's policy gives it."""
    seen, actions = state.observe(), state.legal_actions()
    answer = policy(seen["observation"][None], seen["action_mask"][None])
    logits = answer[0] if isinstance(answer, tuple) else answer
    logits = logits.detach() if hasattr(logits, "detach") else logits
    logits = as_array(logits, "policy must give logits")
    wanted = 1, state.game.num_actions
    if logits.shape != wanted or logits.dtype.kind not in "iuf":
        raise InvalidOptionError(
            f"policy must give logits of shape {wanted}, not {logits.dtype} of {logits.shape}."
        )
    legal = logits[0, actions].astype(float)
    if not np.isfinite(legal.max()):
        raise InvalidOptionError(f"policy's best logit for a legal action is {legal.max()}.")
    weights = np.exp(legal - legal.max())
    order = np.argsort(-weights, kind="stable")
    return {actions[i]: f"{weights[i] / weights.sum():.0%}" for i in order}, "Your policy", []


def board_view(
    match: HumanGame,
    focus: Focus,
    labelling: Labelling | None,
    review: Review | None,
    seat: int,
    busy: bool,
) -> dict[str, Any]:
    """Describe the board, with the worst moves of `seat` marked if there is a review.

    With labels, an earlier position stands for the move that came next, and without for the last.
    """
    state, turns = shown_state(match, focus), list(turns_of(match.state))
    if focus.earlier is None:
        marked, played, number = _news(match, turns), None, len(turns)
        message = _advice(match, focus, turns, bool(review))
    else:
        marked = list(turns_of(state))[-1:]
        played = match.state.history[focus.earlier][1] if labelling else None
        number = [0, *turn_numbers(match.state)][focus.earlier + bool(labelling)]
        message = _caption(match, state, number, labelling, played)
    listed = range(number - max(1, len(marked)) + 1, number + 1)
    can_move = match.awaits_person and not (busy or focus.replay) and focus.earlier is None
    gestures = gestures_of(state) if can_move or labelling else []
    begun = [g for g in gestures if g.spots and g.spots[0].name == focus.picked]
    spots = [*(g.spots[0] for g in gestures if g.spots), *(g.spots[-1] for g in begun)]
    offered = [g.action for g in begun or gestures] if focus.hint is None else [focus.hint]
    marks = offered, focus.picked, marked, labelling, played
    picture = scene(state, match.names, *marks, move_name)
    notes = _notes(review, seat, focus.earlier) if review else {}
    return {
        "svg": svg.document(picture),
        "boardWidth": compact.board_width(picture),
        "scores": "".join(compact.scores(panel_of(state, match.names))),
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
            {"name": _described(match, turn), "marked": i in listed, "notes": notes.get(i, [])}
            for i, turn in enumerate(turns, 1)
        ],
        "chart": _chart(review, number, seat) if review and review.verdicts else None,
        "names": shortened(IN_TEXT, *match.shown_names),
        "seat": seat,
        "message": message,
    }


def _news(match: HumanGame, turns: list[Turn]) -> list[Turn]:
    """List the turns since the last one of the person to move, or of any person while bots move."""
    people = [match.state.player] if match.awaits_person else match.people
    by_others = list(takewhile(lambda turn: mover(turn) not in people, reversed(turns)))
    return turns[-max(1, len(by_others)) :]


def _described(match: HumanGame, turn: Turn) -> str:
    """Put a turn into words, such as "greedy: b4L. Takes c5 from You"."""
    rules, names = match.state.game.rules, shortened(IN_TEXT, *match.shown_names)
    moves = ", ".join(move_name(before, action) for before, action in turn)
    played = [Played(before.array, action) for before, action in turn]
    captures = [drawing_of(rules).capture(rules, *each) for each in played]
    losses = [
        f"the {piece} on " * bool(piece)
        + f"{place} from {'a neutral army' if owner is None else names[owner]}"
        for place, owner, piece in filter(None, captures)
    ]
    said = [r for r in drawing_of(rules).remarks(rules, played) if r.lower() not in moves.lower()]
    said += [f"Takes {', '.join(losses)}"] * bool(losses)
    return ". ".join([f"{names[mover(turn)]}: {moves}", *said])


def _notes(review: Review, seat: int, earlier: int | None) -> dict[int, list[dict[str, Any]]]:
    """Write a note on each mistake, and group the notes by the numbers of their turns."""
    notes, ranks = dict[int, list[dict[str, Any]]](), review.ranks()
    for v in filter(review.is_mistake, review.verdicts):
        note = {"name": f"{v.best} beats {v.move} by {review.amount(v.lost)}", "number": v.number}
        looks = {"rank": ranks.get(v), "own": v.player == seat, "marked": v.number - 1 == earlier}
        notes.setdefault(v.turn, []).append(note | looks)
    return notes


def _caption(
    match: HumanGame, state: State, number: int, labelling: Labelling | None, played: int | None
) -> str:
    numbers = turn_numbers(match.state)
    if labelling is None or played is None:
        when = "in" if number in numbers[len(state.history) :] else "after"
        place = f"{when} turn {number} of {numbers[-1]}" if number else "at the start"
        return f"This is the board {place}."
    labels, name = labelling[0], match.shown_names[state.player]
    first = next(iter(labels))
    chosen, best = (f"{move_name(state, a)} ({labels[a]})" for a in (played, first))
    said = f"Turn {number} of {numbers[-1]}: {name} played {chosen}, marked in black."
    return said + f" The first choice is {best}." * (labels[played] != labels[first])


def _advice(match: HumanGame, focus: Focus, turns: list[Turn], is_reviewed: bool) -> str:
    state, rules = match.state, match.state.game.rules
    if focus.replay:
        return "This is the game so far. Press Replay again to go back to the board."
    if not match.awaits_person:
        more = ". Click a turn to see the numbers for its moves." * is_reviewed
        return headline(state, match.names) + more
    if focus.hint is not None:
        return f"Hint: {move_name(state, focus.hint)}"
    so_far = [action for turn in turns[-1:] if mover(turn) == state.player for _, action in turn]
    return drawing_of(rules).prompt(rules, state.array, so_far, focus.picked)


def _chart(review: Review, shown: int, seat: int) -> dict[str, Any]:
    """Draw a review's values over the turns of the game, with a line for each player.

    An upright line marks the turn `shown`, and discs mark a seat's worst moves. With the chart come
    the discs' places, and the shares of its width at which the game begins and ends.
    """
    ends = {verdict.turn: verdict for verdict in review.verdicts}.values()
    low, high = _limits(values := [verdict.value for verdict in ends])

    def at(turn: int, value: float) -> Point:
        share = min(max((value - low) / (high - low), 0), 1)
        return LEFT + (RIGHT - LEFT) * turn / review.turns, BOTTOM - (BOTTOM - TOP) * share

    def point(verdict: Verdict) -> Point:
        return at(verdict.turn, verdict.value)

    def words(place: Point, text: str) -> Text:
        return Text(place, text, 11, palette.FAINT_INK, "end")

    title, (x, _) = f"Value of each player's turns: {review.unit}", at(shown, 0)
    shapes: list[Shape] = [
        paper(WIDTH, HEIGHT),
        Text((12, 14), title, 12, palette.INK, "start"),
        words((RIGHT + 4, BOTTOM + 13), f"turn {review.turns}"),
        Line(((x, TOP - 4), (x, BOTTOM + 4)), palette.LAST_MOVE_GLOW, 3),
    ]
    for level in (low, high, *[0] * (min(-low, high) > (high - low) / 6)):
        shapes.append(Line((at(0, level), at(review.turns, level)), palette.PAPER_EDGE))
        beyond = "≥" * (level == high < max(values)) + "≤" * (level == low > min(values))
        shapes.append(words((LEFT - 4, at(0, level)[1]), beyond + review.amount(level, "+")))
    for player in {verdict.player for verdict in ends}:
        line = tuple(point(verdict) for verdict in ends if verdict.player == player)
        shapes += [Line(line, palette.INK, 2.8), Line(line, tint(player), 1.6)]
        shapes += token(player, line[-1], 4.5)
    spots = []
    for rank, verdict in reversed(list(enumerate(review.worst(seat), 1))):
        x, y = point(verdict)
        shapes += lettered_disc((x, y), 7.5, palette.RED, str(rank), palette.WHITE)
        spots.append({"name": f"Worst move {rank}", "x": x, "y": y, "number": verdict.number})
    picture = svg.document(Scene(WIDTH, HEIGHT, tuple(shapes), title))
    return {"svg": picture, "spots": spots, "ends": [LEFT / WIDTH, RIGHT / WIDTH]}


def _limits(values: list[float]) -> tuple[float, float]:
    """Choose the vertical range, without outliers such as a win, which would flatten the lines."""
    lower, upper = np.quantile(values, (0.1, 0.9), method="nearest").tolist()
    low, high = max(min(values), 2 * lower - upper), min(max(values), 2 * upper - lower)
    return low, high if high > low else low + 1
