"""Parses the command line, and turns every foreseen error into one line."""

import argparse
import atexit
import functools
import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from tqdm import tqdm

from sackson_envs.base.errors import SacksonError
from sackson_envs.base.reports import one_line
from sackson_envs.base.version import __version__
from sackson_envs.base.writing import unfinished_files
from sackson_envs.jit.notice import MESSAGE, NOTICE

_COMMANDS = "play rules replay analyse selfplay arena exam evaluate exploit train bench"
_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_BAD_INPUT, f"{self.prog}: {one_line(message)} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="sackson", description="THRUST, hex THRUST and PASSAGE.")
    parser.add_argument("--version", action="version", version=f"sackson-envs {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in _COMMANDS.split():
        module = importlib.import_module(f"sackson_envs.cli.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


@contextmanager
def _interruptible() -> Iterator[None]:
    """Let Ctrl-C end the process outright while Numba compiles, unless a half-written file would
    be left. Python itself would handle the signal only when LLVM returns, seconds later."""
    is_safe = threading.current_thread() is threading.main_thread() and not unfinished_files
    if takes_over := is_safe and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        if takes_over:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def main(argv: Sequence[str] | None = None) -> int:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed. Its number must not pass to a file that we write.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser()
    args = parser.parse_args(argv)
    if "run" not in args:
        parser.print_help()
        return 0
    # A command gives the notice of compiling at once, and to a log too.
    announce = functools.cache(lambda: tqdm.write(MESSAGE, sys.stderr))
    try:
        with NOTICE.sent_to(announce, _interruptible):
            args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or exit would flush again.
        return _PIPE_CLOSED
    except (SacksonError, OSError, MemoryError) as error:
        cause = "out of memory. " if isinstance(error, MemoryError) else ""
        print(f"sackson: {cause}{one_line(error)}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("sackson: interrupted", file=sys.stderr)
        return _INTERRUPTED
    return 0


def program() -> NoReturn:
    """Run `main` as a whole process, which after Ctrl-C ends without taking its modules apart.

    With Numba, PyTorch or Ray among them, that would take up to a second.
    """
    status = 0

    @atexit.register  # Before the command registers anything, so that this comes last.
    def leave() -> None:
        if status == _INTERRUPTED:
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(status)

    status = main()
    sys.exit(status)
