"""From what a user names as a player to a bot."""

import inspect
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.checks import brief, flag, one_of, real_number, squeezed, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_NODES, MAX_SIMULATIONS
from sackson_envs.base.types import Planes
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.compiled import CompiledBot
from sackson_envs.bots.experts import AlphaBetaBot, ExpertBot, VariedBot
from sackson_envs.bots.networks.weights import read_weights
from sackson_envs.bots.play_loop import CHANCE_PARTS, GREEDY, MIXED, RANDOM
from sackson_envs.bots.trained import PredictorBot, TrainedBot, require_chances
from sackson_envs.bots.user_bots import Policy, PolicyBot, PositionsBot, StateBot
from sackson_envs.core.game import Game
from sackson_envs.engine.random_streams import key_of

Player: TypeAlias = str | Bot | Policy

SPECS = (
    "random, greedy[:PROBABILITY], expert, alphabeta:NODES, mcts:SIMULATIONS, trained[:FILE], "
    "sampled[:FILE], alphazero:SIMULATIONS[:FILE]"
)
_METHODS = {"planes": "__call__", "state": "act", "positions": "act_batch"}
_CODES = {"random": RANDOM, "greedy": GREEDY}


def bot(spec: str, seed: int | None = None, *, vary: bool = False) -> Bot:
    """Make one of the package's bots.

    Args:
        spec: `random`, `greedy`, `greedy:P`, `expert`, `alphabeta:N`, `mcts:N`, `trained`,
            `sampled` or `alphazero:N`. With `:FILE` after them, the last three take their network
            from a checkpoint or an export.
        seed: Fixes the bot's random choices.
        vary: Whether `expert` and `alphabeta:N` add a little random noise to their search, as they
            do in the benchmark. It does not change the other bots.

    Returns:
        The bot.

    Raises:
        InvalidOptionError: For an unknown spec, or a P or an N out of range.
        InvalidFileError: If the file holds no network.
    """
    name = squeezed(spec) if isinstance(spec, str) else ""
    key_of(seed)  # Checks it, also for the bots that need none.
    vary = flag("vary", vary)
    if name in _CODES:
        return CompiledBot(name, _CODES[name], seed)
    kind, _, size = name.partition(":")
    if kind == "greedy":
        return _mixed(size, seed)
    if name == "expert" or kind == "alphabeta":
        fixed = ExpertBot() if name == "expert" else AlphaBetaBot(_budget(kind, size, MAX_NODES))
        return VariedBot(fixed, seed) if vary else fixed
    if kind == "mcts":
        simulations = _budget(kind, size)
        return CompiledBot(f"mcts:{simulations}", simulations, seed)
    if kind in ("trained", "sampled"):
        return _network_bot(kind, 0, spec.split(":", 1)[1:], seed)
    if kind == "alphazero":
        simulations = _budget(kind, size.partition(":")[0])
        return _network_bot(f"{kind}:{simulations}", simulations, spec.split(":", 2)[2:], seed)
    raise InvalidOptionError(f"A bot must be one of {SPECS}, not {brief(spec)}.")


def _mixed(typed: str, seed: int | None) -> Bot:
    given = float(typed) if re.fullmatch(r"\d+\.?\d*|\.\d+", typed) else typed
    chance = real_number("The P in greedy:P", given, 0, 1)
    code = {0.0: RANDOM, 1.0: GREEDY}.get(chance, MIXED - round(chance * CHANCE_PARTS))
    return CompiledBot(f"greedy:{np.format_float_positional(chance, trim='-')}", code, seed)


def _budget(kind: str, size: str, most: int = MAX_SIMULATIONS) -> int:
    given = int(size) if size.isdecimal() and len(size) < 100 else size
    return whole_number(f"The N in {kind}:N", given, 1, most)


def _network_bot(name: str, simulations: int, rest: list[str], seed: int | None) -> Bot:
    """Make a network's bot. `rest` holds the file's path as it was typed, if the spec has one."""
    sample = name == "sampled"
    if not rest:
        return TrainedBot(name, None, simulations, seed, sample)
    path = rest[0].strip()
    name, weights = f"{name}:{path}", read_weights(os.path.expanduser(path))[0]
    predict, sample = weights.predictor(name), sample or weights.sample
    require_chances(name, weights.recipe, simulations)
    if predict is None:
        return TrainedBot(name, weights, simulations, seed, sample)
    return PredictorBot(name, (weights.game, predict, ("all", False)), simulations, seed, sample)


