"""`planes`, `channels_first` and `dtype`, in every interface of the base install."""

import pickle

import gymnasium
import numpy as np
import pytest
from helpers import every_combination, every_game, random_game, short

import sackson_envs as se

THRUST = se.game("thrust")
PICKED = ["attacked", "own", "red"]


def played(game, seeds=2):
    return [state.copy() for seed in range(seeds) for state in random_game(game, seed)]


def chosen(game, planes, names, channels_first=False):
    some = planes[..., [game.plane_names.index(name) for name in names]]
    return np.moveaxis(some, -1, -3) if channels_first else some


def rebuilt_thrust(game, plane, observer):
    names = [
        n.removesuffix("L") for n in game.rules.action_names(observer)[: plane["own"].size] if n
    ]
    spots = [i for i, n in enumerate(game.rules.action_names(observer)[: plane["own"].size]) if n]
    cell = {
        name: {key: p.flat[spot] for key, p in plane.items()}
        for name, spot in zip(names, spots, strict=True)
    }
    players = game.num_players
    owners = {f"opponent_{k}": (observer + k) % players for k in range(1, players)}
    owners |= {"own": observer, "neutral": "n"}
    pieces = {
        name: f"{owner}{colour[0]}"
        for name, levels in cell.items()
        for key, owner in owners.items()
        for colour in ("red", "green", "blue")
        if levels.get(key) and levels[colour]
    }
    firsts = (next(filter(None, game.rules.action_names(p)))[:-1] for p in range(players))
    banks = [int(cell[name]["bank_low"]) + 256 * int(cell[name]["bank_high"]) for name in firsts]
    marked = {
        phase: name
        for name, levels in cell.items()
        for key, phase in (("picked", "switch"), ("chaining", "chain"))
        if levels[key]
    }
    phase, at = next(iter(marked.items()), ("move", None))
    mover = next(int(pieces[name][0]) for name, levels in cell.items() if levels["to_move"])
    return {"pieces": pieces, "banked": banks, "player": mover, "phase": phase, "at": at}


