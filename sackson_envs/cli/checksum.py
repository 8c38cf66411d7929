"""The checksum that `sackson bench` prints, which changes only when behaviour does."""

import hashlib

import numpy as np

from sackson_envs.core.game import Game
from sackson_envs.matches.threads import play_chunks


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
        chunks = list(play_chunks(game, bots, 64, 0, threads))
        digest.update(str([row for chunk in chunks for row in chunk.scores.tolist()]).encode())
        digest.update(str([n for chunk in chunks for n in chunk.lengths.tolist()]).encode())
    return digest.hexdigest()[:12]
