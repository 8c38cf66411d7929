"""Scenes as an animated GIF, written frame by frame so that memory does not grow with length."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image

from sackson_envs.render import pixels
from sackson_envs.render.palette import VIVID, channels
from sackson_envs.render.shapes import Scene

UNCHANGED = 255  # The palette's transparent entry, through which the frame before shows.
EXACT_COLOURS = 64
KEEP_FRAME = 1  # GIF's name for this is "do not dispose".


def write(file: IO[bytes], frames: Iterable[tuple[Scene, int]], samples: Sequence[Scene]) -> None:
    """Write scenes of one size, each with its milliseconds. The colours come from `samples`."""
    palette = _palette(samples)
    shown = None
    for scene, milliseconds in frames:
        frame = pixels.image(scene).quantize(palette=palette, dither=Image.Dither.NONE)
        indices = np.asarray(frame)
        options: dict[str, Any] = {"duration": milliseconds, "disposal": KEEP_FRAME}
        if shown is None:
            frame.putpalette([*(palette.getpalette() or []), *[0] * 768][:768])
            file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0, "optimize": False})[0])
        else:
            changes = Image.fromarray(np.where(indices == shown, np.uint8(UNCHANGED), indices))
            area = Image.fromarray(indices != shown).getbbox() or (0, 0, 1, 1)
            frame = changes.crop(area)
            options |= {"offset": area[:2], "transparency": UNCHANGED}
        file.writelines(GifImagePlugin.getdata(frame, **options))
        shown = indices
    file.write(b";")


def _palette(samples: Sequence[Scene]) -> Image.Image:
    """Choose the commonest colours exactly, for flat areas, and a spread of the rest, for edges."""
    swatches = [channels(colour) for colour in VIVID]
    sheet = Image.fromarray(np.vstack([np.asarray(pixels.image(scene)) for scene in samples]))
    counts = Counter({c: n for n, c in sheet.getcolors(sheet.width * sheet.height) or []})
    commonest = [colour for colour, _ in counts.most_common(EXACT_COLOURS)]
    exact = np.array(swatches + commonest).ravel().tolist()
    distinct = Image.fromarray(np.array([list(counts)], np.uint8))
    spread = distinct.quantize(UNCHANGED - len(exact) // 3).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette([*exact, *spread][: 3 * UNCHANGED])
    return palette
