"""Hypothesis drives every interface with good and bad calls, and loads mutated files.

Each call works, or raises one of our errors and changes nothing. CI also runs this file with
NUMBA_BOUNDSCHECK=1, where an index out of bounds in compiled code raises an IndexError.
"""

import contextlib
import copy
import json
import os
import warnings

import gymnasium
import numpy as np
import pytest
from helpers import COMBINATIONS, first_legal, gymnasium_id, same, short, vectors
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import sackson_envs as se
from sackson_envs import kernels
from sackson_envs.bots.networks import sparse
from sackson_envs.engine.observations import positions_shown
from sackson_envs.envs.aec import TurnEnv

EXAMPLES = int(os.environ.get("EXAMPLES", 40))
seeded = settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
N = 3
POSITIONS = [line[key] for line in vectors("steps") for key in ("position", "after")]

scalars = st.one_of(
    st.integers(-3, 900),
    st.sampled_from([2**31, 2**63, -(2**63) - 1, 10**400]),
    st.floats(),
    st.booleans(),
    st.none(),
    st.text(max_size=4),
    st.sampled_from(["a1", "m9", "d4", "0r", "nb", "5g", "YOR", "stop", "b4L", "peg d4"]),
    st.sampled_from(["move", "switch", "chain", "over", "setup", "dice", "place", "master"]),
)
json_values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=N) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)
junk = st.one_of(
    json_values,
    st.lists(st.integers(-1, 130), min_size=N, max_size=N),
    arrays.arrays(arrays.scalar_dtypes(), st.sampled_from([(), (1,), (N,), (N + 1,), (N, 1)])),
    arrays.arrays(np.int64, 2 * N, elements=st.integers(0, 121)).map(lambda a: a[::-2]),
)
games = st.sampled_from(COMBINATIONS).map(lambda pair: se.game(pair[0], **short(*pair)))
payoff = st.fixed_dictionaries(
    {
        "reward": st.sampled_from(["margin", "outcome", "score"]),
        "shaping": st.booleans(),
        "illegal": st.sampled_from(["forfeit", "raise"]),
    }
)


def mutated(draw, value):
    """The JSON value with one part replaced, dropped or given another key."""
    if isinstance(value, dict | list) and value and draw(st.integers(0, 9)):
        key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value, how = copy.copy(value), draw(st.integers(0, 7))
        if how > 1:
            value[key] = mutated(draw, value[key])
        elif (item := value.pop(key)) is not None and how and isinstance(value, dict):
            value[draw(st.sampled_from("abcdm")) + str(draw(st.integers(0, 11)))] = item
        return value
    return draw(st.integers(0, 6) | json_values)


