"""TorchRL's PPO learns THRUST against a bot, on the vector environment.

Needs the `torchrl` extra.
"""

import torch
from tensordict import TensorDict
from torchrl.collectors import Collector
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import sackson_envs as se
from sackson_envs.interop.torchrl import actor_and_critic, vector_env


def train(steps=30_720, seed=0):
    """Returns a bot: a function from planes and masks to actions."""
    torch.manual_seed(seed)
    env = vector_env("thrust", 64, opponent="random", shaping=True, illegal="raise")
    env.set_seed(seed)
    actor, critic = actor_and_critic("thrust")
    advantage = GAE(gamma=0.9, lmbda=0.8, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimizer = torch.optim.Adam(ppo.parameters(), lr=2e-3)
    collector = Collector(
        env, actor, frames_per_batch=1024, total_frames=steps, auto_register_policy_transforms=False
    )
    for batch in collector:
        with torch.no_grad():
            samples = advantage(batch).flatten()
        for rows in torch.randperm(len(samples)).split(128):
            losses = ppo(samples[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()

    @torch.no_grad()
    def likeliest(planes, masks):
        seen = TensorDict({"observation": planes, "action_mask": masks != 0}, len(masks))
        return actor.get_dist(seen).mode

    return likeliest


if __name__ == "__main__":
    torch.set_num_threads(1)  # The network is too small to gain from more.
    rating = se.arena("thrust", [train(), "random"], games=2000).ratings[0]
    print(f"Wins {rating.win_rate:.1%} of {rating.games} games against random.")
