"""Play whole games between bots, and report their speed and results.

Without GAME it plays all three games. Without --games it plays each for a few seconds.
"""

import argparse
import json
import os
import secrets
import time
from collections.abc import Iterable, Iterator
from typing import Any

from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.progress import reporting
from sackson_envs.base.resources import thread_count
from sackson_envs.base.version import __version__
from sackson_envs.cli import arguments
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game
from sackson_envs.matches.run import Run
from sackson_envs.matches.selfplay import Totals
from sackson_envs.matches.sinks import check_records, through_dataset
from sackson_envs.runs import runner_at

_SECONDS = 2.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser, optional=True)
    parser.add_argument(
        "--bots",
        nargs="+",
        default=["random"],
        metavar="BOT",
        help=f"one for all seats or one for each: {arguments.BOTS} (default: random)",
    )
    parser.add_argument("--games", type=int, help="how many to play")
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--save",
        metavar="PATH",
        help="write records: the first game to a .json file, or all of --games into a folder",
    )
    output.add_argument(
        "--dataset",
        metavar="DIR",
        help="write the games as Parquet, going on from those that DIR holds; "
        "without GAME, into a folder in DIR for each game",
    )
    arguments.add_overwrite(
        parser, "the file of --save, or its folder's records of this game and seed"
    )
    arguments.add_run(parser)
    arguments.add_ray(parser)


def run(args: argparse.Namespace) -> None:
    games, bots = arguments.chosen_games(args), arguments.one_or_each(args.bots)
    count = MAX_GAMES if args.games is None else args.games
    # A dataset has a seed of its own.
    seed = secrets.randbits(32) if args.seed is None and args.dataset is None else args.seed
    runs = [Run.of(game, count, seed, args.threads, bots) for game in games]
    if args.save is not None:
        check_records(args.save, games, args.games)
    savers = [arguments.saving(args, game, seed) for game in games]
    threads, reports = thread_count(args.threads), []
    with runner_at(args.ray, args.threads) as runner:
        if args.ray is not None:
            from sackson_envs.interop.ray.tasks import usable_workers

            threads = usable_workers(args.threads)
        for game, planned, saving in zip(games, runs, savers, strict=True):
            folder = args.dataset
            if folder and not args.game:
                folder = os.path.join(folder, game.name)
            with saving(runner) as play, through_dataset(planned, play, folder) as (run, old, new):
                totals, report = _report(run, old, new, args.games)
            reports.append(
                report | {"seed": run.seed, "threads": threads, "ray": args.ray, "dataset": folder}
            )
            if not args.json:
                end = "\n" if game is games[-1] else "\n\n"
                print(_text(game, totals, reports[-1]), end=end, flush=True)
    if args.json:
        print(json.dumps(reports[0] if args.game else reports, indent=2))


def _report(
    run: Run, stored: Iterable[Chunk], chunks: Iterator[Chunk], count: int | None
) -> tuple[Totals, dict[str, Any]]:
    """Add up the chunks as they come, to their end or, without a count, for a few seconds.

    The games that a dataset held already count in the results, but not in the speed.
    """
    totals, seconds = Totals([bot.name for bot in run.bots]), 0.0
    with reporting(None if count else False, run.game.rules.title, count or 0) as progress:
        for chunk in stored:
            totals.add(chunk)
            progress(len(chunk.scores))
        old_games, old_steps, began = totals.games, totals.steps, time.perf_counter()
        for chunk in chunks:
            totals.add(chunk)
            seconds = time.perf_counter() - began
            progress(len(chunk.scores))
            if count is None and seconds >= _SECONDS:
                break
    return totals, {
        "game": run.game.name,
        "options": run.game.options,
        "release": __version__,
        "bots": totals.names,
        "games": totals.games,
        "games_stored_before": old_games,
        "steps": totals.steps,
        "seconds": seconds,
        "games_per_second": (totals.games - old_games) / seconds if seconds else 0.0,
        "steps_per_second": (totals.steps - old_steps) / seconds if seconds else 0.0,
        "mean_length": totals.steps / totals.games,
        "truncated_rate": totals.truncated / totals.games,
        "mean_scores": [seat["mean_score"] for seat in totals.rows()],
        "win_rates": [seat["win_rate"] for seat in totals.rows()],
    }


def _text(game: Game, totals: Totals, report: dict[str, Any]) -> str:
    old, workers = report["games_stored_before"], "Ray workers" if report["ray"] else "threads"
    stored = f"{totals.games:,} games in {report['dataset']}, {old:,} of them from before\n"
    speed = f"{report['games_per_second']:,.0f} games/s, {report['steps_per_second']:,.0f} steps/s"
    return (
        f"{arguments.describe(game)}\n"
        f"{stored if report['dataset'] else ''}"
        f"{totals.games - old:,} games in {report['seconds']:.2f} s "
        f"({workers} {report['threads']}, seed {report['seed']})\n"
        + "\n".join(map(str, totals.parts(speed)))
    )
