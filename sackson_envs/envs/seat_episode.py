"""One episode of the single Gymnasium environment, played in a `State` that keeps its moves.

`LearnerGames` with one game could do this too, but a step would take a quarter longer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.bots.lineup import Lineup
from sackson_envs.bots.play_loop import MOVE
from sackson_envs.core.state import State
from sackson_envs.engine.layout import Layout
from sackson_envs.engine.position import is_legal
from sackson_envs.engine.random_streams import STREAM
from sackson_envs.engine.rewards import PAYOFF, SHAPING_STATE
from sackson_envs.envs.episode import object_to
from sackson_envs.envs.learner_env import note_other_planes
from sackson_envs.envs.learner_step import EPISODE, is_waiting, play_to_learner, report
from sackson_envs.jit.compiler import entry
from sackson_envs.jit.scratch import struct_dtype

_LOGGED_MOVES = 256  # If the bots make more moves in a row, Python asks them for the rest.
_REPORTED, _WAITING, _ILLEGAL = range(3)
_LEARNER = struct_dtype(
    payoff=PAYOFF, shaping_state=SHAPING_STATE, bot_stream=STREAM, episode=EPISODE, wanted_seat="i8"
)


class SeatEpisode(Picklable):
    _pickled: ClassVar = stored("state seat ended learner members")
    _derived = "_moves _start _history _found"
    _structs: ClassVar = {"learner": _LEARNER}

    members: Array | None = None  # With a pool, the number of each player's bot in the lineup.

    def __init__(self, state: State, payoff: Array, bot_stream: Array, seat: int) -> None:
        self.state, self.seat, self.ended = state, seat, False
        self.learner = np.zeros(1, _LEARNER)
        self.learner["payoff"], self.learner["bot_stream"] = payoff, bot_stream
        self.learner["wanted_seat"] = self.learner["episode"]["seat"] = seat
        self._add_helpers()

    @property
    def over(self) -> bool:
        return self.ended or self.state.over

    def play(
        self, request: int, lineup: Lineup, layout: Layout, starts: Array | None = None
    ) -> tuple[Any, ...]:
        """Carry out an action or a request, and return what Gymnasium's `step` returns."""
        state, rules = self.state, self.state.game.rules
        planes = np.empty(layout.shape, layout.dtype)
        mask, scores = np.empty(rules.num_actions, np.int8), np.empty(rules.players, np.int64)
        game = rules.board, state.array, state.dice, self.learner, self._moves, self._start
        options = lineup.for_loops, self.members, starts, layout.for_loops
        while True:
            arguments = (request, *game, *options, planes.ravel(), mask, scores)
            lineup.run(self._step, 1, 1, arguments)
            outcome, seat, player, status, made, dealt, reward, terminated, truncated = self._found
            if outcome == _ILLEGAL:
                object_to(state, request, self.learner["payoff"], stacklevel=3)
                self.learner["episode"]["forfeited"] = True
                continue
            moves = self._history[:made].tolist()
            state.note_moves(moves, self._start if dealt else None, player, status)
            if outcome == _REPORTED:
                break
            place = player - (player > seat) if self.members is None else self.members[player]
            bot = lineup.bots[place]
            try:
                request = bot.act_in_state(state, self.learner["bot_stream"])
            except Exception as error:
                note_other_planes(error, state.game, [bot], layout)
                raise
        self.seat, self.ended = seat, terminated or truncated
        info = {"seat": seat, "scores": scores, "action_mask": mask}
        if self.members is not None:
            info["opponents"] = lineup.places_in_pools(self.members)
        return {"observation": planes, "action_mask": mask}, reward, terminated, truncated, info

    def _step(self, span: range, threads: int, arguments: Any, workspace: Any, halt: Array) -> None:
        self._found = _step(len(span), *arguments, workspace, halt)

    def _add_helpers(self) -> None:
        self._moves, self._start = np.empty(_LOGGED_MOVES, MOVE), np.empty_like(self.state.array)
        self._history = self._moves[["player", "action", "throw"]]

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        state, learner = self.state.copy(), self.learner.copy()
        try:
            yield
        except BaseException:
            vars(self.state).update(vars(state))
            self.learner = learner
            raise


@entry
def _step(games: int, request: int, *arguments: Any) -> tuple[Any, ...]:
    """Carry out a request, and let compiled opponents reply. With 0 `games` it only compiles.

    An illegal action is refused, unless the episode is already marked as forfeited.
    """
    boards, positions, dice, learners, moves, start = arguments[:6]
    lineup, members, starts, layout, planes, mask, scores, workspace, halt = arguments[6:]
    position, own, outcome = positions[0], learners[0], _ILLEGAL
    game, log = (boards[0], position, own.episode), (moves, start)
    streams = dice[0], own.bot_stream
    played, result = (0, False), (0.0, False, False)
    if games and (request < 0 or own.episode.forfeited or is_legal(position, request)):
        opponents, outcome = (lineup, own.wanted_seat, workspace, halt), _WAITING
        played = play_to_learner(game, request, streams, opponents, starts, members, log)
        if not is_waiting(game):
            views, outcome = (planes, layout, None, mask, scores), _REPORTED
            result = report(game, request, own.payoff, own.shaping_state, None, views)
    return outcome, own.episode.seat, position.player, position.status, *played, *result
