"""How well a fresh learner does against one fixed agent, which it knows only from playing it."""

from dataclasses import dataclass, field
from typing import Any

from sackson_envs.base.checks import whole_number, with_fixed
from sackson_envs.base.limits import MAX_GAMES, MAX_TRAINING_STEPS
from sackson_envs.base.progress import reporting
from sackson_envs.base.reports import Row, Table
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.specs import Player, as_bot
from sackson_envs.core.game import Game, as_game
from sackson_envs.matches.evaluation import Match, play_match
from sackson_envs.matches.suite import RESPONSE_BLOCK
from sackson_envs.train.ppo import PPO


@dataclass(frozen=True, repr=False)
class BestResponse(Match):
    """The learner's results against the agent. They are a lower bound on what can be had."""

    steps: int
    seed: int
    equal_share: float = field(default=0.0, kw_only=True)
    """What a copy of the agent would win: 1 / players."""
    bot: Bot = field(compare=False, metadata={"is_data": False})
    """The learner."""

    def _rows(self) -> list[Row]:
        return [{name: value for name, value in vars(self).items() if name != "bot"}]

    def _parts(self) -> list[str | Table]:
        title = f"Best response after {self.steps:,} steps (seed {self.seed})"
        warning = (
            f"The learner won less than an equal share, {self.equal_share:.1%}, so this says "
            "nothing about how far the agent can be exploited. Try sackson_envs.exploit."
        )
        return [title, *super()._parts(), *[warning] * (self.win_rate < self.equal_share)]


def best_response(
    game: Game | str,
    agent: Player,
    steps: int = 1_000_000,
    seed: int = 0,
    *,
    rated_games: int = 2400,
    progress: bool = True,
    **settings: Any,
) -> BestResponse:
    """Train a fresh PPO learner against an agent alone, and rate it on deals that it has not seen.

    Args:
        game: A game, or the name of one.
        agent: Any player. It takes every seat but the learner's.
        steps: The learner's actions in training.
        seed: Fixes the training. The deals of the rating are always the same.
        rated_games: The least number of games in the rating.
        progress: Whether to show progress bars.
        **settings: Keywords of `PPO`, such as `checkpoint` or `planes`.

    Returns:
        The learner's win rate and margin, with their intervals, and the learner as a bot.

    Raises:
        InvalidOptionError: For an argument out of range, or an agent that cannot play the game.
        IllegalActionError: If the agent answers with an action that is not legal.
    """
    steps = whole_number("steps", steps, 1, MAX_TRAINING_STEPS)
    rated_games = whole_number("rated_games", rated_games, 1, MAX_GAMES)
    fixed = {"opponents": [agent], "selfplay": False}
    usual: dict[str, Any] = {"learning_rate": 0.003, "decay_steps": steps}
    ppo = PPO(as_game(game), seed=seed, **usual | with_fixed(settings, fixed, "a best response"))
    bot = ppo.train(steps, progress).bot()
    total = rated_games + -rated_games % ppo.game.num_players
    with reporting(None if progress else False, "Rating", total) as report:
        match = play_match(ppo.game, bot, as_bot(agent), total, RESPONSE_BLOCK, None, report)
    share = 1 / ppo.game.num_players
    return BestResponse(**vars(match), steps=ppo.steps, seed=ppo.seed, equal_share=share, bot=bot)
