"""The AEC environments, and the rewards that all environments share."""

import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from helpers import every_combination, every_game, needs_registry, same, short, thrust
from pettingzoo import test as checks
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import sackson_envs as se


def make(name, **options):
    return getattr(se, f"{name}_v0").env(**options)


def play_out(env, seed=0):
    """Play at random to the end. Returns all that `last` gave, and each agent's return."""
    rng, seen, returns = random.Random(seed), [], dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = last = env.last()
        seen.append((agent, *last))
        returns[agent] += reward
        legal = np.flatnonzero(observation["action_mask"])
        env.step(None if terminated or truncated else rng.choice(legal))
    return seen, list(returns.values())


@every_combination
@pytest.mark.filterwarnings(
    "ignore::UserWarning"
)  # They also advise against dicts as observations.
def test_pettingzoos_own_checks(name, options):
    def env(**more):
        return make(name, **options, **more)

    checks.api_test(env(), num_cycles=100)
    checks.seed_test(env, num_cycles=50)
    checks.state_test(env(), turn_based_aec_to_parallel(env()))
    checks.render_test(env)


@needs_registry
@every_game
def test_it_is_registered_and_takes_max_cycles(name):
    env = pettingzoo.make("aec", f"sackson/{name}-v0", max_cycles=3)
    env.reset(seed=0)
    seen, returns = play_out(env)
    agents = [agent for agent, *_ in seen[: -env.max_num_agents]]
    assert 1 + sum(map(str.__ne__, agents, agents[1:])) == 3 * env.max_num_agents
    assert seen[-1][3:5] == (False, True)
    assert returns == pytest.approx([0] * len(returns))


@pytest.mark.parametrize(
    ("reward", "banked", "expected"),
    [
        ("margin", [28, 10, 20], [0.15, -0.15, 0]),
        ("score", [28, 10, 20], [30, 10, 20]),
        ("outcome", [28, 10, 20], [1, -0.5, -0.5]),
        ("outcome", [28, 30, 20], [0.5, 0.5, -1]),
        ("outcome", [28, 30, 30], [0, 0, 0]),
    ],
)
def test_each_agent_gets_its_own_reward_view_and_score_at_the_end(reward, banked, expected):
    env = make("hex_thrust", players=3, reward=reward)
    env.reset(options={"position": thrust("m1:0r", players=3, banked=banked).to_dict()})
    env.step(env.unwrapped.position.parse_action("advance"))
    seen, returns = play_out(env)
    assert returns == pytest.approx(expected)
    for agent, observation, _, terminated, truncated, info in seen:
        player = int(agent[-1])
        assert (terminated, truncated) == (True, False)
        assert same(observation, env.position.observe(player))
        assert info["score"] == info["scores"][player] == banked[player] + 2 * (player == 0)
    assert len(seen) == 3


def test_passage_margins_are_in_points_and_truncation_gives_nothing():
    endings = set()
    for seed in range(10):
        env = make("passage", players=3, **short("passage"))
        env.reset(seed=seed)
        returns, scores = play_out(env, seed)[1], env.position.scores()
        assert returns == [score or -max(scores) / 2 for score in scores]
        endings.add(env.position.truncated)
    assert endings == {True, False}


def shaping_so_far(state, reward):
    """The change in the standings since the start of a PASSAGE for two, on the reward's scale."""
    ends = se.Positions.of([state.start(), state]).array
    standings = [[se.kernels.evaluate(state.game.tables, end, p) for p in (0, 1)] for end in ends]
    gains = np.diff(standings, axis=0)[0]
    leads = gains - gains[::-1]
    return {"score": gains, "margin": leads, "outcome": leads / 10}[reward]


