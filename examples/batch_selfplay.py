"""Every seat of 1,024 four-player games of PASSAGE, one compiled call for each step."""

import numpy as np

import sackson_envs as se

batch = se.game("passage", players=4).batch(1024, seed=0, dtype=np.uint8, copy=False)
bot = se.bot("greedy", seed=0)
step = batch.reset()
wins = np.zeros(4, int)
for _ in range(300):
    # Your network would read step.observation and step.action_mask here.
    actions = np.where(step.player == 0, bot.act_batch(batch), batch.random_actions())
    step = batch.step(actions)
    wins += (step.rewards > 0).sum(axis=0)
print("wins of greedy and of three random players:", wins)
