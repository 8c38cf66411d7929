"""Where a run's games are played and where they go: here or on Ray, and into a dataset or not."""

import functools
import secrets
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, TypeAlias

from sackson_envs.bots.chunks import Chunk
from sackson_envs.bots.kinds import Bot
from sackson_envs.bots.selfplay import play_chunks
from sackson_envs.core.game import Game
from sackson_envs.interop.dataset import dataset_folder

Play: TypeAlias = Callable[..., Iterator[Any]]
"""Like `play_chunks`, and a keyword `convert` names a function to pass each chunk through."""


class Run(NamedTuple):
    seed: int
    stored: Iterable[Chunk]
    """The games that the dataset held already."""
    played: Iterator[Chunk]


def _play_here(*args: Any, convert: Any = None, **keywords: Any) -> Iterator[Any]:
    return (convert(chunk) if convert else chunk for chunk in play_chunks(*args, **keywords))


@contextmanager
def playing(ray_address: object, threads: int | None) -> Iterator[Play]:
    """The function that plays games: on the Ray at an address, or without one in this process."""
    if ray_address is None:
        yield _play_here
        return
    from sackson_envs.interop.ray import joined
    from sackson_envs.interop.ray_tasks import play_on_ray

    with joined(ray_address, threads):
        yield play_on_ray


@contextmanager
def open_run(
    play: Play,
    game: Game,
    bots: Sequence[Bot],
    games: int,
    seed: int | None,
    threads: int | None,
    dataset: object,
    log: bool = False,
) -> Iterator[Run]:
    """The first `games` games of a seed. With a dataset, those that it lacks are played into it."""
    if dataset is None:
        seed = secrets.randbits(64) if seed is None else seed
        yield Run(seed, (), play(game, bots, games, seed, threads, log=log))
        return
    from sackson_envs.interop.dataset_writer import writing
    from sackson_envs.interop.parquet import rows_of

    with writing(dataset_folder(dataset), game, [bot.name for bot in bots], seed) as writer:
        seed, gaps = writer.source.seed, writer.missing(games)
        convert = functools.partial(rows_of, game)

        def begin(gap: range) -> Iterator[Any]:
            return play(
                game, bots, len(gap), seed, threads, first=gap.start, log=True, convert=convert
            )

        def filling(begun: Iterator[Any] | None) -> Generator[Chunk, None, None]:
            for gap in gaps:
                yield from writer.add(begun or begin(gap))
                begun = None

        # The first gap is begun now, so that compiling does not count as time of play.
        with closing(filling(begin(gaps[0]) if gaps else None)) as chunks:
            yield Run(seed, writer.stored(games), chunks)
