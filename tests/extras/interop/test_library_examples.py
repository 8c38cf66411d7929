"""The examples for Stable-Baselines3, Tianshou and TorchRL, and the layers that they share."""

import runpy
import subprocess
import sys

import pytest
import torch
from helpers import ROOT, every_combination

import sackson_envs as se
from sackson_envs.interop.pytorch import ActionHead, BoardTrunk

torch.set_num_threads(1)


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize(
    ("example", "steps"),
    [
        ("sb3_ppo", 8192),
        ("tianshou_dqn", 2048),
        ("tianshou_pettingzoo", 2048),
        ("torchrl_ppo", 6144),
        ("torchrl_pettingzoo", 1024),
    ],
)
def test_a_moment_of_training_beats_random(example, steps):
    """The examples' environments raise on an illegal action, and so does the arena."""
    bot = runpy.run_path(str(ROOT / "examples" / f"{example}.py"))["train"](steps)
    rating = se.arena("thrust", [bot, "random"], games=200, seed=1).ratings[0]
    assert rating.win_rate > 0.6


@every_combination
def test_the_head_scores_a_cell_s_actions_from_that_cell(name, options):
    game = se.game(name, **options)
    trunk = BoardTrunk(game.observation_shape, channels=2)
    head = ActionHead(trunk, game.num_actions)
    features, cell = torch.zeros(trunk.cells, 2), 5
    before = head(features.flatten())
    features[cell] = 1
    changed = (head(features.flatten()) != before).nonzero()[:, 0]
    grids = game.num_actions // trunk.cells
    assert before.shape == (game.num_actions,)
    assert changed[changed < grids * trunk.cells].tolist() == [
        grid * trunk.cells + cell for grid in range(grids)
    ]


def test_the_trunk_keeps_the_order_of_the_cells():
    trunk = BoardTrunk((10, 4, 3), channels=16, layers=1)
    planes = torch.zeros(2, 10, 4, 3)
    planes[1, 9, 0] = 100
    empty, marked = trunk(planes).reshape(2, 40, 16)
    assert (empty != marked).any(dim=1).nonzero()[:, 0].tolist() == [32, 33, 36, 37]


def test_a_missing_library_gets_the_name_of_its_extra():
    program = """
import importlib, sys
sys.modules.update(sb3_contrib=None, tianshou=None, torchrl=None)
for extra in ("sb3", "tianshou", "torchrl"):
    try:
        importlib.import_module(f"sackson_envs.interop.{extra}")
    except ImportError as error:
        print(type(error).__name__, f".[{extra}]" in str(error))
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines() == ["MissingExtraError True"] * 3


def test_the_sb3_example_learns_passage_too():
    bot = runpy.run_path(str(ROOT / "examples" / "sb3_ppo.py"))["train"](32_768, game="passage")
    assert se.arena("passage", [bot, "random"], games=60, seed=1).ratings[0].win_rate > 0.8
