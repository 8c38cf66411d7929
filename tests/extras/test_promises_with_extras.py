"""What a release stored with an extra keeps opening, and gives the results that it gave then."""

import json
import pickle
import shutil
import zipfile

import numpy as np
import pyspiel
import pytest
import samples_with_extras as samples
import signatures
import torch
from helpers import DATA
from samples import last_legal
from sb3_contrib import MaskablePPO

import sackson_envs as se
from sackson_envs import train
from sackson_envs.bots.networks.weights import read_weights
from sackson_envs.cli.main import main
from sackson_envs.interop.sb3 import SeatVecEnv

TRAININGS = DATA / "trainings"
RESULTS = json.loads((TRAININGS / "results.json").read_text())
FILES = {
    "ppo-checkpoint": DATA / "checkpoint-format-1.npz",
    "ppo-export": TRAININGS / "ppo-export.npz",
    "alphazero-checkpoint": TRAININGS / "alphazero-checkpoint.npz",
    "alphazero-export": TRAININGS / "alphazero-export.npz",
}
SMALL = {"width": 2, "games": 8, "test_games": 2, "rollout": 8}
SETS = {n: zipfile.ZipFile(DATA / "pickles" / f"extras-format-{n}.zip") for n in (1, 2, 3)}
NUMBERS = {version: json.loads(archive.read("results.json")) for version, archive in SETS.items()}
every_set = pytest.mark.parametrize("version", SETS)
every_training = pytest.mark.parametrize(
    ("kind", "network"),
    [(kind, network) for kind in samples.RECIPES for network in samples.NETWORKS],
)


def comparable(found, stored):
    """Leave out of both the one logit in PASSAGE that the first set holds as -50, not as it was."""
    is_known = np.array(stored) != -50
    assert np.count_nonzero(~is_known) <= 1 and np.count_nonzero(is_known) >= 0.9 * len(stored)
    return np.array(found)[is_known], np.array(stored)[is_known]


@pytest.fixture
def version():
    return 1


@pytest.fixture
def stored_files(version, tmp_path, monkeypatch):
    SETS[version].extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("version", "name"), [(n, name) for n in SETS for name in NUMBERS[n]])
def test_a_stored_pickle_gives_what_it_gave(version, name, stored_files):
    again = pickle.loads(pickle.dumps(pickle.loads(SETS[version].read(f"{name}.pickle"))))
    found, expected = comparable(samples.numbers(name, again), NUMBERS[version][name])
    if name.startswith("jax") and version == 1:  # A truncation took the shaping back.
        steps = found.reshape(80, -1)
        for last in np.flatnonzero(steps[:, -1])[:1]:
            steps[last, 1:-2] -= steps[: last + 1, 1:-2].sum(axis=0)
    assert found == pytest.approx(expected, rel=1e-5, abs=1e-4)


@every_set
@every_training
def test_a_stored_training_is_whole_and_goes_on(version, kind, network, stored_files):
    name = f"{kind}-{network}"
    resumed = samples.recipe(kind, network, checkpoint=f"{name}-checkpoint.npz")
    stored = NUMBERS[version][f"recipe-{name}"]
    found, expected = comparable(samples.numbers("recipe", resumed), stored)
    assert found == pytest.approx(expected, abs=1e-4)
    exported = samples.recipe(kind, network, start=f"{name}-export.npz")
    outputs = samples.numbers("recipe", exported)[1:]
    found, expected = comparable(outputs, stored[-len(outputs) :])
    assert found == pytest.approx(expected, abs=0.02)
    assert resumed.train(129, progress=False).steps > 128


@pytest.mark.parametrize("name", ["passage", "passage-score"])
def test_a_game_that_is_only_named_has_the_checkpoint_s_rulings(name, stored_files):
    path = f"ppo-{name}-checkpoint.npz"
    assert main(["train", "ppo", "passage", path, "--steps", "129"]) == 0
    resumed = train.PPO("passage", checkpoint=path)
    assert resumed.steps > 128 and resumed.game == samples.game_of(name)
    assert main(["train", "ppo", "passage", path, "--steps", "999", "--masters", "removable"]) == 2


@every_set
@pytest.mark.parametrize("name", [name for name in NUMBERS[1] if name.startswith("dataset")])
def test_a_stored_dataset_reads_as_it_did_and_grows(version, name, stored_files):
    dataset = se.Dataset(name)
    assert samples.numbers(name, dataset) == pytest.approx(NUMBERS[version][name], rel=1e-5)
    se.selfplay(dataset.game, "greedy", 5, seed=0, dataset=name)
    assert len(se.Dataset(name)) == 5


def recipe(name, **settings):
    if name.startswith("ppo"):
        return train.PPO("thrust", **SMALL, **settings)
    return train.AlphaZero("thrust", simulations=4, reuse=1.0, **SMALL, **settings)


def unpickled(name):
    with zipfile.ZipFile(DATA / "pickles" / "extras-unversioned.zip") as archive:
        return pickle.loads(archive.read(f"{name}.pickle"))


@pytest.fixture
def step():
    return se.game("thrust").batch(4, seed=0).reset()


