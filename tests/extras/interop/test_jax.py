"""The JAX environment, against `State` and the batch."""

import ctypes
import gc
import os
import pickle
import re
import runpy
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import serialization
from helpers import COMBINATIONS, ROOT, every_game, same, short
from hypothesis import given, settings
from hypothesis import strategies as st

import sackson_envs as se
from sackson_envs.interop import jax as sackson_jax
from sackson_envs.interop.jax import ffi, host

THRUST = sackson_jax.make("thrust")
KEYS = jax.random.split(jax.random.key(0), 130)


def first_legal(state):
    return state.legal_action_mask.argmax(axis=-1)


def leaves(state):
    return jax.tree.leaves(jax.device_get(state))


@pytest.mark.parametrize(("name", "options"), COMBINATIONS)
@settings(max_examples=2, derandomize=True, database=None, deadline=None)
@given(seed=st.integers(0, 2**31))
def test_a_game_agrees_with_a_state(name, options, seed):
    env = sackson_jax.make(name, **short(name, options))
    step, rng = jax.jit(env.step), np.random.default_rng(seed)
    state = env.init(jax.random.key(seed))
    twin = env.to_positions(state)[0]
    while not twin.over:
        assert same(np.asarray(state.legal_action_mask), twin.action_mask() != 0)
        assert not (state.terminated or state.truncated or np.any(state.rewards))
        action = rng.choice(twin.legal_actions())
        state = step(state, action, rng.integers(2**32, size=2, dtype=np.uint32))
        after = env.to_positions(state)[0].to_dict()
        twin.apply(action, after["dice"] if env.game.rules.has_chance else None)
        assert same(np.asarray(state.observation), twin.observe()["observation"])
        assert state.current_player == twin.player
    assert (state.terminated, state.truncated) == (not twin.truncated, twin.truncated)
    assert same(np.asarray(state.rewards), se.Positions.of(twin).rewards()[0])
    assert same(np.asarray(env.observe(state, 1)), twin.observe(1)["observation"])


@pytest.fixture
def unregistered(monkeypatch):
    """Make the package forget its handlers and its warning, as in a new process."""
    ffi._warn_once.cache_clear()
    return lambda: monkeypatch.setattr(ffi, "_registered", set())


@pytest.fixture
def header(tmp_path, monkeypatch, unregistered):
    """Give a function that makes JAX's header state another version."""

    def state_version(major, minor):
        (path := tmp_path / "xla/ffi/api/c_api.h").parent.mkdir(parents=True)
        path.write_text(f"#define XLA_FFI_API_MAJOR {major}\n#define XLA_FFI_API_MINOR {minor}\n")
        monkeypatch.setattr(jax.ffi, "include_dir", lambda: tmp_path)
        ffi._is_compatible.cache_clear(), unregistered()

    yield state_version
    ffi._is_compatible.cache_clear()


def lowered(function, *arguments, platform="cpu"):
    return jax.jit(function).trace(*arguments).lower(lowering_platforms=(platform,)).as_text()


def rollout(env, steps=120):
    def advance(state, keys):
        state = jax.vmap(env.step)(state, first_legal(state), keys)
        return state, (state.rewards, state.terminated)

    keys = jax.random.split(KEYS[0], (steps, len(KEYS)))
    return jax.jit(lambda: jax.lax.scan(advance, jax.vmap(env.init)(KEYS), keys))()


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.uint8])
def test_a_scan_resets_finished_games_on_any_threads_and_with_an_unknown_ffi(dtype, header):
    def run(threads):
        return rollout(sackson_jax.make("thrust", auto_reset=True, dtype=dtype, threads=threads))

    state, (rewards, ended) = result = run(2)
    assert state.observation.dtype == dtype and ended.sum() > len(KEYS)
    assert not state.legal_action_mask.all(axis=1).any() and not rewards[~ended].any()
    assert same(leaves(run(1)), leaves(result))
    header(1, 3)
    with pytest.warns(se.UntestedVersionWarning, match="pure_callback") as warned:
        assert same(leaves(run(2)), leaves(result))
        assert "callback" in lowered(sackson_jax.make("thrust").init, KEYS[0])
    assert len(warned) == 1


