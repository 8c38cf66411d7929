"""Programs that were written for a release keep working, and what it stored keeps opening."""

import io
import json
import pickle
import zipfile

import gymnasium
import numpy as np
import pytest
import samples
import signatures
from as_released import as_released
from gymnasium.envs.registration import EnvSpec
from helpers import DATA, python, same

import sackson_envs as se
from sackson_envs.base.pickling import Picklable
from sackson_envs.envs.single import SeatEnv
from sackson_envs.envs.vector import SeatVectorEnv

SETS = {
    name: zipfile.ZipFile(DATA / "pickles" / f"{name}.zip")
    for name in ("unversioned", "format-1", "format-2", "format-3")
}
DIGESTS = {name: json.loads(archive.read("digests.json")) for name, archive in SETS.items()}
RELEASED = json.loads((DATA / "public-names.json").read_text())
LIBRARIES_ATTRIBUTES = """
    _cumulative_rewards _np_random _np_random_seed _skip_agent_selection action_space action_spaces
    agent_selection agents autoreset_mode metadata num_envs observation_space observation_spaces
    possible_agents render_mode rewards single_action_space single_observation_space spec
    state_space terminations truncations
"""

every_pickle = pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in SETS for name in DIGESTS[version]]
)


def loaded(version, name):
    return samples.opened(SETS[version], name)


@every_pickle
def test_a_stored_pickle_plays_on_to_the_same_result(version, name):
    again = pickle.loads(pickle.dumps(loaded(version, name)))
    for thing in (loaded(version, name), again):
        assert samples.played(name, as_released(version, name, thing)) == DIGESTS[version][name]


@pytest.mark.parametrize("version", SETS)
def test_stored_results_open(version):
    stored, fresh = loaded(version, "results"), samples.kept()
    assert same(stored["selfplay"].wins, fresh["selfplay"].wins)
    assert stored["arena"].ratings[0].mean_score == fresh["arena"].ratings[0].mean_score
    for result in map(stored.get, stored.keys() & {"selfplay", "arena", "exam"}):
        assert "%" in str(result) and "<table>" in result._repr_html_() and result.to_dict()
    assert same(stored["search"].visits, fresh["search"].visits)
    assert "THRUST" in stored["picture"].svg() and stored["picture"].pixels().std() > 0


def test_an_old_pickle_opens_in_a_process_that_has_not_imported_the_package(tmp_path):
    path = SETS["unversioned"].extract("vector-thrust.pickle", tmp_path)
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).state(0).to_dict())"
    assert python(code, path) == str(loaded("unversioned", "vector-thrust").state(0).to_dict())


def test_the_released_names_and_signatures_hold():
    assert signatures.broken(RELEASED, "base") == []


@pytest.mark.parametrize(
    ("present", "fits"),
    [
        (lambda a, b=1, *, c=2: None, True),
        (lambda a, b=1, new=0, *, newer=0, c=2: None, True),
        (lambda a, new=0, b=1, *, c=2: None, False),
        (lambda a, b=5, *, c=2: None, False),
        (lambda a, b=1: None, False),
        (lambda a, b=1, *, c=2, needed: None, False),
    ],
)
def test_a_signature_may_only_grow(present, fits):
    released = signatures.parameters(lambda a, b=1, *, c=2: None)
    assert signatures.fits(released, signatures.parameters(present)) == fits


def test_a_saved_gymnasium_spec_makes_both_kinds_of_environment():
    saved = {
        "id": "sackson/HexThrust-v0",
        "entry_point": "sackson_envs.envs.single:SeatEnv",
        "vector_entry_point": "sackson_envs.envs.vector:SeatVectorEnv",
        "kwargs": {"game": "hex_thrust", "players": 3},
        "additional_wrappers": [],
    }
    spec, game = EnvSpec.from_json(json.dumps(saved)), se.game("hex_thrust", players=3)
    assert gymnasium.make(spec).unwrapped.game == gymnasium.make_vec(spec, 2).game == game


