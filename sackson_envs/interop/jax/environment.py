"""An environment with Pgx's interface, whose steps call the compiled rules on the host."""

import functools
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.checks import brief, flag, one_of
from sackson_envs.base.docstrings import arguments_as_in
from sackson_envs.base.errors import InvalidOptionError, InvalidPositionError
from sackson_envs.base.pickling import Picklable, from_fields, stored, to_fields
from sackson_envs.base.resources import thread_count
from sackson_envs.base.types import Array, Planes
from sackson_envs.core.game import Game, game_from
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Starts, start_pool
from sackson_envs.engine.layout import Layout, layout_of
from sackson_envs.engine.rewards import PAYOFF, checked_payoff
from sackson_envs.envs.versions import VERSIONS
from sackson_envs.interop.jax import ffi, host
from sackson_envs.interop.jax.state import KNOWN, State, positions_in


class Env(Picklable):
    """What `make` returns. Its methods are pure, and work under `jit`, `vmap` and `lax`'s loops."""

    _pickled: ClassVar = stored("game auto_reset _payoff _layout _threads _starts")
    _derived = "num_players num_actions observation_shape plane_names _sealed _words _jitted"
    _structs: ClassVar = {"payoff": PAYOFF}

    def __init__(
        self, game: Game, payoff: Array, resets: bool, layout: Layout, threads: int, starts: Any
    ) -> None:
        self.game, self.auto_reset = game, resets
        self._payoff, self._layout, self._threads, self._starts = payoff, layout, threads, starts
        self._add_helpers()

    def _add_helpers(self) -> None:
        game, shaping = self.game, bool(self._payoff["shaping"][0])
        self.num_players, self.num_actions = game.num_players, game.num_actions
        self.observation_shape, self.plane_names = self._layout.shape, self._layout.names
        self._sealed = host.sealed_dtype(game.rules.position_dtype, shaping)
        self._words = self._sealed.itemsize // 4
        self._jitted = jax.jit(self._call, static_argnums=0)  # Or each call would compile anew.
        KNOWN.add((game, self._sealed))

    @property
    def id(self) -> str:
        """The game's name."""
        return self.game.name

    @property
    def version(self) -> str:
        """As in "v0": that of the PettingZoo environment with these rulings, or else the newest."""
        own, options = [each for each in VERSIONS if each.game == self.id], self.game.options
        same = [each for each in own if (options | each.options).items() >= options.items()]
        return f"v{max((each.number for each in same or own), default=0)}"

    def init(self, key: jax.Array) -> State:
        """Begin a game.

        Args:
            key: A JAX random key, typed or raw.

        Returns:
            The game's first state.
        """
        return self._jitted(host.START, np.zeros(self._words, np.uint32), 0, _key_words(key))

    def step(self, state: State, action: jax.Array, key: jax.Array | None = None) -> State:
        """Make an action. An illegal one forfeits. A finished game stays so, and pays nothing.

        Args:
            key: A JAX random key. It is needed for dice, and with `auto_reset` for the next deal.

        Returns:
            The state after the action.

        Raises:
            InvalidOptionError: If a needed key is missing, or a shape is not that of one game.
            InvalidPositionError: If the state is one of another game, or of other options.
        """
        if key is None and (self.auto_reset or self.game.rules.has_chance):
            need = "deal the next game" if self.auto_reset else "throw the dice"
            raise InvalidOptionError(f"step needs a key as its third argument, to {need}.")
        words = None if key is None else _key_words(key)
        ended = state.terminated, state.truncated
        return self._jitted(host.PLAY, self._own_bytes(state), action, words, *ended)

    def observe(self, state: State, player_id: jax.Array | int | None = None) -> jax.Array:
        """Show a game to a player.

        Args:
            state: The game.
            player_id: Whose view, by default the mover's.

        Returns:
            The planes, which are zeros if there is no such player.
        """
        player = state.current_player if player_id is None else player_id
        return self._jitted(host.LOOK, self._own_bytes(state), player).observation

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
        from_fields(games["position"], to_fields(positions.checked()))
        words, flags = games.view(np.uint32).reshape(n, self._words), np.zeros(n, np.bool_)
        inputs = words, np.zeros(n, np.int32), np.zeros((n, 2), np.uint32), flags, flags
        outputs: Any = map(jnp.asarray, self._answer(host.RESUME, *inputs))
        return State(*outputs).replace(_game=self.game)

    def to_positions(self, state: State) -> Positions:
        """Turn states into positions, to draw or to give to bots. It is not for use under `jit`.

        Args:
            state: One state, or many.

        Returns:
            Their positions.

        Raises:
            InvalidPositionError: If some bytes are no position of this game.
        """
        self._require_game(np.shape(self._own_bytes(state))[-1:])
        return positions_in(state._bytes, self.game, self._sealed)

    def _own_bytes(self, state: State) -> jax.Array:
        if state._game not in (self.game, None):
            raise InvalidPositionError(
                f"The state is one of {state._game}, but this environment plays {self.game}."
            )
        return state._bytes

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
        inputs = [jnp.asarray(words, jnp.uint32), number.astype(jnp.int32), key, *flags]
        # Under `vmap` or on a mesh, JAX notes along which axes a value varies, but it cannot see
        # into our call. So all that goes in or out is made to depend on all inputs, by adding a
        # zero that XLA then drops.
        zero = sum(each.ravel()[0].astype(jnp.int32) * 0 for each in inputs)

        def tied(arrays: Any) -> list[Any]:
            return [each + jnp.astype(zero, each.dtype) for each in arrays]

        shapes = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in self._empty(())]
        no_games = [np.zeros((0, *each.shape), each.dtype) for each in inputs]
        answer = functools.partial(self._answer, task)

        def call_back(*arrays: Any) -> Any:
            return jax.pure_callback(answer, shapes, *arrays, vmap_method="broadcast_all")

        examples = self._arguments(task, no_games, self._empty((0,)))
        on_cpu = ffi.caller(self._threads, examples, shapes)
        if not on_cpu or jax.default_backend() != "cpu":
            answer(*no_games)  # Compile here, where Ctrl-C reaches it, not on XLA's thread.
        # Only lowering knows the platform, which need not be this process's.
        run = functools.partial(jax.lax.platform_dependent, cpu=on_cpu, default=call_back)
        outputs = (run if on_cpu else call_back)(*tied(inputs))
        return State(*tied(outputs)).replace(_game=self.game)

    def _empty(self, games: tuple[int, ...]) -> list[Array]:
        """Make room for a call's outputs, which are the fields of a `State`."""
        fields: list[tuple[tuple[int, ...], Any]] = [
            ((self._words,), np.uint32),
            ((), np.int32),
            (self.observation_shape, self._layout.dtype),
            ((self.num_actions,), np.bool_),
            ((self.num_players,), np.float32),
            ((), np.bool_),
            ((), np.bool_),
        ]
        return [np.empty(games + shape, dtype) for shape, dtype in fields]

    def _answer(self, task: int, *inputs: Any) -> list[Array]:
        outputs = self._empty(inputs[1].shape)
        arguments = self._arguments(task, [np.array(each) for each in inputs], outputs)
        host.run(range(inputs[1].size), self._threads, *arguments)
        if (outputs[1] == host.REFUSED).any():
            raise InvalidPositionError(host.REFUSAL)
        return outputs

    def _arguments(self, task: int, inputs: list[Array], outputs: list[Array]) -> tuple[Any, ...]:
        """Arrange the inputs and outputs as the arguments of `host.run`."""
        before, numbers, keys, terminated, truncated = (each.ravel() for each in inputs)
        after, *rest = (each.ravel() for each in outputs)
        given = before.view(self._sealed), numbers, keys.view(np.uint64), terminated, truncated
        starts = None if self._starts is None else self._starts.array
        shown = self.num_actions, self._layout.size, self._layout.for_loops
        options = self._payoff, task, self.auto_reset, *shown, starts
        return self.game.rules.board, options, given, (after.view(self._sealed), *rest)

    def __repr__(self) -> str:
        return f"<JAX environment of {self.game}>"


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
    """Make an environment for JAX. The games run on the host's CPU, wherever the arrays live.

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
    layout = layout_of(chosen.rules, planes, channels_first, dtype)
    pool = None if starts is None else start_pool(chosen, starts)
    return Env(chosen, payoff, flag("auto_reset", auto_reset), layout, thread_count(threads), pool)
