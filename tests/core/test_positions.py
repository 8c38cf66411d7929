"""Arrays of positions, against `State`."""

import copy
import pickle
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
from helpers import every_combination, every_game, python, random_game, same, short, thrust, vectors

import sackson_envs as se

THRUST = se.game("thrust")


def some_states(name, options=None, seed=0):
    """Every third state of a random game, and its end."""
    states = [state.copy() for state in random_game(se.game(name, **short(name, options)), seed)]
    return states[:-1:3][-25:] + states[-1:]


def dicts(positions):
    return [state.to_dict() for state in positions]


def follows(state, action, child):
    """Whether the action leads to the child, with the dice that the child shows."""
    after = state.copy()
    after.apply(action, child.to_dict()["dice"] if state.game.rules.has_chance else None)
    return after.to_dict() == child.to_dict()


@every_combination
def test_it_shows_what_its_states_show(name, options):
    states = some_states(name, options)
    positions, last = se.Positions.of(states), states[0].game.num_players - 1
    assert dicts(positions) == dicts(states)
    for member in ("player", "over", "truncated"):
        assert getattr(positions, member).tolist() == [getattr(state, member) for state in states]
    assert positions.scores().tolist() == [state.scores() for state in states]
    assert positions.keys().tolist() == [state.key() for state in states]
    assert same(positions.action_mask(), np.array([state.action_mask() for state in states]))
    for player in (None, last):
        planes = np.array([state.observe(player)["observation"] for state in states])
        assert same(positions.observe(player), planes)
        assert same(positions.observe(player, np.uint8), np.rint(planes * 255))
    assert same(positions.observe(positions.player), positions.observe())


@every_combination
def test_expand_makes_every_legal_action_as_step_does(name, options):
    states = some_states(name, options)
    positions = se.Positions.of(states)
    before = positions.array.tobytes()
    children, parents, actions = positions.expand(seed=1)
    expected = [(i, action) for i, state in enumerate(states) for action in state.legal_actions()]
    assert list(zip(parents.tolist(), actions.tolist(), strict=True)) == expected
    for k in range(0, len(children), 3):
        assert follows(states[parents[k]], actions[k], children[k])
    stepped = positions.step(positions.action_mask().argmax(axis=1), seed=1)
    firsts = np.searchsorted(parents, np.arange(len(states) - 1))
    assert dicts(stepped) == [*dicts(children[firsts]), states[-1].to_dict()]
    assert positions.array.tobytes() == before


@every_combination
def test_a_played_position_has_the_key_of_the_loaded_one_and_of_no_other(name, options):
    children = se.Positions.of(some_states(name, options)).expand(seed=0)[0][:150]
    keys, texts = children.keys().tolist(), [str(data) for data in dicts(children)]
    assert keys == [se.load_state(data).key() for data in dicts(children)]
    assert len(set(keys)) == len(set(texts))


def test_every_part_of_a_position_and_every_option_counts_in_its_key():
    lines = [line[part] for line in vectors("steps") for part in ("position", "after")]
    dealt = se.game("passage").new(0).to_dict()
    lines += [dealt | {"options": dealt["options"] | {"max_rounds": n}} for n in (5, 6)]
    lines += [dealt | {"dice": dice} for dice in ("YOR", "ROY")]
    lines += [THRUST.new(0).to_dict() | {"banked": bank} for bank in ([0, 1], [1, 0])]
    assert len({se.load_state(line).key() for line in lines}) == len(set(map(str, lines)))


def test_many_positions_share_a_key_only_if_they_are_equal():
    positions = THRUST.deal(8, seed=0)
    while len(positions) < 300_000:
        positions = positions.expand()[0]
    fields = np.column_stack(list(THRUST.rules.pack(positions.array).values()))
    distinct = np.unique(fields.view(f"V{fields.shape[1] * 8}"))
    assert len(np.unique(positions.keys())) == len(distinct) < len(positions)


