"""The single and the vector Gymnasium environments."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from helpers import every_combination, every_game, first_legal, gymnasium_id, same, short, thrust

import sackson_envs as se
from sackson_envs.envs.vector import SeatVectorEnv


def single(name="thrust", **options):
    return gymnasium.make(gymnasium_id(name), **short(name, options))


def vector(name="thrust", n=4, **options):
    return gymnasium.make_vec(gymnasium_id(name), n, **short(name, options))


def some_legal(seen, rng):
    return (seen["action_mask"] * (1 + rng.random(seen["action_mask"].shape))).argmax(axis=-1)


@pytest.mark.parametrize("id", ["sackson/Thrust-v0", "sackson/HexThrust-v0", "sackson/Passage-v0"])
@pytest.mark.filterwarnings("ignore::sackson_envs.IllegalActionWarning")
def test_gymnasiums_own_check(id):
    check_env(gymnasium.make(id).unwrapped)
    assert type(gymnasium.make_vec(id, 2)) is SeatVectorEnv


def assert_same_as_sync(name, mode, steps, **options):
    """Gymnasium's own loop over single environments is the reference."""
    native = vector(name, 3, autoreset_mode=mode, **options)
    sync = vector(
        name, 3, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options
    )
    result = native.reset(seed=[5, 6, 9])
    assert same(result, sync.reset(seed=[5, 6, 9]))
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(steps):
        assert native.observation_space.contains(result[0])
        assert same(native.action_masks(), result[0]["action_mask"] == 1)
        assert same(native.action_masks(), np.array(sync.call("action_masks")))
        actions = some_legal(result[0], rng)
        result = native.step(actions)
        assert same(result, sync.step(actions))
        ended = result[2] | result[3]
        episodes += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            result = native.reset(options={"reset_mask": ended})
            assert same(result[0], sync.reset(options={"reset_mask": ended})[0])
    assert episodes >= 3


@every_game
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_the_vector_equals_single_environments_in_every_autoreset_mode(name, mode):
    assert_same_as_sync(name, mode, 100, shaping=True)


@every_combination
def test_the_vector_equals_single_environments_against_mixed_opponents(name, options):
    others = options.get("players", 2) - 1
    opponent = [first_legal, "random", "greedy", first_legal, se.bot("random")][:others]
    assert_same_as_sync(name, AutoresetMode.SAME_STEP, 70, opponent=opponent, **options)


def test_search_is_an_opponent():
    assert_same_as_sync("thrust", AutoresetMode.NEXT_STEP, 50, opponent="mcts:20")


@every_game
def test_results_do_not_depend_on_the_threads(name):
    runs = []
    for threads in (1, 2):
        envs, rng = vector(name, 130, threads=threads), np.random.default_rng(0)
        runs.append([envs.reset(seed=3)])
        for _ in range(30):
            runs[-1].append(envs.step(some_legal(runs[-1][-1][0], rng)))
    assert same(*runs)


def test_the_reward_is_the_learners_margin_and_reset_returns_its_turn():
    env, rng, seats = single("hex_thrust", players=3), np.random.default_rng(0), set()
    for seed in range(12):
        seen, info = env.reset(seed=seed)
        seat, over = info["seat"], False
        seats.add(seat)
        while not over:
            assert env.unwrapped.position.player == seat
            seen, reward, over, _, info = env.step(some_legal(seen, rng))
        scores = env.unwrapped.position.scores()
        assert info["scores"].tolist() == scores
        assert reward == pytest.approx((scores[seat] - (sum(scores) - scores[seat]) / 2) / 100)
    assert seats == {0, 1, 2}


