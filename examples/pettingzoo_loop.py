"""One random game of three-player hex THRUST through PettingZoo."""

from sackson_envs import hex_thrust_v0

env = hex_thrust_v0.env(players=3, render_mode="ansi")
env.reset(seed=0)
for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{agent} scores {info['score']} and gets {reward:+.2f}")
        env.step(None)
    else:
        env.step(env.action_space(agent).sample(observation["action_mask"]))
print(env.render())
