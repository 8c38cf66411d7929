"""A whole game, given by its `final` state, drawn as a page with a slider or as an animation."""

from collections.abc import Iterator
from itertools import chain

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_DRAWN_MOVES
from sackson_envs.base.notebooks import scaling_image
from sackson_envs.base.types import FilePath, Names, Progress
from sackson_envs.base.writing import atomic_write
from sackson_envs.core.names import shown_names
from sackson_envs.core.picture import file_kind
from sackson_envs.core.scenes import panel_of, scene
from sackson_envs.core.state import State
from sackson_envs.core.turns import turn_numbers, turns_of
from sackson_envs.render import slideshow, svg
from sackson_envs.render.fitting import IN_TEXT, shortened
from sackson_envs.render.shapes import Scene

KINDS = (".gif", ".html", ".svg", ".png")
# Milliseconds for which an animation shows its first and last position, and those between.
FIRST_FRAME, FRAME, LAST_FRAME = 1200, 600, 3500


def export(final: State, names: Names, path: FilePath, progress: Progress = None) -> None:
    """Draw a game to a file, and call `progress` with 1 for each position that is drawn."""
    kind = file_kind(path, KINDS)
    if kind in (".svg", ".png"):
        final.draw(names=names).save(path)
        return
    if len(final.history) > MAX_DRAWN_MOVES:
        raise InvalidOptionError(
            f"The record has {len(final.history):,} moves, and a {kind} file shows at most "
            f"{MAX_DRAWN_MOVES:,}. A .svg or .png file shows its final position."
        )
    with atomic_write(path) as file:
        if kind == ".html":
            file.write(_page(final, names, progress).encode())
        else:
            from sackson_envs.render import gif  # Pages do without Pillow.

            samples = [scene(final.start(), names), scene(final, names)]
            times = [FIRST_FRAME, *[FRAME] * len(final.history)]
            times[-1] = LAST_FRAME
            gif.write(file, zip(_scenes(final, names, progress), times, strict=True), samples)


def notebook_html(final: State, names: Names) -> str | None:
    """Draw a game as a replay, and its end for viewers without scripts or if it is too long."""
    end = scene(final, names)
    still = scaling_image(svg.document(end), end.description)
    if len(final.history) > MAX_DRAWN_MOVES:
        return still
    return slideshow.embedded(_page(final, names), end, _title(final, names), still)


def _scenes(final: State, names: Names, progress: Progress) -> Iterator[Scene]:
    """Draw each state with its turn's moves so far, and call `progress` with 1 for each."""
    so_far = (turn[: k + 1] for turn in turns_of(final) for k in range(len(turn)))
    for state, moves in zip(final.retrace(), chain([[]], so_far), strict=True):
        yield scene(state, names, marked=[moves])
        if progress:
            progress(1)


def _page(final: State, names: Names, progress: Progress = None) -> str:
    panels = (panel_of(state, names) for state in final.retrace())
    slides = zip(_scenes(final, names, progress), panels, _captions(final, names), strict=True)
    return slideshow.page(slides, _title(final, names))


def _title(final: State, names: Names) -> str:
    return f"{final.game.rules.title}: {', '.join(shown_names(final.game.num_players, names))}"


def _captions(final: State, names: Names) -> Iterator[str]:
    shown = shortened(IN_TEXT, *shown_names(final.game.num_players, names))
    yield f"Start of {_title(final, names)}"
    numbers = turn_numbers(final)
    for number, (move, _), (player, _, _) in zip(numbers, final.moves, final.history, strict=True):
        yield f"Turn {number} of {numbers[-1]}: {move} by {shown[player]}"