@pytest.mark.parametrize(("minor", "fits"), [(2, False), (3, True), (41, True)])
def test_later_minor_versions_of_the_ffi_are_used(minor, fits, header):
    header(0, minor)
    assert ffi._is_compatible() == fits


def test_a_handler_that_xla_finds_too_old_gives_way_to_the_callback(monkeypatch, unregistered):
    says_no_version = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(lambda frame: None)
    address = ctypes.cast(says_no_version, ctypes.c_void_p).value
    expected = leaves(THRUST.init(KEYS[0]))
    monkeypatch.setattr(ffi, "_address_of_handler", lambda example: address)
    monkeypatch.setattr(ffi, "digest", lambda parts: "too_old")
    with pytest.warns(se.UntestedVersionWarning, match="pure_callback"):
        assert same(leaves(sackson_jax.make("thrust").init(KEYS[0])), expected)


def test_the_handler_is_only_for_a_cpu_and_cannot_be_exported():
    assert "@sackson_envs_" in lowered(THRUST.init, KEYS[0])
    with pytest.raises(ValueError, match="platform cuda"):  # The callback needs a GPU to be there.
        lowered(THRUST.init, KEYS[0], platform="cuda")
    with pytest.raises(ValueError, match="Cannot serialize"):
        jax.export.export(jax.jit(THRUST.init))(KEYS[0])


def test_a_vmapped_step_is_one_call_that_writes_in_place():
    state = jax.vmap(THRUST.init)(KEYS)
    program = jax.jit(jax.vmap(THRUST.step)).lower(state, first_legal(state)).compile().as_text()
    assert re.findall(r'custom_call_target="([a-z]+)', program) == ["sackson"]
    assert not re.search(r" (add|or|while|conditional)\(", program)


def test_steps_outside_jit_compile_only_once(caplog):
    def steps():
        one, many = THRUST.init(KEYS[0]), jax.vmap(THRUST.init)(KEYS)
        THRUST.step(one, first_legal(one)), jax.vmap(THRUST.step)(many, first_legal(many))

    steps()
    with jax.log_compiles():
        steps()
        assert "Compiling" not in caplog.text
        jax.jit(lambda number: number + 1)(0)
        assert "Compiling" in caplog.text


def test_a_compiled_step_outlives_its_environment():
    pool = se.game("thrust").deal(3, seed=0)
    init = jax.jit(jax.vmap(sackson_jax.make("thrust", starts=pool).init)).lower(KEYS).compile()
    gc.collect()
    assert set(THRUST.to_positions(init(KEYS)).keys()) == set(pool.keys())


ON_TWO_DEVICES = """
import jax, numpy as np
from jax.sharding import NamedSharding, PartitionSpec as P
from sackson_envs.interop import jax as sackson_jax
from sackson_envs.interop.jax import ffi

def play(keys):
    def advance(state, _):
        return jax.vmap(env.step)(state, state.legal_action_mask.argmax(1), keys), None
    return jax.lax.scan(advance, jax.vmap(env.init)(keys), length=70)[0].observation

def slope(keys, mean):
    return jax.grad(lambda weight: mean((weight * play(keys)).mean()))(1.0)[None]

keys, mesh = jax.random.split(jax.random.key(0), 256), jax.make_mesh((2,), ("games",))
spread = jax.device_put(keys, NamedSharding(mesh, P("games")))
for ffi.caller in (ffi.caller, lambda *_: None):
    env = sackson_jax.make("thrust", auto_reset=True)
    planes, whole = jax.jit(play)(keys), slope(keys, lambda loss: loss)
    assert np.array_equal(jax.pmap(play)(keys.reshape(2, -1)).reshape(planes.shape), planes)
    assert np.array_equal(jax.jit(play)(spread), planes)
    with jax.set_mesh(mesh):
        assert np.array_equal(jax.jit(play)(spread), planes)
        assert np.array_equal(play(spread), planes)
        shared = jax.shard_map(
            lambda keys: slope(keys, lambda loss: jax.lax.pmean(loss, "games")),
            in_specs=P("games"), out_specs=P("games"),
        )
        slopes = np.asarray(jax.jit(shared)(spread))
    assert slopes[0] == slopes[1] and np.allclose(slopes, whole, rtol=1e-4)
"""