def rebuilt_passage(game, plane, _):
    def holes(name):
        return [f"{'abcdefgh'[x]}{y + 1}" for y, x in np.argwhere(plane[name])]

    def level(name):
        return int(plane[name][0, 0]) if name in plane else 0

    players, colours = game.num_players, ("yellow", "orange", "red", "violet", "blue", "green")
    observer = round(level("seat") * (players - 1) / 255)
    armies = ["own", *(f"opponent_{k}" for k in range(1, players))]
    pegs = {hole: (observer + k) % players for k, name in enumerate(armies) for hole in holes(name)}
    masters = {pegs[hole]: hole for hole in holes("masters")}
    halves = [half for half in ("disc", "lower_disc") if f"{half}_black" in plane]
    letters = dict(zip((*colours, "black"), "YORVBGK", strict=True))
    discs = [
        "".join(
            letters[c] for x in range(7) for h in halves for c in letters if plane[f"{h}_{c}"][y, x]
        )
        for y in reversed(range(7))
    ]
    showing = "".join(letters[colour] for colour in colours if level(f"showing_{colour}"))

    def dice(suffix=""):
        return "".join("YORVBG"[level(f"die_{k}{suffix}") // 51] for k in "123")

    own = [dice(), *(dice(f"_opponent_{k}") for k in range(1, players))]
    turned = own[-observer:] + own[:-observer] if "die_1_opponent_1" in plane else dice()
    left = sum(
        level(f"rounds_{digit}") << 8 * k for k, digit in enumerate(("low", "middle", "high"))
    )
    return {
        "discs": discs,
        "pegs": pegs,
        "masters": [masters.get(player) for player in range(players)],
        "dice": (showing * 3)[:3] or turned,
        "round": game.options["max_rounds"] - left,
        "player": (observer - round(level("to_move") * players / 255)) % players,
        "phase": next(p for p in ("setup", "dice", "place", "master") if level(f"phase_{p}")),
        "at": next(iter(holes("path_end")), None),
    }


@every_combination
def test_the_raw_planes_give_the_position_back(name, options):
    game = se.game(name, **short(name, options))
    rebuilt = rebuilt_passage if name == "passage" else rebuilt_thrust
    positions = se.Positions.of(played(game))
    observers = np.arange(len(positions)) % game.num_players
    raw = positions.observe(observers, np.uint8, planes="raw")
    every = positions.observe(observers, np.uint8)
    assert np.array_equal(raw, chosen(game, every, game.raw_plane_names))
    first = positions.observe(observers, np.uint8, planes="raw", channels_first=True)
    assert np.array_equal(first, np.moveaxis(raw, -1, 1))
    for i in np.flatnonzero(~positions.over)[::5]:
        plane = dict(zip(game.raw_plane_names, np.moveaxis(raw[i], -1, 0), strict=True))
        found, expected = rebuilt(game, plane, observers[i]), positions[i].to_dict()
        if game.rules.has_chance:  # Only the set of colours matters, and only that is shown.
            assert set(found.pop("dice")) == set(expected["dice"])
        assert found.items() <= expected.items()


@pytest.mark.parametrize(("rounds", "digits"), [(255, 1), (256, 2), (70_000, 3)])
def test_raw_planes_count_just_the_rounds_that_there_can_be(rounds, digits):
    game = se.game("passage", max_rounds=rounds)
    assert sum(name.startswith("rounds") for name in game.raw_plane_names) == digits
    positions = game.deal(1, seed=0)
    raw, every = (positions.observe(dtype=np.uint8, planes=planes) for planes in ("raw", "all"))
    assert np.array_equal(raw, chosen(game, every, game.raw_plane_names))


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("planes", ["all", "raw", PICKED, ["own", "red"], ["own"]], ids=str)
def test_any_planes_come_in_either_order(planes, channels_first):
    positions = se.Positions.of(played(THRUST, 1))
    names = {"all": THRUST.plane_names, "raw": THRUST.raw_plane_names}.get(str(planes), planes)
    seen = positions.observe(planes=planes, channels_first=channels_first)
    assert seen.flags.c_contiguous
    assert np.array_equal(seen, chosen(THRUST, positions.observe(), names, channels_first))


@pytest.mark.parametrize("channels_first", [False, True])
def test_lists_of_planes_are_picked_from_all_planes(channels_first):
    game, rng = se.game("passage"), np.random.default_rng(0)
    positions, known = se.Positions.of(played(game, 1)[:200]), game.plane_names
    every = np.pad(positions.observe(dtype=np.uint8), [(0, 0)] * 3 + [(0, 1)])
    for count in range(1, len(known) + 1, 3):
        # `goals` is no raw plane, and this game lacks `opponent_2`.
        others = [name for name in (*known, "opponent_2") if name != "goals"]
        names = rng.permutation(["goals", *rng.permutation(others)[:count]]).tolist()
        expected = every[..., [known.index(name) if name in known else -1 for name in names]]
        seen = positions.observe(dtype=np.uint8, planes=names, channels_first=channels_first)
        assert np.array_equal(np.moveaxis(seen, 1, -1) if channels_first else seen, expected)


def test_a_search_shows_its_function_the_planes_that_it_asks_for():
    def shown(**options):
        calls = []

        def evaluate(planes, masks):
            calls.append(planes)
            return np.zeros(masks.shape), np.full((len(masks), 2), 0.5)

        se.search(THRUST.deal(3, seed=0), evaluate, 8, seed=0, **options)
        return np.concatenate(calls)

    expected = np.rint(255 * chosen(THRUST, shown(), THRUST.raw_plane_names, True))
    assert np.array_equal(shown(planes="raw", channels_first=True, dtype=np.uint8), expected)


def seen_in(kind, **options):
    """The planes of some steps, and the space that holds them."""
    if kind == "batch":
        batch = THRUST.batch(3, seed=0, **options)
        batch.reset()
        batch = pickle.loads(pickle.dumps(batch))
        return [batch.step(batch.random_actions()).observation for _ in range(80)], None
    if kind == "aec":
        (env := se.thrust_v0.env(**options)).reset(seed=0)
        env = pickle.loads(pickle.dumps(env))
        env.step(env.position.legal_actions()[0])
        views = [env.last()[0]["observation"], env.observe("player_0")["observation"], env.state()]
        return views, env.observation_space("player_0")["observation"]
    make = gymnasium.make if kind == "single" else gymnasium.make_vec
    env = make("sackson/Thrust-v0", opponent=expects_the_usual_planes, **options).unwrapped
    views = [env.reset(seed=0)[0]]
    env = pickle.loads(pickle.dumps(env))
    views += [env.step(env.action_masks().argmax(axis=-1))[0] for _ in range(5)]
    return [view["observation"] for view in views], env.observation_space["observation"]


def expects_the_usual_planes(planes, masks):
    assert planes.shape[1:] == THRUST.observation_shape and planes.dtype == np.float32
    return masks.argmax(axis=1)


@pytest.mark.parametrize("kind", ["batch", "aec", "single", "vector"])
def test_every_interface_takes_the_options(kind):
    views, space = seen_in(kind, planes="raw", channels_first=True, dtype=np.uint8)
    for view, usual in zip(views, seen_in(kind)[0], strict=True):
        assert view.dtype == np.uint8 and view.flags.c_contiguous and (not space or view in space)
        assert np.array_equal(
            view, np.rint(255 * chosen(THRUST, usual, THRUST.raw_plane_names, True))
        )


@pytest.mark.parametrize("name", ["hex_thrust", "passage"])
def test_a_plane_for_more_players_is_zeros(name):
    game, most = se.game(name, players=2), se.game(name, players=6 if name != "passage" else 4)
    names = [*most.plane_names[::-1]]
    lacking = [each not in game.plane_names for each in names]
    (batch := game.batch(2, seed=0, planes=names)).reset()
    seen, state = batch.step(batch.random_actions()).observation[0], batch.state(0)
    assert seen.shape == most.observation_shape and any(lacking) and not seen[..., lacking].any()
    own = [each for each in names if each in game.plane_names]
    assert np.array_equal(
        seen.compress(~np.array(lacking), -1), state.observe(planes=own)["observation"]
    )
    mirrored = (symmetry := game.symmetries[-1]).state(state).observe(planes=names)["observation"]
    assert np.array_equal(symmetry.planes(seen, names=names), mirrored)
    assert not state.observe(planes=["opponent_3"])["observation"].any()
    with pytest.raises(se.InvalidOptionError, match="A plane must be one of"):
        THRUST.new(0).observe(planes=["opponent_2"])


def test_a_function_can_ask_for_the_planes_that_it_learned_from():
    def policy(planes, masks):
        assert planes.shape[1:] == (10, 10, 4) and planes.dtype == np.uint8
        return masks.argmax(axis=1)

    bot = se.as_bot(policy, planes="raw", channels_first=True, dtype=np.uint8)
    assert bot.act(THRUST.new(0)) == bot.act_batch(se.Positions.of(THRUST.new(0)))[0]


@every_game
def test_symmetries_follow_the_options(name):
    game = se.game(name, **short(name, {"variant": "skill"} if name == "passage" else {}))
    state, symmetry = played(game, 1)[9], game.symmetries[-2]
    views = [se.Positions.of(each).observe() for each in (state, symmetry.state(state))]
    backwards = game.plane_names[::-1]
    for names, given in ((game.raw_plane_names, "raw"), (backwards, backwards)):
        for first in (False, True):
            before, after = (chosen(game, view, names, first) for view in views)
            assert np.array_equal(symmetry.planes(before, names=given, channels_first=first), after)


def test_ten_named_planes_are_not_taken_for_the_raw_ones():
    planes = THRUST.new(0).observe(planes=THRUST.plane_names[-10:])["observation"]
    for call in (THRUST.symmetries[6].planes, lambda planes: se.plot_planes(THRUST, planes)):
        with pytest.raises(se.InvalidOptionError, match=r"names=|planes="):
            call(planes)


def test_a_symmetry_names_the_plane_that_it_lacks():
    planes = chosen(THRUST, THRUST.new(0).observe()["observation"], ["gain_left"])
    with pytest.raises(se.InvalidOptionError, match="also needs the plane gain_right"):
        THRUST.symmetries[6].planes(planes, names=["gain_left"])


def test_plots_follow_the_options():
    state = THRUST.new(0)
    usual = state.observe()["observation"]
    picture = se.plot_planes(state, planes="raw").svg()
    assert "10 planes" in picture and "attacked" not in picture
    raw = chosen(THRUST, usual, THRUST.raw_plane_names, True)
    assert se.plot_planes(THRUST, raw, planes="raw", channels_first=True).svg() == picture
    assert (
        "0 attacked" in se.plot_planes(THRUST, chosen(THRUST, usual, PICKED), planes=PICKED).svg()
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"planes": "own"}, "unless it is a list of names, must be one of all, raw"),
        ({"planes": []}, "at least one name"),
        ({"planes": None}, "at least one name"),
        ({"planes": ["own", "mine"]}, "A plane must be one of red, green"),
        ({"planes": ["own", " OWN"]}, "names own twice"),
        ({"channels_first": 1}, "True or False"),
        ({"dtype": np.float64}, "dtype must be"),
    ],
)
def test_bad_options_are_named(options, words):
    for make in (se.thrust_v0.env, THRUST.new(0).observe, lambda **given: THRUST.batch(1, **given)):
        with pytest.raises(se.InvalidOptionError, match=words):
            make(**options)
