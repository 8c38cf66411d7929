"""A recipe's network with its optimiser, whether it is the package's or a user's own module."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adam

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import DivergedError, InvalidFileError, InvalidOptionError
from sackson_envs.base.types import Array
from sackson_envs.bots.networks.weights import Weights, take_arrays
from sackson_envs.core.game import Game
from sackson_envs.core.symmetry import Symmetry
from sackson_envs.engine.facts import ILLEGAL
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.observations import checked_views, observe_movers
from sackson_envs.engine.position import legal_slots
from sackson_envs.jit.stores import ON
from sackson_envs.train.network import Network

_MOST_GRADIENT = 1.0
_MOMENTS = ("exp_avg", "exp_avg_sq")  # Adam's state for each parameter.


def checked_device(device: object) -> torch.device:
    """A user's `device` argument, if a number can go there and come back."""
    try:
        torch.zeros(1, device=(checked := torch.device(device))).item()  # type: ignore[call-overload]
    except (RuntimeError, TypeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise InvalidOptionError(
            f"PyTorch cannot use the device {brief(device)}: {reason}"
        ) from None
    return checked


def is_own(network: nn.Module) -> bool:
    """Whether it is a user's module. A user's subclass of `Network` may compute anything."""
    return not (isinstance(network, Network) and "as_weights" in vars(type(network)))


def to_array(tensor: Tensor) -> Array:
    """A copy. NumPy lacks bfloat16."""
    tensor = tensor.detach().float() if tensor.dtype == torch.bfloat16 else tensor.detach()
    return tensor.cpu().numpy().copy()


def entropy_of(log_chances: Tensor) -> Tensor:
    """The mean over the rows."""
    return -(log_chances.softmax(dim=1) * log_chances).sum() / len(log_chances)


class Model:
    """Calls a module on a game's positions, and checks what it returns."""

    def __init__(self, game: Game, network: nn.Module, device: torch.device) -> None:
        self.game, self.network, self.device = game, network, device

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def outputs(self, positions: Array, symmetry: Symmetry | None = None) -> tuple[Tensor, Tensor]:
        """Logits in the slots of `legal_slots`, and values. Facts are alike under any symmetry."""
        if type(self.network) is Network:
            return self.network.judge(positions)
        games, threads = np.arange(len(positions)), torch.get_num_threads()
        planes, masks = observe_movers(
            layout_of(self.game.rules, dtype=np.uint8), positions, games, threads
        )
        actions, used = legal_slots(positions)
        if symmetry:
            planes, masks = symmetry.planes(planes), symmetry.policy(masks)
            actions = np.argsort(symmetry.policy(np.arange(self.game.num_actions)))[actions]
        logits, values = self._call(planes, masks)
        return logits.gather(1, self.tensor(actions)).masked_fill(
            self.tensor(~used), ILLEGAL
        ), values

    @torch.no_grad()
    def predict(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """The logits of all actions, and the values."""
        self.network.eval()
        logits, values = self._call(*checked_views(self.game.rules, planes, masks))
        return to_array(logits), to_array(values)

    def frozen(self) -> "Model":
        """A copy that further training does not change."""
        return Model(self.game, copy.deepcopy(self.network), self.device)

    def _call(self, planes: Array, masks: Array) -> tuple[Tensor, Tensor]:
        """The planes travel to the device as bytes."""
        legal = self.tensor(masks != 0)
        answer = self.network(self.tensor(np.require(planes, None, ["C", "W"])) * (1 / ON), legal)
        wanted = [tuple(masks.shape), (len(masks), self.game.num_players)]
        parts = answer if isinstance(answer, tuple | list) else [answer]
        given = [tuple(p.shape) if isinstance(p, Tensor) else type(p).__name__ for p in parts]
        if given != wanted:
            raise InvalidOptionError(
                f"The network must return tensors of logits and values, of the shapes {wanted[0]} "
                f"and {wanted[1]}: one for each game and action, and for each game and player. "
                f"It returned {brief(given)}."
            )
        return answer[0].float().masked_fill(~legal, ILLEGAL), answer[1].float()


def new_optimizer(network: nn.Module, device: torch.device, moments: dict[str, Any]) -> Adam:
    """`moments` are from `read_moments`, or empty."""
    parameters = dict(network.named_parameters())
    if not any(parameter.requires_grad for parameter in parameters.values()):
        raise InvalidOptionError("The network has no parameter to train.")
    optimizer = Adam(parameters.values(), eps=1e-5, fused=device.type in ("cpu", "cuda"))
    state = {number: moments[name] for number, name in enumerate(parameters) if moments}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return optimizer


def descend(optimizer: Adam, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    parameters = optimizer.param_groups[0]["params"]
    if not nn.utils.clip_grad_norm_(parameters, _MOST_GRADIENT).isfinite():
        raise DivergedError("The gradient is not finite. Lower the learning rate.")
    optimizer.step()


def moments_of(optimizer: Adam, network: nn.Module) -> dict[str, Array]:
    return {
        f"{moment}.{name}": to_array(optimizer.state.get(parameter, {}).get(moment, 0 * parameter))
        for name, parameter in network.named_parameters()
        for moment in _MOMENTS
    }


def read_moments(
    path: object, arrays: dict[str, Array], weights: Weights, network: nn.Module, updates: int
) -> dict[str, Any]:
    """Adam's state for each parameter that the network will have once it has these weights."""
    state = {}
    for name, _ in network.named_parameters():
        shapes = {f"{moment}.{name}": weights.arrays[name].shape for moment in _MOMENTS}
        mean, square = take_arrays(path, arrays, shapes).values()
        if square.min(initial=0) < 0:
            raise InvalidFileError(f"{path}: {_MOMENTS[1]}.{name} holds a negative square.")
        values = zip((*_MOMENTS, "step"), (mean, square, float(updates)), strict=True)
        state[name] = {key: torch.tensor(value) for key, value in values}
    return state
