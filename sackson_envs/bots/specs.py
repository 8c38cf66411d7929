"""From what a user names as a player to a bot."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from sackson_envs.bots.compiled import GREEDY, RANDOM
from sackson_envs.bots.kinds import Bot, CompiledBot, Policy, PolicyBot, StateBot
from sackson_envs.core.checks import brief, squeezed, whole_number
from sackson_envs.core.errors import InvalidOptionError
from sackson_envs.core.game import Game
from sackson_envs.core.limits import MAX_SIMULATIONS

Player: TypeAlias = str | Bot | Policy

SPECS = "random, greedy, mcts:SIMULATIONS"
_CODES = {"random": RANDOM, "greedy": GREEDY}


def bot(spec: str, seed: int | None = None) -> Bot:
    """The bot `random`, `greedy` or `mcts:SIMULATIONS`. The seed fixes its choices."""
    name = squeezed(spec) if isinstance(spec, str) else ""
    if name in _CODES:
        return CompiledBot(name, _CODES[name], seed)
    kind, _, size = name.partition(":")
    if kind == "mcts":
        given = int(size) if size.isdecimal() and len(size) < 100 else size
        simulations = whole_number("The N in mcts:N", given, 1, MAX_SIMULATIONS)
        return CompiledBot(f"mcts:{simulations}", simulations, seed)
    raise InvalidOptionError(f"A bot must be one of {SPECS}, not {brief(spec)}.")


def as_bot(player: Any, seed: int | None = None) -> Bot:
    """A bot from a spec, an object with `act(state)`, or a function of planes and masks."""
    if isinstance(player, Bot):
        return player
    if callable(player) and not isinstance(player, type):
        return PolicyBot(player)
    if callable(getattr(player, "act", None)):
        return StateBot(player)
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
