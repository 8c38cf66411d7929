"""The environments as the stored samples met them, by undoing exactly what changed on purpose."""

import numpy as np


def as_released(version, name, thing):
    kinds = {"format-3": {}, "format-2": {"parallel": ParallelWithoutMasks}}.get(version, _KINDS)
    return kinds.get(name.partition("-")[0], lambda same: same)(thing)


class Proxy:
    def __init__(self, thing):
        self.thing = thing

    def __getattr__(self, name):
        return getattr(self.thing, name)


def owed(shaping_states):
    """A truncation took back the shaping that had been paid before its step."""
    return 0.0 - shaping_states["paid"]


def without_mask(seen, info):
    """The info had no mask."""
    assert np.array_equal(info.pop("action_mask"), seen["action_mask"])
    info.pop("_action_mask", None)


class Batch(Proxy):
    def step(self, actions):
        back, step = owed(self.arrays.shaping_states), self.thing.step(actions)
        step.rewards[step.truncated] = back[step.truncated, : self.game.num_players]
        return step


class Turns(Proxy):
    def step(self, action):
        env = self.thing
        back, before = owed(env._episode._shaping_state)[0], env._cumulative_rewards.copy()
        before[env.agent_selection] = 0.0
        env.step(action)
        if action is not None and env.position.truncated:
            env._cumulative_rewards = {a: before[a] + back[p] for p, a in enumerate(env.agents)}


class ParallelWithoutMasks(Proxy):
    def reset(self):
        return self._undone(self.thing.reset())

    def step(self, actions):
        return self._undone(self.thing.step(actions))

    def _undone(self, result):
        for agent, seen in result[0].items():
            without_mask(seen, result[-1][agent])
        return result


class Parallel(ParallelWithoutMasks):
    """Only an agent that was to move in a running game had anything in its mask."""

    def _undone(self, result):
        for player, seen in enumerate(super()._undone(result)[0].values()):
            if player != self.position.player or not self.agents:
                seen["action_mask"][:] = 0
        return result


class Single(Proxy):
    def reset(self):
        without_mask(*(result := self.thing.reset()))
        return result

    def step(self, action):
        back = owed(self.unwrapped._episode.learner["shaping_state"])[0, self.unwrapped.seat]
        seen, reward, terminated, truncated, info = self.thing.step(action)
        without_mask(seen, info)
        return seen, back if truncated else reward, terminated, truncated, info


class Vector(Proxy):
    def step(self, actions):
        back = owed(self._arrays.shaping_states)
        seen, rewards, _, _, infos = result = self.thing.step(actions)
        without_mask(seen, infos)
        for i in range(self.num_envs):
            if self.state(i).truncated:
                rewards[i] = back[i, infos["seat"][i]]
        return result


_KINDS = {"batch": Batch, "aec": Turns, "parallel": Parallel, "single": Single, "vector": Vector}