def test_sharded_games_play_and_give_gradients_as_on_one_device():
    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    subprocess.run([sys.executable, "-c", ON_TWO_DEVICES], env=os.environ | flags, check=True)


def test_an_environment_has_an_id_and_the_version_of_its_rulings():
    old = sackson_jax.make("passage", masters="blocking", at_limit="truncate")
    found = [(env.id, env.version) for env in (THRUST, old, sackson_jax.make("passage"))]
    assert found == [("thrust", "v0"), ("passage", "v0"), ("passage", "v2")]


def test_a_state_draws_itself(tmp_path):
    env = sackson_jax.make("thrust", range="ahead")
    one, many = env.init(KEYS[0]), jax.vmap(THRUST.init)(KEYS)
    one.save_svg(path := tmp_path / "state.svg")
    assert path.read_text("utf-8") == env.to_positions(one)[0].draw().svg()
    assert "4 of 130 positions" in many.to_svg() and one._repr_html_().startswith("<img")
    assert jax.eval_shape(env.init, KEYS[0])._repr_html_() is None
    with pytest.raises(se.InvalidPositionError, match="any environment"):
        jax.tree.map(jnp.zeros_like, one).save_svg(path)
    assert path.read_text("utf-8") == one.to_svg()


def test_flax_stores_a_state():
    state = jax.vmap(THRUST.init)(KEYS)
    blank = jax.tree.map(jnp.zeros_like, state)
    again = serialization.from_bytes(blank, serialization.to_bytes(state))
    after = (jax.vmap(THRUST.step)(each, first_legal(each)) for each in (state, again))
    assert same(*map(leaves, after))


@pytest.mark.parametrize("auto_reset", [False, True])
def test_a_truncation_takes_shaping_back_only_if_it_leaves_no_position(auto_reset):
    options = {"shaping": True, "reward": "score", "at_limit": "truncate", "max_rounds": 9}
    env, key = sackson_jax.make("passage", auto_reset=auto_reset, **options), jax.random.key(0)
    state, step, total = env.init(key), jax.jit(env.step), 0
    while not (state.truncated or state.terminated):
        key = jax.random.fold_in(key, 1)
        state = step(state, state.legal_action_mask.argmax(), key)
        total += state.rewards
    assert state.truncated and np.allclose(total, 0, atol=1e-5) == auto_reset


def test_shaping_pays_as_in_a_batch():
    env = sackson_jax.make("thrust", shaping=True, reward="outcome")
    step, batch = jax.jit(jax.vmap(env.step)), env.game.batch(4, 0, reward="outcome", shaping=True)
    batch.reset()
    state, going = env.from_positions(batch.positions()), np.ones(4, bool)
    while going.any():
        paid = batch.step(actions := batch.random_actions())
        state = step(state, actions)
        assert same(np.asarray(state.rewards), paid.rewards * going[:, None])
        going &= ~paid.terminated


@every_game
def test_a_while_loop_under_vmap_plays_to_the_end_and_a_finished_game_stays(name):
    env = sackson_jax.make(se.game(name), **short(name))

    def play_out(key):
        def advance(carried):
            state, key = carried
            return env.step(state, first_legal(state), key), jax.random.split(key)[0]

        def goes_on(carried):
            return ~(carried[0].terminated | carried[0].truncated)

        return jax.lax.while_loop(goes_on, advance, (env.init(key), key))[0]

    ends = jax.jit(jax.vmap(play_out))(KEYS[:9])
    assert env.to_positions(ends).over.all() and ends.legal_action_mask.all()
    later = jax.vmap(env.step)(ends, jnp.arange(9), KEYS[:9])
    assert same(leaves(later), leaves(ends.replace(rewards=jnp.zeros_like(ends.rewards))))


