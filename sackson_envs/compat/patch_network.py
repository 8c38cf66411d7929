"""The network of weights format 1, so that its training can go on. `patches` plays it."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn, relu

from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array
from sackson_envs.bots.networks.weights import Weights
from sackson_envs.compat.patches import PatchWeights, action_planes, features, layer_sizes
from sackson_envs.core.game import Game
from sackson_envs.engine.facts import ILLEGAL
from sackson_envs.train.network import Network


class PatchNetwork(Network):
    """A policy and a value for each player, the mover first.

    Each cell with a legal action is judged from the cells within `radius` of it and an overview of
    the board. The cells' average and the overview give the other actions and the values.
    """

    _pickled: ClassVar = stored("radius")
    overview_scale: Tensor
    patch_scale: Tensor

    def __init__(self, game: Game, width: int, radius: int) -> None:
        nn.Module.__init__(self)
        self.game, self.width, self.radius = game, width, radius
        sizes, shapes = layer_sizes(game, width, radius), self.as_weights("", {}).shapes()
        self.layers = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
        self.places = nn.Parameter(torch.zeros(shapes["places"]))
        for name in ("overview_scale", "patch_scale"):
            self.register_buffer(name, torch.zeros(shapes[name]))

    def forward(self, planes: Array | Tensor, masks: Array | Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values for the planes and masks of a batch. Illegal actions have no chance."""
        seen, layers, n = features(self.game, self.radius, planes, masks), self.layers, len(planes)
        overview, extras, patches, hints, games, places, weights = (
            torch.from_numpy(part).to(self.places.device) for part in seen
        )
        board = torch.cat([overview.mul_(self.overview_scale).flatten(1), extras], dim=1)
        board = relu(layers["overview"](board))
        cells = layers["patch"](patches.mul_(self.patch_scale).flatten(1)) + layers["hints"](hints)
        context = layers["context"](board).index_select(0, games)
        cells = relu(cells + self.places.index_select(0, places) + context)
        cells = cells + relu(layers["cell"](cells))
        average = torch.zeros_like(board).index_add_(0, games, cells) * weights
        whole = relu(layers["summary"](torch.cat([board, average], dim=1)))
        whole = whole + relu(layers["position"](whole))

        grids = board.new_zeros(n, action_planes(self.game), len(self.places))
        grids[games, :, places] = layers["cell_logits"](cells)
        logits = torch.cat([grids.flatten(1), layers["extra_logits"](whole)], dim=1)
        return logits.masked_fill(
            torch.as_tensor(masks == 0, device=logits.device), ILLEGAL
        ), layers["value"](whole)

    def as_weights(self, recipe: str, arrays: Mapping[str, Array]) -> Weights:
        return PatchWeights(self.game, self.width, recipe, arrays, radius=self.radius)


def network_for(weights: Any, network: Network) -> PatchNetwork:
    """What takes the place of a recipe's network, so that it can load weights of format 1."""
    with torch.random.fork_rng([]):
        return PatchNetwork(network.game, network.width, weights.radius)
