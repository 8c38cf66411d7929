"""A game that is cut off pays and shows what it would have if it went on."""

import gymnasium
import numpy as np
import pytest
from helpers import same

import sackson_envs as se
from sackson_envs.envs.aec import TurnEnv
from sackson_envs.envs.single import SeatEnv
from sackson_envs.envs.vector import SeatVectorEnv

LONG = {"at_limit": "truncate", "max_rounds": 50}
CUT = LONG | {"max_rounds": 3}


def by_turns(**options):
    (env := TurnEnv("passage", shaping=True, **options)).reset(seed=0)
    while True:
        env.step(env.position.legal_actions()[0])
        yield list(env.rewards.values()), env.truncations["player_0"], env.last()[0]


def by_seat(**options):
    env = SeatEnv("passage", shaping=True, seat=0, opponent="random", **options)
    seen = env.reset(seed=0)[0]
    while True:
        seen, reward, _, truncated, _ = env.step(seen["action_mask"].argmax())
        yield reward, truncated, seen


def by_vector(**options):
    envs = SeatVectorEnv("passage", shaping=True, seat=0, opponent="random", **options)
    seen = envs.reset(seed=0)[0]
    while True:
        seen, rewards, _, truncated, _ = envs.step(seen["action_mask"].argmax(axis=1))
        yield rewards, truncated[0], seen


def by_batch(**options):
    step = (batch := se.game("passage", **options).batch(1, seed=0, shaping=True)).reset()
    while True:
        step = batch.step(step.action_mask.argmax(axis=1))
        yield step.rewards, step.truncated[0], None


def up_to_the_cut(cut, going_on):
    for ours, theirs in zip(cut, going_on, strict=True):
        yield ours, theirs
        if ours[1]:
            return


@pytest.mark.parametrize(
    ("play", "limit"), [(by_turns, {"max_cycles": 4}), (by_vector, {"max_episode_steps": 7})]
)
def test_an_environments_limit_changes_only_the_flag(play, limit):
    pairs = list(up_to_the_cut(play(**LONG, **limit), play(**LONG)))
    assert all(same(ours[::2], theirs[::2]) for ours, theirs in pairs)
    assert np.any(sum(np.array(ours[0]) for ours, _ in pairs))
    assert pairs[-1][0][2]["action_mask"].any()


@pytest.mark.parametrize("play", [by_turns, by_seat, by_vector, by_batch])
def test_the_games_own_limit_takes_no_shaping_back(play):
    ours, theirs = np.sum([(a[0], b[0]) for a, b in up_to_the_cut(play(**CUT), play(**LONG))], 0)
    assert ours.any() and ours == pytest.approx(theirs)


def test_the_info_has_the_mask_also_for_the_last_step():
    envs = gymnasium.make_vec(
        "sackson/Thrust-v0", 2, max_episode_steps=1, autoreset_mode="same_step"
    )
    seen, infos = envs.reset(seed=0)
    assert same(infos["action_mask"], seen["action_mask"])
    seen, *_, infos = envs.step(seen["action_mask"].argmax(axis=1))
    assert same(infos["action_mask"], seen["action_mask"])
    last = [each["action_mask"] for each in infos["final_obs"]]
    assert same(last, infos["final_info"]["action_mask"]) and not same(last, seen["action_mask"])
