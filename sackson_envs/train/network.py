"""The network that the recipes train. `bots/networks/sparse.py` computes the same, compiled."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn, relu

from sackson_envs.base.checks import whole_number
from sackson_envs.base.limits import MAX_WIDTH
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.bots.networks.sparse import array_shapes
from sackson_envs.bots.networks.weights import checked_planes, input_layout
from sackson_envs.core.game import Game, as_game
from sackson_envs.engine.facts import ILLEGAL
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.observations import checked_views, positions_shown
from sackson_envs.engine.position import MAX_PLAYERS, legal_slots
from sackson_envs.train.fact_lists import entry_lists, fact_lists, sum_rows

_SPREADS = {"facts": 0.1, "heads": 0.01}  # Small heads make all actions alike at first.
# On planes, one row alone must tell an action from the others, while a position has a hundred.
_ENTRY_SPREAD, _ACTION_SPREAD, _LOGIT_SPREAD = 0.03, 1.0, 0.1


class Network(Picklable, nn.Module):
    """A sparse network with a policy and a value for each player, which compiled code can play.

    Args:
        game: A game, or the name of one.
        width: The units in each layer.
        planes: With "all", its inputs are facts that the rules give about each player and each
            legal action. With "raw" or a list of names, they are those planes alone.
    """

    _pickled: ClassVar = stored("game width planes")
    _derived = "_compiled_call_impl"

    planes: Planes = "all"
    facts: nn.Parameter
    heads: nn.Parameter
    mover: nn.Parameter
    others: nn.Parameter
    context: nn.Parameter

    def __init__(self, game: Game | str, width: int = 64, *, planes: Planes = "all") -> None:
        super().__init__()
        self.game = as_game(game)
        self.width = whole_number("width", width, 1, MAX_WIDTH)
        self.planes = checked_planes(self.game, planes)
        layout = input_layout(self.game, self.planes)
        for name, shape in array_shapes(self.game.rules, self.width, layout).items():
            spread = _SPREADS.get(name, self.width**-0.5)
            self.register_parameter(name, nn.Parameter(spread * torch.randn(shape)))
        if layout:
            nn.init.normal_(self.facts[: layout.size], std=_ENTRY_SPREAD)
            nn.init.normal_(self.facts[layout.size :], std=_ACTION_SPREAD)
            nn.init.normal_(self.heads[0], std=_LOGIT_SPREAD)

    def forward(self, planes: Array | Tensor, masks: Array | Tensor) -> tuple[Tensor, Tensor]:
        """The outputs for the positions that some movers' planes show.

        Args:
            planes: Games × rows × columns × planes, as floats from 0 to 1 or as bytes.
            masks: Games × actions.

        Returns:
            Logits, in which an illegal action has no chance, and values with the mover's first.

        Raises:
            InvalidOptionError: If the shapes are not those of the game.
        """
        levels, flags = checked_views(layout_of(self.game.rules, self.planes), planes, masks)
        if self.planes != "all":
            return self.judge_planes(levels, np.indices(flags.shape)[1], flags != 0)
        positions = positions_shown(self.game.rules, levels)
        by_slot, values = self.judge(positions)
        actions, used = legal_slots(positions)
        games, slots = used.nonzero()
        logits = by_slot.new_zeros(flags.shape)
        logits[games, actions[used]] = by_slot[games, slots]
        return logits.masked_fill(self._tensor(flags == 0), ILLEGAL), values

    def judge(self, positions: Array) -> tuple[Tensor, Tensor]:
        """For the package's own use: the logits in the slots of `legal_slots`, and the values."""
        rows, bounds, leads = fact_lists(self.game.rules, positions)
        used, (n, count) = legal_slots(positions)[1], leads.shape
        games, slots = map(self._tensor, (used.nonzero()[0], np.flatnonzero(used)))
        players, actions = sum_rows(self.facts, rows, bounds).split([n * count, len(slots)])
        first, *later = (players := relu(players)).view(count, n, self.width).unbind()
        others = sum(later[1:], later[0]) / len(later) if later[1:] else later[0]
        whole = relu(torch.addmm(first @ self.mover, others, self.others))

        logit, own_value, heads = self.heads.split([1, 1, 1 + count])
        lead_weight, values = (whole @ heads.T).split([1, count], dim=1)
        values = values + (players @ own_value.T).view(count, n).T
        values = torch.addcmul(values, 1 + lead_weight, self._tensor(leads))

        logits = relu(actions + (whole @ self.context).index_select(0, games)) @ logit.T
        by_slot = logits.new_full((used.size,), ILLEGAL).index_copy(0, slots, logits.flatten())
        return by_slot.view(used.shape), values

    def judge_planes(self, planes: Array, actions: Array, used: Array) -> tuple[Tensor, Tensor]:
        """For the package's own use: the logits of `actions` and the values, from byte planes."""
        games, slots = map(self._tensor, (used.nonzero()[0], np.flatnonzero(used)))
        sums = sum_rows(self.facts, *entry_lists(planes, actions[used]))
        mover, rows = sums.split([len(planes), len(slots)])
        whole = relu(relu(mover) @ self.mover)
        logits = relu(rows + (whole @ self.context).index_select(0, games)) @ self.heads[0]
        by_slot = logits.new_full((used.size,), ILLEGAL).index_copy(0, slots, logits)
        values = whole @ self.heads[-MAX_PLAYERS:].T
        return by_slot.view(used.shape), values[:, : self.game.num_players]

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.facts.device)

    def _from_data(self, data: dict[str, Any]) -> None:
        super()._from_data(data)
        nn.Module.__setstate__(self, {})  # PyTorch adds what its earlier versions lacked.
