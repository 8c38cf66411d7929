"""An environment with Pgx's interface, whose steps call the compiled rules on the host."""

import dataclasses
import functools
from contextlib import suppress
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.checks import brief, flag, one_of
from sackson_envs.base.cpus import thread_count
from sackson_envs.base.docstrings import arguments_as_in
from sackson_envs.base.errors import InvalidOptionError, InvalidPositionError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.core.game import Game, game_from
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Starts, start_array
from sackson_envs.engine.layout import Layout, layout_of
from sackson_envs.engine.rewards import PAYOFF, checked_payoff
from sackson_envs.interop.jax import host

_FIELDS = (
    "_bytes",
    "current_player",
    "observation",
    "legal_action_mask",
    "rewards",
    "terminated",
    "truncated",
)


@functools.partial(jax.tree_util.register_dataclass, data_fields=_FIELDS, meta_fields=())
@dataclasses.dataclass(frozen=True)
class State:
    """One game, as a pytree. Under `vmap` each field has the games in front."""

    _bytes: jax.Array
    current_player: jax.Array
    observation: jax.Array
    """The planes of the player to move."""
    legal_action_mask: jax.Array
    """Booleans. As in Pgx, all are true in a finished game."""
    rewards: jax.Array
    """For each player, what the last step paid."""
    terminated: jax.Array
    truncated: jax.Array

    def replace(self, **changes: Any) -> "State":
        return dataclasses.replace(self, **changes)


class Env(Picklable):
    """What `make` returns. Its methods are pure, and work under `jit`, `vmap` and `lax`'s loops."""

    _pickled: ClassVar = stored("game auto_reset _payoff _layout _threads _starts")
    _derived = "num_players num_actions observation_shape plane_names _sealed _words"
    _structs: ClassVar = {"payoff": PAYOFF}

    def __init__(
        self,
        game: Game,
        payoff: Array,
        auto_reset: bool,
        layout: Layout,
        threads: int,
        starts: Array | None,
    ) -> None:
        self.game, self.auto_reset = game, auto_reset
        self._payoff, self._layout, self._threads, self._starts = payoff, layout, threads, starts
        self._add_helpers()

    def _add_helpers(self) -> None:
        game, shaping = self.game, bool(self._payoff["shaping"][0])
        self.num_players, self.num_actions = game.num_players, game.num_actions
        self.observation_shape, self.plane_names = self._layout.shape, self._layout.names
        self._sealed = host.sealed_dtype(game.rules.position_dtype, shaping)
        self._words = self._sealed.itemsize // 4

    def init(self, key: jax.Array) -> State:
        """Begin a game.

        Args:
            key: A JAX random key, typed or raw.

        Returns:
            The game's first state.
        """
        return self._call(host.START, jnp.zeros(self._words, jnp.uint32), 0, _key_words(key))

    def step(self, state: State, action: jax.Array, key: jax.Array | None = None) -> State:
        """Make an action. An illegal one forfeits. A finished game stays so, and pays nothing.

        Args:
            key: A JAX random key. It is needed for dice, and with `auto_reset` for the next deal.

        Returns:
            The state after the action.

        Raises:
            InvalidOptionError: If a needed key is missing, or a shape is not that of one game.
        """
        if key is None and (self.auto_reset or self.game.rules.has_chance):
            need = "deal the next game" if self.auto_reset else "throw the dice"
            raise InvalidOptionError(f"step needs a key as its third argument, to {need}.")
        words = None if key is None else _key_words(key)
        return self._call(host.PLAY, state._bytes, action, words, state.terminated, state.truncated)

    def observe(self, state: State, player_id: jax.Array | int | None = None) -> jax.Array:
        """Show a game to a player.

        Args:
            state: The game.
            player_id: Whose view, by default the mover's.

        Returns:
            The planes, which are zeros if there is no such player.
        """
        player = state.current_player if player_id is None else player_id
        return self._call(host.LOOK, state._bytes, player).observation

    def from_positions(self, positions: Positions) -> State:
        """Turn positions into states. It is not for use under `jit`.

        Args:
            positions: Positions of this game.

        Returns:
            Their states, with the games on the first axis.

        Raises:
            InvalidPositionError: If they are not `Positions` of this game.
        """
        if not isinstance(positions, Positions) or positions.game != self.game:
            raise InvalidPositionError(
                f"This takes Positions of {self.game}, not {brief(positions)}."
            )
        n = len(positions)
        games = np.zeros(n, self._sealed)
        games["position"] = positions.checked()
        words, flags = games.view(np.uint32).reshape(n, self._words), np.zeros(n, np.bool_)
        inputs = words, np.zeros(n, np.int32), np.zeros((n, 2), np.uint32), flags, flags
        return State(*map(jnp.asarray, self._answer(host.RESUME, *inputs)))

    def to_positions(self, state: State) -> Positions:
        """Turn states into positions, to draw or to give to bots. It is not for use under `jit`.

        Args:
            state: One state, or many.

        Returns:
            Their positions.

        Raises:
            InvalidPositionError: If some bytes are no position of this game.
        """
        words = np.array(state._bytes, np.uint32, order="C")
        self._require_game(words.shape[-1:])
        flags = np.zeros(words.shape[:-1], np.bool_)
        inputs = words, flags.astype(np.int32), np.zeros((*flags.shape, 2), np.uint32), flags, flags
        games = self._answer(host.LOOK, *inputs)[0].reshape(-1).view(self._sealed)
        positions = Positions(self.game, games["position"].copy())
        positions.checked()
        return positions

    def _require_game(self, shape: tuple[int, ...]) -> None:
        if shape != (self._words,):
            raise InvalidOptionError(
                f"The state must be one game of {self.game}, from an environment with the same "
                "`shaping`. For many games, use jax.vmap."
            )

    def _call(self, task: int, words: Any, number: Any, key: Any = None, *ended: Any) -> State:
        self._require_game(jnp.shape(words))
        number = jnp.asarray(number)
        if number.shape or not jnp.issubdtype(number.dtype, jnp.integer):
            raise InvalidOptionError(
                f"An action or a player must be one integer, not {number.dtype} of shape "
                f"{number.shape}. For many games, use jax.vmap."
            )
        if number.dtype.itemsize > 4:  # Narrowing must not turn it into a legal one.
            number = jnp.minimum(number, 2**31 - 1).clip(-(number.dtype.kind == "i"))
        flags = [jnp.asarray(flag, jnp.bool_).reshape(()) for flag in ended or (False, False)]
        key = jnp.zeros(2, jnp.uint32) if key is None else key
        inputs = jnp.asarray(words, jnp.uint32), number.astype(jnp.int32), key, *flags
        # A call for no games compiles here, where Ctrl-C reaches it, and not on a thread of XLA's.
        self._answer(task, *(np.zeros((0, *each.shape), each.dtype) for each in inputs))
        shapes = [jax.ShapeDtypeStruct(*each) for each in self._shapes()]
        in_place = _buffer_callback()
        if in_place is None:
            answer = functools.partial(self._answer, task)
            return State(*jax.pure_callback(answer, shapes, *inputs, vmap_method="broadcast_all"))

        def write(context: Any, outputs: Any, *inputs: Any) -> None:
            flat = [each.__array__().ravel() for each in (*inputs, *outputs)]
            self._run(task, flat[: len(inputs)], flat[len(inputs) :])

        call = in_place(write, shapes, vmap_method="broadcast_all", input_output_aliases={0: 0})
        return State(*call(*inputs))

    def _shapes(self) -> list[tuple[tuple[int, ...], Any]]:
        return [
            ((self._words,), np.uint32),
            ((), np.int32),
            (self.observation_shape, self._layout.dtype),
            ((self.num_actions,), np.bool_),
            ((self.num_players,), np.float32),
            ((), np.bool_),
            ((), np.bool_),
        ]

    def _answer(self, task: int, *inputs: Any) -> list[Array]:
        outputs = [np.empty(inputs[1].shape + shape, dtype) for shape, dtype in self._shapes()]
        self._run(task, [np.array(each).ravel() for each in inputs], [a.ravel() for a in outputs])
        return outputs

    def _run(self, task: int, inputs: list[Array], outputs: list[Array]) -> None:
        """The arrays are flat. This runs at every step, where a microsecond counts."""
        before, numbers, keys, terminated, truncated = inputs
        after, players, planes, masks, rewards, *flags = outputs
        given = before.view(self._sealed), numbers, keys.view(np.uint64), terminated, truncated
        written = after.view(self._sealed), players, planes, masks, rewards, *flags
        shown = self.num_actions, self._layout.size, self._layout.for_loops
        options = self._payoff, task, self.auto_reset, *shown, self._starts
        host.run(range(len(numbers)), self._threads, self.game.rules.board, options, given, written)

    def _to_data(self) -> dict[str, Any]:
        starts = None if self._starts is None else Positions(self.game, self._starts)
        return super()._to_data() | {"starts": starts}

    def _from_data(self, data: dict[str, Any]) -> None:
        super()._from_data(data | {"starts": data["starts"] and data["starts"].array})
        self._add_helpers()

    def __repr__(self) -> str:
        return f"<JAX environment of {self.game}>"


