"""TorchRL. Every environment raises on an illegal action."""

import numpy as np
import pytest
import torch
from helpers import every_game, short
from torchrl.envs import PettingZooWrapper, check_env_specs

import sackson_envs as se
from sackson_envs.envs.aec import TurnEnv
from sackson_envs.interop.torchrl import actor_and_critic, vector_env


@every_game
def test_the_vector_env_meets_its_specs_and_the_actor_obeys_its_masks(name):
    env = vector_env(name, 3, opponent="random", illegal="raise", **short(name))
    check_env_specs(env)
    actor, critic = actor_and_critic(name, channels=4)
    steps = env.rollout(10, actor, break_when_any_done=False)
    assert steps["action_mask"].gather(-1, steps["action"].unsqueeze(-1)).all()
    assert critic(steps)["state_value"].shape == (3, 10, 1)


def test_only_the_finished_games_are_dealt_anew():
    env = vector_env("thrust", 4, opponent="random", illegal="raise")
    env.set_seed(0)
    steps = env.rollout(80, break_when_any_done=False)
    ended = steps["next", "done"][:, :-1, 0]
    goes_on = (steps["next", "observation"][:, :-1] == steps["observation"][:, 1:]).flatten(2)
    assert ended.any()
    assert torch.equal(goes_on.all(dim=-1), ~ended)
    assert not steps["next", "action_mask"][:, :-1][ended].any()
    assert steps["next", "reward"][:, :-1][ended].any()


@every_game
@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
def test_the_pettingzoo_wrapper_meets_its_specs(name):
    env = PettingZooWrapper(TurnEnv(name, illegal="raise"), use_mask=True, seed=0)
    check_env_specs(env)
    steps = env.rollout(10)
    movers = torch.cat([steps[agent, "mask"] for agent in env.possible_agents], dim=1)
    assert movers.sum(dim=1).tolist() == [1] * 10


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
def test_the_pettingzoo_wrapper_plays_the_parallel_environment_through_resets():
    torch.manual_seed(0)  # For its random actions.
    env = PettingZooWrapper(se.thrust_v0.parallel_env(illegal="raise"), use_mask=True, seed=0)
    steps = env.rollout(150, break_when_any_done=False)["next"]
    ended = steps["done"][:, 0]
    assert ended.sum() > 1 and steps["player", "info", "scores"][ended].all()


def test_an_option_that_cannot_work_is_refused():
    with pytest.raises(se.InvalidOptionError, match="autoreset_mode cannot be chosen"):
        vector_env("thrust", 2, autoreset_mode="next_step")


@pytest.mark.parametrize("options", [{}, {"planes": "raw", "channels_first": True}])
def test_the_actor_takes_bytes_as_it_takes_floats(options):
    actor, critic = actor_and_critic("thrust", **options)
    logits = []
    for dtype in (np.uint8, np.float32):
        (env := vector_env("thrust", 4, dtype=dtype, **options)).set_seed(0)
        steps = critic(env.rollout(3, actor))
        logits.append(steps["logits"][:, 0].detach())
    assert np.allclose(*logits, atol=1e-5)