def drive(data, calls, view, turns=15):
    """Make calls of Hypothesis's choice. One that fails must leave `view()` as it was."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", se.IllegalActionWarning)
        for _ in range(turns):
            call, before = data.draw(st.sampled_from(calls)), view()
            try:
                call(data.draw(junk))
            except se.SacksonError as error:
                assert str(error) and same(view(), before)


def starts(data, game):
    """A position of the game, whole or mutated."""
    position = game.new(data.draw(st.integers(0, 9))).to_dict()
    return mutated(data.draw, position) if data.draw(st.booleans()) else position


def play_on(state, steps=6):
    for spec in ["random", "greedy", "mcts:5"] * (steps // 3):
        for player in range(state.game.num_players):
            assert state.observe(player)["observation"].max() <= 1
        if not state.over:
            state.apply(se.bot(spec, 0).act(state))
    assert str(state)


@seeded
@given(games, st.integers(0, 99), st.randoms())
def test_positions_and_kernels_agree_with_a_state(game, seed, rng):
    state, tables = game.new(seed), game.tables
    positions, own = se.Positions.of(state), se.Positions.of(state)
    p, planes = own.array[0], np.empty(np.prod(game.observation_shape), np.uint8)
    for _ in range(rng.randrange(60)):
        if state.over:
            break
        assert (
            sorted(kernels.legal(p, i) for i in range(kernels.num_legal(p)))
            == state.legal_actions()
        )
        action = rng.choice(state.legal_actions())
        positions = positions.step([action], seed=rng.randrange(99))
        dice = positions[0].to_dict()["dice"] if game.rules.has_chance else None
        state.apply(action, dice)
        if kernels.play(tables, p, action):
            kernels.throw(tables, p, game.rules.throw_names.index(dice))
    assert positions[0].to_dict() == own[0].to_dict() == state.to_dict()
    assert (kernels.player(p), kernels.over(p)) == (state.player, state.over)
    assert kernels.key(tables, p) == positions.keys()[0] == state.key()
    for player, score in enumerate(state.scores()):
        kernels.observe(tables, p, player, planes)
        assert kernels.score(tables, p, player) == score
        assert same(planes, np.rint(255 * state.observe(player)["observation"].ravel()))


@seeded
@given(games, st.data())
def test_positions(game, data):
    positions = game.deal(N, seed=0)

    def choose(index):
        with contextlib.suppress(IndexError):
            positions[index]

    calls = [
        positions.step,
        lambda seed: positions.step(positions.action_mask().argmax(axis=1), seed),
        positions.expand,
        positions.observe,
        lambda dtype: positions.observe(0, dtype),
        positions.rewards,
        positions.state,
        choose,
        se.Positions.of,
        se.Positions.concatenate,
        lambda array: se.Positions(game, array),
    ]
    drive(data, calls, positions.array.tobytes)


@seeded
@given(st.sampled_from(POSITIONS), st.integers(1, 3000))
def test_the_searches_take_any_position_and_budget(position, nodes):
    state = se.load_state(position)
    calls = [
        lambda: se.solve(state, nodes),
        lambda: state.copy().apply(se.bot(f"alphabeta:{nodes}").act(state)),
        lambda: state.copy().apply(se.bot("expert").act(state)),
    ]
    for call in calls:
        with contextlib.suppress(se.InvalidOptionError, se.OrderError):
            call()
    assert state.to_dict() == se.load_state(position).to_dict()


@seeded
@given(games, st.data())
def test_kernels(game, data):
    array, tables = game.deal(1, seed=0).array, game.tables
    p, numbers = array[0], st.integers(-2, 220) | st.integers(-(2**63), 2**63 - 1)
    calls = [
        lambda n: kernels.play(tables, p, n),
        lambda _: kernels.play(tables, p, kernels.legal(p, 0)),
        lambda n: kernels.legal(p, n),
        lambda n: kernels.throw(tables, p, n),
        lambda n: kernels.score(tables, p, n),
        lambda n: kernels.evaluate(tables, p, n % 3),
        lambda n: kernels.observe(tables, p, n % 3, np.empty(n % 9000, np.uint8)),
    ]
    drive(data, [lambda _, call=call: call(data.draw(numbers)) for call in calls], array.tobytes)


@seeded
@given(games, st.data())
def test_state(game, data):
    state = game.new(0)
    calls = [
        state.apply,
        lambda dice: state.apply((state.legal_actions() or [0])[0], dice),
        lambda _: play_on(state, 9),
        state.observe,
        state.action_name,
        state.parse_action,
        se.bot("greedy").act,
        game.new,
    ]
    drive(data, calls, lambda: (json.dumps(state.to_dict()), state.dice))


@seeded
@given(games, payoff, st.data())
def test_aec(game, payoff, data):
    env = TurnEnv(game.name, **payoff, **game.options)
    env.reset(0)

    def play(_):
        for _ in env.agent_iter(40):
            seen, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else seen["action_mask"].argmax())

    calls = [
        *(env.step, env.step, play, env.observe, env.reset, lambda _: env.last()),
        lambda options: env.reset(options=options),
        lambda _: env.reset(options={"position": starts(data, game)}),
    ]
    drive(data, calls, lambda: (env.state(), env.agents, env.agent_selection, dict(env.rewards)))


@seeded
@given(games, payoff, st.data())
def test_batch(game, payoff, data):
    batch = game.batch(N, 0, dtype=data.draw(st.sampled_from([np.uint8, np.float32])), **payoff)
    batch.reset()
    calls = [
        *(batch.step, batch.step, batch.state, batch.reset),
        lambda _: [batch.step(batch.random_actions()) for _ in range(40)],
        lambda _: batch.step(se.bot("greedy").act_batch(batch)),
        lambda i: batch.set_state(i, starts(data, game)),
        lambda seed: batch.reset(seed, [starts(data, game) for _ in range(N)]),
        lambda positions: batch.reset(positions=positions),
    ]
    drive(data, calls, lambda: (batch.observe(), batch.arrays.dice.copy()))


@seeded
@given(games, payoff, st.sampled_from([None, "next_step", "same_step", "disabled"]), st.data())
def test_gymnasium(game, payoff, mode, data):
    id, options = gymnasium_id(game.name), payoff | game.options
    if mode:
        env = gymnasium.make_vec(id, N, autoreset_mode=mode, **options)
    else:
        env = gymnasium.make(id, **options).unwrapped
    env.reset(seed=0)

    def view():
        states = [env.state(i) for i in range(N)] if mode else [env.position]
        return env.action_masks(), [(json.dumps(s.to_dict()), s.dice.copy()) for s in states]

    calls = [
        *(env.step, env.step, env.set_opponent),
        *[lambda _: env.step(env.action_masks().argmax(axis=-1))] * 4,
        lambda answer: env.set_opponent(lambda observations, masks: answer),
        lambda _: env.set_opponent(first_legal),
        lambda seed: env.reset(seed=seed),
        lambda mask: env.reset(options={"reset_mask": mask}),
        lambda _: env.reset(options={"position": starts(data, game)}),
    ]
    drive(data, calls, view, turns=25)


@seeded
@given(st.sampled_from([{}, {"range": "ahead"}]), st.data())
def test_starts_masks_and_observation_options(options, data):
    game = se.game("thrust", **options)
    names = st.lists(st.sampled_from(game.plane_names), min_size=1, unique=True)
    views = {
        "planes": data.draw(st.just("raw") | names),
        "channels_first": data.draw(st.booleans()),
    }
    batch = game.batch(N, 0, starts=game.deal(2, 0), channels_first=True, planes="raw")
    batch.reset()
    calls = [
        lambda _: [(batch.step(batch.random_actions()), batch.ended()) for _ in range(40)],
        lambda mask: batch.reset(mask=mask),
        lambda seed: batch.reset(seed, starts(data, game), mask=[True, False, True]),
        lambda _: batch.positions().observe(**views),
        lambda planes: batch.positions().observe(planes=planes),
        lambda first: game.symmetries[7].planes(batch.observe().observation, channels_first=first),
        lambda pool: game.batch(1, starts=pool),
        lambda _: TurnEnv("thrust", starts=[starts(data, game)], **options).reset(),
    ]
    drive(data, calls, lambda: (batch.observe(), batch.arrays.dice.copy(), batch.ended()[:3]))


@seeded
@given(st.sampled_from(POSITIONS), st.randoms())
def test_raw_planes_and_networks_take_any_position(position, rng):
    positions = se.Positions.of(se.load_state(position))
    rules = positions.game.rules
    raw = positions.observe(dtype=np.uint8, planes="raw")
    assert same(
        raw,
        positions.observe(dtype=np.uint8)[..., np.isin(rules.plane_names, rules.raw_plane_names)],
    )
    planes = positions.observe(dtype=np.uint8)
    for _ in range(rng.choice([0, 10, 3000])):
        planes.flat[rng.randrange(planes.size)] = rng.choice([0, 255, rng.randrange(256)])
    shapes = sparse.array_shapes(rules, 1)
    table = sparse.packed({name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    records = np.concatenate([positions.array, positions_shown(rules, planes)])
    assert np.isfinite(
        sparse.outputs(rules, records.astype(rules.position_dtype), table, 1)["values"]
    ).all()


@seeded
@given(st.data())
def test_arguments(data):
    game = se.game("thrust")
    calls = [
        se.game,
        se.bot,
        se.load_state,
        *(lambda value, key=key: se.game("passage", **{key: value}) for key in ("edges", "board")),
        *(lambda value, key=key: game.batch(1, **{key: value}) for key in ("dtype", "threads")),
        lambda bots: se.selfplay(game, bots, 1),
        lambda seed: se.selfplay(game, "random", 1, seed),
        lambda seat: gymnasium.make_vec("sackson/Thrust-v0", 1, seat=seat),
    ]
    drive(data, calls, game.options.copy)


@settings(seeded, max_examples=10 * EXAMPLES)
@given(st.sampled_from(POSITIONS), st.data())
def test_a_mutated_position_is_refused_or_playable(position, data):
    for _ in range(data.draw(st.integers(1, 2))):
        position = mutated(data.draw, position)
    try:
        state = se.load_state(position)
    except se.InvalidPositionError:
        return
    assert se.load_state(state.to_dict()).legal_actions() == state.legal_actions()
    play_on(state)


@settings(seeded, max_examples=4 * EXAMPLES)
@given(st.sampled_from(POSITIONS), st.data())
def test_a_mutated_record_is_refused_or_replays(tmp_path_factory, position, data):
    path, state = tmp_path_factory.getbasetemp() / "mutated.json", se.load_state(position, 0)
    play_on(state, 3)
    se.Record.of(state).save(path)
    path.write_text(json.dumps(mutated(data.draw, json.loads(path.read_text()))))
    try:
        record = se.Record.load(path)
    except se.SacksonError:
        return
    play_on(list(record.states())[-1], 3)


if os.environ.get("NUMBA_BOUNDSCHECK") == "1":

    def test_the_bounds_check_is_really_on():
        state = se.game("thrust").new(0)
        state.array["legal"][0, 0] = 255
        with pytest.raises(IndexError):
            state.observe()

    @pytest.mark.parametrize("game", [0, 255])
    def test_a_failed_bounds_check_in_any_thread_reaches_the_caller(game):
        batch = se.game("thrust").batch(256, 0, threads=2)
        batch.reset()
        batch.arrays.positions["legal"][game, 0] = 255
        with pytest.raises(IndexError):
            batch.observe()
        batch.reset()
