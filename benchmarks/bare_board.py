"""An attempt to beat `greedy` at THRUST from the raw planes alone, with auxiliary predictions.

    python benchmarks/bare_board.py

It is a PPO in self-play like examples/batch_ppo.py, on a larger `BoardNet`. Three more heads read
the policy's features, and learn from the same games: they predict the opponent's reply, the legal
actions, and what the chosen action is paid. Only the policy plays. It needs the `train` extra.
"""

import argparse
import time

import numpy as np
import torch
from torch.distributions import Categorical
from torch.nn import functional

import sackson_envs as se
from sackson_envs import train
from sackson_envs.interop.pytorch import ActionHead, BoardNet
from sackson_envs.matches.baselines import curve_point

GAME = se.game("thrust")
GAMES, LENGTH, MINIBATCH, CLIP, RATE, REWARD_SCALE = 128, 32, 256, 0.2, 0.004, 10
# The opponent's actions by their numbers in the mover's view, which is turned by half a circle.
TURNED = np.concatenate([np.arange(120).reshape(3, 40)[:, ::-1].ravel(), [120, 121]])
NO_REPLY = -100  # What `cross_entropy` leaves out.


class Predictor(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.board = BoardNet(GAME, channels=40, layers=4)
        self.heads = torch.nn.ModuleList(ActionHead(self.board, GAME.num_actions) for _ in range(3))
        self.board.policy.register_forward_pre_hook(self._keep_features)

    def _keep_features(self, _, arguments):
        self.features = arguments[0]

    def forward(self, planes, masks):
        logits, values = self.board(torch.as_tensor(planes), masks)
        logits = logits.masked_fill(torch.as_tensor(masks) == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), values[:, 0]

    def auxiliary_loss(self, masks, actions, paid, replies):
        """The three heads' errors on the positions of the last call."""
        reply, legal, pay = (head(self.features) for head in self.heads)
        return (
            0.1 * functional.cross_entropy(reply, replies)
            + 10 * functional.binary_cross_entropy_with_logits(legal, masks.float())
            + functional.mse_loss(pay.gather(1, actions[:, None])[:, 0], paid)
        )


@torch.no_grad()
def rollout(network, batch, step):
    """Play on from `step`. Returns the last step, and the decisions whose advantages are known."""
    history = []
    for _ in range(LENGTH):
        policy, values = network(step.observation, step.action_mask)
        before, step = step, batch.step(actions := policy.sample())
        ends, rewards = step.terminated | step.truncated, REWARD_SCALE * step.rewards
        history.append((*before[:3], actions, policy.log_prob(actions), values, rewards, ends))
    columns = map(np.array, zip(*history, strict=True))
    planes, masks, seats, actions, old, values, rewards, ends = columns
    gains = train.advantages(seats, rewards, ends, values, gae_lambda=0.3)
    paid = np.take_along_axis(rewards, seats[..., None], -1)[..., 0].astype(np.float32)
    replies = np.full(actions.shape, NO_REPLY)
    is_answered = (seats[1:] != seats[:-1]) & ~ends[:-1]
    replies[:-1][is_answered] = TURNED[actions[1:][is_answered]]
    parts = planes, masks, actions, old, gains, values, paid, replies
    return step, [torch.as_tensor(part[~np.isnan(gains)]) for part in parts]


def update(network, optimizer, data):
    for rows in torch.randperm(len(data[0])).tensor_split(len(data[0]) // MINIBATCH):
        planes, masks, actions, old, gains, values, paid, replies = (part[rows] for part in data)
        policy, estimates = network(planes, masks)
        ratio, scaled = (policy.log_prob(actions) - old).exp(), (gains - gains.mean()) / gains.std()
        earned = torch.minimum(ratio * scaled, ratio.clamp(1 - CLIP, 1 + CLIP) * scaled)
        loss = 0.5 * (estimates - gains - values).square() - earned - 0.01 * policy.entropy()
        optimizer.zero_grad()
        (loss.mean() + network.auxiliary_loss(masks, actions, paid, replies)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rollouts", type=int, default=500, help="of 4,096 steps each")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    network, batch = Predictor(), GAME.batch(GAMES, args.seed, 1, planes="raw", shaping=True)
    optimizer, step = torch.optim.Adam(network.parameters()), batch.reset()
    likeliest = torch.no_grad()(lambda planes, masks: network(planes, masks)[0].logits.argmax(1))
    for done in range(1, args.rollouts + 1):
        optimizer.param_groups[0]["lr"] = RATE * (1 - (done - 1) / args.rollouts)
        step, data = rollout(network, batch, step)
        update(network, optimizer, data)
        if done % 100 == 0 or done == args.rollouts:
            print(f"{done * GAMES * LENGTH:,} steps, {time.process_time():.0f} CPU seconds")
            for row in curve_point(GAME.name, se.as_bot(likeliest, planes="raw"), 1, False):
                print(
                    "  {measure}: {value:.1%} ({low:.1%} to {high:.1%})".format(**row), flush=True
                )


if __name__ == "__main__":
    main()