def as_bot(
    player: Any,
    seed: int | None = None,
    *,
    takes: str | None = None,
    pad: bool = False,
    planes: Planes = "all",
    channels_first: bool = False,
    dtype: DTypeLike = np.float32,
) -> Bot:
    """A bot from a spec, a function of planes and masks, or an object with `act` or `act_batch`.

    Args:
        player: Any of those. A bot is returned as it is.
        seed: Fixes the random choices of a spec's bot.
        takes: "planes" to call the player, "state" for its `act`, or "positions" for its
            `act_batch`. By default a player is called, unless its call cannot take two arguments
            and it has one of those methods. A plain function may take a state or positions too.
        pad: Whether a function gets spare rows, up to a power of two, so that it sees few shapes.
        planes: Those that a function gets: "all", "raw" or a list of names.
        channels_first: Whether a function's planes come before the rows and columns.
        dtype: That of a function's planes, `np.float32` or `np.uint8`.

    Returns:
        A bot that asks the player, and checks its answers.

    Raises:
        InvalidOptionError: If `player` is none of those, or does not take what the options say.
    """
    takes = _guessed(player) if takes is None else one_of("takes", takes, _METHODS)
    views: tuple[Any, ...] = planes, channels_first, dtype
    if takes == "planes" and callable(player):
        return PolicyBot(player, flag("pad", pad), views)
    defaults: tuple[Any, ...] = "all", False, np.float32
    if flag("pad", pad) or not all(map(np.array_equal, views, defaults)):
        raise InvalidOptionError(
            f"pad and the observation options are for a function of planes, not {brief(player)}."
        )
    if takes is None:
        return player if isinstance(player, Bot) else bot(player, seed)
    if not callable(getattr(player, _METHODS[takes], player)):
        raise InvalidOptionError(
            f"To take {takes}, {brief(player)} must be callable or have {_METHODS[takes]}()."
        )
    return StateBot(player) if takes == "state" else PositionsBot(player)


def _guessed(player: Any) -> str | None:
    """What a player takes, or `None` for a bot or a spec."""
    if isinstance(player, Bot):
        return None
    kinds = "state", "positions"
    has = [kind for kind in kinds if callable(getattr(player, _METHODS[kind], None))]
    if callable(player) and not isinstance(player, type) and (not has or _takes_two(player)):
        return "planes"
    return has[0] if has else None


def _takes_two(function: Any) -> bool:
    """Whether a call can take two arguments. A PyTorch module passes any on to its `forward`."""
    for each in (function, getattr(function, "forward", function)):
        if getattr(each, "__name__", "") == "_forward_unimplemented":
            return False
        try:
            signature = inspect.signature(each)
            signature.bind(None, None)
        except TypeError:
            return False
        except ValueError:  # It does not tell.
            continue
        if not any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values()):
            break
    return True


def named_bots(what: str, players: Any) -> Iterator[tuple[str, Any, Bot]]:
    """Check a user's list or dict of players, and yield each one's name, itself and its bot."""
    if isinstance(players, str) or not isinstance(players, Sequence | Mapping) or not players:
        raise InvalidOptionError(
            f"{what} must be a list of bots or a dict of them by name, not {brief(players)}."
        )
    for key in players:
        made = as_bot(player := players[key] if isinstance(players, Mapping) else key)
        yield str(key) if isinstance(players, Mapping) else made.name, player, made


def lineup(game: Game, players: Any, seats: int, what: str) -> list[Bot]:
    """A bot for each of some seats, from one player for all of them or one for each."""
    if isinstance(players, str) or not isinstance(players, Sequence):
        players = [players] * seats
    if len(players) != seats:
        raise InvalidOptionError(
            f"{what} must be one bot or a list of {seats} for this game, not of {len(players)}."
        )
    # One bot for a player named twice, so that a function is asked for all its games at once.
    made = {id(player): player for player in players}
    bots = {key: as_bot(player) for key, player in made.items()}
    for each in bots.values():
        each.check(game)
    return [bots[id(player)] for player in players]
