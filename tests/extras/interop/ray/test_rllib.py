import json
import re
import subprocess
import sys

import numpy as np
import pytest
import signatures
import torch
from helpers import DATA, ROOT, every_combination, short
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModule, RLModuleSpec
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

import sackson_envs as se
from sackson_envs.interop.rllib import MaskedModule, MultiAgentGame


def module_for(env, **model_config):
    return MaskedModule(
        observation_space=env.get_observation_space("player_0"),
        action_space=env.get_action_space("player_0"),
        model_config={"game": env.game} | model_config,
    )


def first_legal(views):
    return {agent: seen["action_mask"].argmax() for agent, seen in views.items()}


@every_combination
def test_the_mover_alone_observes_and_shaped_rewards_add_up_to_the_score(name, options):
    env = MultiAgentGame({"game": name, **short(name, options), "reward": "score", "shaping": True})
    views, _ = env.reset(seed=0)
    returns, over = dict.fromkeys(env.possible_agents, 0.0), False
    while not over:
        ((agent, seen),) = views.items()
        assert agent == f"player_{env.position.player}"
        assert env.get_observation_space(agent).contains(seen)
        assert np.flatnonzero(seen["action_mask"]).tolist() == env.position.legal_actions()
        views, rewards, ended, cut, infos = env.step(first_legal(views))
        for agent, reward in rewards.items():
            returns[agent] += reward
        over = ended["__all__"] or cut["__all__"]
    assert cut["__all__"] == env.position.truncated
    assert list(views) == env.possible_agents
    expected = env.position.scores()
    if env.position.truncated:  # The shaping stays, and the learner's value stands for the rest.
        ends = se.Positions.of([env.position.start(), env.position]).array
        standings = [
            [se.kernels.evaluate(env.game.tables, end, p) for p in range(len(returns))]
            for end in ends
        ]
        expected = np.diff(standings, axis=0)[0].tolist()
    assert list(returns.values()) == pytest.approx(expected)
    assert [info["score"] for info in infos.values()] == env.position.scores()


@pytest.mark.parametrize(
    "config",
    [{"game": "hex_thrust", "players": 3}, {"game": "passage", **short("passage", {"players": 4})}],
)
def test_rllibs_episodes_get_every_reward(config):
    env_config = config | {"reward": "score", "shaping": True, "illegal": "raise"}
    model = {"game": MultiAgentGame(config).game, "channels": 4, "layers": 1}
    runner = MultiAgentEnvRunner(
        PPOConfig()
        .environment(MultiAgentGame, env_config=env_config, disable_env_checking=True)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule, model_config=model))
    )
    episodes = runner.sample(num_episodes=2)
    assert len(episodes) == 2
    for episode in episodes:
        assert len(episode.agent_episodes) == model["game"].num_players
        for own in episode.agent_episodes.values():
            assert own.get_return() == pytest.approx(own.get_infos(-1)["score"], abs=1e-4)


@every_combination
def test_the_module_gives_illegal_actions_no_probability(name, options):
    env = MultiAgentGame({"game": name, **options})
    module, step = module_for(env), env.game.batch(8, seed=0).reset()
    seen = {"observations": step.observation, "action_mask": step.action_mask.astype(np.float32)}
    batch = {Columns.OBS: {key: torch.from_numpy(value) for key, value in seen.items()}}
    for forward in (module.forward_inference, module.forward_exploration, module.forward_train):
        chances = forward(batch)[Columns.ACTION_DIST_INPUTS].softmax(1).detach().numpy()
        assert np.array_equal(chances > 0, step.action_mask == 1)
    assert np.array_equal(module.best_actions(*step[:2]), chances.argmax(1))
    assert module.compute_values(batch).shape == (8,)


def test_a_saved_module_plays_the_same(tmp_path):
    module = module_for(MultiAgentGame({"game": "thrust"}), channels=8)
    loaded = RLModule.from_checkpoint(module.save_to_path(tmp_path))
    scores = [se.selfplay("thrust", each.best_actions, 5, 0).scores for each in (module, loaded)]
    assert np.array_equal(*scores)


def test_mistakes_are_named_and_change_nothing():
    with pytest.raises(se.InvalidOptionError, match="must name a game"):
        MultiAgentGame({})
    env = MultiAgentGame({"game": "hex_thrust", "players": 2, "illegal": "raise"})
    with pytest.raises(se.InvalidOptionError, match="same options"):
        module_for(env, game="hex_thrust")
    with pytest.raises(se.OrderError, match="reset"):
        env.step({"player_0": 0})
    views, _ = env.reset(seed=0)
    before = env.position.to_dict()
    for actions in ({"player_1": 0}, 3, {"player_0": 0}, {"player_0": 1.5}):
        with pytest.raises(se.IllegalActionError):
            env.step(actions)
    assert env.position.to_dict() == before
    while not env.position.over:
        views = env.step(first_legal(views))[0]
    with pytest.raises(se.OrderError, match="over"):
        env.step(first_legal(views))


def run_example(*words):
    script = ROOT / "examples" / "rllib_selfplay.py"
    done = subprocess.run([sys.executable, script, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "from 2 env runners" in done.stdout
    return [float(rate) for rate in re.findall(r"wins ([\d.]+)%", done.stdout)]


def test_the_example_learns_to_beat_random_at_thrust():
    before, after = run_example("thrust", "--iterations", "4", "--games", "400")
    assert before < 70 <= after


@pytest.mark.parametrize("name", ["hex_thrust", "passage"])
def test_the_example_trains_on_the_other_games(name):
    assert len(run_example(name, "--iterations", "1", "--batch", "256", "--games", "2")) == 2


def test_the_released_names_and_signatures_hold():
    released = json.loads((DATA / "public-names.json").read_text())
    assert signatures.broken(released, "ray") == []