@every_game
@pytest.mark.parametrize("reward", ["margin", "outcome", "score"])
def test_shaping_pays_on_the_way_and_only_a_truncation_keeps_it(name, reward):
    truncated = []
    for seed in range(3):
        runs = []
        for shaping in (False, True):
            env = make(name, reward=reward, shaping=shaping, **short(name))
            env.reset(seed=seed)
            runs.append(play_out(env, seed))
        truncated.append(env.position.truncated)
        kept = shaping_so_far(env.position, reward) if truncated[-1] else 0
        assert runs[1][1] == pytest.approx(np.add(runs[0][1], kept), abs=1e-9)
        plain, shaped = ([last[2] for last in seen if not any(last[3:5])] for seen, _ in runs)
        assert not any(plain) and any(shaped)
    assert set(truncated) == {False, name == "passage"}


@pytest.mark.parametrize(
    ("name", "reward", "lowest"),
    [
        ("thrust", "margin", -3.96),
        ("hex_thrust", "margin", -2.64),
        ("passage", "margin", -625),
        ("thrust", "outcome", -1),
        ("thrust", "score", 0),
    ],
)
def test_an_illegal_action_forfeits(name, reward, lowest):
    env = make(name, reward=reward)
    env.reset(seed=0)
    with pytest.warns(se.IllegalActionWarning, match="not legal for player_0, who forfeits"):
        env.step(env.position.parse_action("stop"))
    seen, returns = play_out(env)
    assert returns == pytest.approx([lowest] + [0] * (len(returns) - 1))
    assert all(last[3] and not last[1]["action_mask"].any() for last in seen)


@pytest.mark.parametrize(
    ("illegal", "action"),
    [("raise", 121), *(("forfeit", bad) for bad in (None, 1.0, True, -1, 122, "b4L"))],
)
def test_a_refused_action_changes_nothing(illegal, action):
    env = make("thrust", illegal=illegal)
    env.reset(seed=0)
    before = env.last()
    with pytest.raises(se.IllegalActionError):
        env.step(action)
    assert same(env.last(), before)


def test_calls_out_of_order():
    env = make("thrust")
    for call in (lambda: env.step(0), env.last, env.state, lambda: env.observe("player_0")):
        with pytest.raises(se.OrderError, match="reset"):
            call()
    env.reset(options={"position": thrust("a9:0r")})
    env.step(env.position.parse_action("advance"))
    with pytest.raises(se.IllegalActionError, match="must step with None"):
        env.step(0)
    play_out(env)
    with pytest.raises(se.OrderError, match="game is over"):
        env.step(None)


def test_a_bad_start_leaves_the_running_game():
    env = make("thrust")
    env.reset(seed=0)
    before = env.position.to_dict()
    for position in (se.game("passage").new(0).to_dict(), thrust("a9:1r", phase="over"), {}):
        with pytest.raises(se.InvalidPositionError):
            env.reset(seed=1, options={"position": position})
    assert env.position.to_dict() == before


@every_game
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))]
)
def test_a_copy_goes_on_from_the_same_position(name, clone):
    env = make(name, shaping=True, **short(name))
    env.reset(seed=0)
    for _ in range(5):
        env.step(env.position.legal_actions()[0])
    twin = clone(env)
    assert same(play_out(twin), play_out(env))


def test_resets_without_a_seed_go_on_from_the_seeded_one():
    deals = []
    for env in (make("thrust"), make("thrust")):
        for seed in (5, None, None):
            env.reset(seed=seed)
            deals.append(str(env.position))
    assert deals[:3] == deals[3:] and len(set(deals)) == 3
    assert deals[0] == str(se.game("thrust").new(5))


def test_state_and_ansi():
    env = make("passage", render_mode="ansi")
    env.reset(seed=0)
    env.step(env.position.legal_actions()[0])
    assert same(env.state(), env.observe("player_0")["observation"])
    assert env.render() == str(env.position)


@pytest.mark.parametrize("action", [0, None])
def test_a_position_played_to_its_end_outside_step_is_reported(action):
    env = make("thrust")
    env.reset(options={"position": thrust("a9:0r")})
    env.position.apply("advance")
    with pytest.raises(se.OrderError, match="outside step"):
        env.step(action)
