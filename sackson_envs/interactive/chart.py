"""A review's values over the turns of the game, with a line for each player."""

from typing import Any

import numpy as np

from sackson_envs.bots.analysis import Review, Verdict
from sackson_envs.render import palette, svg
from sackson_envs.render.shapes import Line, Point, Scene, Shape, Text
from sackson_envs.render.sheet import paper
from sackson_envs.render.tokens import lettered_disc, tint, token

WIDTH, HEIGHT = 300, 130
LEFT, RIGHT, TOP, BOTTOM = 48, 284, 30, 108  # Of the area with the lines.


def chart(review: Review, shown: int, seat: int) -> dict[str, Any]:
    """Draw the chart with an upright line at the turn `shown`, and discs for a seat's worst moves.

    With it come the discs' places, and the shares of its width at which the game begins and ends.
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
