"""The flags that several commands share."""

import argparse
import os
import pkgutil
import re
import sys
from contextlib import nullcontext
from importlib.machinery import PathFinder
from importlib.util import find_spec
from os.path import realpath
from typing import Any

from sackson_envs.base.checks import squeezed
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import FilePath
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.specs import SPECS, as_bot
from sackson_envs.core.game import Game, game_from
from sackson_envs.engine.catalog import RULESETS
from sackson_envs.matches.sinks import RecordWriter

BOTS = f"one of {SPECS}, or MODULE:NAME for your own"
_OPTIONS = {option.name: option for r in RULESETS.values() for option in r.known_options}


def add_game(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    """Add the argument GAME, and a flag for every option of any game."""
    names = ", ".join(RULESETS)
    parser.add_argument("game", metavar="GAME", nargs="?" if optional else None, help=names)
    group = parser.add_argument_group("options of the games")
    for name, option in _OPTIONS.items():
        ranges = "; ".join(
            f"{ruleset.name}: {_span(own.allowed)}"
            for ruleset in RULESETS.values()
            for own in ruleset.known_options
            if own.name == name
        )
        kind = int if isinstance(option.allowed, range) else str
        group.add_argument(
            f"--{name.replace('_', '-')}", type=kind, help=f"{option.help} ({ranges})"
        )


def _span(allowed: range | tuple[str, ...]) -> str:
    return f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else " or ".join(allowed)


def add_run(parser: argparse.ArgumentParser, seed: bool = True) -> None:
    """Add the flags of a command that plays many games and reports on them."""
    if seed:
        parser.add_argument("--seed", type=int, help="fixes deals, dice and bots (default: random)")
    parser.add_argument("--threads", type=int, help="default: all CPUs that the process may use")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def add_ray(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ray",
        nargs="?",
        const="local",
        metavar="ADDRESS",
        help="play on the Ray cluster at HOST:PORT or auto, with at most --threads workers; "
        "without an address, on a local Ray that is stopped afterwards",
    )


def add_overwrite(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--overwrite", action="store_true", help=f"replace {what}")


def require_new(path: FilePath) -> None:
    if os.path.isfile(path):
        raise InvalidOptionError(f"{path} exists. Choose another name, or pass --overwrite.")


def saving(args: argparse.Namespace, game: Game, seed: int | None, rotations: bool = False) -> Any:
    """Give the context for a runner that obeys `--save`. Replacing records needs `--overwrite`."""
    if args.save is None:
        return nullcontext
    writer = RecordWriter(args.save, game, seed, rotations)
    if writer.earlier and not args.overwrite:
        require_new(min(writer.earlier))
    return writer.saving


def given_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _OPTIONS if (value := getattr(args, name)) is not None}


def chosen_game(args: argparse.Namespace) -> Game:
    return game_from(args.game, given_options(args))


def chosen_games(args: argparse.Namespace) -> list[Game]:
    """List the game that the arguments name, or all games if they name none."""
    if args.game is not None:
        return [chosen_game(args)]
    if given := given_options(args):
        flag = next(iter(given)).replace("_", "-")
        raise InvalidOptionError(f"--{flag} needs a GAME: one of {', '.join(RULESETS)}.")
    return [game_from(name, {}) for name in RULESETS]


def players(words: list[str]) -> list[Any]:
    """List the players, set apart by spaces or commas. Each MODULE:NAME becomes a loaded bot."""
    specs = [spec.strip() for word in words for spec in word.split(",") if spec.strip()]
    own = {spec: _imported(spec) for spec in dict.fromkeys(specs) if _names_an_object(spec)}
    return [own.get(spec, spec) for spec in specs]


def one_or_each(words: list[str]) -> Any:
    """Give the one player that is named for all seats, or a list with one for each."""
    found = players(words)
    return found[0] if len(found) == 1 else found


def one_player(word: str) -> Any:
    return _imported(word.strip()) if _names_an_object(word.strip()) else word


def _names_an_object(spec: str) -> bool:
    module, _, name = spec.partition(":")
    is_built_in = squeezed(module) in re.findall(r"[a-z]+", SPECS)
    return not is_built_in and all(map(str.isidentifier, f"{module}.{name}".split(".")))


def _imported(spec: str) -> Bot:
    """Load the bot MODULE:NAME. Only the command line comes here: no file can name code to run."""
    folder, top = os.getcwd(), re.split("[.:]", spec)[0]
    if sys.path[:1] != [folder]:  # First, as `python -m` has it.
        sys.path.insert(0, folder)
    try:
        here, used = PathFinder.find_spec(top, [folder]), find_spec(top)
        if here and here.origin and used and realpath(used.origin or "") != realpath(here.origin):
            raise ImportError(f"Python has another {top} already, so rename {here.origin}")
        found = pkgutil.resolve_name(spec)
        found = found() if isinstance(found, type) else found
    except Exception as error:
        raise InvalidOptionError(
            f"Could not load the bot {spec} ({type(error).__name__}: {error}). A bot is {BOTS}."
        ) from error
    bot = as_bot(found)
    bot.name = spec
    return bot


def describe(game: Game) -> str:
    options = ", ".join(f"{name}={value}" for name, value in game.options.items())
    return game.rules.title + (f" ({options})" if options else "")
