"""One interface to a recipe's network, whether it is the sparse one or any other module."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sackson_envs.base.checks import as_array, brief
from sackson_envs.base.errors import DivergedError, InvalidFileError, InvalidOptionError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.networks import sparse
from sackson_envs.bots.networks.weights import ModuleWeights, Weights, input_layout
from sackson_envs.bots.search import batched
from sackson_envs.bots.trained import PredictorBot, TrainedBot, with_chances
from sackson_envs.core.game import Game
from sackson_envs.core.symmetry import Symmetry
from sackson_envs.engine.facts import ILLEGAL
from sackson_envs.engine.layout import Layout, layout_of
from sackson_envs.engine.observations import checked_views, observe_movers
from sackson_envs.engine.position import MAX_PLAYERS, legal_slots
from sackson_envs.interop.pytorch import BoardNet
from sackson_envs.jit.stores import ON
from sackson_envs.train.network import Network

Search = Callable[[batched.Searches], object]


def checked_device(device: object) -> torch.device:
    """Check a user's `device` argument by sending a number there and back."""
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


def to_array(tensor: Tensor) -> Array:
    """Copy a tensor to NumPy. A bfloat16, which NumPy lacks, becomes a float32."""
    tensor = tensor.detach().float() if tensor.dtype == torch.bfloat16 else tensor.detach()
    return tensor.cpu().numpy().copy()


def _plain_name(name: str) -> str:
    """A name in a `state_dict`, without what `torch.compile` puts into it."""
    return name.replace("_orig_mod.", "")


def state_of(network: nn.Module) -> dict[str, Any]:
    """The `state_dict`, which is no copy, under the names that it has without `torch.compile`."""
    return {_plain_name(name): value for name, value in network.state_dict().items()}


def parameters_of(network: nn.Module) -> dict[str, nn.Parameter]:
    return {_plain_name(name): value for name, value in network.named_parameters()}


def load_state(network: nn.Module, state: Mapping[str, Any]) -> None:
    """Load what `state_of` gave, whether or not the module is compiled."""
    own = network.state_dict()  # It also carries the versions of the layers.
    own.update({name: state[_plain_name(name)] for name in own})
    network.load_state_dict(own)


def copy_of(network: nn.Module) -> nn.Module:
    """Copy a module, even with the computed tensors that `spectral_norm` leaves on a layer."""
    computed = {
        id(value): value.detach().clone()
        for module in network.modules()
        for value in (*vars(module).values(), *module.buffers(recurse=False))
        if isinstance(value, Tensor) and not value.is_leaf
    }
    return copy.deepcopy(getattr(network, "_orig_mod", network), computed)


def entropy_of(log_chances: Tensor) -> Tensor:
    """The mean entropy of the rows of log-probabilities."""
    return -(log_chances.softmax(dim=1) * log_chances).sum() / len(log_chances)


