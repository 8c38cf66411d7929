"""Train a network by self-play, and play it afterwards as trained:FILE. Needs the train extra.

If FILE exists, the training goes on from there, with its settings. Beside it goes the learning
curve, as a PNG.
"""

import argparse
from pathlib import Path
from typing import Any

from sackson_envs.base.checks import one_of, require, squeezed, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.resources import thread_count
from sackson_envs.base.writing import require_writable
from sackson_envs.bots.networks.weights import RECIPES
from sackson_envs.cli import arguments
from sackson_envs.core.game import Game
from sackson_envs.core.position_files import read_states

_FLAGS = {"true": True, "false": False, "1": True, "0": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help=" or ".join(RECIPES))
    arguments.add_game(parser)
    parser.add_argument("file", metavar="FILE", type=Path, help="the checkpoint, such as run.npz")
    parser.add_argument("--steps", type=int, required=True, help="in all, earlier runs included")
    parser.add_argument(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="settings of the recipe; an unknown name lists them",
    )
    parser.add_argument("--start", type=Path, help="a file whose network to begin with")
    parser.add_argument("--export", type=Path, help="also write the weights alone, to this file")
    arguments.add_overwrite(parser, "the file of --export, even if it is not from this run")
    parser.add_argument("--device", default="cpu", help="where the network learns (default: cpu)")
    parser.add_argument("--seed", type=int, help="default: the checkpoint's, or 0")
    parser.add_argument("--threads", type=int, help="default: all CPUs that the process may use")


def run(args: argparse.Namespace) -> None:
    game, name = arguments.chosen_game(args), one_of("The recipe", args.recipe, RECIPES)
    steps, threads = whole_number("steps", args.steps, 1), thread_count(args.threads)
    require_writable(args.file)
    curve = args.file.with_name(f"{args.file.name.removesuffix('.npz')}.png")
    for path in filter(None, (curve, args.export)):
        require_writable(path)
    if args.export and args.export.resolve() in (args.file.resolve(), curve.resolve()):
        raise InvalidOptionError(
            f"{args.export} is the checkpoint or its curve. Export to another file."
        )
    train = require("sackson_envs.train", "train")
    require("torch", "train").set_num_threads(threads)
    game = train.checkpoint.game_of(game.name, args.file, **arguments.given_options(args))
    kind = train.PPO if name == train.PPO.name else train.AlphaZero
    settings = {} if args.seed is None else {"seed": args.seed}
    settings |= dict(_setting(kind, game, text) for text in args.set)
    recipe = kind(game, checkpoint=args.file, start=args.start, device=args.device, **settings)
    if args.export and not (args.overwrite or recipe.has_exported(args.export)):
        arguments.require_new(args.export)
    recipe.train(steps).plot(curve)
    if args.export:
        recipe.export(args.export, overwrite=args.overwrite)
    last = recipe.curve[-1]
    print(
        f"After {last.steps:,} steps it wins {last.against_random:.0%} against random and "
        f"{last.against_greedy:.0%} against greedy. Wrote {args.file} and {curve}."
    )


def _setting(kind: Any, game: Game, text: str) -> tuple[str, Any]:
    """Read NAME=VALUE as the type of the setting's default. Commas divide the items of a list."""
    defaults = kind.setting_defaults() | {"snapshots": ""}
    given, _, value = text.partition("=")
    name, word = one_of("A setting", given, defaults), squeezed(value)
    if name == "opponents":
        return name, arguments.players([value]) if word else ()
    if not word:
        raise InvalidOptionError(f"--set {name} needs a value, as in {name}=VALUE.")
    if defaults[name] is None and word == "none":
        return name, None
    if name == "starts":
        return name, [state for path in value.split(",") for state in read_states(path, game)]
    if name == "planes" and word not in ("all", "raw"):
        return name, value.split(",")
    if isinstance(defaults[name], bool):
        return name, _FLAGS[one_of(name, value, _FLAGS)]
    if isinstance(defaults[name], str):
        return name, value
    whole = not isinstance(defaults[name], float)
    try:
        return name, int(value) if whole else float(value)
    except ValueError:
        raise InvalidOptionError(
            f"--set {name} needs a {'whole ' * whole}number, as in {name}={defaults[name] or 1}."
        ) from None
