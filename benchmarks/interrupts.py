"""Seconds from Ctrl-C to the end of each long command whose extras are installed.

Each command is stopped once while it compiles, and then several times at work.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import sackson_envs as se

MANY = "--games 1000000000"
# Each with the module that it needs, and the seconds after which it is at work.
COMMANDS = [
    (f"selfplay thrust {MANY}", "numba", 3),
    (f"selfplay hex_thrust --bots mcts:1000000 {MANY}", "numba", 3),
    (f"selfplay thrust --bots alphazero:200 {MANY}", "numba", 3),
    (f"selfplay passage --save games {MANY}", "numba", 3),
    (f"arena hex_thrust trained greedy {MANY}", "numba", 3),
    ("play hex_thrust --opponent mcts:1000000 --seat 5", "numba", 3),
    ("replay long.json --output long.gif", "numba", 3),
    ("bench hex_thrust --paths batch --sizes 20000 --seconds 3000", "numba", 4),
    (f"selfplay thrust --dataset games {MANY}", "pyarrow", 6),
    ("train ppo hex_thrust run.npz --steps 1000000000", "matplotlib", 12),
    ("train alphazero thrust run.npz --steps 1000000000", "matplotlib", 12),
    (f"selfplay thrust --ray {MANY}", "ray", 20),
]


def long_record():
    state, bot = se.game("passage", max_rounds=2000, edges=4).new(0), se.bot("random", 0)
    while not state.over:
        state.apply(bot.act(state))
    return se.Record.of(state)


def seconds_to_stop(words, wait, record, cold):
    with tempfile.TemporaryDirectory() as folder:
        record.save(Path(folder, "long.json"))
        env = os.environ | ({"NUMBA_CACHE_DIR": str(Path(folder, "cache"))} if cold else {})
        with subprocess.Popen(
            [sys.executable, "-m", "sackson_envs", *words.split()],
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
            # A job in the background inherits an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as command:
            time.sleep(wait)
            began = time.perf_counter()
            os.killpg(command.pid, signal.SIGINT)  # As a terminal does.
            errors = command.communicate()[1].decode()
            seconds = time.perf_counter() - began
        if command.returncode not in (130, -signal.SIGINT) or "Traceback" in errors:
            raise SystemExit(f"sackson {words} ended with {command.returncode}:\n{errors}")
        if left := list(Path(folder).rglob("*.partial")):
            raise SystemExit(f"sackson {words} left {left[0].name} half written.")
    if "Compiling" in errors and not cold:  # Let it fill the cache, and measure again.
        return seconds_to_stop(words, wait + 10, record, cold)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default="", metavar="TEXT", help="the commands that contain this")
    parser.add_argument("--times", type=int, default=3)
    args, record = parser.parse_args(), long_record()
    for words, module, wait in COMMANDS:
        if args.only in words and find_spec(module):
            cold = seconds_to_stop(words, wait, record, cold=True)
            times = [seconds_to_stop(words, wait + k / 3, record, False) for k in range(args.times)]
            print(f"compiling {cold:.2f} s, at work up to {max(times):.2f} s: {words}", flush=True)


if __name__ == "__main__":
    main()
