import pickle
from copy import copy, deepcopy

import numpy as np
import pytest
from helpers import every_combination, every_game, same, short, thrust

import sackson_envs as se
from sackson_envs.envs.aec import TurnEnv


def run(batch, steps=40):
    return [batch.reset(), *(batch.step(batch.random_actions()) for _ in range(steps))]


@every_combination
def test_state_aec_and_batch_agree(name, options):
    options, payoff = short(name, options), {"shaping": True, "reward": "outcome"}
    batch = se.game(name, **options).batch(3, seed=0, **payoff)
    step, ended = batch.reset(), 0
    envs, states = [TurnEnv(name, **options, **payoff) for _ in range(3)], [None] * 3
    while ended < 5:
        actions = batch.random_actions()
        for i, env in enumerate(envs):
            if states[i] is None or states[i].over:
                states[i] = batch.state(i)
                env.reset(options={"position": states[i]})
            shown = {"observation": step.observation[i], "action_mask": step.action_mask[i]}
            assert same(shown, states[i].observe()) and same(shown, env.last()[0])
            assert step.player[i] == states[i].player
            states[i].apply(actions[i])
            env.step(actions[i])
        step = batch.step(actions)
        for i, (env, state) in enumerate(zip(envs, states, strict=True)):
            assert same(step.rewards[i], np.float32(list(env.rewards.values())))
            assert step.truncated[i] == state.truncated
            assert step.terminated[i] == (state.over and not state.truncated)
            ended += state.over


@every_game
def test_results_do_not_depend_on_the_threads(name):
    game = se.game(name, **short(name))
    one, two, five = (run(game.batch(333, 7, threads, np.uint8), 60) for threads in (1, 2, 5))
    assert same(one, two) and same(one, five)


@every_game
def test_bytes_are_the_floats_times_255(name):
    floats, bytes_ = (run(se.game(name).batch(4, 0, dtype=t)) for t in (np.float32, np.uint8))
    for a, b in zip(floats, bytes_, strict=True):
        assert b.observation.dtype == np.uint8
        np.testing.assert_allclose(a.observation * 255, b.observation, atol=1e-4)


def test_arrays_are_fresh_unless_the_user_opts_out():
    fresh, reused = (run(se.game("thrust").batch(4, 0, copy=new), 2) for new in (True, False))
    assert not any(map(np.shares_memory, fresh[1], fresh[2]))
    assert all(map(np.shares_memory, reused[1], reused[2]))
    assert same(fresh[2], reused[2])


def address(array):
    return array.__array_interface__["data"][0]


def test_large_arrays_that_were_dropped_are_used_again():
    batch = se.game("hex_thrust").batch(1300, 0)
    step, used = batch.reset(), set()
    for _ in range(10):
        step = batch.step(batch.random_actions())
        used |= {address(step.observation), address(step.action_mask)}
        assert not step.observation.flags.owndata
    assert len(used) == 4


@pytest.mark.parametrize(
    "keep",
    [
        lambda array: array,
        lambda array: array[5:7][1].T,
        lambda array: array.reshape(-1).view(np.uint8)[::3],
        memoryview,
        np.from_dlpack,
    ],
)
def test_any_view_of_a_large_array_keeps_it_as_it_was(keep):
    batch = se.game("hex_thrust").batch(50, 0)
    batch.reset()
    kept, copies = [], []
    for _ in range(12):
        kept.append(keep(batch.step(batch.random_actions()).observation))
        copies.append(np.array(kept[-1]))
        batch.step(batch.random_actions())
    assert all(map(np.array_equal, kept, copies))


def test_a_pickle_leaves_out_the_memory_that_waits_to_be_used_again():
    batch = se.game("hex_thrust").batch(50, 0)
    step = batch.reset()
    assert len(pickle.dumps(batch)) < step.observation.nbytes / 10


def test_a_finished_game_is_dealt_anew_in_the_same_step():
    last_move = thrust("a9:0r")
    batch = last_move.game.batch(2, seed=0)
    batch.reset(positions=[last_move, last_move.game.new(0).to_dict()])
    step = batch.step(batch.random_actions())
    assert step.terminated.tolist() == [True, False]
    assert step.rewards == pytest.approx(np.array([[0.15, -0.15], [0, 0]]))
    assert len(batch.state(0).to_dict()["pieces"]) == 32
    assert same(step.observation[0], batch.state(0).observe()["observation"])


