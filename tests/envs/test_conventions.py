"""What PettingZoo's and Gymnasium's own environments do, beyond what their checkers ask."""

import copy
import inspect
import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest
from helpers import first_legal, needs_registry, same
from pettingzoo.test import api_test, parallel_api_test
from pettingzoo.utils import TerminateIllegalWrapper

import sackson_envs as se

ID = "sackson/Thrust-v0"
MODULES = [se.thrust_v0, se.hex_thrust_v0, se.passage_v0, se.passage_v1, se.passage_v2]


@pytest.mark.parametrize("limit", [5, 31, None, -1])
@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_max_episode_steps_truncates_as_time_limit_does(limit, mode):
    options = {"max_episode_steps": limit, "shaping": True, "disable_env_checker": True}
    native = gymnasium.make_vec(ID, 4, autoreset_mode=mode, **options)
    plain = gymnasium.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, **options)
    seen, _ = (envs.reset(seed=[1, 2, 3, 4])[0] for envs in (native, plain))
    cut = 0
    for _ in range(70):
        steps = [envs.step(seen["action_mask"].argmax(axis=1)) for envs in (native, plain)]
        assert same(steps[0][:4], steps[1][:4])
        seen, ended, cut = steps[0][0], steps[0][2] | steps[0][3], cut + steps[0][3].sum()
        if mode.name == "DISABLED" and ended.any():
            seen, _ = (envs.reset(options={"reset_mask": ended})[0] for envs in (native, plain))
    assert bool(cut) == (limit in (5, 31))


def test_call_get_attr_and_set_attr_answer_for_each_game():
    native, plain = (gymnasium.make_vec(ID, 3, mode) for mode in (None, "sync"))
    for envs in (native, plain):
        envs.reset(seed=[4, 5, 6])
        envs.set_attr("level", [1, 2, 3])
        envs.call("set_opponent", "random")
    for name in ("seat", "level", "opponent", "action_masks", "np_random_seed", "action_space"):
        assert same(native.get_attr(name), plain.get_attr(name)), name
    assert same(*([state.key() for state in envs.call("position")] for envs in (native, plain)))
    native.set_attr("opponent", first_legal)
    assert native.opponent is first_legal and native.get_attr("opponent") == (first_legal,) * 3
    for values, words in (
        (["random", "greedy", "random"], "share opponent"),
        ([1], "each of the 3"),
    ):
        with pytest.raises(se.InvalidOptionError, match=words):
            native.set_attr("opponent", values)
    with pytest.raises(AttributeError):
        native.get_attr("nothing")


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_np_random_and_its_seed_stand_for_the_games(make):
    env = make(ID)
    first = env.reset()[0]
    assert same(make(ID).reset(seed=env.np_random_seed)[0], first)
    env.reset(seed=np.int64(9) if make is gymnasium.make_vec else 9)
    assert env.np_random_seed == 9
    seen = []
    for each, seed in ((env, 1), (make(ID), 1), (env, 2)):
        each.np_random = np.random.default_rng(seed)
        seen.append(each.reset()[0])
        assert each.np_random_seed == -1
    assert same(seen[0], seen[1]) and not same(seen[0], seen[2])


@pytest.mark.parametrize(
    "make",
    [
        se.thrust_v0.parallel_env,
        lambda: gymnasium.make(ID).unwrapped,
        lambda: gymnasium.make_vec(ID, 2),
        lambda: se.game("thrust").batch(2),
    ],
)
@pytest.mark.parametrize("seed", [None, 0])
def test_copies_deal_alike_only_after_a_seed(make, seed):
    (env := make()).reset(seed=seed)
    env.reset()
    first, *others = (each.reset()[0] for each in (copy.copy(env), copy.copy(env), env))
    assert [same(first, other) for other in others] == [seed is not None] * 2


@pytest.mark.parametrize("flags", ["truncations", "terminations"])
@pytest.mark.parametrize("agents", [1, 3])
def test_a_wrapper_may_end_the_game(flags, agents):
    env = se.hex_thrust_v0.env(players=3)
    for _ in range(2):
        env.reset(seed=0)
        setattr(env, flags, {agent: k < agents for k, agent in enumerate(env.agents)})
        left = []
        for agent in env.agent_iter():
            assert any(env.last()[2:4])
            env.step(None)
            left.append(agent)
        assert left == env.possible_agents


def test_pettingzoos_own_wrapper_ends_the_game():
    (env := TerminateIllegalWrapper(se.thrust_v0.env(illegal="raise"), -7)).reset(seed=0)
    env.step(121)
    assert sorted((env.last()[1], env.step(None))[0] for _ in env.agent_iter()) == [-7, 0]


