import pickle
import random

import numpy as np
import pytest
from helpers import every_combination, every_game, short

import sackson_envs as se


def assert_same_views(symmetry, state, image):
    for player in range(state.game.num_players):
        seen, mapped = state.observe(player), image.observe(player)
        assert np.array_equal(symmetry.planes(seen["observation"]), mapped["observation"]), symmetry
        assert np.array_equal(symmetry.mask(seen["action_mask"]), mapped["action_mask"]), symmetry


def one_for_each_motion(game, rng):
    """The symmetries are ordered by their motion of the board. Each gets other colours."""
    colours = 720 if game.options.get("variant") == "dice" else 6
    starts = range(0, len(game.symmetries), colours)
    return [game.symmetries[start + rng.randrange(1, colours)] for start in starts]


@every_combination
def test_playing_and_mapping_commute(name, options):
    game, rng = se.game(name, **short(name, options)), random.Random(0)
    throws = game.rules.throw_names
    for seed, symmetry in enumerate(one_for_each_motion(game, rng)):
        state = game.new(seed)
        image = symmetry.state(state)
        while not state.over:
            if rng.random() < 0.25:
                assert_same_views(symmetry, state, image)
                assert symmetry.state(state).to_dict() == image.to_dict()
            action, dice = rng.choice(state.legal_actions()), throws and rng.choice(throws)
            state.apply(action, dice or None)
            image.apply(symmetry.action(action), symmetry.dice(dice) if dice else None)
        assert_same_views(symmetry, state, image)
        assert (image.over, image.scores()) == (True, state.scores())
        assert symmetry.inverse.state(image).to_dict() == state.to_dict()


@pytest.mark.parametrize("board", ["square", "triangle"])
def test_crowded_passage_boards_map_exactly(board):
    game, rng = se.game("passage", board=board), random.Random(1)
    state, bot = game.new(1), se.bot("greedy", seed=1)
    while not state.over:
        symmetry = rng.choice(game.symmetries)
        assert_same_views(symmetry, state, symmetry.state(state))
        state.apply(bot.act(state))


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("thrust", {}, 12),
        ("hex_thrust", {"players": 2}, 12),
        ("hex_thrust", {"players": 4}, 6),
        ("passage", {}, 8 * 720),
        ("passage", {"board": "triangle"}, 4 * 720),
        ("passage", {"variant": "skill"}, 8 * 6),
        ("passage", {"variant": "skill", "board": "triangle"}, 4 * 6),
    ],
)
def test_symmetries_are_distinct_and_begin_with_the_identity(name, options, count):
    symmetries = se.game(name, **options).symmetries
    assert len({symmetry.name for symmetry in symmetries}) == len(symmetries) == count
    state = symmetries[0].game.new(0)
    assert symmetries[0].name == "identity"
    assert symmetries[0].state(state).to_dict() == state.to_dict()
    some = symmetries[:: 1 + count // 50]
    assert len({s.planes(state.observe()["observation"]).tobytes() for s in some}) == len(some)


def test_names_say_where_the_board_goes():
    game = se.game("passage")
    state, by_name = game.new(0), {symmetry.name: symmetry for symmetry in game.symmetries}
    for name, hole in {
        "quarter turn left": "h2",
        "quarter turn right": "a7",
        "half turn": "g8",
        "mirror east-west": "g1",
        "mirror north-south": "b8",
        "mirror in a1-h8": "a2",
        "mirror in a8-h1": "h7",
    }.items():
        action = by_name[name].action(state.parse_action("master b1"))
        assert state.action_name(action) == f"master {hole}"


@every_combination
def test_batches_of_bytes_map_like_floats_and_come_back(name, options):
    game = se.game(name, **options)
    floats, levels = (game.batch(6, seed=2, dtype=kind).reset() for kind in (np.float32, np.uint8))
    policies = np.random.default_rng(0).random((2, 3, game.num_actions))
    for symmetry in one_for_each_motion(game, random.Random(2)):
        mapped = symmetry.planes(levels.observation)
        assert mapped.dtype == np.uint8
        assert np.array_equal(mapped, np.rint(symmetry.planes(floats.observation) * 255))
        assert np.array_equal(symmetry.inverse.planes(mapped), levels.observation)
        assert np.array_equal(symmetry.inverse.policy(symmetry.policy(policies)), policies)
        assert symmetry.policy(policies)[1, 2, symmetry.action(9)] == policies[1, 2, 9]


@every_game
def test_a_symmetry_survives_pickle(name):
    symmetry = se.game(name).symmetries[-1]
    assert pickle.loads(pickle.dumps(symmetry)) == symmetry


@pytest.mark.parametrize(
    ("method", "value", "words"),
    [
        ("planes", np.zeros((17, 10, 4)), r"ends in \(10, 4, 17\)"),
        ("planes", np.zeros((10, 4, 17), int), "floats or uint8"),
        ("policy", None, "must be numbers"),
        ("mask", [[1], [1, 0]], "NumPy can read"),
        ("action", -1, "-1"),
        ("dice", "YOR", "no dice"),
        ("state", se.game("passage"), "maps a State"),
    ],
)
def test_bad_input_is_named(method, value, words):
    with pytest.raises(se.SacksonError, match=words):
        getattr(se.game("thrust").symmetries[7], method)(value)
