"""Rate bots: win rates by seat, margins and Elo, over deals replayed with the seats rotated.

With fewer bots than seats, the last one fills the rest. With more, every choice of them plays.
Elo counts from the last bot.
"""

import argparse
import dataclasses
import json
import secrets
import sys
from collections.abc import Iterator
from typing import Any

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.version import __version__
from sackson_envs.base.writing import require_writable_folder
from sackson_envs.cli import arguments
from sackson_envs.core.game import Game
from sackson_envs.core.position_files import read_states
from sackson_envs.matches.arena import ArenaResult, rate_bots
from sackson_envs.matches.ratings import CONFIDENCE
from sackson_envs.matches.run import Run
from sackson_envs.runs import runner_at

_ROWS_AT_ONCE = 4096


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    parser.add_argument("bots", nargs="+", metavar="BOT", help=arguments.BOTS)
    parser.add_argument(
        "--games", type=int, default=1000, help="in all, rounded up to whole deals (default: 1000)"
    )
    parser.add_argument(
        "--starts", nargs="+", metavar="FILE", help="positions or records, in place of deals"
    )
    parser.add_argument("--save", metavar="DIR", help="write a record of each game into a folder")
    arguments.add_overwrite(parser, "that folder's records of this game and seed")
    arguments.add_run(parser)
    arguments.add_ray(parser)


def run(args: argparse.Namespace) -> None:
    game, bots = arguments.chosen_game(args), arguments.players(args.bots)
    seed = secrets.randbits(32) if args.seed is None else args.seed
    planned = Run.of(game, args.games, seed, args.threads)
    starts = args.starts and [state for path in args.starts for state in read_states(path, game)]
    if args.save is not None:
        if args.save.lower().endswith(".json"):
            raise InvalidOptionError("--save writes a file for each game, so it takes a folder.")
        require_writable_folder(args.save)
    saving = arguments.saving(args, game, seed, rotations=True)
    with runner_at(args.ray, args.threads) as runner, saving(runner) as play:
        result = rate_bots(planned, {"bots": bots}, starts, None, play)
    sys.stdout.writelines(
        _json(game, result) if args.json else [f"{arguments.describe(game)}\n{result}\n"]
    )


def _json(game: Game, result: ArenaResult) -> Iterator[str]:
    """Yield the JSON report in pieces. Lists of all games would take far more than their arrays."""
    report: dict[str, Any] = {"game": game.name, "options": game.options, "confidence": CONFIDENCE}
    lists = {name: rows for name in ("scores", "seats") if (rows := vars(result)[name]) is not None}
    fields = dataclasses.replace(result, scores=None, seats=None).to_dict()
    report |= {"release": __version__} | {k: v for k, v in fields.items() if k not in lists}
    yield json.dumps(report, indent=2).removesuffix("\n}")
    for name, rows in lists.items():
        yield f',\n  "{name}": ['
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            piece = json.dumps(rows[first : first + _ROWS_AT_ONCE].tolist(), separators=(",", ":"))
            yield f"{',' if first else ''}{piece[1:-1]}"
        yield "]"
    yield "\n}\n"
