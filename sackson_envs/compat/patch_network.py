"""The network of weights format 1 as a PyTorch module, so that its training can go on."""

from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn

from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array
from sackson_envs.bots.networks.weights import NETWORK_KINDS, Weights
from sackson_envs.compat import patch_layers
from sackson_envs.core.game import Game
from sackson_envs.engine.facts import ILLEGAL
from sackson_envs.train.model import MODELS, Model
from sackson_envs.train.network import Network


class PatchNetwork(Network):
    """A policy and a value for each player, the mover first."""

    _pickled: ClassVar = stored("radius")

    def __init__(self, game: Game, width: int, radius: int) -> None:
        nn.Module.__init__(self)
        self.game, self.width, self.radius = game, width, radius
        shapes = patch_layers.shapes(game, width, radius)
        sizes = {k.split(".")[1]: shape for k, shape in shapes.items() if ".weight" in k}
        self.layers = nn.ModuleDict({k: nn.Linear(ins, outs) for k, (outs, ins) in sizes.items()})
        self.places = nn.Parameter(torch.zeros(shapes["places"]))
        for name in ("overview_scale", "patch_scale"):
            self.register_buffer(name, torch.zeros(shapes[name]))

    def forward(self, planes: Array | Tensor, masks: Array | Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values for the planes and masks of a batch. Illegal actions have no chance."""
        backend = (
            torch,
            lambda array: torch.from_numpy(array).to(self.places.device),
            lambda table, rows: table.index_select(0, rows),  # Its gradient is repeatable.
        )
        seen = patch_layers.features(self.game, self.radius, planes, masks)
        arrays = self.state_dict(keep_vars=True)
        logits, values = patch_layers.forward(self.game, seen, arrays, backend)
        is_illegal = torch.as_tensor(masks == 0, device=logits.device)
        return logits.masked_fill(is_illegal, ILLEGAL), values


class PatchModel(Model):
    def _described(self, arrays: dict[str, Array]) -> Weights:
        header = Weights(self.game, self.network.width, "ppo", {}).header()
        weights = NETWORK_KINDS["patches"](header | {"radius": self.network.radius})
        return replace(weights, arrays=arrays)


MODELS[PatchNetwork] = PatchModel
