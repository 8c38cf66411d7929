"""Shortening texts to the room that a picture or a page has for them."""

import unicodedata
from functools import lru_cache
from itertools import groupby, takewhile
from operator import eq

IN_TEXT, IN_SCORES = 14, 11  # The room for a name on a page, in multiples of the font's size.
_ALIKE = 4  # Names that share so many letters at their start or end could be confused.


def text_width(text: str, size: float = 1) -> float:
    """Estimate a text's width. It cannot be known, since the browser chooses the font of an SVG."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%" or unicodedata.east_asian_width(letter) in "WF":
        return 1
    return 0.31 if letter in " ,.:;'!()/fijlrt" else 0.72 if letter.isupper() else 0.57


@lru_cache(maxsize=256)
def shortened(room: float, *names: str) -> tuple[str, ...]:
    """Cut each name to `room` times the font's size, so that different names stay different."""
    short = tuple(_cut(name, names, room) for name in names)
    if len(set(short)) >= len(set(names)):
        return short
    return tuple(f"{_cut(name, names, room - 1.5)} ({at})" for at, name in enumerate(names))


def _cut(name: str, names: tuple[str, ...], room: float) -> str:
    """Keep the letters nearest to where a name differs from those like it, or else its two ends."""
    last, anchors = len(name) - 1, list[int]()
    for other in set(names) - {name}:
        start, end = (sum(takewhile(bool, map(eq, name[::by], other[::by]))) for by in (1, -1))
        anchors += [start, last - end] * (max(start, end) >= _ALIKE)
    far = [min(abs(at - anchor) for anchor in anchors or (0, last)) for at in range(len(name))]
    kept, shown = sorted(range(len(name)), key=far.__getitem__), name
    while kept and text_width(shown) > room:
        kept.pop()
        runs = groupby(range(len(name)), set(kept).__contains__)
        shown = "".join("".join(name[at] for at in run) if stays else "..." for stays, run in runs)
    return shown
