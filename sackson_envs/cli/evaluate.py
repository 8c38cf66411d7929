"""Rate a player on the benchmark's suite, whose opponents, deals and dice are fixed."""

import argparse
import json

from sackson_envs.cli import arguments
from sackson_envs.matches.evaluation import evaluate
from sackson_envs.matches.suite import SUITE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    parser.add_argument("agent", metavar="BOT", help=arguments.BOTS)
    parser.add_argument("--suite", type=int, default=SUITE, help=f"its version (default: {SUITE})")
    parser.add_argument("--quick", action="store_true", help="fewer games, so not the standard")
    arguments.add_run(parser, seed=False)


def run(args: argparse.Namespace) -> None:
    game, agent = arguments.chosen_game(args), arguments.one_player(args.agent)
    report = evaluate(agent, game, suite=args.suite, quick=args.quick, threads=args.threads)
    print(json.dumps(report.to_dict(), indent=2) if args.json else report)
