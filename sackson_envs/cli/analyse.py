"""Go through a record with a searching bot, and mark the moves that lost most."""

import argparse
import json
from collections.abc import Sequence
from typing import NamedTuple

from sackson_envs.base.checks import whole_number
from sackson_envs.base.reports import one_line, tabulate
from sackson_envs.base.version import __version__
from sackson_envs.bots.analysis import analyse
from sackson_envs.bots.specs import as_bot
from sackson_envs.cli import arguments
from sackson_envs.cli.feedback import progress_bar
from sackson_envs.core.names import shown_names
from sackson_envs.core.record import Record


class _Verdict(NamedTuple):
    number: int
    player: int
    move: str
    value: float
    best: str
    lost: float
    exact: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a record, as play or selfplay saves it")
    parser.add_argument("--bot", default="expert", help="one that searches (default: expert)")
    parser.add_argument("--top", type=int, default=3, help="how many moves to mark (default: 3)")
    parser.add_argument("--seed", type=int, default=0, help="for a tree search (default: 0)")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def run(args: argparse.Namespace) -> None:
    record, bot = Record.load(args.file), as_bot(arguments.one_player(args.bot))
    top, verdicts, found = whole_number("--top", args.top, 0), [], None
    bot.check(record.game)
    with progress_bar("Analysing", len(record.moves), " moves") as bar:
        for number, (move, state) in enumerate(zip(record.moves, record.states(), strict=False), 1):
            if len(state.legal_actions()) > 1:
                found = analyse(state, bot, args.seed)
                best, value = max(found.values.values()), found.values[state.parse_action(move)]
                name = (
                    move
                    if value == best
                    else state.action_name(max(found.values, key=found.values.__getitem__))
                )
                verdicts.append(
                    _Verdict(number, state.player, move, value, name, best - value, found.exact)
                )
            bar.update()
    worst = [v.number for v in sorted(verdicts, key=lambda v: -v.lost)[:top] if v.lost > 0]
    if args.json:
        report = {"release": __version__, "bot": bot.name, "unit": found and found.unit}
        print(
            json.dumps(
                report | {"worst": worst, "moves": [v._asdict() for v in verdicts]}, indent=2
            )
        )
        return
    print(
        f"{arguments.describe(record.game)}: {len(record.moves)} moves, {len(verdicts)} by choice."
    )
    if found:
        print(f"Values by {one_line(bot.name)}, for the mover, in {found.unit}. = marks a proof.\n")
        print(
            _text(verdicts, worst, shown_names(record.game.num_players, record.names), found.unit)
        )


def _text(verdicts: list[_Verdict], worst: list[int], names: Sequence[str], unit: str) -> str:
    digits = 2 if unit == "chance to win" else 1
    rows = [
        (
            *(str(v.number), names[v.player], v.move, v.best if v.lost else ""),
            f"{'= ' * v.exact}{v.value:+z.{digits}f}",
            f"{v.lost:.{digits}f}" if v.lost else "",
            f"<< {worst.index(v.number) + 1}" if v.number in worst else "",
        )
        for v in verdicts
    ]
    totals = (
        f"{name} lost {sum(v.lost for v in verdicts if v.player == seat):.{digits}f} in all."
        for seat, name in enumerate(names)
    )
    header = ("move", "player", "played", "better", "value", "lost", "worst")
    return "\n".join([tabulate(header, rows, left=4), "", *totals])
