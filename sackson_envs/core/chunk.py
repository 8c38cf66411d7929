"""Finished games as arrays: what self-play passes from its threads or workers to its sinks."""

from dataclasses import dataclass

from sackson_envs.base.types import Array
from sackson_envs.core.game import Game
from sackson_envs.core.state import State


@dataclass(frozen=True)
class Chunk:
    """The games of a run from number `first` on. Only logged ones have a `log`."""

    first: int
    scores: Array
    lengths: Array
    truncated: Array
    log: tuple[Array, ...] = ()
    """The position structs as dealt, all actions one game after another, and for each action the
    number of the throw that it led to, or -1."""
    at_limit: Array | None = None
    """Whether the game reached its limit of rounds, be it truncated or scored there."""
    offenders: Array | None = None
    """The seat that forfeited the game, or `NOBODY`. Its scores are as they stood then."""

    def final_state(self, game: Game, i: int) -> State:
        """Replay the chunk's game `i`, and return its last state, with its start and its moves."""
        starts, actions, throws = self.log
        moves = slice(begin := int(self.lengths[:i].sum()), begin + int(self.lengths[i]))
        state = State(game, starts[i : i + 1].copy(), game.new(0).dice)
        list(state.play_through(actions[moves].tolist(), throws[moves].tolist()))
        return state
