"""PyTorch layers that fit the boards, for the libraries' policies, and a network made of them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sackson_envs.base.checks import flag, require, whole_number
from sackson_envs.base.types import Planes
from sackson_envs.bots.networks.weights import checked_planes
from sackson_envs.core.game import Game, as_game
from sackson_envs.engine.layout import layout_of
from sackson_envs.jit.stores import ON

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "train")


class BoardTrunk(torch.nn.Module):
    """3 × 3 convolutions, from planes with any batch dimensions to `size` features.

    The features are those of one cell after another. Planes of bytes are divided by 255.

    Args:
        shape: That of one game's planes.
        channels: The features of each cell.
        layers: The number of convolutions.
        channels_first: Whether the planes come before the rows and columns.
    """

    channels_first = False

    def __init__(
        self,
        shape: tuple[int, ...],
        channels: int = 32,
        layers: int = 2,
        channels_first: bool = False,
    ) -> None:
        super().__init__()
        self.channels_first = flag("channels_first", channels_first)
        rows, columns, planes = (*shape[1:], shape[0]) if channels_first else shape
        self.cells = rows * columns
        self.channels = whole_number("channels", channels, 1)
        self.size = self.cells * self.channels
        self.layers = torch.nn.Sequential()
        for layer in range(whole_number("layers", layers, 1)):
            self.layers.append(torch.nn.Conv2d(channels if layer else planes, channels, 3, 1, 1))
            self.layers.append(torch.nn.ReLU())

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        boards = planes.reshape(-1, *planes.shape[-3:])
        boards = boards * (1 / ON) if boards.dtype == torch.uint8 else boards
        boards = boards if self.channels_first else boards.permute(0, 3, 1, 2)
        return self.layers(boards).permute(0, 2, 3, 1).reshape(*planes.shape[:-3], self.size)


class ActionHead(torch.nn.Module):
    """From a trunk's features to a number for each action, legal or not.

    The actions of a cell are scored from that cell's features, with the same weights everywhere, so
    what is learnt in one place holds in all.

    Args:
        trunk: The trunk whose features it takes.
        num_actions: The game's.
    """

    def __init__(self, trunk: "BoardTrunk | BoardNet", num_actions: int) -> None:
        super().__init__()
        grids, others = divmod(num_actions, trunk.cells)
        self.on_cells = torch.nn.Linear(trunk.channels, grids)
        self.elsewhere = torch.nn.Linear(trunk.channels, others)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        cells = features.unflatten(-1, (-1, self.on_cells.in_features))
        grids = self.on_cells(cells).transpose(-1, -2).flatten(-2)
        return torch.cat([grids, self.elsewhere(cells.mean(dim=-2))], dim=-1)


class BoardNet(torch.nn.Module):
    """A small residual network for any game, which the recipes take as `network=`.

    Each cell gets features from its planes, a learned bias, and the sums over its row and its
    column. Residual 3 × 3 layers follow. It computes only on the cells of the board.

    Args:
        game: A game, or the name of one.
        planes: What it sees: "all", "raw" or a list of names. A recipe takes them from here.
        channels: The features of each cell.
        layers: The number of residual layers.
    """

    def __init__(
        self, game: Game | str, planes: Planes = "raw", *, channels: int = 24, layers: int = 3
    ) -> None:
        super().__init__()
        rules, linear = (game := as_game(game)).rules, torch.nn.Linear
        self.planes, self.grid = checked_planes(game, planes), rules.grid
        spots, points = map(np.array, zip(*sorted(rules.cells().items()), strict=True))
        self.cells, self.channels = len(spots), whole_number("channels", channels, 1)
        self.first = linear(layout_of(rules, self.planes).shape[-1], channels)
        self.bias = torch.nn.Parameter(torch.zeros(self.cells, channels))
        self.line_layers = torch.nn.ModuleList(linear(channels, channels) for _ in points.T)
        shape, count = (*self.grid, channels), whole_number("layers", layers, 1)
        self.trunks = torch.nn.ModuleList(BoardTrunk(shape, channels, 1) for _ in range(count))
        self.value = torch.nn.Sequential(
            linear(channels, channels), torch.nn.ReLU(), linear(channels, game.num_players)
        )

        # The actions come as whole grids, and then those without a cell.
        size, self.num_actions = np.prod(self.grid), game.num_actions
        is_used = np.resize(np.isin(np.arange(size), spots), game.num_actions)
        is_used[game.num_actions // size * size :] = True
        self.policy = ActionHead(self, int(is_used.sum()))
        numbers = np.full(size, self.cells)  # The number after the last cell's is off the board.
        numbers[spots] = range(self.cells)
        padded = np.pad(numbers.reshape(self.grid), 1, constant_values=self.cells)
        around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 9)[spots]
        tables = {"spots": spots, "actions": np.flatnonzero(is_used), "around": around.T.ravel()}
        for name, line in zip(("rows", "columns"), points.T, strict=True):
            tables[name] = np.float32(np.unique(line)[:, None] == line)
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table), persistent=False)

    def forward(
        self, planes: torch.Tensor, masks: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Compute the logits of all actions, legal or not, and a value for each player.

        Args:
            planes: Games × rows × columns × planes, as floats from 0 to 1 or as bytes.
            masks: They are not read, since a recipe masks the logits itself.
        """
        table = self.get_buffer
        seen = torch.as_tensor(planes).flatten(1, 2).index_select(1, table("spots"))
        cells = (self.first(seen / ON if seen.dtype == torch.uint8 else seen) + self.bias).relu()
        lines = zip(self.line_layers, map(table, ("rows", "columns")), strict=True)
        by_row, by_column = (line.T @ layer(line @ cells / 4) for layer, line in lines)
        cells = cells + (by_row + by_column).relu()
        for trunk in self.trunks:
            cells = cells + self._convolved(trunk, cells)
        logits = cells.new_zeros(len(cells), self.num_actions)
        logits = logits.index_copy(1, table("actions"), self.policy(cells.flatten(1)))
        return logits, self.value(cells.mean(dim=1))

    def _convolved(self, trunk: Any, cells: torch.Tensor) -> torch.Tensor:
        """Apply a trunk's layer. Where the board does not fill the grid, gather the neighbours."""
        if self.cells == self.grid[0] * self.grid[1]:
            return trunk(cells.unflatten(1, self.grid)).view_as(cells)
        layer, by_cell = trunk.layers[0], cells.transpose(0, 1)
        padded = torch.cat([by_cell, torch.zeros_like(by_cell[:1])])
        around = padded.index_select(0, self.get_buffer("around")).view(9, -1, self.channels)
        sums = torch.addbmm(layer.bias, around, layer.weight.flatten(2).permute(2, 1, 0))
        return sums.relu().view_as(by_cell).transpose(0, 1)
