"""Many games between bots, in this process or on Ray."""

import os
from collections.abc import Callable, Sequence
from itertools import chain

from sackson_envs.bots.selfplay import SelfplayResult, collect
from sackson_envs.bots.specs import Player, lineup
from sackson_envs.core.catalog import as_game
from sackson_envs.core.checks import whole_number
from sackson_envs.core.game import Game
from sackson_envs.core.limits import MAX_GAMES
from sackson_envs.core.machine import check_memory, thread_count
from sackson_envs.interop.runs import open_run, playing


def selfplay(
    game: Game | str,
    bots: Player | Sequence[Player] = "random",
    games: int = 1000,
    seed: int | None = None,
    threads: int | None = None,
    *,
    progress: Callable[[int], object] | None = None,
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
    game = as_game(game)
    games = whole_number("games", games, 1, MAX_GAMES)
    check_memory(games, "results", 8 * game.num_players + 9)
    seated = lineup(game, bots, game.num_players, "bots")
    seed = None if seed is None else whole_number("seed", seed, 0)
    threads = None if threads is None else thread_count(threads)
    with (
        playing(ray_address, threads) as play,
        open_run(play, game, seated, games, seed, threads, dataset) as run,
    ):
        return collect(game, games, chain(list(run.stored), run.played), progress)
