"""`selfplay`: it picks what plays a run, and joins that to the run's sinks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from sackson_envs.base.progress import reporting
from sackson_envs.base.resources import check_memory
from sackson_envs.base.types import FilePath, ProgressOrBar
from sackson_envs.bots.specs import Player
from sackson_envs.core.game import Game
from sackson_envs.matches.run import Run, Runner, on_threads
from sackson_envs.matches.selfplay import SelfplayResult, collect
from sackson_envs.matches.sinks import through_dataset


def selfplay(
    game: Game | str,
    bots: Player | Sequence[Player] = "random",
    games: int = 1000,
    seed: int | None = None,
    threads: int | None = None,
    *,
    progress: ProgressOrBar = None,
    ray_address: str | None = None,
    dataset: FilePath | None = None,
) -> SelfplayResult:
    """Play whole games between bots.

    Args:
        game: A game, or the name of one.
        bots: A player for each seat, or one for all.
        games: How many to play.
        seed: Fixes deals, dice and bots, whatever the number of threads or Ray workers.
        threads: The most threads or Ray workers to use, by default all.
        progress: Is called with the number of games that have ended since its last call. By
            default a bar shows on a terminal or in a notebook, and `False` hides it.
        ray_address: "local" to start a Ray and stop it afterwards, "auto" for one that runs
            already, or a cluster's address.
        dataset: A folder to write the games to. Those that it holds already are not played again,
            and count in all of the result but `seconds`.

    Returns:
        Each game's scores and length, and the time that play took.

    Raises:
        InvalidOptionError: For an argument out of range, a bot that cannot play the game, or a
            folder that holds the games of another run.
        IllegalActionError: If a user's bot answers with an action that is not legal.
        ClusterError: If Ray cannot be joined, or a worker has another release.
    """
    run = Run.of(game, games, seed, threads, bots)
    check_memory(len(run.games), "results", 8 * run.game.num_players + 9)
    with (
        reporting(progress, run.game.rules.title, len(run.games)) as report,
        runner_at(ray_address, run.threads) as runner,
        through_dataset(run, runner, dataset) as (_, stored, played),
    ):
        return collect(run, chain(list(stored), played), report)


@contextmanager
def runner_at(ray_address: object, threads: int | None) -> Iterator[Runner]:
    """Give the runner that plays on the Ray at an address, or in this process if there is none."""
    if ray_address is None:
        yield on_threads
        return
    from sackson_envs.interop.ray import cluster, tasks  # They need an extra.

    with cluster.joined(ray_address, threads):
        yield tasks.on_ray
