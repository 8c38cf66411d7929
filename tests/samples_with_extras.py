"""The samples that need extras: trainings, datasets, and the adapters' objects.

    python tests/samples_with_extras.py tests/data/pickles/NAME.zip

writes a set with the installed release, together with what each gives. Those are numbers that
tests compare within a tolerance, as PyTorch rounds differently from one machine to the next.
"""

import contextlib
import json
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import jax
import numpy as np
import pyspiel
import torch
from samples import GAMES, last_legal
from torch import nn

import sackson_envs as se
import sackson_envs.interop.openspiel
from sackson_envs import train
from sackson_envs.interop import jax as jax_envs
from sackson_envs.interop.sb3 import SeatVecEnv
from sackson_envs.interop.tianshou import MaskedSeatEnv

SMALL = {"width": 2, "games": 8, "test_games": 2, "rollout": 8}
RECIPES = {"ppo": (train.PPO, {}), "alphazero": (train.AlphaZero, {"simulations": 4, "reuse": 1.0})}
NETWORKS = ("thrust", "passage", "passage-score", "module")


class Own(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Flatten(), nn.LazyLinear(2), nn.BatchNorm1d(2))
        self.policy, self.value = nn.Linear(2, se.game("thrust").num_actions), nn.Linear(2, 2)

    def forward(self, planes, masks):
        return self.policy(hidden := self.body(planes)), self.value(hidden)


def game_of(name):
    module, _, options = GAMES[name]
    return getattr(se, module).env(**options).game


def recipe(kind, network, **settings):
    make, own = RECIPES[kind]
    if network == "module":
        return make("thrust", network=Own(), **SMALL | own | settings)
    return make(game_of(network), **SMALL | own | settings)


def of_network(network, game=None):
    (batch := (game or network.game).batch(4, seed=0)).reset()
    step = [batch.step(batch.random_actions()) for _ in range(9)][-1]
    with torch.no_grad():
        answer = network.eval()(*map(torch.tensor, (step.observation, step.action_mask != 0)))
    return [answer[0].numpy()[step.action_mask != 0], answer[1]]


def of_recipe(recipe):
    return [recipe.steps, recipe.curve, *of_network(recipe.network, recipe.game)]


def of_bot(bot):
    return [se.selfplay("thrust", [bot, "greedy"], 2, seed=0).scores]


def of_dataset(dataset):
    samples = next(dataset.batches(10_000))
    return [samples.observation.sum(), *samples[2:], dataset.record(1).final().scores()]


def of_jax(pair):
    (env, state), found = pair, []
    for key in jax.random.split(jax.random.key(1), 80):
        state = jax.jit(env.step)(state, last_legal(None, state.legal_action_mask), key)
        found += [state.observation.sum(), state.rewards, state.terminated, state.truncated]
    return found


def of_openspiel(state):
    while not state.is_terminal():
        state.apply_action(state.legal_actions()[-1])
    return [state.history(), state.returns()]


def of_sb3(env):
    return [
        env.step(last_legal(None, np.array(env.env_method("action_masks"))))[1] for _ in range(80)
    ]


def of_tianshou(env):
    return [env.reset()[0]["obs"].sum() for _ in range(3)]


def numbers(name, thing):
    """All that a sample gives, flat."""
    parts = globals()[f"of_{name.partition('-')[0]}"](thing)
    return np.concatenate([np.ravel(np.asarray(part, float)) for part in parts]).round(6).tolist()


def made():
    """Each object under a name that begins with its kind. Files go to the current folder."""
    for kind in RECIPES:
        for network in NETWORKS:
            name = f"{kind}-{network}"
            trained = recipe(kind, network, checkpoint=f"{name}-checkpoint.npz").train(128, False)
            trained.export(f"{name}-export.npz")
            yield f"recipe-{name}", trained
            if network in ("thrust", "module"):
                yield f"bot-{name}", trained.bot(4 * (kind == "alphazero"))
    yield "network-passage", train.Network(game_of("passage"), width=2)
    for name in ("thrust", "passage", "passage-score"):
        game = game_of(name)
        se.selfplay(game, "greedy", 3, seed=0, dataset=f"dataset-{name}")
        yield f"dataset-{name}", se.Dataset(f"dataset-{name}")
        env = jax_envs.make(game.name, shaping=True, **game.options)
        yield f"jax-{name}", (env, env.init(jax.random.key(0)))
        state = pyspiel.load_game(f"sackson_{game.name}", game.options).new_initial_state()
        for _ in range(60):
            state.apply_action(state.legal_actions()[0])
        yield f"openspiel-{name}", state
        (vector := SeatVecEnv(game.name, 2, **game.options)).seed(0)
        vector.reset()
        yield f"sb3-{name}", vector
        (masked := MaskedSeatEnv(game.name, **game.options)).reset(seed=0)
        yield f"tianshou-{name}", masked


def write(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        results = {}
        for name, thing in made():
            archive.writestr(f"{name}.pickle", pickle.dumps(thing))
            results[name] = numbers(name, thing)
        archive.writestr("results.json", json.dumps(results))
        for file in sorted(Path().rglob("[!.]*.*")):
            archive.write(file)


if __name__ == "__main__":
    import samples_with_extras  # So that the pickles name this module as the tests import it.

    samples_with_extras.write(sys.argv[1])