@pytest.mark.parametrize("action", [121, -1, 122, 2**31 - 1])
def test_an_illegal_action_forfeits(action):
    env = sackson_jax.make("thrust", reward="outcome")
    lost = env.step(start := env.init(KEYS[0]), action)
    assert lost.terminated and lost.rewards.tolist() == [-1, 0]
    later = env.step(lost, first_legal(start))
    assert (
        later.terminated and not later.rewards.any() and same(later.observation, lost.observation)
    )


def test_zeros_count_as_a_finished_game():
    after = THRUST.step(jax.tree.map(jnp.zeros_like, THRUST.init(KEYS[0])), 0)
    assert after.terminated and not (after.rewards.any() or after.observation.any())
    assert THRUST.step(after, 0).terminated


@pytest.mark.parametrize("calls_back", [False, True])
def test_other_bytes_that_are_no_position_fail(calls_back, monkeypatch):
    if calls_back:
        monkeypatch.setattr(ffi, "caller", lambda *_: None)
    env = sackson_jax.make("thrust")
    start, other = jax.vmap(env.init)(KEYS), sackson_jax.make("thrust", range="ahead").init(KEYS[0])
    noise = np.random.default_rng(0).integers(2**32, size=other._bytes.shape, dtype=np.uint32)
    for junk in (other._bytes, noise, start._bytes[0].at[5].add(1)):
        state = start.replace(_bytes=start._bytes.at[99].set(junk))
        with pytest.raises(jax.errors.JaxRuntimeError, match="of other options, or its bytes are"):
            jax.block_until_ready(jax.vmap(env.step)(state, first_legal(start)))
        with pytest.raises(se.InvalidPositionError):
            env.to_positions(state)


def test_the_checksum_notices_any_changed_bit_of_a_position():
    words = np.asarray(THRUST.init(KEYS[0])._bytes)
    flipped = words ^ np.kron(np.eye(len(words)), 2 ** np.arange(32)[:, None]).astype(np.uint32)
    host.clear_unsound(flipped.reshape(-1).view(THRUST._sealed))
    assert not flipped[2 * 32 :].any()  # The first two words are the checksum itself.


@pytest.mark.parametrize("integer", [np.int32, np.int64])
def test_a_checksum_holds_whichever_default_integer_made_it(integer):
    start = THRUST.init(KEYS[0])
    words = np.array(start._bytes)
    weights = np.random.RandomState(0).randint(2**31, size=len(words) - 2, dtype=integer) * 2 + 1
    words[:2].view(np.uint64)[0] = (weights.astype(np.uint64) * words[2:]).sum()
    assert same(words, start._bytes) == (integer is np.int64)
    after = (THRUST.step(each, first_legal(start)) for each in (start, start.replace(_bytes=words)))
    assert same(*map(leaves, after))


@pytest.mark.parametrize("options", [{"max_rounds": 100}, {"masters": "blocking"}])
def test_a_state_of_other_options_is_refused_while_tracing(options):
    env, other = sackson_jax.make("passage"), sackson_jax.make("passage", **options)
    state = other.init(KEYS[0])
    stored = serialization.from_bytes(env.init(KEYS[0]), serialization.to_bytes(state))
    unnamed = pickle.loads(pickle.dumps(state))
    del vars(unnamed)["_game"]  # As earlier releases pickled it.
    for each in (state, stored, unnamed):
        assert jax.tree.structure(each) == jax.tree.structure(other.step(each, 91, KEYS[0]))
        for call in (env.observe, lambda state: env.step(state, 91, KEYS[0])):
            with pytest.raises(se.InvalidPositionError, match="but this environment plays"):
                jax.eval_shape(call, each)