def test_reset_deals_again_if_the_game_ends_before_the_learners_turn(monkeypatch):
    """Real deals almost never end so soon, so player 1 is dealt one piece, on b5."""
    rules = se.game("thrust").rules
    monkeypatch.setattr(rules, "board", rules.board.copy())
    rules.board["views"]["home"][0, 1] = 1 << 17
    assert (se.selfplay("thrust", "random", 200, seed=0).lengths <= 2).mean() > 0.1
    for opponent in ("random", first_legal):
        seeds, env = list(range(50)), single(seat=1, opponent=opponent)
        masks = vector(n=50, seat=1, opponent=opponent).reset(seed=seeds)[0]["action_mask"]
        assert masks.any(axis=1).all()
        assert same(masks, np.array([env.reset(seed=seed)[0]["action_mask"] for seed in seeds]))


@pytest.mark.parametrize("make", [single, vector])
def test_a_start_that_ends_before_the_learners_turn_is_refused(make):
    env = make(seat=1)
    env.reset(seed=0)
    masks = env.unwrapped.action_masks()
    with pytest.raises(se.InvalidPositionError, match="ended before the learner's first turn"):
        env.reset(options={"position": thrust("a9:0r").to_dict()})
    assert same(env.unwrapped.action_masks(), masks)


def test_a_function_opponent_is_called_once_for_each_round_of_replies():
    sizes = []

    def opponent(observations, masks):
        assert observations.shape == (len(masks), 10, 4, 17) and observations.dtype == np.float32
        sizes.append(len(masks))
        return masks.argmax(axis=1)

    vector(n=200, opponent=opponent, seat=1).reset(seed=0)
    assert sizes[0] == 200 and len(sizes) < 8 and sizes == sorted(sizes, reverse=True)


def test_a_list_of_opponents_is_in_the_order_of_the_seats():
    class Witness:
        def __init__(self):
            self.seats = set()

        def act(self, state):
            self.seats.add(state.player)
            return state.legal_actions()[0]

    for make in (single, vector):
        witnesses = [Witness(), Witness()]
        env = make("passage", players=3, seat=1, opponent=witnesses)
        env.step(some_legal(env.reset(seed=0)[0], np.random.default_rng(0)))
        assert [witness.seats for witness in witnesses] == [{0}, {2}]


@pytest.mark.parametrize("make", [single, vector])
def test_the_opponent_can_be_replaced(make):
    env, other = make(opponent="random", seat=1), make(opponent=first_legal, seat=1)
    env.reset(seed=0)
    env.unwrapped.opponent = first_legal
    assert same(env.reset(seed=1), other.reset(seed=1))
    with pytest.raises(se.InvalidOptionError, match="a list of 1"):
        env.unwrapped.set_opponent(["random", "random"])
    assert env.unwrapped.opponent is first_legal


@pytest.mark.parametrize("make", [single, vector])
def test_the_error_of_an_opponent_that_gets_other_planes_names_as_bot(make):
    def broken(planes, masks):
        raise ValueError("The shapes do not fit.")

    def notes(opponent, **views):
        with pytest.raises(ValueError, match="do not fit") as caught:
            make(seat=1, opponent=opponent, **views).reset(seed=0)
        return getattr(caught.value, "__notes__", [])

    [note] = notes(broken, planes="raw")
    assert "broken gets float32 planes of shape (10, 4, 17)" in note and "se.as_bot(" in note
    assert notes(broken) == notes(se.as_bot(broken, planes="raw"), planes="raw") == []


@pytest.mark.parametrize("make", [single, vector])
@pytest.mark.parametrize("answer", [121, -1, 0.5])
def test_a_step_is_undone_if_the_opponent_is_at_fault(make, answer):
    env, twin = make("thrust", seat=0, opponent="random"), make("thrust", seat=0, opponent="random")
    twin.reset(seed=0)
    actions = env.reset(seed=0)[0]["action_mask"].argmax(axis=-1)
    env.unwrapped.opponent = lambda observations, masks: np.full(len(masks), answer)
    with pytest.raises(se.IllegalActionError, match="The bot <lambda> is at fault"):
        env.step(actions)
    env.unwrapped.opponent = "random"
    assert same(env.step(actions), twin.step(actions))