@pytest.mark.parametrize("name", FILES)
def test_a_stored_network_answers_and_plays_as_it_did(name, step):
    with torch.no_grad():
        logits, values = recipe(name, start=FILES[name]).network(step.observation, step.action_mask)
    assert logits.numpy()[step.action_mask != 0] == pytest.approx(RESULTS[name]["logits"], abs=1e-5)
    assert values.numpy() == pytest.approx(np.array(RESULTS[name]["values"]), abs=1e-5)
    spec = f"{'trained' if name.startswith('ppo') else 'alphazero:8'}:{FILES[name]}"
    scores = se.selfplay("thrust", [spec, "greedy"], 4, seed=0).scores
    assert scores.tolist() == RESULTS[name]["scores"]


def test_a_pickled_network_of_format_1_opens_by_its_old_module_and_answers_as_it_did(step):
    data = zipfile.ZipFile(DATA / "pickles" / "patch-network.zip").read("network.pickle")
    assert b"sackson_envs.train.patches" in data
    with torch.no_grad():
        logits, values = pickle.loads(data)(step.observation, step.action_mask)
    expected = RESULTS["ppo-checkpoint"]
    assert logits.numpy()[step.action_mask != 0] == pytest.approx(expected["logits"], abs=1e-5)
    assert values.numpy() == pytest.approx(np.array(expected["values"]), abs=1e-5)


@pytest.mark.parametrize("name", ["ppo-checkpoint", "alphazero-checkpoint"])
def test_a_stored_checkpoint_trains_on(name, tmp_path):
    resumed = (train.PPO if "ppo" in name else train.AlphaZero)(
        "thrust", checkpoint=shutil.copy(FILES[name], tmp_path)
    )
    before, curve = resumed.steps, resumed.curve.copy()
    assert before >= 128 and resumed.train(before + 1, progress=False).steps > before
    assert resumed.curve[: len(curve)] == curve


def test_a_stored_maskable_ppo_answers_as_it_did_and_trains_on(step):
    model = MaskablePPO.load(TRAININGS / "maskable-ppo.zip", SeatVecEnv("thrust", 4))
    seen = {"observation": step.observation, "action_mask": step.action_mask}
    actions, _ = model.predict(seen, action_masks=step.action_mask != 0, deterministic=True)
    values = model.policy.predict_values(model.policy.obs_to_tensor(seen)[0]).detach().numpy()
    assert actions.tolist() == RESULTS["maskable-ppo"]["actions"]
    assert values == pytest.approx(np.array(RESULTS["maskable-ppo"]["values"]), abs=1e-5)
    assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128 + 64


def test_a_pickled_openspiel_state_plays_on():
    state = unpickled("openspiel")
    for _ in range(30):
        state.apply_action(state.legal_actions()[-1])
    assert state.position.to_dict() == se.load_state(RESULTS["openspiel"]).to_dict()


@pytest.mark.parametrize(
    ("parameters", "at_limit"),
    [
        ("board=square,edges=0,max_rounds=200,players=2,reward=margin", "truncate"),
        (
            "at_limit=score,board=square,edges=0,max_rounds=200,planes=all,players=2,reward=margin",
            "score",
        ),
    ],
)
def test_a_game_that_openspiel_stored_keeps_its_rulings(parameters, at_limit):
    stored = pyspiel.load_game(f"sackson_passage({parameters},variant=skill)")
    rulings = {"at_limit": at_limit, "masters": "blocking", "skill_dice": "shared"}
    assert stored.game == se.game("passage", variant="skill", **rulings)
    new = pyspiel.load_game("sackson_passage(variant=skill,players=2,at_limit=score)")
    assert new.game == se.game("passage", variant="skill")
    for game in (stored, new):
        assert (
            pyspiel.load_game(str(game)).game == pickle.loads(pickle.dumps(game)).game == game.game
        )


@pytest.mark.parametrize("name", ["ppo-passage-export.npz", "ppo-passage-score-checkpoint.npz"])
def test_a_stored_network_plays_and_learns_the_default_rulings(name, stored_files):
    stored = read_weights(name)[0]
    game = se.game("passage", edges=stored.game.options["edges"], max_rounds=12)
    assert se.selfplay(game, f"trained:{name}", 4, seed=0).steps > 0
    facts = train.PPO(game, start=name, **SMALL).network.facts.detach().numpy()
    kept, gained = np.split(facts, [len(stored.arrays["facts"])])
    assert np.array_equal(kept, stored.arrays["facts"]) and len(gained) and not gained.any()


def test_a_pickled_vec_env_plays_on():
    env, total = unpickled("sb3"), 0
    for _ in range(80):
        total += env.step(last_legal(None, np.array(env.env_method("action_masks"))))[1]
    assert total == pytest.approx(RESULTS["sb3"], abs=1e-5)


def test_a_pickled_dataset_reads_its_folder(monkeypatch):
    monkeypatch.chdir(DATA.parent.parent)
    assert unpickled("dataset").record(3) == se.Dataset(DATA / "dataset-format-1").record(3)


def test_a_pickled_recipe_trains_on():
    resumed = unpickled("recipe")
    assert resumed.steps == 128 and resumed.train(256, progress=False).steps == 256


def test_the_released_names_and_signatures_hold():
    released = json.loads((DATA / "public-names.json").read_text())
    assert signatures.broken(released, "extras") == []