def test_equal_keys_give_equal_bytes_whatever_the_padding_of_the_starts_holds():
    clean = THRUST.game.deal(3, seed=0)
    dirty = np.full(clean.array.nbytes, 255, np.uint8).view(clean.array.dtype)
    for name in dirty.dtype.names:
        dirty[name] = clean.array[name]
    assert dirty.view(np.uint8).tobytes() != clean.array.view(np.uint8).tobytes()
    dirty, expected = se.Positions(THRUST.game, dirty), THRUST.from_positions(clean)._bytes
    assert same(THRUST.from_positions(dirty)._bytes, expected)
    for starts in (dirty, [dirty[0], dirty[1], dirty[2]]):
        dealt = jax.vmap(sackson_jax.make("thrust", starts=starts).init)(KEYS)._bytes
        assert same(np.unique(dealt, axis=0), np.unique(expected, axis=0))


def test_a_step_is_pure_and_takes_any_kind_of_key_and_nested_maps():
    env = sackson_jax.make("passage")
    state = env.step(env.init(KEYS[0]), 64 + 27, KEYS[0])
    before = [leaf.copy() for leaf in leaves(state)]
    step = jax.jit(jax.vmap(jax.vmap(env.step, (None, None, 0)), (None, 0, None)))
    after = step(state, jnp.array([64 + 36, 64 + 37]), KEYS)
    assert same(leaves(state), before) and len(set(env.to_positions(after).keys())) > 150
    raw = env.step(state, 64 + 37, jax.random.key_data(KEYS[5]))
    assert same(raw.observation, after.observation[1, 5])
    assert not env.init(jax.random.key(0, impl="rbg")).terminated


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sackson_jax.make("thrust", players=3), "no option 'players'"),
        (lambda: sackson_jax.make("thrust", illegal="raise"), "must be one of forfeit"),
        (lambda: sackson_jax.make("thrust", dtype=jnp.float16), "dtype must be"),
        (lambda: THRUST.init(0), "JAX random key"),
        (lambda: THRUST.init(KEYS), "use jax.vmap"),
        (lambda: THRUST.step(THRUST.init(KEYS[0]), 1.0), "one integer"),
        (lambda: THRUST.step(jax.vmap(THRUST.init)(KEYS), 0), "use jax.vmap"),
        (lambda: sackson_jax.make("passage").step(THRUST.init(KEYS[0]), 0), "to throw the dice"),
        (lambda: THRUST.from_positions(se.game("passage").deal(1)), "Positions of game"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(se.SacksonError, match=words):
        call()


def test_the_ppo_example_learns():
    bot = runpy.run_path(str(ROOT / "examples" / "jax_ppo.py"))["train"](200_000)
    assert se.arena("thrust", [bot, "random"], games=200, seed=1).ratings[0].win_rate > 0.8


def test_the_mctx_example_beats_random():
    bot = runpy.run_path(str(ROOT / "examples" / "mctx_gumbel.py"))["Gumbel"](8)
    assert se.arena("thrust", [bot, "random"], games=40, seed=1).ratings[0].win_rate > 0.7


def test_observation_options_starts_and_rule_options():
    pool, options = (
        se.game("thrust", range="ahead").deal(3, seed=0),
        {"planes": "raw", "channels_first": True},
    )
    env = sackson_jax.make("thrust", range="ahead", auto_reset=True, starts=pool, **options)
    keys = jax.random.split(jax.random.key(0), 40)
    state = jax.vmap(env.init)(keys)
    forfeited = jax.jit(jax.vmap(env.step))(state, jnp.full(40, 121), keys[::-1])
    for each in (state, forfeited):
        positions = env.to_positions(each)
        assert set(positions.keys()) == set(pool.keys())
        assert np.array_equal(each.observation, positions.observe(**options))
    assert forfeited.terminated.all() and env.observation_shape == (10, 10, 4)
