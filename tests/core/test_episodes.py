"""`batch.ended()`, resets of some games, and `starts`."""

import pickle

import gymnasium
import numpy as np
import pytest
from helpers import every_game, random_game, same, short

import sackson_envs as se

THRUST = se.game("thrust")


def endgames(count, before_the_end=12):
    games = ([state.copy() for state in random_game(THRUST, seed)] for seed in range(count))
    return [states[-before_the_end] for states in games]


@every_game
def test_ended_has_the_last_positions_scores_and_lengths(name):
    batch = se.game(name, **short(name)).batch(5, seed=0)
    batch.reset()
    states, count = [batch.state(i) for i in range(5)], 0
    assert len(batch.ended().games) == 0
    while count < 8:
        step = batch.step(actions := batch.random_actions())
        for state, action in zip(states, actions, strict=True):
            state.apply(action)
        games = np.flatnonzero(step.terminated | step.truncated)
        if len(games):
            batch.observe()
            batch = pickle.loads(pickle.dumps(batch))
        ended = batch.ended()
        assert ended.games.tolist() == games.tolist()
        assert ended.forfeits.tolist() == [False] * len(games)
        for i, scores, length, last in zip(*ended, strict=True):
            assert (scores.tolist(), length) == (states[i].scores(), len(states[i].moves))
            assert last.over and last.to_dict() == states[i].to_dict()
            states[i], count = batch.state(i), count + 1
    batch.reset()
    assert ended.scores.shape[1:] == (batch.game.num_players,) and not len(batch.ended().games)


def test_a_forfeit_ends_in_the_position_where_it_happened():
    (batch := THRUST.batch(2, seed=0)).reset()
    batch.step(batch.random_actions())
    batch.set_state(1, start := THRUST.new(5))
    with pytest.warns(se.IllegalActionWarning):
        batch.step([batch.random_actions()[0], 121])
    games, _, lengths, positions = ended = batch.ended()
    assert ended.forfeits.tolist() == [True]
    assert (games.tolist(), lengths.tolist(), positions.keys().tolist()) == (
        [1],
        [1],
        [start.key()],
    )


def test_a_mask_resets_only_its_games_as_a_fresh_batch_would():
    batch, twin, fresh = (THRUST.batch(4, seed=seed) for seed in (0, 0, 7))
    for each in (batch, twin):
        each.reset()
        for _ in range(5):
            each.step(each.random_actions())
    mask = np.array([True, False, False, True])
    steps = batch.reset(seed=7, mask=mask), twin.observe(), fresh.reset()
    for _ in range(100):
        assert same([part[~mask] for part in steps[0]], [part[~mask] for part in steps[1]])
        assert same([part[mask] for part in steps[0]], [part[mask] for part in steps[2]])
        steps = [each.step(each.random_actions()) for each in (batch, twin, fresh)]
    starts, before = endgames(2), batch.positions().keys()
    batch.reset(positions=starts, mask=mask.tolist())
    assert batch.positions().keys().tolist() == [starts[0].key(), *before[1:3], starts[1].key()]


@pytest.mark.parametrize("mask", [[0, 1], [True], "all", [[True, False]]])
def test_a_bad_mask_is_named(mask):
    with pytest.raises(se.InvalidOptionError, match="mask must be a boolean array"):
        THRUST.batch(2).reset(mask=mask)
    with pytest.raises(se.OrderError, match="no games yet"):
        THRUST.batch(2).reset(mask=[True, False])


def test_every_game_of_a_batch_is_drawn_from_the_starts():
    starts = endgames(3)
    keys, drawn = [state.key() for state in starts], []
    batch = THRUST.batch(50, seed=0, starts=[starts[0], starts[1].to_dict(), starts[2]])
    batch.reset()
    batch = pickle.loads(pickle.dumps(batch))
    while len(drawn) < 900:
        batch.step(batch.random_actions())
        drawn += batch.positions().keys()[batch.ended().games].tolist()
    assert set(drawn) == set(keys)
    assert all(drawn.count(key) / len(drawn) == pytest.approx(1 / 3, abs=0.06) for key in keys)


def test_a_large_pool_is_drawn_from_end_to_end():
    pool = THRUST.deal(200_000, seed=1)
    (batch := THRUST.batch(400, seed=0, starts=pool)).reset()
    places = np.flatnonzero(np.isin(pool.keys(), batch.positions().keys()))
    assert len(places) > 390 and np.ptp(places) > 190_000 and len(set(places % 3)) == 3


def test_every_environment_draws_from_the_starts():
    pool = se.Positions.of(endgames(3))
    keys = set(pool.keys().tolist())
    aec, single = se.thrust_v0.env(starts=pool), gymnasium.make("sackson/Thrust-v0", starts=pool)
    for env in (aec, single.unwrapped):
        env.reset(seed=0)
        assert {(env.reset(), env.position.key())[1] for _ in range(30)} == keys
    assert single.unwrapped.seat == single.unwrapped.position.player
    envs = gymnasium.make_vec("sackson/Thrust-v0", 8, starts=pool, autoreset_mode="same_step")
    seen, drawn = envs.reset(seed=0)[0], set()
    for _ in range(40):
        seen, _, terminated, *_ = envs.step(seen["action_mask"].argmax(axis=1))
        drawn |= {envs.state(i).key() for i in np.flatnonzero(terminated)}
    assert drawn == keys


def test_a_start_that_ends_before_the_learners_turn_is_drawn_again_but_not_for_ever():
    lost = next(s for s in endgames(40, 2) if len(s.legal_actions()) == 1 and s.player == 0)
    good = next(state for state in endgames(9) if state.player == 1)
    options = {"id": "sackson/Thrust-v0", "seat": 1, "opponent": "random"}
    envs = gymnasium.make_vec(num_envs=20, starts=[lost, good], **options)
    envs.reset(seed=0)
    assert {envs.state(i).key() for i in range(20)} == {good.key()}
    for make in (gymnasium.make, gymnasium.make_vec):
        with pytest.raises(se.InvalidPositionError, match="before the learner's first turn"):
            make(starts=[lost], **options).reset(seed=0)


@pytest.mark.parametrize(
    ("starts", "words"),
    [
        ([], "at least one"),
        ([THRUST.new(0), se.game("thrust", range="ahead").new(0)], "Game 1: .*ahead"),
        ([list(random_game(THRUST, 0))[-1]], "is over"),
        (se.game("passage").deal(2), "are of game..passage"),
        (7, "A position is a dict"),
    ],
)
def test_bad_starts_are_named(starts, words):
    for make in (se.thrust_v0.env, lambda starts: THRUST.batch(1, starts=starts)):
        with pytest.raises(se.InvalidPositionError, match=words):
            make(starts=starts)
