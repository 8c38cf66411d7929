"""Scenes as one HTML page with a slider and a play button, which needs no server and no network."""

import json
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from string import Template

from sackson_envs.render import svg
from sackson_envs.render.shapes import Scene
from sackson_envs.render.sheet import PANEL_WIDTH

CONTROLS_HEIGHT = 92
NARROW = 560  # Pixels. Below that width the page leaves out the picture's side panel.
NARROW_HEIGHT = 560  # The least for a frame, which then has taller controls.


def page(slides: Iterable[tuple[Scene, str]], title: str) -> str:
    """`slides` are scenes of one size, each with its caption.

    Each distinct shape is stored once. A slide lists its shapes as runs (first, count).
    """
    numbers: dict[str, int] = {}
    shown = []
    for scene, caption in slides:
        runs: list[list[int]] = []
        for shape in scene.shapes:
            number = numbers.setdefault(svg.element(shape), len(numbers))
            if runs and sum(runs[-1]) == number:
                runs[-1][1] += 1
            else:
                runs.append([number, 1])
        shown.append({"runs": runs, "caption": caption, "description": scene.description})
    data = json.dumps({"shapes": list(numbers), "slides": shown}, separators=(",", ":"))
    template = Template(files(__package__).joinpath("slideshow.html").read_text("utf-8"))
    return template.substitute(
        title=escape(title),
        width=scene.width,
        height=scene.height,
        board_width=scene.width - PANEL_WIDTH - 14,
        narrow=NARROW,
        last_scene=svg.document(scene),
        last=len(shown) - 1,
        data=data.replace("<", "\\u003c"),  # so that nothing in it can end its script element
    )


def embedded(html: str, scene: Scene, title: str) -> str:
    """A page inside another. The frame keeps its script alive in notebooks and their exports."""
    size = (
        f"width:100%;max-width:{scene.width}px;min-height:{NARROW_HEIGHT}px;max-height:80vh;"
        f"aspect-ratio:{scene.width}/{scene.height + CONTROLS_HEIGHT}"
    )
    return (
        f'<iframe title="{escape(title)}" sandbox="allow-scripts" srcdoc="{escape(html)}"'
        f' style="{size};border:0;color-scheme:light"></iframe>'
    )
