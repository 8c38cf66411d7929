"""TorchRL's PPO learns THRUST in both seats of the PettingZoo environment.

Needs the `torchrl` extra.
"""

import torch
from tensordict import TensorDict
from torchrl.envs import PettingZooWrapper
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import sackson_envs as se
from sackson_envs.interop.torchrl import actor_and_critic

PLANES = ("observation", "observation")
ROLLOUT = 256


def train(steps=4096, seed=0):
    """Returns a bot: a function from planes and masks to actions."""
    torch.manual_seed(seed)
    game = se.thrust_v0.env(shaping=True, illegal="raise")
    env = PettingZooWrapper(
        game, use_mask=True, group_map={"players": game.possible_agents}, seed=seed
    )
    actor, critic = actor_and_critic("thrust", PLANES)
    advantage = GAE(gamma=0.5, lmbda=0.5, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, entropy_bonus=False)
    optimizer = torch.optim.Adam(ppo.parameters(), lr=4e-3)

    def act(tensordict):  # TorchRL reads the name of this parameter.
        return tensordict.set("players", actor(tensordict["players"]))

    for _ in range(steps // ROLLOUT):
        with torch.no_grad():
            rollout = env.rollout(ROLLOUT, act, break_when_any_done=False)
            seats = rollout["players"].set("next", rollout["next", "players"])
            seats = advantage(seats.transpose(0, 1), time_dim=-1)
        # Every seat observes and is paid at each step, but only the mover's action was played.
        seats["advantage"] *= seats["mask"].unsqueeze(-1)
        samples = seats.flatten()
        for rows in torch.randperm(len(samples)).split(32):
            losses = ppo(samples[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            optimizer.step()

    @torch.no_grad()
    def likeliest(planes, masks):
        seen = TensorDict({PLANES: planes, "action_mask": masks != 0}, len(masks))
        return actor.get_dist(seen).mode

    return likeliest


if __name__ == "__main__":
    torch.set_num_threads(1)  # The network is too small to gain from more.
    rating = se.arena("thrust", [train(), "random"], games=2000).ratings[0]
    print(f"Wins {rating.win_rate:.1%} of {rating.games} games against random.")
