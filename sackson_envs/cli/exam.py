"""Measure the points that a bot loses for each move against perfect play, in solved endgames."""

import argparse
import json
import secrets

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.version import __version__
from sackson_envs.bots.analysis import DEFAULT_NODES
from sackson_envs.bots.specs import as_bot
from sackson_envs.cli import arguments
from sackson_envs.core.position_files import read_states
from sackson_envs.matches.exam import exam, exam_table, shipped_endgames
from sackson_envs.matches.ratings import CONFIDENCE

_THIRDS = ("easiest third", "middle third", "hardest third")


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
    results = [exam(bot, own, seed, threads=args.threads, nodes=args.nodes) for bot in bots]
    count = len({state.key() for state in states})
    if args.json:
        report = {"release": __version__, "seed": seed, "confidence": CONFIDENCE}
        print(json.dumps(report | {"positions": count, "results": [r.to_dict() for r in results]}))
    else:
        print(f"{count:,} solved endgames (seed {seed}, release {__version__})")
        print(exam_table(results, () if own else _THIRDS))
