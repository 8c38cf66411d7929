"""For pages with little room, where the picture's side panel gives way to scores in HTML."""

from collections.abc import Iterator
from html import escape
from importlib.resources import files

from sackson_envs.render import svg
from sackson_envs.render.fitting import IN_SCORES, shortened
from sackson_envs.render.shapes import Scene
from sackson_envs.render.sheet import PANEL_WIDTH, Panel
from sackson_envs.render.tokens import token

SCRIPT = files(__package__).joinpath("compact.js").read_text("utf-8")
STYLE = files(__package__).joinpath("compact.css").read_text("utf-8")
_SHORT = 12  # Letters. With a longer name, every player gets a whole row.


def board_width(scene: Scene) -> int:
    """Measure a scene's width without its panel and the pointer in front of that."""
    return scene.width - PANEL_WIDTH - 14


def scores(panel: Panel) -> Iterator[str]:
    """Yield the HTML items of a `sackson-scores` list, each as a fixed and a changing half."""
    item = '<li class="whole-row">' if max(map(len, panel.names)) > _SHORT else "<li>"
    for player, name in enumerate(shortened(IN_SCORES, *panel.names)):
        piece = "".join(map(svg.element, token(player, (12, 12), 7.5)))
        yield f'{item}<svg viewBox="0 0 24 24">{piece}</svg><span>{escape(name)}</span>'
        mark = f"<i>{'wins' if panel.over else 'to move'}</i>" * (player in panel.marked)
        if panel.over and not panel.marked:  # Nobody has won, and the headline says why.
            mark = f"<i>{panel.headline.lower()}</i>"
        yield f"{mark}<b>{panel.scores[player]}</b></li>"