def test_keys_are_the_same_in_another_process():
    code = "import sackson_envs as se; print(se.game('thrust').new(3).key())"
    assert int(python(code, env={"PYTHONHASHSEED": 7})) == THRUST.new(3).key()


@every_game
def test_deals_are_those_of_a_batch_and_threads_change_nothing(name):
    game = se.game(name)
    (batch := game.batch(300, seed=4)).reset()
    results = []
    for threads in (1, 3):
        positions = game.deal(300, seed=4, threads=threads)
        assert same(positions.keys(), batch.positions().keys())
        for seed in range(3):
            positions = positions.step(positions.action_mask().argmax(1), seed, threads=threads)
        results.append(
            (positions.expand(5, threads=threads)[0].keys(), positions.observe(threads=threads))
        )
    assert same(*results)


def test_each_position_gets_dice_of_its_own_which_the_seed_fixes():
    state = se.game("passage").new(0)
    state.apply("master d4")
    positions, actions = (
        se.Positions.of([state] * 3000),
        np.full(3000, state.parse_action("master e5")),
    )
    keys = [positions.step(actions, seed).keys() for seed in (0, 0, 1, None)]
    assert len(set(keys[0])) == 216 and same(keys[0], keys[1])
    assert (keys[0] == keys[2]).mean() < 0.02 and (keys[0] == keys[3]).mean() < 0.02


@pytest.mark.parametrize("reward", ["margin", "outcome", "score"])
@every_game
def test_rewards_are_those_that_a_batch_pays(name, reward):
    game = se.game(
        name, **short(name, {"variant": "skill", "max_rounds": 2} if name == "passage" else {})
    )
    (batch := game.batch(32, seed=0, reward=reward)).reset()
    paid = 0
    for _ in range(250):
        after = batch.positions().step(actions := batch.random_actions())
        step = batch.step(actions)
        assert same((after.rewards(reward), after.truncated), (step.rewards, step.truncated))
        paid += np.count_nonzero(step.rewards)
    assert paid


def test_choosing_and_joining():
    positions = THRUST.deal(6, seed=0)
    keys = positions.keys()
    for index in (
        slice(1, None, 2),
        [4, 4, -1],
        keys % 2 == 0,
        np.array([2], np.uint8),
        [],
        slice(0),
    ):
        assert same(positions[index].keys(), keys[index])
    assert not np.shares_memory(positions[:].array, positions.array)
    assert positions[np.int64(-1)].key() == positions.state(5).key() == keys[5]
    joined = se.Positions.concatenate([positions[:2], positions[:0], positions[2:]])
    assert same(joined.keys(), keys) and len(joined) == 6
    with pytest.raises(IndexError):
        positions[6]


def test_no_positions_at_all():
    none = THRUST.deal(0)
    assert len(none.step([])) == len(none.expand()[0]) == len(se.bot("mcts:5").act_batch(none)) == 0
    assert none.observe().shape == (0, 10, 4, 17) and none.rewards().shape == (0, 2)
    assert len(pickle.loads(pickle.dumps(none))) == 0 and none._repr_svg_() is None


@every_game
def test_it_pickles_and_copies(name):
    positions = se.Positions.of(some_states(name))
    for twin in (pickle.loads(pickle.dumps(positions)), copy.copy(positions)):
        assert same(twin.observe(), positions.observe()) and same(twin.keys(), positions.keys())
        assert same(twin.expand(0)[0].keys(), positions.expand(0)[0].keys())


def test_it_draws_a_few_of_its_boards():
    drawn = ElementTree.fromstring(THRUST.deal(1000, seed=0)._repr_svg_())
    texts = [element.text for element in drawn.iter("{http://www.w3.org/2000/svg}text")]
    assert texts.count("THRUST") == 4 and "4 of 1,000 positions" in texts


