"""Telling whether the bot behind a name has changed, by playing the same games again."""

import hashlib
from dataclasses import replace

import numpy as np

from sackson_envs.bots.bot import Bot
from sackson_envs.bots.compiled import CompiledBot
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.matches.run import Run, on_threads

CHECKED_GAMES = 32


def may_change(bot: Bot) -> bool:
    """Whether the bot's name may come to mean other play, unlike `random`, `greedy` or `mcts`."""
    return type(bot) is not CompiledBot


def actions_of(run: Run) -> list[list[int]]:
    """Play a run, and list the actions of each game."""
    chunks = on_threads(replace(run, log=True, convert=None))
    parts = (np.split(chunk.log[1], chunk.lengths.cumsum()[:-1]) for chunk in chunks)
    return [actions.tolist() for part in parts for actions in part]


def digest_of_play(game: Game, bot: Bot, starts: Positions | None) -> str:
    """A digest of some fixed games in which the bot holds every seat.

    It is "varies" for a bot that plays them differently each time, by random numbers of its own.
    """
    if not may_change(bot):
        return "fixed"
    games = range(CHECKED_GAMES // game.num_players)
    played = actions_of(run := Run(game, [bot] * game.num_players, games, 0, None, starts=starts))
    if not bot.is_exact and played != actions_of(run):
        return "varies"
    return hashlib.sha256(str(played).encode()).hexdigest()[:16]
