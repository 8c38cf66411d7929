"""Train a network of your own with the PPO recipe, and log to TensorBoard.

Needs the `train` extra and `pip install tensorboard`. Watch it with `tensorboard --logdir runs`.
"""

import sys

from torch import nn
from torch.utils.tensorboard import SummaryWriter

import sackson_envs as se
from sackson_envs import train


class ConvNet(nn.Module):
    def __init__(self, game, channels=16, width=128):
        super().__init__()
        rows, columns, planes = game.observation_shape
        self.trunk = nn.Sequential(
            nn.Conv2d(planes, channels, 3, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(rows * columns * channels, width),
            nn.ReLU(),
        )
        self.policy = nn.Linear(width, game.num_actions)
        self.value = nn.Linear(width, game.num_players)

    def forward(self, planes, masks):
        """The recipe masks the logits itself."""
        hidden = self.trunk(planes.permute(0, 3, 1, 2))
        return self.policy(hidden), self.value(hidden)


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
game = se.game("thrust")

with SummaryWriter("runs/thrust") as writer:

    def log(stats):
        for name, value in stats.items():
            writer.add_scalar(name, value, stats["steps"])

    ppo = train.PPO(
        game, network=ConvNet(game), checkpoint="convnet.npz", callback=log, opponents=["earlier"]
    )
    ppo.train(steps)

rating = se.arena(game, [ppo.bot(), "random"], games=400, seed=1).ratings[0]
print(f"It wins {rating.win_rate:.0%} of its games against random.")
