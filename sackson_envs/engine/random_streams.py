"""Random numbers: one SplitMix64 stream for each game and purpose.

Streams are found from the seed and the game's number alone, so no result depends on which thread or
machine plays a game. They stand outside the position, so a bot cannot read the dice to come.
"""

import numpy as np

from sackson_envs.base.checks import whole_number
from sackson_envs.base.types import Array, Struct
from sackson_envs.jit.bitboards import natural
from sackson_envs.jit.compiler import kernel

STREAM = np.dtype([("state", np.uint64)], align=True)
FOR_DICE, FOR_BOTS = 0, 1  # The purposes: deals and dice, and the choices of bots.

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _scrambled(z: Struct) -> Struct:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def key_of(seed: object) -> int:
    """The 64 bits that a user's seed stands for. `None` takes them from the operating system."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])


def new_streams(key: int, purpose: int, count: int = 1, first: int = 0) -> Array:
    """The streams of `count` games, from game number `first` on."""
    numbers = np.arange(2 * first + purpose + 1, 2 * (first + count) + 1, 2, dtype=np.uint64)
    return _scrambled(np.uint64(key) ^ _scrambled(numbers * _STRIDE)).view(STREAM)


def offshoot(stream: Array) -> Array:
    """A new stream, unrelated to the next numbers of the old one."""
    stream["state"] += _STRIDE
    return _scrambled(~stream["state"]).view(STREAM)


@kernel
def below(stream: Struct, bound: int) -> int:
    """A number from 0 to `bound - 1`. Its bias is under `bound / 2**48`; `bound <= 2**16`."""
    stream.state += _STRIDE
    fraction = _scrambled(stream.state) >> np.uint64(16)
    return natural((fraction * np.uint64(bound)) >> np.uint64(48))


@kernel
def ahead(stream: Struct, draws: int) -> int:
    """The state that a stream will have after that many more draws."""
    return stream.state + np.uint64(draws) * _STRIDE


@kernel
def draw(stream: Struct, bag: Array, size: int) -> int:
    """Take one of the first `size` items out of `bag`, leaving the rest in its first places."""
    place = below(stream, size)
    item = bag[place]
    bag[place] = bag[natural(size - 1)]
    return item
