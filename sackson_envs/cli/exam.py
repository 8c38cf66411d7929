"""Measure the points that a bot loses for each move against perfect play, in solved endgames."""

import argparse
import json
import secrets
from typing import Any

import numpy as np

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.version import __version__
from sackson_envs.bots.analysis import DEFAULT_NODES
from sackson_envs.bots.specs import as_bot
from sackson_envs.cli import arguments
from sackson_envs.cli.feedback import one_line, progress_bar, tabulate
from sackson_envs.core.position_files import read_states
from sackson_envs.matches.exam import ExamResult, exam, shipped_endgames
from sackson_envs.matches.ratings import CONFIDENCE

_THIRDS = ("easiest", "middle", "hardest")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bots", nargs="+", metavar="BOT", help=arguments.BOTS)
    parser.add_argument(
        "--positions", metavar="FILE", help="your own endgames: positions or records"
    )
    parser.add_argument(
        "--nodes",
        type=int,
        default=DEFAULT_NODES,
        help=f"the most for solving each of those (default: {DEFAULT_NODES})",
    )
    arguments.add_run(parser)


def run(args: argparse.Namespace) -> None:
    bots = [as_bot(player) for player in arguments.players(args.bots)]
    if not bots:
        raise InvalidOptionError(f"Name a bot: {arguments.BOTS}.")
    seed = secrets.randbits(32) if args.seed is None else args.seed
    own = None if args.positions is None else read_states(args.positions)
    states = own or [endgame.state for endgame in shipped_endgames()]
    for bot in bots:
        bot.check(states[0].game)
    total = len(bots) * len(states)
    with progress_bar("Exam", total, " positions") as bar:
        options = {"threads": args.threads, "progress": bar.update, "nodes": args.nodes}
        results = [exam(bot, own, seed, **options) for bot in bots]
    report: dict[str, Any] = {"release": __version__, "seed": seed, "confidence": CONFIDENCE}
    report |= {"positions": len({state.key() for state in states})}
    rated = [(bot.name, result) for bot, result in zip(bots, results, strict=True)]
    if args.json:
        rows = [{"name": name, **vars(r), "losses": r.losses.tolist()} for name, r in rated]
        print(json.dumps(report | {"results": rows}))
        return
    thirds = () if own else _THIRDS
    header = ["bot", "points lost a move", f"{CONFIDENCE:.0%} interval", "best moves"]
    print(f"{report['positions']:,} solved endgames (seed {seed}, release {__version__})")
    print(
        tabulate(
            [*header, *(f"{third} third" for third in thirds)],
            [_row(*each, len(thirds)) for each in rated],
        )
    )


def _row(name: str, result: ExamResult, parts: int) -> list[str]:
    means = [part.mean() for part in np.array_split(result.losses, parts)] if parts else []
    return [
        one_line(name),
        f"{result.points_lost:.2f}",
        "{:.2f} to {:.2f}".format(*result.points_lost_interval),
        f"{result.best_rate:.1%}",
        *(f"{mean:.2f}" for mean in means),
    ]