def test_positions_are_copied_in_and_out():
    game = se.game("passage")
    batch, state = game.batch(3, seed=0), game.new(9)
    batch.reset()
    batch.set_state(-1, state)
    batch.state(2).apply("master d4")
    assert same(batch.observe().observation[2], state.observe()["observation"])
    for _ in range(20):
        actions = batch.random_actions()
        batch.step(actions)
        state.apply(actions[2])
    assert batch.state(2).to_dict() == state.to_dict()
    with pytest.raises(se.InvalidOptionError, match="from -3 to 2"):
        batch.state(3)
    with pytest.raises(se.InvalidPositionError, match="Game 1: The position is one of"):
        batch.reset(positions=[game.new(0), se.game("thrust").new(0), game.new(0)])
    assert batch.state(0).to_dict() != game.new(0).to_dict()


def test_under_raise_an_illegal_action_is_named_and_no_game_moves():
    batch = se.game("thrust").batch(300, 0, illegal="raise")
    before, actions = batch.reset(), batch.random_actions()
    actions[200] = 121
    with pytest.raises(se.IllegalActionError, match="Game 200, action 121: stop is not legal"):
        batch.step(actions)
    assert same(batch.observe(), before)


def test_under_forfeit_only_the_offending_game_ends():
    batch = se.game("thrust").batch(3, 0)
    batch.reset()
    actions = batch.random_actions()
    actions[1] = 121
    with pytest.warns(se.IllegalActionWarning, match="Game 1: action 121"):
        step = batch.step(actions)
    assert step.terminated.tolist() == [False, True, False]
    assert step.rewards[1] == pytest.approx([-3.96, 0])


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([0, 1], r"shape \(3,\)"),
        (np.zeros((3, 1), int), r"shape \(3,\)"),
        (None, r"shape \(3,\)"),
        (np.zeros(3), "Game 0: .* not 0.0"),
        (np.zeros(3, bool), "not False"),
        ([0, True, 0], "Game 1: .* not True"),
        (np.array([0, 0, -1]), "Game 2: .* not -1"),
        (np.array([0, 2**64 - 1, 0], np.uint64), "Game 1: .* not 18446744073709551615"),
        ([0, 0, 10**30], "Game 2"),
        ([0, [1], 2], "not an array of integers"),
    ],
)
def test_what_is_not_an_array_of_actions(actions, message):
    batch = se.game("thrust").batch(3, 0)
    before = batch.reset()
    with pytest.raises(se.IllegalActionError, match=message):
        batch.step(actions)
    assert same(batch.observe(), before)


@pytest.mark.parametrize(
    "form", [list, lambda a: a.astype(">i2"), lambda a: np.repeat(a, 2)[::2], lambda a: a.tolist()]
)
def test_actions_of_any_integer_type_and_stride(form):
    batch, twin = (se.game("thrust").batch(3, 0, illegal="raise") for _ in range(2))
    batch.reset()
    twin.reset()
    actions = batch.random_actions()
    assert same(batch.step(form(actions)), twin.step(actions))


def test_a_batch_must_be_reset_first():
    batch = se.game("thrust").batch(1)
    for call in (lambda: batch.step([0]), batch.random_actions, lambda: batch.state(0)):
        with pytest.raises(se.OrderError, match="reset"):
            call()


@pytest.mark.parametrize("clone", [copy, deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_goes_on_from_the_same_games(clone):
    batch = se.game("passage").batch(200, 0, threads=2, copy=False, shaping=True)
    run(batch, 5)
    twin = clone(batch)
    for _ in range(20):
        assert same(batch.step(batch.random_actions()), twin.step(twin.random_actions()))


def test_reshaping_reused_arrays_in_place_does_not_reach_compiled_code():
    batch, twin = (se.game("thrust").batch(5, 0, copy=each) for each in (False, True))
    for array in batch.reset():
        array.shape = (1, 1, -1)
    twin.reset()
    found, expected = (each.step(each.random_actions()) for each in (batch, twin))
    assert same([each.ravel() for each in found], [each.ravel() for each in expected])


def test_a_batch_unpickled_from_read_only_memory_steps():
    batch, buffers = se.game("thrust").batch(2, 0), []
    batch.reset()
    data = pickle.dumps(batch, protocol=5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])
    assert same(batch.step(batch.random_actions()), twin.step(twin.random_actions()))


def test_shaping_does_not_reuse_what_it_worked_out_for_the_same_pegs_among_other_discs():
    game = se.game("passage")
    used, fresh = (game.batch(64, 0, shaping=True, reward="score") for _ in range(2))
    used.reset()
    for _ in range(40):
        used.step(used.random_actions())
    changes = [
        {"discs": game.new(i).to_dict()["discs"], "phase": "master", "at": None} for i in range(64)
    ]
    moved = [used.state(i).to_dict() | change for i, change in enumerate(changes)]
    for batch in (used, fresh):
        batch.reset(1, moved)
    actions = used.random_actions()
    paid = used.step(actions).rewards
    assert paid.any() and np.array_equal(paid, fresh.step(actions).rewards)
