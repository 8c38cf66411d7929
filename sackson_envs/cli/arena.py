"""Rate bots: win rates by seat and Elo, over deals replayed with the seats rotated.

With fewer bots than seats, the last one fills the rest. With more, every choice of them plays.
Elo counts from the last bot.
"""

import argparse
import dataclasses
import json
import math
from functools import partial
from typing import Any

from sackson_envs.base.checks import whole_number
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.bots.specs import SPECS
from sackson_envs.cli import arguments
from sackson_envs.cli.feedback import one_line, progress_bar, table
from sackson_envs.core.game import Game
from sackson_envs.matches.arena import ArenaResult, Rating, arena
from sackson_envs.matches.ratings import CONFIDENCE
from sackson_envs.matches.threads import play_chunks
from sackson_envs.runs import runner_at


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    parser.add_argument("bots", nargs="+", metavar="BOT", help=SPECS)
    parser.add_argument(
        "--games", type=int, default=1000, help="in all, rounded up to whole deals (default: 1000)"
    )
    arguments.add_run(parser)
    arguments.add_ray(parser)


def run(args: argparse.Namespace) -> None:
    game, bots = arguments.chosen_game(args), arguments.bot_specs(args.bots)
    games = whole_number("games", args.games, 1, MAX_GAMES)
    with runner_at(args.ray, args.threads) as runner, progress_bar(game.rules.title, games) as bar:
        play = partial(play_chunks, runner=runner)
        result = arena(game, bots, games, args.seed, args.threads, progress=bar.update, source=play)
    print(json.dumps(_report(game, result), indent=2) if args.json else _text(game, result))


def _report(game: Game, result: ArenaResult) -> dict[str, Any]:
    report = {"game": game.name, "options": game.options, "confidence": CONFIDENCE}
    figures = dataclasses.asdict(result)
    for rating in figures["ratings"]:  # JSON has no infinity.
        rating["elo_interval"] = [None if math.isinf(x) else x for x in rating["elo_interval"]]
    return report | figures


def _row(rating: Rating) -> list[str]:
    return [
        one_line(rating.name),
        f"{rating.games:,}",
        f"{rating.mean_score:.1f}",
        *(f"{rate:.1%}" for rate in rating.seat_win_rates),
        f"{rating.win_rate:.1%}",
        "{:.1%} to {:.1%}".format(*rating.win_rate_interval),
        f"{rating.elo:z.0f}",
        "{:z.0f} to {:z.0f}".format(*rating.elo_interval),
    ]


def _text(game: Game, result: ArenaResult) -> str:
    seats = [f"seat {seat}" for seat in range(game.num_players)]
    interval = f"{CONFIDENCE:.0%} interval"
    header = ["bot", "games", "mean score", *seats, "win rate", interval, "Elo", interval]
    rows = [_row(rating) for rating in result.ratings]
    rows[-1][-1] = "fixed"
    truncated = f", {result.truncated_rate:.1%} truncated" if result.truncated_rate else ""
    return (
        f"{arguments.describe(game)}\n"
        f"{result.games:,} games on {result.deals:,} deals{truncated} (seed {result.seed})\n"
        + table(header, rows)
    )