def test_batches_vector_environments_and_searches_take_it():
    positions = THRUST.deal(3, seed=9)
    assert same(THRUST.batch(3).reset(positions=positions).observation, positions.observe())
    assert same(
        THRUST.batch(3).reset(positions=positions[:1]).observation[2], positions.observe()[0]
    )
    seen, _ = gymnasium.make_vec("sackson/Thrust-v0", 3).reset(options={"position": positions})
    assert same(seen["observation"], positions.observe())

    def even(planes, masks):
        return np.zeros(masks.shape), np.full((len(masks), 2), 0.5)

    assert same(se.search(positions, even, 9, 0), se.search(list(positions), even, 9, 0))


@pytest.mark.parametrize("spec", ["greedy", "mcts:10", "trained"])
def test_a_bot_plays_positions_to_their_end(spec):
    positions = THRUST.deal(8, seed=0)
    (batch := THRUST.batch(8, seed=0)).reset()
    assert same(se.bot(spec, 1).act_batch(positions), se.bot(spec, 1).act_batch(batch))
    while not positions.over.all():
        actions = se.bot(spec, 1).act_batch(positions)
        assert same(actions == -1, positions.over)
        positions = positions.step(actions)


def test_an_object_with_act_batch_is_a_bot():
    class First:
        def act_batch(self, positions):
            return positions.action_mask().argmax(axis=1)

    results = [
        se.selfplay(THRUST, bot, 20, 0).scores for bot in (First(), lambda _, m: m.argmax(1))
    ]
    assert same(*results)
    assert se.as_bot(First()).act(THRUST.new(0)) == THRUST.new(0).legal_actions()[0]


def blanked():
    positions = THRUST.deal(2)
    positions.array[1] = np.zeros_like(positions.array[1:])[0]
    return positions


OVER = thrust("a10:0r", phase="over")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: THRUST.deal(2, 0).step([121, 121]), "Game 0, action 121: stop is not legal"),
        (lambda: THRUST.deal(2).step([0]), r"shape \(2,\)"),
        (lambda: THRUST.deal(2).step([0.0, 0.0]), "must be an integer"),
        (lambda: THRUST.deal(2).observe(2), "player must be a whole number from 0 to 1"),
        (lambda: THRUST.deal(2).observe([0, 1, 0]), "one for each of the 2"),
        (lambda: THRUST.deal(2).observe(dtype=np.int8), "dtype must be"),
        (lambda: THRUST.deal(2).rewards("best"), "reward must be one of"),
        (lambda: THRUST.deal(2).expand(seed=-1), "seed must be"),
        (lambda: THRUST.deal(2)[[[0]]], "a flat array"),
        (lambda: THRUST.deal(2)[0.5], "a flat array"),
        (lambda: THRUST.deal(-1), "from 0 to"),
        (lambda: THRUST.deal(10**11), "GiB of memory"),
        (lambda: se.Positions.of([]), "at least one State"),
        (lambda: se.Positions.of([OVER, se.game("passage").new()]), "State 1 is one of game"),
        (lambda: se.Positions.concatenate([OVER]), "at least one Positions"),
        (lambda: se.Positions(THRUST, np.zeros(3)), "Positions.of takes states"),
        (lambda: se.Positions(THRUST, THRUST.deal(4).array[::2]), "contiguous"),
        (lambda: blanked().observe(), "Item 1 is no position"),
        (lambda: se.bot("greedy").act_batch(blanked()), "Item 1 is no position"),
        (lambda: THRUST.batch(2).reset(positions=blanked()), "Item 1 is no position"),
        (lambda: THRUST.batch(2).reset(positions=THRUST.deal(3)), "each of the 2 games, not 3"),
        (lambda: THRUST.batch(1).reset(positions=se.Positions.of(OVER)), "game is over"),
        (lambda: THRUST.batch(1).reset(positions=se.game("passage").deal(1)), "but this is"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(se.SacksonError, match=words):
        call()


def test_a_ragged_index_is_refused_clearly():
    with pytest.raises(se.SacksonError, match="The index is not an array"):
        se.game("thrust").deal(2, 0)[[[], [0]]]
