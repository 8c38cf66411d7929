import copy
import pickle
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pyspiel
import pytest
from helpers import every_combination, every_game, short, vectors
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import evaluate_bots, mcts, minimax
from open_spiel.python.bots.uniform_random import UniformRandomBot

import sackson_envs as se
import sackson_envs.interop.openspiel


def load(name, **params):
    return pyspiel.load_game(f"sackson_{name}", params)


def settle(state, rng):
    """Play chance until it is a player's turn."""
    while state.is_chance_node():
        outcomes, weights = zip(*state.chance_outcomes(), strict=True)
        state.apply_action(rng.choices(outcomes, weights)[0])
    return state


def choose(state, text):
    state.apply_action(state.string_to_action(text))


def deal(game, start):
    """Steer the chance nodes to a position's dict."""
    state = game.new_initial_state()
    letters = iter([*"".join(start.get("discs", [])), "".join(start.get("dice", ""))[:3]])
    for bag in game.game.rules.bags():
        for place in bag.places:
            item = start["pieces"][place][1] if "pieces" in start else next(letters)
            choose(state, f"{place}: {item}")
    return state


@every_game
def test_random_sim_test_passes_with_default_options(name):
    pyspiel.random_sim_test(load(name), num_sims=1, serialize=True, verbose=False)


@every_combination
def test_random_sim_test_passes_with_every_option(name, options):
    brief = {"max_rounds": 1} if name == "passage" else {}
    pyspiel.random_sim_test(load(name, **options, **brief), 1, serialize=True, verbose=False)


@pytest.mark.parametrize("reward", ["outcome", "score"])
def test_random_sim_test_passes_with_the_other_rewards(reward):
    game = load("thrust", reward=reward)
    assert (game.get_type().utility == pyspiel.GameType.Utility.ZERO_SUM) == (reward != "score")
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


@every_game
def test_the_python_mcts_bot_plays(name):
    game, rng = load(name, **short(name)), np.random.RandomState(0)
    searcher = mcts.MCTSBot(game, 2, 4, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)
    others = [UniformRandomBot(player, rng) for player in range(1, game.num_players())]
    state = game.new_initial_state()
    returns = evaluate_bots.evaluate_bots(state, [searcher, *others], rng)
    assert state.position.over
    assert sum(returns) == pytest.approx(0)


@every_combination
def test_a_game_of_the_core_plays_the_same_here(name, options):
    game, rng = load(name, **short(name, options)), random.Random(1)
    ours = game.game.new(seed=3)
    state = deal(game, ours.to_dict())
    while not ours.over:
        assert state.current_player() == ours.player
        assert state.legal_actions() == ours.legal_actions()
        action = rng.choice(ours.legal_actions())
        assert state.action_to_string(action) == ours.action_name(action)
        state.apply_action(action)
        ours.apply(action)
        if dice := ours.moves[-1][1]:
            assert state.chance_outcomes() == [(throw, 1 / 216) for throw in range(216)]
            choose(state, f"dice: {dice}")
    assert state.is_terminal()
    assert se.Record.of(state.position) == se.Record.of(ours)
    scores = np.array(ours.scores())
    leads = scores - (scores.sum() - scores) / (len(scores) - 1)
    assert state.returns() == pytest.approx(leads / (1 if name == "passage" else 100))
    for player in range(game.num_players()):
        planes = np.reshape(state.observation_tensor(player), game.observation_tensor_shape())
        assert np.array_equal(planes.transpose(1, 2, 0), ours.observe(player)["observation"])


def test_every_opening_of_the_vectors_can_be_dealt():
    starts = [se.load_state(game["start"]).to_dict() for game in vectors("games")]
    assert len(starts) > 30
    for start in starts:
        assert deal(load(start["game"], **start["options"]), start).position.to_dict() == start


def test_the_deal_draws_without_replacement():
    state = load("thrust").new_initial_state()
    assert state.chance_outcomes() == [(0, 1 / 3), (1, 1 / 3), (2, 1 / 3)]
    state.apply_action(0)
    assert state.chance_outcomes() == [(0, 5 / 17), (1, 6 / 17), (2, 6 / 17)]
    for _ in range(5):
        state.apply_action(0)
    assert state.chance_outcomes() == [(1, 0.5), (2, 0.5)]


