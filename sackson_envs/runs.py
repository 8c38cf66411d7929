"""`selfplay`: it picks what plays a run, and joins that to the run's sinks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from sackson_envs.base.machine import check_memory
from sackson_envs.base.types import Progress
from sackson_envs.bots.specs import Player
from sackson_envs.core.game import Game
from sackson_envs.matches.run import Run, Runner
from sackson_envs.matches.selfplay import SelfplayResult, collect
from sackson_envs.matches.sinks import through_dataset
from sackson_envs.matches.threads import on_threads


def selfplay(
    game: Game | str,
    bots: Player | Sequence[Player] = "random",
    games: int = 1000,
    seed: int | None = None,
    threads: int | None = None,
    *,
    progress: Progress = None,
    ray_address: str | None = None,
    dataset: str | os.PathLike[str] | None = None,
) -> SelfplayResult:
    """Play whole games between bots: one for each player, or one for all.

    The seed fixes deals, dice and bots, whatever the number of threads or Ray workers. `progress`
    is called with the number of games that have ended since its last call.

    `ray_address` is "local" to start a Ray and stop it afterwards, "auto" for one that runs
    already, or a cluster's address. `threads` is then the most workers to use.

    `dataset` is a folder to write the games to. Those that it holds already are not played again,
    and count in all of the result but `seconds`.
    """
    run = Run.of(game, bots, games, seed, threads)
    check_memory(len(run.games), "results", 8 * run.game.num_players + 9)
    with (
        runner_at(ray_address, run.threads) as runner,
        through_dataset(run, runner, dataset) as (_, stored, played),
    ):
        return collect(run.game, len(run.games), chain(list(stored), played), progress)


@contextmanager
def runner_at(ray_address: object, threads: int | None) -> Iterator[Runner]:
    """What plays games: the Ray at an address, or without one this process."""
    if ray_address is None:
        yield on_threads
        return
    from sackson_envs.interop.ray import cluster, tasks  # They need an extra.

    with cluster.joined(ray_address, threads):
        yield tasks.on_ray
