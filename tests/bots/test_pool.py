import copy
import pickle

import gymnasium
import numpy as np
import pytest

import sackson_envs as se

THRUST = se.game("thrust")


def first_legal(planes, masks):
    return masks.argmax(axis=1)


def last_legal(planes, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def vector(opponent, count=64, name="Thrust-v0", **options):
    return gymnasium.make_vec(f"sackson/{name}", count, opponent=opponent, **options)


def steps(envs, count, seed=0):
    """Yield the infos, the ends and the rewards of a reset and of some steps."""
    seen, infos = envs.reset(seed=seed)
    yield infos, np.zeros(envs.num_envs, bool), np.zeros(envs.num_envs)
    for _ in range(count):
        seen, rewards, terminated, truncated, infos = envs.step(first_legal(0, seen["action_mask"]))
        yield infos, terminated | truncated, rewards


def test_the_members_shares_over_ten_thousand_games_fit_the_weights():
    pool = se.Pool(["random", "greedy", se.Pool(["random", "greedy"]), "random"], [5, 3, 2, 0])
    infos = vector(pool, 10_000, "HexThrust-v0", planes="raw", dtype=np.uint8).reset(seed=0)[1]
    met = infos["opponents"]
    assert np.array_equal(met == -1, infos["seat"][:, None] == np.arange(6))
    for seat in met.T:
        shares = np.bincount(seat[seat >= 0], minlength=4) / (seat >= 0).sum()
        assert shares == pytest.approx([0.5, 0.3, 0.2, 0], abs=0.018) and shares[3] == 0
    both = (met[:, :2] >= 0).all(axis=1)
    assert abs(np.corrcoef(met[both, :2].T)[0, 1]) < 0.04
    assert pool.names == ["random", "greedy", "pool", "random#4"]


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_a_member_plays_its_whole_game_whatever_happens_to_the_pool(mode):
    asked = []

    def member(number):
        def act(positions):
            asked.append((number, set(positions.keys().tolist())))
            return positions.action_mask().argmax(axis=1)

        return se.as_bot(act, takes="positions")

    pool = se.Pool({"a": member(0), "b": member(1)})
    envs, before, was_over, met = vector(pool, autoreset_mode=mode), None, None, []
    for step, (infos, over, _) in enumerate(steps(envs, 90)):
        now = infos["opponents"].max(axis=1)
        if before is not None:
            final = infos.get("final_info", infos)["opponents"].max(axis=1)
            same_game = ~was_over if mode == "next_step" else np.ones(64, bool)
            assert np.array_equal(np.where(over, final, now)[same_game], before[same_game])
            assert {number for number, _ in asked} <= {*before, *now}
        if step == 10:
            pool.add("c", member(2))
            pool.weights = [0, 0, 1]
        before, was_over = now, over
        met.append(set(now)), asked.clear()
    assert met[0] == met[12] == {0, 1} and met[-1] == {2}


def test_each_game_is_played_by_the_member_that_its_info_names():
    members = [first_legal, "trained", last_legal]
    found = [*steps(vector(se.Pool(members), seat=1), 12)]
    for place, member in enumerate(members):
        its = found[0][0]["opponents"][:, 0] == place
        alone = [*steps(vector(member, seat=1), 12)]
        assert its.sum() > 10 and "opponents" not in alone[0][0]
        assert np.array_equal(found[-1][0]["action_mask"][its], alone[-1][0]["action_mask"][its])
        assert not np.array_equal(found[-1][0]["action_mask"], alone[-1][0]["action_mask"])


def test_a_function_is_called_once_a_round_with_only_its_own_games():
    rows = []

    def counted(planes, masks):
        rows.append(len(masks))
        return first_legal(planes, masks)

    pool = se.Pool([counted, "greedy"])
    pool.seated_bots().bots[1].act_in_positions = None  # Compiled code plays it.
    infos = vector(pool, 200, seat=1).reset(seed=0)[1]
    assert rows[0] == np.count_nonzero(infos["opponents"] == 0) and 60 < rows[0] < 140
    assert rows == sorted(rows, reverse=True) and len(rows) < 10


def test_single_environments_threads_and_copies_meet_the_same_members():
    pool = se.Pool(["random", "sampled", first_legal])
    envs, single = vector(pool, 130, threads=2), gymnasium.make("sackson/Thrust-v0", opponent=pool)
    whole = [*steps(envs, 50, seed=list(range(130)))]
    alone = [*steps(vector(pool, 130, threads=1), 50, seed=list(range(130)))]
    assert all(np.array_equal(a[2], b[2]) for a, b in zip(whole, alone, strict=True))
    for game in range(4):
        (seen, info), over = single.reset(seed=game), False
        for infos, _, _ in whole:
            assert np.array_equal(info["opponents"], infos["opponents"][game])
            assert np.array_equal(info["action_mask"], infos["action_mask"][game])
            single = pickle.loads(pickle.dumps(single))
            if over:
                (seen, info), over = single.reset(), False
            else:
                seen, _, over, _, info = single.step(seen["action_mask"].argmax())
    twins = envs, pickle.loads(pickle.dumps(envs)), copy.deepcopy(envs)
    for _ in range(40):
        ours, *others = (each.step(each.action_masks().argmax(axis=1)) for each in twins)
        assert all(np.array_equal(other[4]["opponents"], ours[4]["opponents"]) for other in others)
        assert all(np.array_equal(other[1], ours[1]) for other in others)


def test_another_opponent_takes_over_running_games():
    envs = vector("greedy")
    envs.reset(seed=0)
    big, small = se.Pool(["random"] * 9), se.Pool(["greedy"])

    def met(opponent):
        envs.set_opponent(opponent)
        return envs.step(envs.action_masks().argmax(axis=1))[4].get("opponents")

    assert (first := met(big)).max() == 8 and np.array_equal(met(big), first)
    assert met(small).max() == 0 and met("random") is None


def test_a_pool_is_a_mixed_strategy_in_selfplay_and_the_arena():
    members = [first_legal, "trained"]
    mixed = se.selfplay(THRUST, [se.Pool(members, [1, 3]), last_legal], 400, seed=0).scores
    pure = [se.selfplay(THRUST, [each, last_legal], 400, seed=0).scores for each in members]
    is_first, is_second = ((mixed == each).all(axis=1) for each in pure)
    assert (is_first | is_second).all() and 0.18 < is_first[is_first != is_second].mean() < 0.32
    rating = se.arena(THRUST, [se.Pool(["random", "greedy"]), "random"], 2000, seed=0).ratings[0]
    assert rating.win_rate == pytest.approx((0.5 + 1) / 2, abs=0.03)


def test_a_text_environment_names_the_member_in_plain_data():
    env = se.text.TextEnv("thrust", opponent=se.Pool(["random", "greedy"], [0, 1]), seat=0)
    assert env.reset(seed=0)[1]["opponents"] == env.step("nothing")[4]["opponents"] == [-1, 1]


def test_a_pool_has_no_single_action():
    for ask in (lambda pool: pool.act(THRUST.new(0)), lambda p: p.act_batch(THRUST.deal(2, 0))):
        with pytest.raises(se.InvalidOptionError, match="cannot tell which game"):
            ask(se.Pool(["random"]))


@pytest.mark.parametrize(
    "weights", [[1], [1, 2, 3], [-1, 2], [np.nan, 1], [np.inf, 1], [0, 0], ["1", "2"], 1, {"a": 1}]
)
def test_bad_weights_are_named_and_change_nothing(weights):
    pool = se.Pool(["random", "greedy"], [1, 2])
    with pytest.raises(se.InvalidOptionError, match="weights must be"):
        pool.weights = weights
    with pytest.raises(se.InvalidOptionError, match="weights must be"):
        se.Pool(["random", "greedy"], weights)
    assert pool.weights.tolist() == [1, 2]


def test_a_bad_member_is_named_and_changes_nothing():
    pool = se.Pool(["random"])
    se.selfplay(se.game("passage", players=3, max_rounds=1), pool, 1)
    for arguments, words in (
        (("random", "greedy"), "no member has"),
        (("new", "clever"), "A bot must be one of"),
        (("new", "greedy", -1), "weight must be"),
        (("new", "trained"), "has no network"),
    ):
        with pytest.raises(se.InvalidOptionError, match=words):
            pool.add(*arguments)
    with pytest.raises(ValueError, match="read-only"):
        pool.weights[0] = 5
    assert repr(pool) == "<Pool random: 1>"
    with pytest.raises(se.InvalidOptionError, match="must be a list of bots"):
        se.Pool([])