def test_the_chance_nodes_deal_as_the_core_does():
    """How often the two pieces that stay in the bag have one colour: 5 in 17."""
    game, rng, deals = load("thrust"), random.Random(0), 600

    def alike(state):
        pieces = Counter(state.to_dict()["pieces"].values())
        return sum(count == 4 for count in pieces.values()) / 2

    here = [alike(settle(game.new_initial_state(), rng).position) for _ in range(deals)]
    core = [alike(game.game.new(seed)) for seed in range(deals)]
    assert [np.mean(here), np.mean(core)] == pytest.approx([5 / 17] * 2, abs=0.05)


def test_options_are_parameters():
    game = pyspiel.load_game("sackson_passage(players=3,board=triangle)")
    assert game.game == se.game("passage", players=3, board="triangle")
    assert game.num_players() == 3
    assert pyspiel.load_game(str(game)).game == game.game
    assert load("passage", players=3, edges=2).game.options["edges"] == 2


@pytest.mark.parametrize(
    ("params", "cause"),
    [({"players": 0}, "players"), ({"edges": 5}, "edges"), ({"reward": "x"}, "reward")],
)
def test_a_bad_parameter_is_named(params, cause):
    with pytest.raises(se.InvalidOptionError, match=cause):
        load("passage", **params)


def test_an_illegal_action_or_outcome_changes_nothing():
    state, rng = load("passage").new_initial_state(), random.Random(0)
    seen = set()
    for _ in range(70):
        before = str(state), state.history()
        unused = min(set(range(217)) - set(state.legal_actions()))
        for action in (-7, unused, 10**6):
            with pytest.raises(se.IllegalActionError):
                state.apply_action(action)
        assert (str(state), state.history()) == before
        seen.add((state.is_chance_node(), state.position is None))
        state.apply_action(rng.choice(state.legal_actions()))
    assert len(seen) == 3


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda s: s.clone(), lambda s: pickle.loads(pickle.dumps(s))]
)
def test_copies_are_independent(duplicate):
    state = settle(load("passage", players=3).new_initial_state(), random.Random(0))
    before, twin = str(state), duplicate(state)
    assert (str(twin), twin.history()) == (before, state.history())
    twin.apply_action(twin.legal_actions()[0])
    assert str(state) == before != str(twin)


def test_a_pickled_game_loads_in_a_fresh_process():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).game)"
    data = pickle.dumps(load("hex_thrust", players=4))
    done = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True, check=True)
    assert done.stdout.decode().strip() == "game('hex_thrust', players=4)"


def test_the_rl_environment_plays_a_game():
    env = rl_environment.Environment("sackson_thrust")
    step = env.reset()
    while not step.last():
        seen = step.observations
        assert len(seen["info_state"][0]) == np.prod(se.game("thrust").observation_shape)
        step = env.step([seen["legal_actions"][seen["current_player"]][0]])
    assert step.rewards == env.get_state.returns()


def test_raw_planes_are_a_parameter():
    game = pyspiel.load_game("sackson_passage(planes=raw,at_limit=score,max_rounds=3)")
    state = game.new_initial_state()
    while not state.is_terminal():
        state.apply_action(state.legal_actions()[0])
    planes = state.position.observe(1, planes="raw", channels_first=True)["observation"]
    assert np.array_equal(state.observation_tensor(1), planes.ravel())
    assert state.position.to_dict()["phase"] == "limit"


def test_the_limits_are_those_that_the_docs_state():
    state = settle((game := load("thrust")).new_initial_state(), random.Random(0))
    with pytest.raises((AttributeError, ValueError), match=r"chance_mode|Deterministic"):
        minimax.alpha_beta_search(game, state, lambda _: 0, 2)
    action = minimax.expectiminimax(state, 2, lambda _: 0, 0)[1]
    assert action in state.legal_actions()
    with pytest.raises(pyspiel.SpielError, match="UndoAction"):
        state.child(action).undo_action(0, action)
