"""One seat against the greedy bot, through Gymnasium. Put your agent in place of the sampling."""

import gymnasium

env = gymnasium.make("sackson_envs:sackson/Thrust-v0", opponent="greedy")
for episode in range(5):
    observation, info = env.reset(seed=episode)
    done = False
    while not done:
        action = env.action_space.sample(observation["action_mask"])
        observation, reward, terminated, truncated, info = env.step(action)
        done = terminated or truncated
    print(f"as player {info['seat']}: scores {info['scores']}, reward {reward:+.2f}")
