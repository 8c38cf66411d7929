"""Make the exam's solved endgames.

python benchmarks/make_exam.py sackson_envs/matches/endgames.jsonl.gz
"""

import argparse
import gzip
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from sackson_envs.text.endgames import find_endgame

FIRST_SEED = 9_000_000
BOTS = ("random", "greedy", "alphabeta:100")
# How many to keep, their pieces, and the fewest and the most nodes of their proofs.
LEVELS = ((990, range(8, 15), 1000, 2_000_000), (30, range(13, 16), 2_000_000, 30_000_000))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    lines = []
    with ThreadPoolExecutor(args.threads) as pool:
        for level, (count, *limits) in enumerate(LEVELS):
            seeds, found = itertools.count(FIRST_SEED + 100_000 * level), []
            while len(found) < count:
                tried = itertools.islice(seeds, 2 * (count - len(found)) + 8)
                found += filter(None, pool.map(partial(find_endgame, BOTS, *limits), tried))
            lines += found[:count]
            print(f"level {level}: {count} of {next(seeds) % 100_000} games", flush=True)
    lines.sort(key=lambda line: line["nodes"])
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    args.file.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
