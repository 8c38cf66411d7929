"""Play whole games between bots, and report their speed and results.

Without GAME it plays all three games. Without --games it plays each for a few seconds.
"""

import argparse
import json
import os
import secrets
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from sackson_envs.base.cpus import thread_count
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.progress import reporting
from sackson_envs.base.version import __version__
from sackson_envs.bots.bot import Bot
from sackson_envs.cli import arguments
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game
from sackson_envs.matches.run import Run
from sackson_envs.matches.selfplay import WIN_PARTS, seats_table, win_parts
from sackson_envs.matches.sinks import (
    check_records,
    clear_records,
    earlier_records,
    into_records,
    through_dataset,
)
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
    runs = [Run.of(game, bots, count, seed, args.threads) for game in games]
    if save := args.save is not None:
        check_records(args.save, games, args.games)
        for game in [] if args.overwrite else games:
            for file in earlier_records(args.save, game, seed):
                arguments.require_new(file)
    threads, reports = thread_count(args.threads), []
    with runner_at(args.ray, args.threads) as runner:
        if args.ray is not None:
            from sackson_envs.interop.ray.tasks import usable_workers

            threads = usable_workers(args.threads)
        for game, planned in zip(games, runs, strict=True):
            folder = args.dataset
            if folder and not args.game:
                folder = os.path.join(folder, game.name)
            with through_dataset(replace(planned, log=save), runner, folder) as (run, old, new):
                if args.overwrite and save:
                    clear_records(args.save, run)
                chunks = into_records(new, args.save, run) if save else new
                report = _report(game, run.bots, old, chunks, args.games)
            reports.append(
                report | {"seed": run.seed, "threads": threads, "ray": args.ray, "dataset": folder}
            )
            if not args.json:
                end = "\n" if game is games[-1] else "\n\n"
                print(_text(game, reports[-1]), end=end, flush=True)
    if args.json:
        print(json.dumps(reports[0] if args.game else reports, indent=2))


def _report(
    game: Game, bots: list[Bot], stored: Iterable[Chunk], chunks: Iterator[Chunk], count: int | None
) -> dict[str, Any]:
    """Add up the chunks as they come, to their end or, without a count, for a few seconds.

    The games that a dataset held already count in the results, but not in the speed.
    """
    games = steps = truncated = old_games = old_steps = 0
    scores, wins = np.zeros(game.num_players), np.zeros(game.num_players)
    began, seconds = time.perf_counter(), 0.0
    with reporting(None if count else False, game.rules.title, count or 0) as progress:
        for chunk, is_new in chain(zip(stored, repeat(False)), zip(chunks, repeat(True))):
            games += len(chunk.scores)
            steps += int(chunk.lengths.sum())
            truncated += int(chunk.truncated.sum())
            scores += chunk.scores.sum(axis=0)
            wins += win_parts(chunk.scores, chunk.truncated).sum(axis=0)
            if is_new:
                seconds = time.perf_counter() - began
            else:
                old_games, old_steps, began = games, steps, time.perf_counter()
            progress(len(chunk.scores))
            if count is None and seconds >= _SECONDS:
                break
    return {
        "game": game.name,
        "options": game.options,
        "release": __version__,
        "bots": [bot.name for bot in bots],
        "games": games,
        "games_stored_before": old_games,
        "steps": steps,
        "seconds": seconds,
        "games_per_second": (games - old_games) / seconds if seconds else 0.0,
        "steps_per_second": (steps - old_steps) / seconds if seconds else 0.0,
        "mean_length": steps / games,
        "truncated_rate": truncated / games,
        "mean_scores": (scores / games).tolist(),
        "win_rates": (wins / WIN_PARTS / games).tolist(),
    }


def _text(game: Game, report: dict[str, Any]) -> str:
    truncated = f", {report['truncated_rate']:.1%} truncated" if report["truncated_rate"] else ""
    seats = zip(report["bots"], report["mean_scores"], report["win_rates"], strict=True)
    old, workers = report["games_stored_before"], "Ray workers" if report["ray"] else "threads"
    stored = f"{report['games']:,} games in {report['dataset']}, {old:,} of them from before\n"
    return (
        f"{arguments.describe(game)}\n"
        f"{stored if report['dataset'] else ''}"
        f"{report['games'] - old:,} games in {report['seconds']:.2f} s "
        f"({workers} {report['threads']}, seed {report['seed']})\n"
        f"{report['games_per_second']:,.0f} games/s, {report['steps_per_second']:,.0f} steps/s, "
        f"mean length {report['mean_length']:.1f} steps{truncated}\n"
        + str(seats_table((seat, *figures) for seat, figures in enumerate(seats)))
    )
