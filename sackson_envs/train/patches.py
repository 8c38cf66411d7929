"""The network of weights format 1. `bots/networks/patches.py` computes the same in NumPy."""

import numpy as np
import torch
from torch import Tensor, nn, relu

from sackson_envs.base.types import Array
from sackson_envs.bots.networks.patches import ILLEGAL, features, layer_sizes, patch_distances
from sackson_envs.bots.networks.weights import checked_size
from sackson_envs.core.game import Game, as_game
from sackson_envs.jit.stores import ON

_HEADS = ("cell_logits", "extra_logits", "value")


class PatchNetwork(nn.Module):
    """A policy and a value for each player, the mover first.

    Each cell with a legal action is judged from the cells within `radius` of it and an overview of
    the board. The cells' average and the overview give the other actions and the values.
    """

    overview_scale: Tensor
    patch_scale: Tensor

    def __init__(self, game: Game | str, width: int = 64, radius: int = 2) -> None:
        super().__init__()
        self.game = as_game(game)
        self.width, self.radius = checked_size(width, radius)
        sizes = layer_sizes(self.game, self.width, self.radius)
        self.layers = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
        rows, columns = self.game.rules.grid
        self.places = nn.Parameter(torch.zeros(rows * columns, self.width))
        overview_scale, patch_scale = map(torch.from_numpy, _scales(self.game, self.radius))
        self.register_buffer("overview_scale", overview_scale)
        self.register_buffer("patch_scale", patch_scale)
        with torch.no_grad():  # Begin with all actions alike and all values near 0.
            for head in _HEADS:
                for parameter in self.layers[head].parameters():
                    parameter.mul_(0.1)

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

        grids = board.new_zeros(n, self.game.rules.action_planes, len(self.places))
        grids[games, :, places] = layers["cell_logits"](cells)
        logits = torch.cat([grids.flatten(1), layers["extra_logits"](whole)], dim=1)
        return logits.masked_fill(
            torch.as_tensor(masks == 0, device=logits.device), ILLEGAL
        ), layers["value"](whole)


def _scales(game: Game, radius: int) -> tuple[Array, Array]:
    """Factors that give every plane a like say, however faint it is or however many cells it fills.

    They are measured on random play. In a patch, nearer cells count more.
    """
    batch = game.batch(16, seed=0, threads=1, dtype=np.uint8)
    steps = [batch.reset(), *(batch.step(batch.random_actions()) for _ in range(63))]
    planes = np.concatenate([step.observation for step in steps])
    seen = features(game, 1, planes, np.concatenate([step.action_mask for step in steps]))

    def evened(levels: Array) -> Array:
        energy = np.square(levels, dtype=np.float32).sum(axis=1)
        shown = np.count_nonzero(energy, axis=0)
        return np.where(shown, np.sqrt(shown / np.maximum(energy.sum(axis=0), 1)), 1 / ON)

    nearness = 8 / (1 + 2 * patch_distances(game, radius)[:, None])
    by_plane = evened(planes.reshape(len(planes), -1, planes.shape[-1]))
    return (2 * evened(seen.overview)).astype(np.float32), (nearness * by_plane).astype(np.float32)
