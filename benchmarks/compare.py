"""Our paths beside PettingZoo classic, OpenSpiel, Pgx and EnvPool, in one run.

    pip install ".[bench]" && python benchmarks/compare.py --chart docs/images/speed.svg

No peer has these games, so each is set against the peer's nearest one. The sides of a comparison
take turns, and rates and ratios are medians over the rounds. The chart has a peer's best setting.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import gymnasium
import jax_loops
import numpy as np
import peers
from chart import draw_chart

import sackson_envs as se
from sackson_envs.base.reports import tabulate
from sackson_envs.base.resources import usable_cpus
from sackson_envs.base.threads import NO_HALT
from sackson_envs.bots.search.deepening import Searcher
from sackson_envs.cli import workloads
from sackson_envs.cli.bench import hardware, round_rates

N, FEW = 1024, 16
GAMES = [se.game(name) for name in ("thrust", "hex_thrust", "passage")]
RAW = {"planes": "raw", "dtype": np.uint8}
BREAKTHROUGH = "breakthrough(rows=10,columns=4)"


def sync_vector(game, n):
    options = {"vectorization_mode": "sync", "opponent": "random"}
    return workloads.vector_loop(gymnasium.make_vec(workloads.env_spec(game), n, **options))


def alphabeta(game):
    """Nodes of the searches of `alphabeta:50000`."""
    positions, searcher = (
        workloads.in_mid_game(game, 20),
        Searcher(game.rules, None, 50_000, NO_HALT),
    )

    def work():
        total = 0
        for i in range(len(positions)):
            searcher.best_action(positions.array[i : i + 1])
            total += searcher.nodes_used
        return total

    return work


def first_legal(planes, masks):
    return masks.argmax(axis=1)


def function_in_batch(game):
    games = game.batch(N, 0, copy=False, **RAW)
    step = games.reset()

    def work():
        games.step(first_legal(step.observation, step.action_mask))
        return N

    return spread_out(work)


def function_against_itself(game):
    """A vector environment, in which the actions of both sides count, and resets do not."""
    replies = 0

    def opponent(planes, masks):
        nonlocal replies
        replies += len(masks)
        return first_legal(planes, masks)

    options = {"opponent": se.as_bot(opponent, **RAW), "copy": False, **RAW}
    envs = gymnasium.make_vec(workloads.env_spec(game), N, **options)
    seen, ended = envs.reset(seed=0)[0], 0

    def work():
        nonlocal replies, ended
        replies, playing = 0, N - ended
        flags = envs.step(first_legal(seen["observation"], seen["action_mask"]))[2:4]
        ended = sum(map(np.count_nonzero, flags))
        return playing + replies

    return spread_out(work)


def spread_out(work):
    """Step until the games are at all their stages."""
    for _ in range(300):
        work()
    return work


def with_options(game):
    """Yield what each option costs, as `comparisons` does."""
    floats = partial(workloads.batch, game, N)
    raw = partial(floats, copy=False, **RAW)
    yield "Channels first, raw", game, "channels last", partial(raw, channels_first=True), raw
    yield "Channels first, all", game, "channels last", partial(floats, channels_first=True), floats
    yield "List", game, "raw planes", partial(raw, planes=game.raw_plane_names[:-1]), raw
    yield "Shaping", game, "no shaping", partial(raw, shaping=True), raw
    sides = partial(function_against_itself, game), partial(function_in_batch, game)
    yield "Function opponent", game, "a batch", *sides


def fills(game):
    ways = {"with memset": False, "past the cache": True}
    return {way: workloads.fill(game, N, usable_cpus(), streams) for way, streams in ways.items()}


def sizes(path, game, peer):
    """The values in one observation, ours and the peer's, where the path is a batch."""
    library, _, name = peer.partition(" ")
    if not (size := {"Pgx": peers.pgx_size, "EnvPool": peers.envpool_size}.get(library)):
        return None
    planes = "all" if path in ("Batch", "JAX") else "raw"
    return game.new(0).observe(planes=planes)["observation"].size, size(name)


