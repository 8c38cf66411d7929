"""Scenes as one HTML page with a slider and a play button, which needs no server and no network."""

import json
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from sackson_envs.render import compact, svg
from sackson_envs.render.shapes import Scene
from sackson_envs.render.sheet import Panel

CONTROLS_HEIGHT = 92
LEAST_HEIGHT = 560  # Of a frame. In a narrow one the scores stand below the board.


def page(slides: Iterable[tuple[Scene, Panel, str]], title: str) -> str:
    """Make the page from `slides`: scenes of one size, each with its panel and its caption.

    Each distinct piece of markup is stored once. A slide lists its pieces as runs (first, count).
    """
    numbers: dict[str, int] = {}

    def runs_of(pieces: Iterable[str]) -> list[list[int]]:
        runs: list[list[int]] = []
        for piece in pieces:
            number = numbers.setdefault(piece, len(numbers))
            if runs and sum(runs[-1]) == number:
                runs[-1][1] += 1
            else:
                runs.append([number, 1])
        return runs

    shown = []
    for scene, panel, caption in slides:
        shapes, scores = runs_of(map(svg.element, scene.shapes)), runs_of(compact.scores(panel))
        shown.append([shapes, scores, caption, scene.description])
    data = json.dumps({"pieces": list(numbers), "slides": shown}, separators=(",", ":"))
    template = Template(files(__package__).joinpath("slideshow.html").read_text("utf-8"))
    return template.substitute(
        title=escape(title),
        width=scene.width,
        board_width=compact.board_width(scene),
        compact_style=compact.STYLE,
        compact_script=compact.SCRIPT,
        last_scene=svg.document(scene),
        last=len(shown) - 1,
        data=data.replace("<", "\\u003c"),  # so that nothing in it can end its script element
    )


def is_slideshow(path: Path) -> bool:
    """Whether a file holds a page that `page` made, in this release or in an earlier one."""
    return path.is_file() and b'aria-label="Move">\n  <output id="caption">' in path.read_bytes()


def embedded(html: str, scene: Scene, title: str, still: str) -> str:
    """Put a page into a frame, which keeps its script alive in notebooks and their exports.

    A notebook that is not trusted drops the frame and the style, which uncovers the image `still`.
    """
    size = (
        f"width:100%;max-width:{scene.width}px;min-height:{LEAST_HEIGHT}px;max-height:80vh;"
        f"aspect-ratio:{scene.width}/{scene.height + CONTROLS_HEIGHT}"
    )
    frame = ":is(.sackson-replay, div:has(> .sackson-replay))"  # marimo wraps it.
    return (
        f'<iframe class="sackson-replay" title="{escape(title)}" sandbox="allow-scripts"'
        f' srcdoc="{escape(html)}" style="{size};border:0;color-scheme:light"></iframe>{still}'
        f"<style>{frame} + img {{ display: none !important }}</style>"
    )