def test_an_illegal_answer_in_a_later_round_names_its_game_and_undoes_all_rounds():
    answers, faults = [], []

    def opponent(planes, masks):
        answers.append(masks.argmax(axis=1))
        if faults and len(answers) == 2:
            answers[-1][[5, 9]] = masks[[5, 9]].argmin(axis=1)
        return answers[-1]

    env, twin = (vector("passage", 200, seat=0, opponent=opponent, shaping=True) for _ in range(2))
    twin.reset(seed=0)
    actions = env.reset(seed=0)[0]["action_mask"].argmax(axis=1)
    for _ in range(6):
        twin.step(actions)
        actions = env.step(actions)[0]["action_mask"].argmax(axis=1)
    answers.clear()
    faults.append(True)
    with pytest.raises(se.IllegalActionError, match=r"opponent is at fault. Game \d+, action"):
        env.step(actions)
    assert len(answers) == 2 and same(env.step(actions), twin.step(actions))


def test_illegal_actions():
    env, envs, strict = single(), vector(n=2), vector(n=2, illegal="raise")
    env.reset(seed=0)
    with pytest.warns(se.IllegalActionWarning):
        assert env.step(121)[1:4] == (pytest.approx(-3.96), True, False)
    with pytest.raises(se.OrderError, match="episode is over"):
        env.step(0)
    strict.reset(seed=0)
    masks = envs.reset(seed=0)[0]["action_mask"]
    actions = [masks[0].argmax(), 121]
    with pytest.warns(se.IllegalActionWarning, match="Game 1"):
        seen, rewards, terminated, *_ = envs.step(actions)
    assert (rewards.tolist(), terminated.tolist()) == ([0, pytest.approx(-3.96)], [False, True])
    seen = envs.step([seen["action_mask"][0].argmax(), -1])[0]  # Ignored on the reset step.
    assert seen["action_mask"][1].any()
    with pytest.raises(se.IllegalActionError, match="Game 1, action 121"):
        strict.step(actions)
    assert same(strict.action_masks(), masks == 1)


def test_calls_out_of_order():
    for env, action in ((single().unwrapped, 0), (vector(n=1), [0])):
        with pytest.raises(se.OrderError, match="reset"):
            env.step(action)
    envs = vector(n=1, autoreset_mode="Disabled")
    envs.reset(options={"position": thrust("a9:0r")})
    envs.step([120])
    with pytest.raises(se.OrderError, match="autoreset is disabled"):
        envs.step([120])


@every_game
def test_statistics_and_flatten_wrappers(name):
    rng, wrappers = np.random.default_rng(0), gymnasium.wrappers
    for family, env in ((wrappers, single(name)), (wrappers.vector, vector(name))):
        env = family.FlattenObservation(family.RecordEpisodeStatistics(env))
        env.reset(seed=0)
        info, steps = {}, 0
        while "episode" not in info:
            seen, reward, *_, info = env.step(
                some_legal({"action_mask": env.unwrapped.action_masks()}, rng)
            )
            steps += 1
        assert env.observation_space.contains(seen)
        assert same(info["episode"]["r"], reward) and np.max(info["episode"]["l"]) == steps


@pytest.mark.parametrize("context", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_async_vector_env_after_threads_were_used(context):
    native = vector(n=256, threads=2)
    seen = native.reset(seed=list(range(256)))[0]
    actions = seen["action_mask"].argmax(axis=1)
    expected = native.step(actions)[0]["observation"][:2]
    workers = gymnasium.vector.AsyncVectorEnv(
        [lambda: gymnasium.make("sackson_envs:sackson/Thrust-v0")] * 2, context=context
    )
    workers.reset(seed=0)
    assert same(workers.step(actions[:2])[0]["observation"], expected)
    workers.close()


@pytest.mark.parametrize("make", [single, vector])
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))]
)
def test_a_copy_goes_on_from_the_same_games(make, clone):
    env = make("passage", shaping=True, edges=4).unwrapped
    seen = env.reset(seed=0)[0]
    twin = clone(env)
    for _ in range(8):
        actions = seen["action_mask"].argmax(axis=-1)
        seen = (result := env.step(actions))[0]
        assert same(result, twin.step(actions))