class Model(Picklable):
    """Calls any module on a game's positions, and makes bots and weights of it."""

    _pickled = stored("game network device views")

    def __init__(
        self, game: Game, network: Any, device: torch.device, views: tuple[Planes, bool]
    ) -> None:
        self.game, self.network, self.device, self.views = game, network, device, views

    @property
    def layout(self) -> Layout:
        return layout_of(self.game.rules, *self.views, np.uint8)

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def check(self) -> None:
        """Try the module on two positions, which also gives its lazy layers their sizes."""
        positions = self.game.deal(2, 0)
        self.predict(self.layout.chosen_from(positions.observe()), positions.action_mask())

    def outputs(self, positions: Array, symmetry: Symmetry | None = None) -> tuple[Tensor, Tensor]:
        """The logits in the slots of `legal_slots`, and the values, both with their gradients."""
        games, threads = np.arange(len(positions)), torch.get_num_threads()
        planes, masks = observe_movers(self.layout, positions, games, threads)
        actions, used = legal_slots(positions)
        if symmetry:
            planes = symmetry.planes(planes, names=self.layout.names, channels_first=self.views[1])
            masks = symmetry.policy(masks)
            actions = np.argsort(symmetry.policy(np.arange(self.game.num_actions)))[actions]
        return self._in_slots(planes, masks, actions, used)

    def _in_slots(self, planes: Array, masks: Array, actions: Array, used: Array) -> Any:
        logits, values = self._call(planes, masks)
        logits = logits.gather(1, self.tensor(actions)).masked_fill(self.tensor(~used), ILLEGAL)
        return logits, values[:, : self.game.num_players]

    def judge(self) -> Callable[[Array], Any]:
        """A function that gives `outputs` as arrays. It holds until the weights change."""
        self.network.eval()
        return torch.no_grad()(lambda positions: tuple(map(to_array, self.outputs(positions))))

    def search(self, evaluate: batched.Evaluator) -> Search:
        """A search that the network guides through `evaluate`, until the weights change."""
        layout = self.layout
        if layout.shape == self.game.observation_shape:  # `evaluate` would take these for all.
            layout = layout_of(self.game.rules)
        return partial(batched.search_with_function, layout, evaluate, False)

    def evaluate(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """The logits and each player's chance to win, from all planes or the network's own."""
        seen = as_array(planes, "The planes are not an array")
        if seen.shape[1:] == self.game.observation_shape:
            seen = self.layout.chosen_from(seen)
        logits, values = self.predict(seen, masks)
        return with_chances(logits, values[:, : self.game.num_players])

    def symmetries(self) -> list[Symmetry]:
        """The game's symmetries that need no plane that the network lacks."""
        layout, usable = self.layout, []
        planes = np.zeros(layout.shape, np.uint8)
        for symmetry in self.game.symmetries:
            with suppress(InvalidOptionError):
                symmetry.planes(planes, names=layout.names, channels_first=self.views[1])
                usable.append(symmetry)
        return usable

    @torch.no_grad()
    def predict(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """The logits of all actions, and the values, which may be for more players."""
        self.network.eval()
        logits, values = self._call(*checked_views(self.layout, planes, masks))
        return to_array(logits), to_array(values)

    def _call(self, planes: Array, masks: Array) -> tuple[Tensor, Tensor]:
        """Call the module and check its answer. The planes travel to the device as bytes."""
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

    def bot(self, name: str, simulations: int, seed: int, sample: bool, state: Any = None) -> Bot:
        """Make a bot from the current weights, or from `state`."""
        model = Model(self.game, copy_of(self.network), self.device, self.views)
        if state:
            load_state(model.network, state)
        return PredictorBot(name, (self.game, model.predict, self.views), simulations, seed, sample)

    def weights(self, state: Any = None) -> Weights:
        """The current weights, or those of `state`, as data that names no recipe yet."""
        arrays = {k: to_array(v) for k, v in (state or state_of(self.network)).items()}
        if not all(np.isfinite(arrays[name]).all() for name in parameters_of(self.network)):
            raise DivergedError("The network's weights are not finite. Lower the learning rate.")
        return self._described(arrays)

    def _described(self, arrays: dict[str, Array]) -> Weights:
        return ModuleWeights(self.game, 1, "", arrays, *self.views)

    def require_fit(self, path: object, weights: Weights) -> None:
        """Refuse a file's weights unless the module can load them whole."""
        ours = {name: tuple(tensor.shape) for name, tensor in state_of(self.network).items()}
        theirs = {name: array.shape for name, array in weights.arrays.items()}
        for name in sorted(ours.keys() | theirs.keys()):
            if ours.get(name) != theirs.get(name):
                raise InvalidFileError(
                    f"{path} holds another network than the module: the shape of {brief(name)} is "
                    f"{theirs.get(name, 'missing')} there, and {ours.get(name, 'missing')} here."
                )
        for name in parameters_of(self.network):
            if not np.isfinite(weights.arrays[name]).all():
                raise InvalidFileError(f"{path}: {name} holds numbers that are not finite.")


class SparseModel(Model):
    """The package's `Network`, which plays and searches in compiled code."""

    def check(self) -> None:
        if self.network.game != self.game:
            raise InvalidOptionError(f"The network is for {self.network.game}, not {self.game}.")

    def outputs(self, positions: Array, symmetry: Symmetry | None = None) -> tuple[Tensor, Tensor]:
        if self.network.planes == "all":  # Its facts are alike under any symmetry.
            return self.network.judge(positions)
        return super().outputs(positions, symmetry)

    def _in_slots(self, planes: Array, masks: Array, actions: Array, used: Array) -> Any:
        return self.network.judge_planes(planes, actions, used)

    def judge(self) -> Callable[[Array], Any]:
        packed, threads = self.weights().packed, torch.get_num_threads()

        def judge(positions: Array) -> tuple[Array, Array]:
            found = sparse.outputs(self.game.rules, positions, packed, threads)
            return found["logits"], found["values"]

        return judge

    def search(self, evaluate: batched.Evaluator) -> Search:
        packed, threads = self.weights().packed, torch.get_num_threads()
        return partial(batched.search_with_network, self.game.rules, packed, threads)

    def bot(self, name: str, simulations: int, seed: int, sample: bool, state: Any = None) -> Bot:
        return TrainedBot(name, self.weights(state), simulations, seed, sample)

    def _described(self, arrays: dict[str, Array]) -> Weights:
        return Weights(self.game, self.network.width, "", arrays, self.network.planes)

    def require_fit(self, path: object, weights: Weights) -> None:
        if isinstance(weights, ModuleWeights):
            raise InvalidFileError(f"{path} holds a user's own module. Give that as network=.")
        both = weights, (ours := self._described({}))
        layouts = [input_layout(each.game, each.planes) for each in both]
        shapes = {name: array.shape for name, array in weights.arrays.items()}
        found = weights.game.name, shapes, layouts[0] and layouts[0].names
        if found != (self.game.name, ours.shapes(), layouts[1] and layouts[1].names):
            raise InvalidFileError(
                f"{path} holds a network for {weights.game} on the planes {brief(weights.planes)} "
                f"with width {weights.width}, not for {self.game} on {brief(ours.planes)} with "
                f"width {ours.width}."
            )


MODELS: dict[type, type[Model]] = {Network: SparseModel}
"""The models of the package's own networks. A user's subclass of one may compute anything."""


def settings_of(network: Any) -> dict[str, Any]:
    """The settings of a recipe that a network has already fixed."""
    if type(network) in MODELS:
        return {"width": network.width, "planes": network.planes}
    is_board_net = isinstance(network, BoardNet)
    return {"planes": network.planes, "channels_first": False} if is_board_net else {}


def model_of(game: Game, network: Any, device: Any, planes: Planes, channels_first: bool) -> Model:
    """Move a network to its device, and make its model. The package's own take channels last."""
    if not isinstance(network, nn.Module):
        raise InvalidOptionError(f"network must be a torch.nn.Module, not {brief(network)}.")
    kind, views = MODELS.get(type(network), Model), (planes, channels_first)
    return kind(game, network.to(device), device, views if kind is Model else (planes, False))
