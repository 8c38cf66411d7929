"""Many games, each with a learner in one seat and bots in the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sackson_envs.base.pickling import Picklable
from sackson_envs.base.types import Array
from sackson_envs.bots.compiled import play_on, run_bots
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.observations import write_mask, write_planes
from sackson_envs.engine.position import (
    ADOPT,
    DEAL,
    NO_ACTION,
    PLAYING,
    SHOW,
    SKIP,
    TERMINATED,
    TRUNCATED,
    WAIT,
    deal_playable,
    is_legal,
    mover,
)
from sackson_envs.engine.random_streams import below
from sackson_envs.engine.rewards import NOBODY, PER_PLAYER, TERMS, open_ledger, pay, write_scores
from sackson_envs.jit.bitboards import natural
from sackson_envs.jit.byte_vectors import fill
from sackson_envs.jit.compiler import integer
from sackson_envs.jit.scratch import scratch
from sackson_envs.jit.thread_pool import parallel_entry

ANY_SEAT = -1

EPISODE = np.dtype(
    [
        ("seat", np.int8),
        ("dealt", np.bool_),  # Not a given position, so it may be dealt again.
        ("opening", np.bool_),  # The learner has not had a turn yet.
        ("ended", np.bool_),
        ("forfeited", np.bool_),
    ]
)


class Outputs(NamedTuple):
    """The learner's side of every game."""

    planes: Array
    masks: Array
    rewards: Array
    terminated: Array
    truncated: Array
    scores: Array


class LearnerGames(Picklable):
    """The learner's step of both Gymnasium environments."""

    _records: ClassVar = {"terms": TERMS, "episodes": EPISODE}

    def __init__(self, arrays: GameArrays, terms: Array, wanted_seat: int) -> None:
        self.arrays, self.terms, self.wanted_seat = arrays, terms, wanted_seat
        self.episodes = np.zeros(arrays.n, EPISODE)

    def new_outputs(self) -> Outputs:
        n, players = self.arrays.n, self.arrays.rules.players
        flags = np.empty(n, np.bool_), np.empty(n, np.bool_)
        return Outputs(
            *self.arrays.new_views(), np.empty(n), *flags, np.empty((n, players), np.int64)
        )

    def advance(self, orders: Array, lineup: Array, out: Outputs, log: Any = None) -> None:
        """Carry out each game's order, and play on to the learner's turn or the end.

        `lineup` has the opponents' codes. A game in which Python must ask one is left with the
        order `WAIT`, to be replaced by the answer, and any other with `SKIP`.
        A single game may have a `log`: room for its moves and its position as dealt, and counters
        of the moves since the call or the last deal, and of the deals.
        """
        arrays, outputs = self.arrays, (out.planes.reshape(self.arrays.n, -1), *out[1:])
        extras = (self.terms, self.episodes, self.wanted_seat, lineup, arrays.streaming)
        arguments = (arrays.for_loops, orders, outputs, extras, log)
        run_bots(_advance, arrays.rules, lineup.tolist(), arrays.n, arrays.threads, *arguments)

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        arrays = self.arrays
        changing = (arrays.positions, arrays.dice, arrays.choices, arrays.ledgers, self.episodes)
        saved = [array.view(np.uint8).copy() for array in changing]
        try:
            yield
        except BaseException:
            for array, before in zip(changing, saved, strict=True):
                array.view(np.uint8)[:] = before
            raise


@parallel_entry
def _advance(
    games: Any,
    orders: Array,
    outputs: Any,
    extras: Any,
    log: Any,
    nodes: Any,
    halt: Array,
    start: int,
    stop: int,
) -> None:
    boards, positions, dice, choices, ledgers = games
    planes, masks, rewards, terminated, truncated, scores = outputs
    all_terms, episodes, wanted_seat, lineup, streaming = extras
    board, terms = boards[0], all_terms[0]
    paid = scratch(PER_PLAYER).values[: board.players]
    for i in range(natural(start), stop):
        position, episode, order = positions[i], episodes[i], orders[i]
        if order == SKIP:
            continue
        if order >= 0 and not is_legal(position, order):
            episode.forfeited = True
        elif order != SHOW:
            while True:
                if order == DEAL:
                    deal_playable(board, position, dice[i])
                    is_drawn = wanted_seat == ANY_SEAT
                    episode.seat = below(choices[i], board.players) if is_drawn else wanted_seat
                    if log is not None:
                        _, dealt, counts = log
                        dealt[0], counts[1] = position, counts[1] + 1
                elif order == ADOPT:
                    episode.seat = mover(position) if wanted_seat == ANY_SEAT else wanted_seat
                if order < 0:
                    episode.dealt, episode.opening, episode.forfeited = order == DEAL, True, False
                action, seat = max(order, NO_ACTION), integer(episode.seat)
                moves = None if log is None else log[0]
                made = play_on(
                    board, position, action, lineup, seat, dice[i], choices[i], nodes, halt, moves
                )
                if log is not None:
                    log[2][0] = made
                if position.status == PLAYING or not (episode.opening and episode.dealt):
                    break
                order = DEAL
            if position.status == PLAYING and position.player != episode.seat:
                orders[i] = WAIT
                continue

        orders[i], seat = SKIP, integer(episode.seat)
        status = TERMINATED if episode.forfeited else position.status
        paid[seat] = 0.0
        if episode.opening:
            open_ledger(board, position, terms, ledgers[i])
        elif order != SHOW:
            pay(board, position, terms, ledgers[i], seat if episode.forfeited else NOBODY, paid)
        episode.opening, episode.ended = False, status != PLAYING
        rewards[i] = paid[seat]
        terminated[i], truncated[i] = status == TERMINATED, status == TRUNCATED
        fill(scores[i], 0)
        if episode.ended:
            write_scores(board, position, scores[i])
        write_planes(planes[i], board, position, seat, streaming)
        write_mask(masks[i], position, NOBODY if episode.ended else seat, streaming)
