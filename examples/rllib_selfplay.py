"""Self-play with RLlib's PPO: one policy plays every seat, and is then rated against `random`.

pip install ".[ray]"
python examples/rllib_selfplay.py thrust        # or hex_thrust, passage
"""

import argparse
import time

from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

import sackson_envs as se
from sackson_envs.interop.ray import local_ray
from sackson_envs.interop.rllib import MaskedModule, MultiAgentGame

# Untrained players almost never link four edges of PASSAGE, so they begin with two.
OPTIONS = {"thrust": {}, "hex_thrust": {"players": 6}, "passage": {"edges": 2, "max_rounds": 40}}


def configure(game, batch, seed):
    # With illegal="raise", a single illegal action would stop the training.
    env_config = {"game": game.name, **game.options, "shaping": True, "illegal": "raise"}
    if game.name == "passage":
        env_config["reward"] = "outcome"  # Its margins run from 1 to 625.
    return (
        PPOConfig()
        # RLlib's own check of an environment plays without the mask.
        .environment(MultiAgentGame, env_config=env_config, disable_env_checking=True)
        .env_runners(num_env_runners=2, num_envs_per_env_runner=16, sample_timeout_s=600)
        .fault_tolerance(restart_failed_env_runners=False)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(
            rl_module_spec=RLModuleSpec(module_class=MaskedModule, model_config={"game": game})
        )
        .training(
            train_batch_size_per_learner=batch,
            minibatch_size=256,
            num_epochs=3,
            lr=2e-3,
            gamma=0.97,
            lambda_=0.8,
            entropy_coeff=0.01,
            use_kl_loss=False,
            grad_clip=1.0,
        )
        .debugging(seed=seed)
    )


def win_rate(game, module, games, seed):
    """The module's share of the wins against `random` in all other seats, from every seat."""
    return se.arena(game, [module.best_actions, "random"], games, seed).ratings[0].win_rate


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("game", nargs="?", default="thrust", choices=OPTIONS)
    parser.add_argument("--iterations", type=int, default=6)
    parser.add_argument("--batch", type=int, default=2048, help="steps in each iteration")
    parser.add_argument("--games", type=int, default=1000, help="to rate the policy on")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    game, began = se.game(args.game, **OPTIONS[args.game]), time.monotonic()

    with local_ray(cpus=2):
        algorithm = configure(game, args.batch, args.seed).build_algo()
        module = algorithm.get_module("shared")
        print(f"untrained: wins {win_rate(game, module, args.games, args.seed):.1%}")
        for _ in range(args.iterations):
            result = algorithm.train()
            steps = int(result["env_runners"]["num_env_steps_sampled_lifetime"])
            runners = algorithm.env_runner_group.num_healthy_remote_workers()
            print(f"{steps} steps from {runners} env runners in {time.monotonic() - began:.0f} s")
        module = algorithm.get_module("shared")
        print(f"trained: wins {win_rate(game, module, args.games, args.seed):.1%}")
        algorithm.stop()


if __name__ == "__main__":
    main()