def test_what_a_step_gave_stays_as_it_was():
    (env := se.thrust_v0.env()).reset(seed=0)
    kept = []
    for number, agent in enumerate(env.agent_iter()):
        seen, _, terminated, _, info = env.last()
        assert "mine" not in info and (terminated or not info["scores"].any())
        assert list(env.infos) == env.agents and env.infos[agent] is info
        assert terminated or not any(env.rewards.values())
        info["mine"] = info["scores"][0] = number
        kept.append((info, copy.deepcopy(info)))
        env.rewards[agent] += 1
        env.step(None if terminated else seen["action_mask"].argmax())
    assert all(same(*pair) for pair in kept)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_the_parallel_environment_passes_pettingzoos_tests(module):
    parallel_api_test(module.parallel_env(), 700)
    assert inspect.signature(module.parallel_env).parameters.keys() >= {"planes", "reward"}
    name = module.__name__.rpartition(".")[2]
    assert module.env().metadata["name"] == module.parallel_env().metadata["name"] == name


def test_each_info_of_the_parallel_environment_has_the_mask_also_after_a_pipe_or_a_copy():
    env = se.hex_thrust_v0.parallel_env(players=3, illegal="raise")
    seen, infos = env.reset(seed=0)
    while env.agents:
        piped = pickle.loads(pickle.dumps(infos))  # As in AgileRL's vector, which reads items().
        assert same(copy.deepcopy(infos), infos) and same(piped, infos)
        masks = {agent: dict(info.items())["action_mask"] for agent, info in piped.items()}
        assert same(masks, {agent: view["action_mask"] for agent, view in seen.items()})
        seen, *_, infos = env.step({agent: mask.argmax() for agent, mask in masks.items()})


@needs_registry
def test_the_parallel_environment_plays_the_same_game():
    parallel = pettingzoo.make("parallel", "sackson/thrust-v0", shaping=True)
    (turns := se.thrust_v0.env(shaping=True)).reset(seed=3)
    seen, infos = parallel.reset(seed=3)
    while parallel.agents:
        mover = turns.agent_selection
        assert same(seen[mover], turns.last()[0]) and infos[mover]["player"] == int(mover[-1])
        waiting = [view["action_mask"] for agent, view in seen.items() if agent != mover]
        assert np.flatnonzero(waiting).tolist() == [0]
        turns.step(action := seen[mover]["action_mask"].argmax())
        seen, *flags, infos = parallel.step(dict.fromkeys(seen, "ignored") | {mover: action})
        assert flags == [turns.rewards, turns.terminations, turns.truncations]
    assert parallel.plane_names == turns.plane_names
    assert parallel.step({}) == ({},) * 5
    parallel.reset()
    with pytest.raises(se.IllegalActionError, match="an action for player_0"):
        parallel.step({"player_1": 0})


@needs_registry
@pytest.mark.filterwarnings("ignore")
def test_passage_v1_scores_at_the_limit_and_v0_truncates():
    api_test(pettingzoo.make("aec", "sackson/passage-v1", max_rounds=9), 100)
    for version in (0, 1):
        envs = gymnasium.make_vec(
            f"sackson/Passage-v{version}", 20, opponent="random", max_rounds=90
        )
        seen, ends = envs.reset(seed=0)[0], []
        while len(ends) < 20:
            seen, *step, _ = envs.step(seen["action_mask"].argmax(axis=1))
            ends += [[part[i] for part in step] for i in np.flatnonzero(step[1] | step[2])]
        rewards, terminated, truncated = np.transpose(ends)
        assert (terminated.all() and np.mean(rewards != 0) > 0.4) if version else truncated.any()
    assert se.passage_v1.env(max_rounds=90).game == envs.game
    assert envs.game == se.game("passage", masters="blocking", max_rounds=90)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("version", "rulings"),
    [
        (0, {"at_limit": "truncate", "masters": "blocking", "skill_dice": "shared"}),
        (1, {"masters": "blocking", "skill_dice": "shared"}),
        (2, {}),
    ],
)
def test_each_version_of_passage_has_its_rulings(version, rulings):
    game, id = se.game("passage", variant="skill", **rulings), f"sackson/Passage-v{version}"
    assert getattr(se, f"passage_v{version}").env(variant="skill").game == game
    assert gymnasium.make(id, variant="skill").unwrapped.game == game
    assert gymnasium.make_vec(id, 2, variant="skill").game == game


def test_range_and_skill_dice_stand_in_a_dict_only_where_they_matter():
    assert se.game("thrust", range="column") is se.game("thrust") and not se.game("thrust").options
    assert se.game("passage", skill_dice="shared") is se.game("passage")
    assert se.game("hex_thrust", range=" Ahead").options == {"players": 6, "range": "ahead"}
    state = se.game("passage", at_limit="score", max_rounds=1).new(0)
    while not state.over:
        state.apply(state.legal_actions()[0])
    data = state.to_dict()
    assert (data["phase"], state.truncated) == ("limit", False) and "Scores" in str(state)
    with pytest.raises(se.InvalidPositionError, match="needs at_limit='truncate'"):
        se.load_state(data | {"phase": "truncated"})
    with pytest.raises(se.InvalidPositionError, match="needs at_limit='score'"):
        se.load_state(data | {"options": {"max_rounds": 1, "at_limit": "truncate"}})
