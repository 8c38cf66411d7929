"""Go through a record with a searching bot, and mark each player's worst moves."""

import argparse
import json
from collections.abc import Sequence

from sackson_envs.base.checks import whole_number
from sackson_envs.base.progress import reporting
from sackson_envs.base.reports import one_line, tabulate
from sackson_envs.base.version import __version__
from sackson_envs.bots.analysis import MARKED, Review, Reviewer, Verdict
from sackson_envs.cli import arguments
from sackson_envs.core.names import shown_names
from sackson_envs.core.record import Record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a record, as play or selfplay saves it")
    parser.add_argument("--bot", default="expert", help="one that searches (default: expert)")
    parser.add_argument(
        "--top", type=int, default=MARKED, help=f"moves to mark per player (default: {MARKED})"
    )
    parser.add_argument("--seed", type=int, default=0, help="for a tree search (default: 0)")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def run(args: argparse.Namespace) -> None:
    record, reviewer = Record.load(args.file), Reviewer(arguments.one_player(args.bot), args.seed)
    top, bot = whole_number("--top", args.top, 0), reviewer.bot.name
    with reporting(None, "Analysing", len(record.moves), " moves") as progress:
        review = reviewer.review(record.final(), progress)
    ranks = review.ranks(top)
    if args.json:
        report = {
            "release": __version__,
            "bot": bot,
            "unit": review.unit,
            "worst": [verdict.number for verdict in review.worst(None, top)],
            "moves": [v._asdict() | {"rank": ranks.get(v)} for v in review.verdicts],
        }
        print(json.dumps(report, indent=2))
        return
    moves = f"{len(record.moves)} moves, {len(review.verdicts)} by choice"
    print(f"{arguments.describe(record.game)}: {review.turns} turns with {moves}.")
    if review.verdicts:
        print(f"Values by {one_line(bot)}, for the mover, in {review.unit}. = marks a proof.\n")
        print(_text(review, ranks, shown_names(record.game.num_players, record.names)))


def _text(review: Review, ranks: dict[Verdict, int], names: Sequence[str]) -> str:
    rows = [
        (
            *(str(v.turn), names[v.player], v.move, v.best * review.is_mistake(v)),
            "= " * v.exact + review.amount(v.value, "+"),
            review.amount(v.lost) * review.is_mistake(v),
            f"<< {ranks[v]}" if v in ranks else "",
        )
        for v in review.verdicts
    ]
    totals = (
        f"{name} lost {review.amount(sum(v.lost for v in review.verdicts if v.player == seat))} "
        "in all."
        for seat, name in enumerate(names)
    )
    header = ("turn", "player", "played", "better", "value", "lost", "worst")
    return "\n".join([tabulate(header, rows, left=4), "", *totals])
