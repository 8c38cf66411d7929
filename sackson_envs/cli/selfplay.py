"""Play whole games between bots, and report their speed and results.

Without GAME it plays all three games. Without --games it plays each for a few seconds.
"""

import argparse
import json
import secrets
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from sackson_envs.bots.chunks import Chunk
from sackson_envs.bots.kinds import Bot
from sackson_envs.bots.selfplay import WIN_PARTS, play_chunks, win_parts
from sackson_envs.bots.specs import SPECS, lineup
from sackson_envs.cli import arguments, saving
from sackson_envs.cli.feedback import progress_bar, table
from sackson_envs.core.game import Game
from sackson_envs.core.limits import MAX_GAMES
from sackson_envs.core.machine import thread_count

_SECONDS = 2.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser, optional=True)
    parser.add_argument(
        "--bots",
        nargs="+",
        default=["random"],
        metavar="BOT",
        help=f"one for all seats or one for each: {SPECS} (default: random)",
    )
    parser.add_argument("--games", type=int, help="how many to play")
    parser.add_argument("--save", metavar="PATH", help=saving.HELP)
    arguments.add_run(parser)


def run(args: argparse.Namespace) -> None:
    specs = arguments.bot_specs(args.bots)
    games = arguments.chosen_games(args)
    bots = specs[0] if len(specs) == 1 else specs
    lineups = [lineup(game, bots, game.num_players, "--bots") for game in games]
    seed = secrets.randbits(32) if args.seed is None else args.seed
    threads = thread_count(args.threads)
    if save := args.save is not None:
        saving.check_target(args.save, games, args.games)
    reports = []
    for game, seated in zip(games, lineups, strict=True):
        count = MAX_GAMES if args.games is None else args.games
        chunks = play_chunks(game, seated, count, seed, threads, log=save)
        if save:
            chunks = saving.saved(chunks, args.save, game, seated, seed)
        reports.append(
            _report(game, seated, chunks, args.games) | {"seed": seed, "threads": threads}
        )
        if not args.json:
            print(_text(game, reports[-1]), end="\n" if game is games[-1] else "\n\n", flush=True)
    if args.json:
        print(json.dumps(reports[0] if args.game else reports, indent=2))


def _report(
    game: Game, bots: list[Bot], chunks: Iterator[Chunk], count: int | None
) -> dict[str, Any]:
    """Add up the chunks as they come, to their end or, without a count, for a few seconds."""
    games = steps = truncated = 0
    scores, wins = np.zeros(game.num_players), np.zeros(game.num_players)
    began, seconds = time.perf_counter(), 0.0
    with progress_bar(game.rules.title, count or _SECONDS, " games" if count else " s") as bar:
        for chunk in chunks:
            games += len(chunk.scores)
            steps += int(chunk.lengths.sum())
            truncated += int(chunk.truncated.sum())
            scores += chunk.scores.sum(axis=0)
            wins += win_parts(chunk.scores, chunk.truncated).sum(axis=0)
            seconds = time.perf_counter() - began
            bar.update((games if count else min(seconds, _SECONDS)) - bar.n)
            if count is None and seconds >= _SECONDS:
                break
    return {
        "game": game.name,
        "options": game.options,
        "bots": [bot.name for bot in bots],
        "games": games,
        "steps": steps,
        "seconds": seconds,
        "games_per_second": games / seconds,
        "steps_per_second": steps / seconds,
        "mean_length": steps / games,
        "truncated_rate": truncated / games,
        "mean_scores": (scores / games).tolist(),
        "win_rates": (wins / WIN_PARTS / games).tolist(),
    }


def _text(game: Game, report: dict[str, Any]) -> str:
    truncated = f", {report['truncated_rate']:.1%} truncated" if report["truncated_rate"] else ""
    seats = zip(report["bots"], report["mean_scores"], report["win_rates"], strict=True)
    rows = [
        (str(seat), bot, f"{score:.1f}", f"{wins:.1%}")
        for seat, (bot, score, wins) in enumerate(seats)
    ]
    return (
        f"{arguments.describe(game)}\n"
        f"{report['games']:,} games in {report['seconds']:.2f} s "
        f"(threads {report['threads']}, seed {report['seed']})\n"
        f"{report['games_per_second']:,.0f} games/s, {report['steps_per_second']:,.0f} steps/s, "
        f"mean length {report['mean_length']:.1f} steps{truncated}\n"
        + table(("seat", "bot", "mean score", "win rate"), rows, left=2)
    )
