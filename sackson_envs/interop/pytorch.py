"""Two small PyTorch layers that fit the boards, for the libraries' policies and critics."""

from typing import TYPE_CHECKING

from sackson_envs.base.checks import flag, whole_number
from sackson_envs.base.extras import require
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

    def __init__(self, trunk: BoardTrunk, num_actions: int) -> None:
        super().__init__()
        grids, others = divmod(num_actions, trunk.cells)
        self.on_cells = torch.nn.Linear(trunk.channels, grids)
        self.elsewhere = torch.nn.Linear(trunk.channels, others)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        cells = features.unflatten(-1, (-1, self.on_cells.in_features))
        grids = self.on_cells(cells).transpose(-1, -2).flatten(-2)
        return torch.cat([grids, self.elsewhere(cells.mean(dim=-2))], dim=-1)
