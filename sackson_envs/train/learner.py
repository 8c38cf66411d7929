"""A recipe's network with its optimiser, whether it is the package's or a user's own module."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adam

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import DivergedError, InvalidOptionError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.bots.networks.weights import plain_name
from sackson_envs.core.game import Game
from sackson_envs.core.symmetry import Symmetry
from sackson_envs.engine.facts import ILLEGAL
from sackson_envs.engine.layout import Layout, layout_of
from sackson_envs.engine.observations import checked_views, observe_movers
from sackson_envs.engine.position import MAX_PLAYERS, legal_slots
from sackson_envs.jit.stores import ON
from sackson_envs.train.network import Network

_MOST_GRADIENT = 1.0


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


@contextmanager
def seeded(seed: int, device: torch.device | str) -> Iterator[None]:
    """Seed PyTorch on the CPU and on one device, and afterwards give the user's streams back."""
    accelerators = [] if (device := torch.device(device)).type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for each in accelerators:
            state = torch.Generator(each).manual_seed(seed).get_state()
            torch.get_device_module(each).set_rng_state(state, each)
        yield


def is_own(network: nn.Module) -> bool:
    """Whether it is a user's module. A user's subclass of `Network` may compute anything."""
    return not (isinstance(network, Network) and "as_weights" in vars(type(network)))


def to_array(tensor: Tensor) -> Array:
    """A copy. NumPy lacks bfloat16."""
    tensor = tensor.detach().float() if tensor.dtype == torch.bfloat16 else tensor.detach()
    return tensor.cpu().numpy().copy()


def state_of(network: nn.Module) -> dict[str, Any]:
    """The `state_dict`, which is no copy, under the names that it has without `torch.compile`."""
    return {plain_name(name): value for name, value in network.state_dict().items()}


def parameters_of(network: nn.Module) -> dict[str, nn.Parameter]:
    return {plain_name(name): value for name, value in network.named_parameters()}


def load_state(network: nn.Module, state: Mapping[str, Any]) -> None:
    """The reverse of `state_of`."""
    own = network.state_dict()  # It also carries the versions of the layers.
    own.update({name: state[plain_name(name)] for name in own})
    network.load_state_dict(own)


def copy_of(network: nn.Module) -> nn.Module:
    """`spectral_norm` and `weight_norm` leave tensors on a layer that `deepcopy` refuses."""
    computed = {
        id(value): value.detach().clone()
        for module in network.modules()
        for value in (*vars(module).values(), *module.buffers(recurse=False))
        if isinstance(value, Tensor) and not value.is_leaf
    }
    return copy.deepcopy(getattr(network, "_orig_mod", network), computed)


def entropy_of(log_chances: Tensor) -> Tensor:
    """The mean over the rows."""
    return -(log_chances.softmax(dim=1) * log_chances).sum() / len(log_chances)


class Model(Picklable):
    """Calls a module on a game's positions, and checks what it returns."""

    _pickled = stored("game network device views")

    def __init__(
        self, game: Game, network: nn.Module, device: torch.device, views: tuple[Planes, bool]
    ) -> None:
        self.game, self.network, self.device, self.views = game, network, device, views

    @property
    def layout(self) -> Layout:
        return layout_of(self.game.rules, *self.views, np.uint8)

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def outputs(self, positions: Array, symmetry: Symmetry | None = None) -> tuple[Tensor, Tensor]:
        """Logits in the slots of `legal_slots`, and values. Facts are alike under any symmetry."""
        network, layout = self.network, self.layout
        if type(network) is Network and network.planes == "all":
            return network.judge(positions)
        games, threads = np.arange(len(positions)), torch.get_num_threads()
        planes, masks = observe_movers(layout, positions, games, threads)
        actions, used = legal_slots(positions)
        if symmetry:
            planes = symmetry.planes(planes, names=layout.names, channels_first=self.views[1])
            masks = symmetry.policy(masks)
            actions = np.argsort(symmetry.policy(np.arange(self.game.num_actions)))[actions]
        if type(network) is Network:
            return network.judge_planes(planes, actions, used)
        logits, values = self._call(planes, masks)
        logits = logits.gather(1, self.tensor(actions)).masked_fill(self.tensor(~used), ILLEGAL)
        return logits, values[:, : self.game.num_players]

    def symmetries(self) -> list[Symmetry]:
        """Those that need no plane that the layout lacks."""
        layout, usable = self.layout, []
        for symmetry in self.game.symmetries:
            try:
                planes = np.zeros(layout.shape, np.uint8)
                symmetry.planes(planes, names=layout.names, channels_first=self.views[1])
            except InvalidOptionError:
                continue
            usable.append(symmetry)
        return usable

    @torch.no_grad()
    def predict(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """The logits of all actions, and the values, which may be for more players."""
        self.network.eval()
        logits, values = self._call(*checked_views(self.layout, planes, masks))
        return to_array(logits), to_array(values)

    def _call(self, planes: Array, masks: Array) -> tuple[Tensor, Tensor]:
        """The planes travel to the device as bytes."""
        legal, players = self.tensor(masks != 0), self.game.num_players
        answer = self.network(self.tensor(np.require(planes, None, ["C", "W"])) * (1 / ON), legal)
        wanted = [[masks.shape, (len(masks), n)] for n in range(players, MAX_PLAYERS + 1)]
        parts = answer if isinstance(answer, tuple | list) else [answer]
        given = [tuple(p.shape) if isinstance(p, Tensor) else type(p).__name__ for p in parts]
        if given not in wanted:
            raise InvalidOptionError(
                f"The network must return tensors of logits and values, of the shapes {masks.shape}"
                f" and {wanted[0][1]}: one for each game and action, and for each game and player. "
                f"It returned {brief(given)}."
            )
        return answer[0].float().masked_fill(~legal, ILLEGAL), answer[1].float()


def new_optimizer(network: nn.Module, device: torch.device) -> Adam:
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise InvalidOptionError("The network has no parameter to train.")
    return Adam(network.parameters(), eps=1e-5, fused=device.type in ("cpu", "cuda"))


def descend(optimizer: Adam, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    parameters = optimizer.param_groups[0]["params"]
    if not nn.utils.clip_grad_norm_(parameters, _MOST_GRADIENT).isfinite():
        raise DivergedError("The gradient is not finite. Lower the learning rate.")
    optimizer.step()
