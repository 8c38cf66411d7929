"""Measure every way of playing on this machine.

A step is one uniformly random legal action: the learner's, on the Gymnasium paths. Search counts
simulations, and on the path `network` a network chooses. Choosing the action and resetting are
timed; compiling is not.
"""

import argparse
import hashlib
import json
import platform
import re
import statistics
import time
import tracemalloc
from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numba
import numpy as np

from sackson_envs.base.checks import one_of, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.progress import reporting
from sackson_envs.base.reports import tabulate
from sackson_envs.base.resources import thread_count, usable_cpus
from sackson_envs.base.version import __version__
from sackson_envs.cli import arguments, workloads
from sackson_envs.cli.workloads import Work
from sackson_envs.core.game import Game
from sackson_envs.matches.run import Run, on_threads

# Each path with what it is set up from, beside the game.
_PATHS: dict[str, tuple[Callable[..., Work], tuple[str, ...]]] = {
    "aec": (workloads.aec, ()),
    "single": (workloads.single, ()),
    "vector": (workloads.vector, ("n", "threads")),
    "batch": (workloads.batch, ("n", "threads")),
    "fill": (workloads.fill, ("n", "threads")),
    "bytes": (partial(workloads.batch, dtype=np.uint8, copy=False), ("n", "threads")),
    "raw": (partial(workloads.batch, dtype=np.uint8, copy=False, planes="raw"), ("n", "threads")),
    "playouts": (workloads.playouts, ("threads",)),
    "network": (workloads.network, ("threads",)),
    "search": (workloads.search, ()),
    "perft": (workloads.perft, ()),
    "expand": (workloads.expand, ("threads",)),
}
_LEGEND = (
    "batch: float32 in fresh arrays. fill: only writing a constant to those arrays.\n"
    "bytes: a batch with uint8 in reused arrays. raw: the same with the raw planes.\n"
    "perft: leaves a second, in a plain Numba function. expand: children a second.\n"
    "search: simulations a second. network: self-play in which trained chooses every action."
)
_ROUNDS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser, optional=True)
    parser.add_argument(
        "--paths", nargs="+", default=list(_PATHS), metavar="PATH", help=", ".join(_PATHS)
    )
    parser.add_argument(
        "--sizes", nargs="+", type=int, default=[64, 1024], metavar="N", help="default: 64 1024"
    )
    parser.add_argument("--threads", nargs="+", type=int, metavar="N", help="default: 1 and all")
    parser.add_argument(
        "--seconds", type=float, default=0.3, help="the time for each row (default: 0.3)"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def run(args: argparse.Namespace) -> None:
    games, cases = arguments.chosen_games(args), _cases(args)
    if not 0 < args.seconds <= 3600:
        raise InvalidOptionError(f"--seconds must be above 0 and at most 3600, not {args.seconds}.")
    report: dict[str, Any] = {"hardware": hardware(), "games": []}
    if not args.json:
        print(", ".join(f"{key} {value}" for key, value in report["hardware"].items()))
        print(_LEGEND, flush=True)
    for game in games:
        rows = []
        with reporting(None, game.rules.title, len(cases), " rows") as progress:
            for path, settings in cases:
                rows.append(_measure(game, path, settings, args.seconds))
                progress(1)
        result = {
            "game": game.name,
            "options": game.options,
            "observation_shape": game.observation_shape,
            "position_bytes": game.rules.position_dtype.itemsize,
            "checksum": checksum(game),
            "rows": rows,
        }
        report["games"].append(result)
        if not args.json:
            print(_text(game, result), flush=True)
    if args.json:
        print(json.dumps(report, indent=2))


def hardware() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"^model name\s*: (.*)", info.read_text(), re.MULTILINE)
    return {
        "cpu": named[1].strip() if named else platform.processor() or platform.machine(),
        "cores": usable_cpus(),
        "system": platform.system(),
        "python": platform.python_version(),
        "numba": numba.__version__,
        "sackson-envs": __version__,
    }


def checksum(game: Game, threads: int | None = None) -> str:
    """Hash fixed games: their deals, dice, moves, planes, masks, rewards and bots' choices.

    It holds only whole numbers and correctly rounded ones, so it is the same on every machine.
    """
    digest = hashlib.sha256()
    games = game.batch(256, 0, threads, np.uint8)
    games.reset()
    for _ in range(64):
        for array in games.step(games.random_actions()):
            digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
    for bots in ("random", "greedy"):
        chunks = list(on_threads(Run.of(game, 64, 0, threads, bots)))
        digest.update(str([row for chunk in chunks for row in chunk.scores.tolist()]).encode())
        digest.update(str([n for chunk in chunks for n in chunk.lengths.tolist()]).encode())
    return digest.hexdigest()[:12]


def _cases(args: argparse.Namespace) -> list[tuple[str, dict[str, int]]]:
    """List each chosen path once for every combination of the settings that it takes."""
    chosen = {
        "n": dict.fromkeys(whole_number("A size", n, 1, MAX_GAMES) for n in args.sizes),
        "threads": dict.fromkeys(map(thread_count, args.threads or (1, None))),
    }
    return [
        (path, dict(zip(_PATHS[path][1], values, strict=True)))
        for path in dict.fromkeys(one_of("A path", path, _PATHS) for path in args.paths)
        for values in product(*(chosen[name] for name in _PATHS[path][1]))
    ]


def _measure(game: Game, path: str, settings: dict[str, int], seconds: float) -> dict[str, Any]:
    make, n = partial(_PATHS[path][0], game, **settings), settings.get("n")
    rates = round_rates({path: make()}, _ROUNDS, seconds / _ROUNDS)[path]
    memory = n and round(_peak_bytes(make) / n)
    case = {"path": path, "n": n, "threads": settings.get("threads")}
    return case | {"steps_per_second": statistics.median(rates), "bytes_per_game": memory}


def round_rates(works: Mapping[str, Work], rounds: int, seconds: float) -> dict[str, list[float]]:
    """Measure each work's steps a second, in turns, after a first call that may compile."""
    for work in works.values():
        work()
    rates: dict[str, list[float]] = {key: [] for key in works}
    for _ in range(rounds):
        for key, work in works.items():
            work()  # Untimed: it refills the CPU's caches.
            began = time.perf_counter()
            steps = work()
            while (elapsed := time.perf_counter() - began) < seconds:
                steps += work()
            rates[key].append(steps / elapsed)
    return rates


def _peak_bytes(make: Callable[[], Work]) -> int:
    """Measure the peak memory of setting up and doing some work, which must be compiled already."""
    tracemalloc.start()
    try:
        make()()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _text(game: Game, result: dict[str, Any]) -> str:
    numbers = ("n", "threads", "steps_per_second", "bytes_per_game")
    rows = [
        (row["path"], *("" if row[key] is None else f"{row[key]:,.0f}" for key in numbers))
        for row in result["rows"]
    ]
    return (
        f"\n{arguments.describe(game)}\n"
        f"planes {' x '.join(map(str, game.observation_shape))}, "
        f"position {result['position_bytes']} bytes, checksum {result['checksum']}\n"
        + tabulate(("path", "games", "threads", "steps/s", "bytes/game"), rows)
    )