@pytest.mark.parametrize("version", [0, 1])
def test_a_saved_spec_of_passage_keeps_its_starts(version):
    spec = json.loads(gymnasium.spec(f"sackson/Passage-v{version}").to_json())
    game = se.game(**{"name" if k == "game" else k: v for k, v in spec["kwargs"].items()})
    start = game.new(0).to_dict() | {"format": 1}
    del start["options"]["masters"], spec["kwargs"]["masters"], spec["kwargs"]["skill_dice"]
    spec["kwargs"]["starts"] = [start]
    saved = json.dumps(spec)
    assert gymnasium.make(EnvSpec.from_json(saved)).unwrapped.game == game
    assert gymnasium.make_vec(EnvSpec.from_json(saved), 2).game == game


def test_a_saved_spec_of_passage_gains_its_rulings_and_a_direct_call_has_the_defaults():
    for name in ("single-passage-spec", "vector-passage-spec"):
        env = loaded("format-1", name)
        assert env.game.options["masters"] == env.spec.kwargs["masters"] == "blocking"
        assert type(env)(game="passage").game == se.game("passage")


@pytest.mark.parametrize("kind", [SeatEnv, SeatVectorEnv])
def test_a_saved_spec_changes_the_rulings_without_making_the_environment_again(kind):
    class Counted(kind):
        made = 0

        def __init__(self):
            super().__init__("passage", variant="skill", channels_first=True)
            self.made += 1

    saved = {"game": "passage", "variant": "skill", "channels_first": True}
    (env := Counted()).spec = EnvSpec("sackson/Passage-v0", kwargs=saved)
    seen, twin = env.reset(seed=0)[0], kind(**env.spec.kwargs)
    assert env.made == 1 and env.game == se.passage_v0.env(variant="skill").game
    assert seen in env.observation_space and same(seen, twin.reset(seed=0)[0])
    env.spec = EnvSpec("sackson/Passage-v0", kwargs=saved)
    actions = seen["action_mask"].argmax(axis=-1)
    assert same(env.step(actions), twin.step(actions))


def test_a_stored_position_keeps_its_key():
    keys = [loaded("format-1", f"state-{name}").key() for name in ("passage", "passage-skill")]
    assert keys == [11003579229746200084, 3521659116466038601]


def test_the_sample_of_a_position_of_format_2_is_written_back_unchanged():
    path = DATA / "position-format-2.json"
    assert se.load_state(path).to_dict() == json.loads(path.read_text())


@pytest.mark.parametrize("name", DIGESTS["unversioned"])
def test_a_new_pickle_holds_no_raw_record(name):
    class Plain(pickle.Pickler):
        def reducer_override(self, thing):
            assert not (isinstance(thing, np.dtype) and thing.names)
            return NotImplemented

    Plain(io.BytesIO()).dump(loaded("unversioned", name))


@pytest.mark.parametrize("name", ["game", "state", "record", "batch", "aec", "single", "vector"])
def test_a_pickle_from_a_later_release_is_refused(name, monkeypatch):
    thing = loaded("unversioned", f"{name}-thrust")
    with monkeypatch.context() as later:
        later.setattr("sackson_envs.base.pickling.PICKLE_FORMAT", 99)
        later.setattr("sackson_envs.core.game.PICKLE_FORMAT", 99)
        data = pickle.dumps(thing)
    with pytest.raises(se.InvalidFileError, match="Upgrade sackson-envs"):
        pickle.loads(data)


def test_a_pickle_holds_only_declared_fields_and_the_libraries_attributes():
    others = set()

    class Spy(pickle.Pickler):
        def reducer_override(self, thing):
            if isinstance(thing, Picklable) and type(thing).__module__ != "samples":
                others.update(thing.__getstate__()["others"])
            return NotImplemented

    for version in SETS:
        for name in DIGESTS[version]:
            samples.played(name, thing := loaded(version, name), steps=2)
            Spy(io.BytesIO()).dump(thing)
    assert others <= set(LIBRARIES_ATTRIBUTES.split())
