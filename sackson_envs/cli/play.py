"""Play in the terminal, against bots or other people.

Type a move such as b4L or "peg d5", or one of: moves, hint, undo, save, rules, help, quit.
"""

import argparse
import contextlib
import io
import itertools
import os
import sys
from collections.abc import Callable

from sackson_envs.base.checks import squeezed
from sackson_envs.base.errors import IllegalActionError, InvalidOptionError, SacksonError
from sackson_envs.base.reports import one_line, tabulate
from sackson_envs.cli import arguments
from sackson_envs.core.record import Record
from sackson_envs.core.state import State
from sackson_envs.core.turns import mover, turns_of
from sackson_envs.engine.catalog import RULESETS
from sackson_envs.interactive.human_game import HUMAN, HumanGame

_HELP = (
    ("a move", "as in the list of legal moves; a cell alone will do if only one move names it"),
    ("moves", "list the legal moves, and the moves made so far"),
    ("hint", "ask the expert bot for its move"),
    ("undo", "take back your last move, and the replies to it"),
    ("save [FILE]", "write the game as a record, for sackson replay or --resume"),
    ("rules", "explain the game"),
    ("quit", "leave; Ctrl-D does too"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser, optional=True)
    parser.add_argument(
        "--opponent",
        "--bots",
        nargs="+",
        default=["greedy"],
        metavar="BOT",
        help=f"for all other seats or for each: {HUMAN}, or {arguments.BOTS} (default: greedy)",
    )
    parser.add_argument("--seat", type=int, help="yours (default: the one that is to move)")
    parser.add_argument("--names", nargs="+", metavar="NAME", help="one for each player")
    parser.add_argument("--seed", type=int, help="fixes deal, dice and bots (default: random)")
    parser.add_argument("--save", metavar="FILE", help="keep a record here, after every move")
    arguments.add_overwrite(parser, "the file of --save, even if --resume did not read it")
    parser.add_argument("--resume", metavar="FILE", help="go on from a record, in place of GAME")


def run(args: argparse.Namespace) -> None:
    state, names = _start(args)
    if args.save is not None and not args.overwrite and os.path.exists(args.save):
        is_resumed = args.resume is not None and os.path.samefile(args.save, args.resume)
        if not is_resumed:
            arguments.require_new(args.save)
    opponents = arguments.one_or_each(args.opponent)
    match = HumanGame(state, opponents, args.seat, args.names or names, args.seed)
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # A stray byte is a typing slip like any other.
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (importing it gives input() its arrow keys)
    _Dialogue(match, args.save).run()


def _start(args: argparse.Namespace) -> tuple[State, tuple[str, ...] | None]:
    if (args.game is None) == (args.resume is None):
        raise InvalidOptionError(f"Give either a GAME ({', '.join(RULESETS)}) or --resume FILE.")
    if args.resume is None:
        return arguments.chosen_game(args).new(args.seed), None
    arguments.chosen_games(args)  # Refuses a game's options, which the record has fixed.
    record = Record.load(args.resume)
    state = record.final()
    state.dice = record.game.new(args.seed).dice
    return state, record.names


class _Dialogue:
    def __init__(self, match: HumanGame, autosave: str | None) -> None:
        self._match, self._autosave = match, autosave
        self._file = autosave  # The one that `save` writes without asking.
        self._commands: dict[str, Callable[[], None]] = {
            "moves": self._list_moves,
            "hint": lambda: print(f"Hint: {match.state.action_name(match.hint())}"),
            "undo": self._undo,
            "rules": lambda: print(match.state.game.rules.prose),
            "help": lambda: print(tabulate(("Type", "to"), _HELP, left=2)),
        }
        self._commands["?"] = self._commands["help"]

    def run(self) -> None:
        if self._autosave is not None:  # A path that cannot be written should fail before play.
            self._match.record().save(self._autosave)
        print(f"{arguments.describe(self._match.state.game)}. Type help for the commands.")
        self._go_on()
        while (line := self._ask(self._prompt())) is not None:
            if squeezed(line) in ("quit", "exit", "q"):
                break
            try:
                self._obey(line)
            except (SacksonError, OSError) as error:
                print(one_line(error))

    def _prompt(self) -> str:
        state = self._match.state
        return "undo, save or quit> " if state.over else f"{self._who(state.player)}> "

    def _who(self, seat: int) -> str:
        """Name a seat's player, together with the `player_N` that the text board uses."""
        name = self._match.names[seat]
        return f"player_{seat}" if name == f"Player {seat}" else f"{name} (player_{seat})"

    def _ask(self, prompt: str) -> str | None:
        """Read the next line, or return `None` at the end of the input."""
        try:
            line = input(prompt)
        except EOFError:
            print()
            return None
        if not sys.stdin.isatty():
            print(one_line(line))
        return line.strip()

    def _obey(self, line: str) -> None:
        word, *rest = line.split(maxsplit=1) or ["moves"]
        if word.lower() == "save":
            self._save(rest[0].strip("\"'") if rest else None)
        elif word.lower() in self._commands and not rest:
            self._commands[word.lower()]()
        else:
            self._match.play(self._completed(line))
            self._go_on()

    def _completed(self, line: str) -> str:
        """Complete a typed cell or digits to the one legal move that fits, or leave the line be."""
        typed = squeezed(line)
        fitting = [name for name in self._legal() if typed in (name.split()[-1], name.rstrip("LR"))]
        if len(fitting) > 1:
            raise IllegalActionError(f"{typed} could be {' or '.join(fitting)}. Type one of them.")
        return fitting[0] if fitting else line

    def _go_on(self) -> None:
        """Let the bots reply, and show where that leaves the game."""
        from sackson_envs.core.scenes import board_text, score_table

        match = self._match
        try:
            for seat, moves in itertools.groupby(match.replies(), lambda reply: reply[0]):
                print(f"{self._who(seat)}: {', '.join(move for _, move in moves)}")
            print(f"\n{board_text(match.state, sys.stdout)}")
            if match.state.over:
                print(f"\n{score_table(match.state, match.names)}")
            else:
                print(f"Legal: {', '.join(self._legal())}")
        finally:
            if self._autosave is not None:
                match.record().save(self._autosave)

    def _legal(self) -> list[str]:
        state = self._match.state
        return [state.action_name(action) for action in state.legal_actions()]

    def _list_moves(self) -> None:
        for number, turn in enumerate(turns_of(self._match.state), 1):
            moves = ", ".join(before.action_name(action) for before, action in turn)
            print(f"{number:4}. {self._who(mover(turn))}: {moves}")
        print(f"Legal: {', '.join(self._legal()) or 'nothing, since the game is over'}")

    def _undo(self) -> None:
        if self._match.can_undo:
            self._match.undo()
            self._go_on()
        else:
            print("There is no move of yours to take back.")

    def _save(self, given: str | None) -> None:
        path = os.path.expanduser(given or self._file or f"{self._match.state.game.name}.json")
        if path != self._file and os.path.isfile(path):
            answer = self._ask(f"{one_line(path)} exists. Replace it? [y/N] ")
            if squeezed(answer or "") not in ("y", "yes"):
                print("Not saved.")
                return
        self._match.record().save(path)
        self._file = path
        print(f"Saved {one_line(path)}")
