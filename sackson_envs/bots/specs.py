"""From what a user names as a player to a bot."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

from sackson_envs.base.checks import brief, flag, squeezed, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_NODES, MAX_SIMULATIONS
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.compiled import GREEDY, RANDOM, CompiledBot
from sackson_envs.bots.experts import AlphaBetaBot, ExpertBot
from sackson_envs.bots.networks.trained import TrainedBot
from sackson_envs.bots.networks.weights import read_weights
from sackson_envs.bots.user_bots import Policy, PolicyBot, PositionsBot, StateBot
from sackson_envs.core.game import Game
from sackson_envs.engine.random_streams import key_of

Player: TypeAlias = str | Bot | Policy

SPECS = (
    "random, greedy, expert, alphabeta:NODES, mcts:SIMULATIONS, trained[:FILE], "
    "alphazero:SIMULATIONS[:FILE]"
)
_CODES = {"random": RANDOM, "greedy": GREEDY}


def bot(spec: str, seed: int | None = None) -> Bot:
    """The bot `random`, `greedy`, `expert`, `alphabeta:N`, `mcts:N`, `trained` or `alphazero:N`.

    `trained:FILE` and `alphazero:N:FILE` take the network from a checkpoint or an export.
    The seed fixes the bot's random choices.
    """
    name = squeezed(spec) if isinstance(spec, str) else ""
    key_of(seed)  # Checks it, also for the bots that need none.
    if name in _CODES:
        return CompiledBot(name, _CODES[name], seed)
    kind, _, size = name.partition(":")
    if name == "expert":
        return ExpertBot()
    if kind == "alphabeta":
        return AlphaBetaBot(_budget(kind, size, MAX_NODES))
    if kind == "mcts":
        simulations = _budget(kind, size)
        return CompiledBot(f"mcts:{simulations}", simulations, seed)
    if kind == "trained":
        return _network_bot(kind, 0, spec.split(":", 1)[1:], seed)
    if kind == "alphazero":
        simulations = _budget(kind, size.partition(":")[0])
        return _network_bot(f"{kind}:{simulations}", simulations, spec.split(":", 2)[2:], seed)
    raise InvalidOptionError(f"A bot must be one of {SPECS}, not {brief(spec)}.")


def _budget(kind: str, size: str, most: int = MAX_SIMULATIONS) -> int:
    given = int(size) if size.isdecimal() and len(size) < 100 else size
    return whole_number(f"The N in {kind}:N", given, 1, most)


def _network_bot(name: str, simulations: int, rest: list[str], seed: int | None) -> Bot:
    """`rest` holds the file's path as it was typed, if the spec has one."""
    if not rest:
        return TrainedBot(name, None, simulations, seed)
    path = rest[0].strip()
    weights = read_weights(os.path.expanduser(path))[0]
    return TrainedBot(f"{name}:{path}", weights, simulations, seed)


def as_bot(player: Any, seed: int | None = None, *, pad: bool = False) -> Bot:
    """A bot from a spec, a function of planes and masks, or an object with `act` or `act_batch`.

    Args:
        player: Any of those. A bot is returned as it is.
        seed: Fixes the random choices of a spec's bot.
        pad: Whether a function gets spare rows, up to a power of two, so that it sees few shapes.

    Raises:
        InvalidOptionError: If `player` is none of those, or `pad` is set and it is no function.
    """
    is_function = callable(player) and not isinstance(player, type | Bot)
    if flag("pad", pad) and not is_function:
        raise InvalidOptionError(f"pad is for a function of planes and masks, not {brief(player)}.")
    if isinstance(player, Bot):
        return player
    if is_function:
        return PolicyBot(player, pad=pad)
    if callable(getattr(player, "act", None)):
        return StateBot(player)
    if callable(getattr(player, "act_batch", None)):
        return PositionsBot(player)
    return bot(player, seed)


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
