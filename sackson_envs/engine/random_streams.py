"""Random numbers: one SplitMix64 stream for each game and purpose.

Streams are found from the seed and the game's number alone, so no result depends on which thread or
machine plays a game. They stand outside the position, so a bot cannot read the dice to come.
"""

from typing import Any

import numpy as np

from sackson_envs.base.checks import whole_number
from sackson_envs.base.types import Array, Struct
from sackson_envs.jit.compiler import kernel, unsigned

STREAM = np.dtype([("state", np.uint64)], align=True)
FOR_DICE, FOR_BOTS = 0, 1  # The purposes: deals and dice, and the choices of bots.

STRIDE = np.uint64(0x9E3779B97F4A7C15)


@kernel
def scrambled(z: Struct) -> Struct:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def key_of(seed: object) -> int:
    """The 64 bits that a user's seed stands for. `None` takes them from the operating system."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])


@kernel
def stream_start(key: Struct, purpose: int, game: Struct) -> Struct:
    """Where the stream of a game begins. The key and the game's number are unsigned."""
    return scrambled(key ^ scrambled((game + game + np.uint64(purpose + 1)) * STRIDE))


def new_streams(key: int, purpose: int, count: int = 1, first: int = 0) -> Array:
    """The streams of `count` games, from game number `first` on."""
    games = np.arange(first, first + count, dtype=np.uint64)
    return stream_start(np.uint64(key), purpose, games).view(STREAM)


def offshoot(stream: Array) -> Array:
    """A new stream, unrelated to the next numbers of the old one."""
    stream["state"] += STRIDE
    return scrambled(~stream["state"]).view(STREAM)


@kernel
def below(stream: Struct, bound: int) -> int:
    """A number from 0 to `bound - 1`. Its bias is under `bound / 2**48`; `bound <= 2**16`."""
    stream.state += STRIDE
    fraction = scrambled(stream.state) >> np.uint64(16)
    return unsigned((fraction * np.uint64(bound)) >> np.uint64(48))


@kernel
def below_large(stream: Struct, bound: int) -> int:
    """The same for any bound, by a division. Its bias is under `bound / 2**64`."""
    stream.state += STRIDE
    return unsigned(scrambled(stream.state) % np.uint64(bound))


@kernel
def fraction(stream: Struct) -> float:
    """A number that is at least 0 and below 1."""
    return below_large(stream, 2**48) / 2**48


@kernel
def draw(stream: Struct, bag: Array, size: int) -> int:
    """Take one of the first `size` items out of `bag`, leaving the rest in its first places."""
    place = below(stream, size)
    item = bag[place]
    bag[place] = bag[unsigned(size - 1)]
    return item


@kernel
def hash_of(words: Any, salt: int) -> Struct:
    """Of a tuple of unsigned words. Hashes with different salts, each below 2**32, may be added."""
    total = np.uint64(0)
    for index in range(len(words)):
        total += scrambled(words[index] ^ np.uint64((salt << 8) + index) * STRIDE)
    return total
