"""The window of a run's latest positions, and the earlier copies of its network."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_TRAINING_STEPS
from sackson_envs.base.types import Array
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.engine.position import MAX_LEGAL
from sackson_envs.train.model import parameters_of, state_of, to_array
from sackson_envs.train.rollouts import UNDRAWN, Games, History

COPIES = 10  # How many of the latest copies of the network are kept.
_LONG_GAME = 5000  # In actions.
HIGHEST = float(np.finfo(np.float32).max)


class Window(NamedTuple):
    """The latest positions in which the network moved, with the targets for each."""

    positions: Positions
    policies: Array
    """In the slots of the legal actions."""
    chances: Array

    def extended(self, more: "Window", size: int) -> "Window":
        old = slice(max(len(self.positions) + len(more.positions) - size, 0), None)
        positions = Positions.concatenate([self.positions[old], more.positions[-size:]])
        targets = zip(self[1:], more[1:], strict=True)
        return Window(positions, *(np.concatenate([a[old], b[-size:]]) for a, b in targets))

    def used(self) -> Array:
        """Which slots of the policies hold a legal action."""
        return np.arange(self.policies.shape[1]) < self.positions.array["num_legal"][:, None]


class Play(NamedTuple):
    """What a run has played, and whom it may play. A round changes none of it in place."""

    history: History
    members: Array
    """The opponents that the running games have drawn."""
    window: Window
    copies: tuple[dict[str, Any], ...]
    """The `state_dict` of the network at the latest regular points of the curve."""

    def arrays(self) -> dict[str, Array]:
        """A checkpoint's arrays. The window's positions follow from the history of the games."""
        arrays = {f"games.{name}": array for name, array in self.history._asdict().items()}
        arrays["members"] = self.members.astype(np.int32)
        for name in self.copies[0] if self.copies else ():
            arrays[f"earlier.{name}"] = np.stack([to_array(each[name]) for each in self.copies])
        arrays["window.policies"] = self.window.policies[self.window.used()]
        return arrays | {"window.chances": self.window.chances}

    @classmethod
    def read(cls, arrays: Mapping[str, Array], games: Games, network: nn.Module) -> "Play":
        """Read a checkpoint's arrays, and replay new `games` up to where the run's were."""
        history = games.history
        if any(name.startswith("games.") for name in arrays):
            begins = checked(arrays, "games.begins", (None, history.begins.shape[1]), "b")
            history = History(
                checked(arrays, "games.dealt", (), "i", 0, MAX_TRAINING_STEPS).astype(np.int64),
                begins != 0,
                checked(arrays, "games.actions", begins.shape, "i", 0, 2**15 - 1).astype(np.int16),
            )
        members = games.members
        if "members" in arrays:
            members = checked(arrays, "members", members.shape, "i", UNDRAWN).astype(np.int64)
        positions = games.replay(history, members)
        count, game = len(positions), positions.game
        targets = (np.zeros((count, n), np.float32) for n in (slots(game), game.num_players))
        window = Window(positions, *targets)
        if count:
            used, limits = window.used(), ("f", -0.01, 1.01)
            window.policies[used] = checked(arrays, "window.policies", (used.sum(),), *limits)
            window.chances[:] = checked(arrays, "window.chances", window.chances.shape, *limits)
        return cls(history, members, window, _read_copies(arrays, network))


def slots(game: Game) -> int:
    """The most legal actions that a position of the game can have."""
    return min(game.rules.position_dtype["legal"].shape[0], MAX_LEGAL)


def bytes_of_play(game: Game, games: int, rollout: int, kept: int) -> int:
    """About the most that the history and a window of `kept` positions take in a checkpoint."""
    actions = games * (rollout + min(game.max_actions, _LONG_GAME)) + kept * game.num_players
    return 3 * actions + 4 * kept * (slots(game) + game.num_players)


def checked(
    arrays: Any, name: str, shape: Any, kinds: str = "biuf", low: Any = None, high: float = HIGHEST
) -> Array:
    """Take one of a file's arrays, and check it. `None` in the shape stands for any length."""
    if name not in arrays:
        raise InvalidOptionError(f"it lacks the array {name}.")
    array = arrays[name]
    sizes = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(a not in (None, b) for a, b in sizes):
        raise InvalidOptionError(f"{name} has shape {array.shape}, which does not fit the run.")
    if array.dtype.kind not in kinds:
        raise InvalidOptionError(f"{name} holds {array.dtype}, which is the wrong kind of number.")
    if low is not None and not np.all((array >= low) & (array <= np.float64(high))):
        raise InvalidOptionError(f"{name} holds numbers that are not finite, or out of range.")
    return array


def _read_copies(arrays: Mapping[str, Array], network: nn.Module) -> tuple[dict[str, Any], ...]:
    if not (found := [array for name, array in arrays.items() if name.startswith("earlier.")]):
        return ()
    count = min(max((*found[0].shape, 1)[0], 1), COPIES)
    learned, stacks = parameters_of(network), {}
    for name, tensor in state_of(network).items():
        low = -HIGHEST if name in learned else None
        stack = checked(arrays, f"earlier.{name}", (count, *tensor.shape), low=low)
        stacks[name] = torch.tensor(stack).to(tensor.dtype)
    return tuple({name: stack[k] for name, stack in stacks.items()} for k in range(count))
