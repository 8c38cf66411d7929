"""Self-play on a local Ray against local threads, the cost of a task, and what 100 nodes might do.

pip install ".[ray]"
python benchmarks/ray_scaling.py
"""

import argparse
import time

import numpy as np

import sackson_envs as se
from sackson_envs.interop.ray import local_ray
from sackson_envs.interop.ray import tasks as ray_tasks

NODES, CPUS_PER_NODE = 100, 16
TINY_TASKS = 2000


def timed(function, *args, **keywords):
    """The result, the wall time, and the CPU time of this process."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*args, **keywords)
    return result, time.perf_counter() - wall, time.process_time() - cpu


def games_for(seconds, bots, workers):
    games = workers
    while (trial := se.selfplay("thrust", bots, games, 0, workers)).seconds < 0.5:
        games *= 2
    return int(games * seconds / trial.seconds)


def task_costs(workers):
    """The seconds that a task of one game takes of a worker, and of the driver's CPU."""
    usual, ray_tasks._LARGEST_TASK = ray_tasks._LARGEST_TASK, 1
    result, _, cpu = timed(se.selfplay, "thrust", "random", TINY_TASKS, 0, ray_address="auto")
    ray_tasks._LARGEST_TASK = usual
    return workers * result.seconds / TINY_TASKS, cpu / TINY_TASKS


def estimate(rate, worker_cost, driver_cost, game_cost):
    """Games a second that the workers could play, and that the driver could take in."""
    cpus = NODES * CPUS_PER_NODE
    seconds = max(ray_tasks.TASK_SECONDS, cpus / ray_tasks.TASKS_PER_SECOND)
    games = min(rate * seconds, ray_tasks._LARGEST_TASK)
    return cpus * games / (games / rate + worker_cost), games / (driver_cost + games * game_cost)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=30, help="the job's length on threads")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    workers = args.workers

    games = games_for(args.seconds, "random", workers)
    job = ("thrust", "random", games, 0, workers)
    here, here_wall, _ = timed(se.selfplay, *job)
    there, there_wall, _ = timed(se.selfplay, *job, ray_address="local")
    assert np.array_equal(here.scores, there.scores)
    print(f"{games:,} games of THRUST between random bots, {workers} threads or workers")
    print(f"threads: {here.seconds:.1f} s, {games / here.seconds:,.0f} games/s")
    print(f"Ray:     {there.seconds:.1f} s, {games / there.seconds:,.0f} games/s")
    print(f"ratio:   {here.seconds / there.seconds:.0%}")
    print(f"with Ray's start and stop: {there_wall:.1f} s, ratio {here_wall / there_wall:.0%}")

    with local_ray(workers):
        worker_cost, driver_cost = task_costs(workers)
        rates, game_cost = {}, 0.0
        for bots in ("random", "mcts:1000"):
            count = games_for(4, bots, workers)
            result, _, cpu = timed(se.selfplay, "thrust", bots, count, 0, ray_address="auto")
            rates[bots] = count / result.seconds / workers
            game_cost = game_cost or cpu / count  # Among quick games the tasks' share is small.
    print(f"a task costs {worker_cost * 1e3:.2f} ms of a worker")
    print(f"the driver spends {driver_cost * 1e3:.2f} ms a task, {game_cost * 1e9:.0f} ns a game")
    print(f"estimates for {NODES} nodes of {CPUS_PER_NODE} CPUs, in games/s:")
    for bots, rate in rates.items():
        played, taken = estimate(rate, worker_cost, driver_cost, game_cost)
        print(f"  {bots}: one worker {rate:,.1f}; all {played:,.0f}; driver's limit {taken:,.0f}")


if __name__ == "__main__":
    main()