def _buffer_callback() -> Any:
    """It writes straight into JAX's buffers, but is experimental, and those must be on the host."""
    with suppress(ImportError):
        from jax.experimental.buffer_callback import buffer_callback

        return buffer_callback if jax.default_backend() == "cpu" else None
    return None


def _key_words(key: Any) -> jax.Array:
    try:
        words = jax.random.key_data(key)
    except (TypeError, ValueError) as error:
        raise InvalidOptionError(f"key must be a JAX random key: {error}") from None
    if words.ndim != 1:
        raise InvalidOptionError("key must be one JAX random key. For many games, use jax.vmap.")
    return words if len(words) == 2 else jax.random.bits(key, (2,), jnp.uint32)


@arguments_as_in(Game.batch)
def make(
    game: Game | str,
    *,
    auto_reset: bool = False,
    dtype: DTypeLike = np.float32,
    reward: str = "margin",
    shaping: bool = False,
    threads: int | None = None,
    planes: Planes = "all",
    channels_first: bool = False,
    starts: Starts | None = None,
    **options: Any,
) -> Env:
    """An environment for JAX. The games run on the host's CPU, wherever the arrays live.

    Args:
        game: A game, or its name.
        auto_reset: Deal a finished game anew in the same step. The state's `rewards` and flags are
            then those of the game that ended, and the rest is the new one's.
        threads: The most threads for one call, by default all.
        reward, shaping, planes, channels_first, dtype, starts: As in `Game.batch`.
        **options: The options of a named game.

    Returns:
        The environment.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
    """
    one_of("Under JAX, illegal", options.pop("illegal", "forfeit"), ["forfeit"])
    if isinstance(game, Game):
        options, game = game.options | options, game.name
    chosen = game_from(game, options)
    payoff = checked_payoff(chosen.rules, reward, shaping, "forfeit")
    layout, resets = (
        layout_of(chosen.rules, planes, channels_first, dtype),
        flag("auto_reset", auto_reset),
    )
    return Env(chosen, payoff, resets, layout, thread_count(threads), start_array(chosen, starts))
