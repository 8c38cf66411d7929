"""A whole self-play PPO of your own on a batch, which learns THRUST from the bare board.

It needs the `train` extra. Its argument is the number of rollouts, of 4,096 steps each.
"""

import sys

import numpy as np
import torch
from torch.distributions import Categorical

import sackson_envs as se
from sackson_envs import train
from sackson_envs.interop.pytorch import BoardNet

ROLLOUTS = int(sys.argv[1]) if sys.argv[1:] else 40
GAMES, LENGTH, MINIBATCH, CLIP = 128, 32, 256, 0.2

torch.manual_seed(0)
game = se.game("thrust")
network = BoardNet(game, planes="raw")
optimizer = torch.optim.Adam(network.parameters(), lr=0.004)


def policy_and_value(planes, masks):
    """One network plays every seat: the planes and the first value are always the mover's."""
    masks = torch.as_tensor(masks) != 0
    logits, values = network(torch.as_tensor(planes), masks)
    return Categorical(logits=logits.masked_fill(~masks, -1e9)), values[:, 0]


@torch.no_grad()
def likeliest(planes, masks):
    return policy_and_value(planes, masks)[0].logits.argmax(dim=1)


batch = game.batch(GAMES, seed=0, planes="raw", shaping=True)  # Points pay as they are gained.
step = batch.reset()
for rollout in range(ROLLOUTS):
    history = []
    for _ in range(LENGTH):
        with torch.no_grad():
            policy, values = policy_and_value(step.observation, step.action_mask)
        actions = policy.sample()
        before, step = step, batch.step(actions)
        chosen = actions, policy.log_prob(actions), values
        history.append((*before[:3], *chosen, step.rewards, step.terminated | step.truncated))
    planes, masks, seats, actions, old, values, rewards, ends = map(np.array, zip(*history))  # noqa: B905

    # A decision earns what its own seat is paid until that seat decides again. A seat's last
    # decision in an unfinished game has no advantage yet, and is left out.
    gains = train.advantages(seats, 10 * rewards, ends, values, gae_lambda=0.3)
    known = ~np.isnan(gains)
    data = [torch.as_tensor(part[known]) for part in (planes, masks, actions, old, gains, values)]

    optimizer.param_groups[0]["lr"] = 0.004 * (1 - rollout / ROLLOUTS)
    for rows in torch.randperm(len(data[0])).tensor_split(len(data[0]) // MINIBATCH):
        planes, masks, actions, old, gains, values = (part[rows] for part in data)
        policy, estimates = policy_and_value(planes, masks)
        ratio, scaled = (policy.log_prob(actions) - old).exp(), (gains - gains.mean()) / gains.std()
        earned = torch.minimum(ratio * scaled, ratio.clamp(1 - CLIP, 1 + CLIP) * scaled)
        loss = 0.5 * (estimates - gains - values).square() - earned - 0.01 * policy.entropy()
        optimizer.zero_grad()
        loss.mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()

print(se.evaluate(se.as_bot(likeliest, planes="raw"), game, quick=True))
