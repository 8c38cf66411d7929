"""Check a record move by move, and print its final position and scores."""

import argparse
import sys
from pathlib import Path

from sackson_envs.base.progress import reporting
from sackson_envs.base.writing import require_writable
from sackson_envs.cli import arguments
from sackson_envs.core.record import Record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a record, as play or selfplay saves it")
    parser.add_argument(
        "-o",
        "--output",
        metavar="PICTURE",
        help="draw every move to a .gif or .html file, or the end to a .svg or .png file",
    )
    arguments.add_overwrite(parser, "an .html file even if it is not a replay")


def run(args: argparse.Namespace) -> None:
    from sackson_envs.core.animation import export
    from sackson_envs.core.scenes import board_text, score_table
    from sackson_envs.render.slideshow import is_slideshow

    record = Record.load(args.file)
    if args.output is not None:
        require_writable(path := Path(args.output))
        if path.suffix.lower() == ".html" and not args.overwrite and not is_slideshow(path):
            arguments.require_new(path)
        with reporting(None, "Drawing", len(record.moves) + 1, " positions") as progress:
            export(record.final(), record.names, args.output, progress)
    final, count = record.final(), len(record.moves)
    print(f"{arguments.describe(record.game)}: {count:,} legal move{'s' * (count != 1)}\n")
    print(f"{board_text(final, sys.stdout)}\n\n{score_table(final, record.names)}")