def comparisons():
    """Each as its path, our game, the peer's name, and functions that set up the two sides."""
    for game in GAMES:
        peer = "PettingZoo connect_four_v3"
        yield "AEC loop", game, peer, partial(workloads.aec, game), peers.pettingzoo_connect_four
    for game, name in zip(GAMES, ("connect_four", "hex", "othello"), strict=True):
        ours = partial(workloads.batch, game, N, dtype=np.uint8, copy=False)
        yield "Batch", game, f"Pgx {name}", ours, partial(peers.pgx, name, N)
        raw = partial(ours, planes="raw")
        yield "Raw batch", game, f"Pgx {name}", raw, partial(peers.pgx, name, N)
        first = partial(raw, channels_first=True)
        yield "Channels-first batch", game, f"Pgx {name}", first, partial(peers.pgx, name, N)
    for path, n in (("Beside EnvPool", N), ("Small batch", FEW)):
        for game, name in zip(GAMES, ("ConnectFour-v1", "Hex-v1", "Othello-v1"), strict=True):
            ours = partial(workloads.batch, game, n, dtype=np.uint8, planes="raw")
            yield path, game, f"EnvPool {name}", ours, partial(peers.envpool, name, n)
    nearest = [(BREAKTHROUGH, 500), ("chinese_checkers(players=6)", 40), ("connect_four", 2000)]
    for game, (name, rollouts) in zip(GAMES, nearest, strict=True):
        peer, theirs = f"OpenSpiel {name}", partial(peers.openspiel_playouts, name, rollouts)
        yield "Playouts", game, peer, partial(workloads.playouts, game, 1), theirs
    theirs = partial(peers.openspiel_search, BREAKTHROUGH)
    yield "Search", GAMES[0], "OpenSpiel MCTSBot", partial(workloads.search, GAMES[0]), theirs
    for game, name in zip(GAMES, ("connect_four", "hex", "othello"), strict=True):
        sides = partial(jax_loops.our_scan, game, N), partial(jax_loops.pgx_scans, name, N)
        yield "JAX", game, f"Pgx {name}", *sides
    yield "Guided search", GAMES[0], "mctx", jax_loops.our_search, jax_loops.mctx_search
    for game in GAMES:
        playouts = partial(workloads.playouts, game, 1)
        yield "Perft", game, "our playouts", partial(workloads.perft, game), playouts
        yield "Expand", game, "our playouts", partial(workloads.expand, game, 1), playouts
    sides = partial(alphabeta, GAMES[0]), partial(workloads.playouts, GAMES[0], 1)
    yield "Alpha-beta", GAMES[0], "our playouts", *sides
    for game in GAMES:
        for path, n in (("Vector", N), ("Small vector", FEW)):
            sides = partial(workloads.vector, game, n), partial(sync_vector, game, n)
            yield path, game, "SyncVectorEnv", *sides
    for game in GAMES:
        sides = [partial(workloads.playouts, game, threads) for threads in (2, 1)]
        yield "Two threads", game, "one thread", *sides
    for game in GAMES:
        limit = partial(fills, game)
        yield "Default batch", game, "filling its arrays", partial(workloads.batch, game, N), limit
    for game in GAMES:
        yield from with_options(game)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=0.12, help="for each side in each round")
    parser.add_argument("--only", nargs="+", metavar="PATH", help='such as Batch or "AEC loop"')
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument("--chart", type=Path, help="draw the ratios to this file")
    args = parser.parse_args()

    results = []
    for path, game, peer, ours, theirs in comparisons():
        if args.only and path not in args.only:
            continue
        ways = theirs()
        ways = ways if isinstance(ways, dict) else {"": ways}
        rounds = round_rates({"ours": ours(), **ways}, args.rounds, args.seconds)
        rates = {way: np.median(values) for way, values in rounds.items()}
        ratios = {way: np.median(np.divide(rounds["ours"], rounds[way])) for way in ways}
        result = {"path": path, "game": game.rules.title, "peer": peer, "ours": rates.pop("ours")}
        result["sizes"] = sizes(path, game, peer)
        results.append(result | {"theirs": rates, "ratios": ratios, "ratio": min(ratios.values())})

    rows = [
        (
            r["path"],
            r["game"],
            f"{r['peer']} {way}",
            f"{r['ours']:,.0f}",
            f"{rate:,.0f}",
            f"{r['ratios'][way]:.2f}",
        )
        for r in results
        for way, rate in r["theirs"].items()
    ]
    print(hardware())
    print(tabulate(("path", "game", "peer", "our steps/s", "peer's", "ratio"), rows, left=3))
    if args.json:
        args.json.write_text(json.dumps({"hardware": hardware(), "results": results}, indent=2))
    if args.chart:
        draw_chart(results, args.chart)


if __name__ == "__main__":
    main()
