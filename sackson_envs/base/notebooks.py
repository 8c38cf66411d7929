"""Showing things in a notebook."""

import base64
import sys
from collections.abc import Callable
from html import escape
from typing import Any

# marimo would hide all but the first 610 pixels, and with them a replay's controls.
_WHOLE_IN_MARIMO = "<style>.output-area:has(.sackson-image) { max-height: none !important }</style>"


def in_marimo() -> bool:
    """Whether a marimo notebook runs this code, not as a script. Imports nothing."""
    return "marimo" in sys.modules and sys.modules["marimo"].running_in_notebook()


def notebook_shell() -> Any:
    """Find the IPython shell, if this process is a notebook's kernel, without importing IPython."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def is_watched() -> bool:
    """Whether standard error goes to a person: in a notebook, or on a terminal."""
    return bool(notebook_shell() or in_marimo() or (sys.stderr and sys.stderr.isatty()))


def scaling_image(svg: str, label: str) -> str:
    """Make HTML that shrinks a picture to the page. JupyterLab would cut off the SVG itself."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    image = f'<img class="sackson-image" src="{source}" alt="{escape(label)}"'
    return f'{image} style="max-width:100%">{_WHOLE_IN_MARIMO * in_marimo()}'


class Drawn:
    """A thing that shows itself in a notebook by its `_repr_svg_`."""

    _repr_svg_: Callable[..., str | None]

    def _repr_html_(self) -> str | None:
        svg = self._repr_svg_()
        return svg and scaling_image(svg, repr(self))
