"""Scenes as one HTML page with a slider and a play button, which needs no server and no network."""

import json
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from string import Template

from sackson_envs.render import svg
from sackson_envs.render.shapes import Scene

CONTROLS_HEIGHT = 84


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
        last_scene=svg.document(scene),
        last=len(shown) - 1,
        data=data.replace("<", "\\u003c"),  # so that nothing in it can end its script element
    )


def embedded(html: str, scene: Scene, title: str) -> str:
    """A page inside another. The frame keeps its script alive in notebooks and their exports."""
    # Padding in percent follows the width, so the frame keeps its shape on a narrow page.
    ratio = 100 * scene.height / scene.width
    return (
        f'<div style="max-width:{scene.width}px"><div style="position:relative;'
        f'padding-bottom:calc({ratio:.2f}% + {CONTROLS_HEIGHT}px)">'
        f'<iframe title="{escape(title)}" sandbox="allow-scripts" srcdoc="{escape(html)}"'
        ' style="position:absolute;width:100%;height:100%;border:0;color-scheme:light">'
        "</iframe></div></div>"
    )
