"""Many games, each with a learner in one seat and bots in the others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from sackson_envs.bots.compiled import NO_ACTION, OUTSIDE, new_halt, new_tree, play_on
from sackson_envs.bots.kinds import Bot
from sackson_envs.bots.outside import ask_outside
from sackson_envs.core.bits import natural
from sackson_envs.core.compiler import Array, integer
from sackson_envs.core.crew import crew_entry
from sackson_envs.core.layers import fill
from sackson_envs.core.output import write_mask, write_planes
from sackson_envs.core.pickling import OwnsArrays
from sackson_envs.core.position import (
    PLAYING,
    TERMINATED,
    TRUNCATED,
    deal_playable,
    is_legal,
    mover,
)
from sackson_envs.core.rewards import NOBODY, PER_PLAYER, open_ledger, pay, write_scores
from sackson_envs.core.scratch import scratch
from sackson_envs.core.table import Table
from sackson_envs.core.threads import share
from sackson_envs.envs.seating import ANY_SEAT, draw_seat

# Orders that stand in for an action. `ADOPT` starts from the position that is in place.
SKIP, SHOW, ADOPT, DEAL, _WAITING = range(-2, -7, -1)

MATCH = np.dtype(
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


class Matches(OwnsArrays):
    def __init__(self, table: Table, terms: Array, wanted_seat: int) -> None:
        self.table = table
        self.terms = terms
        self.wanted_seat = wanted_seat
        self.records = np.zeros(table.n, MATCH)

    def new_outputs(self) -> Outputs:
        table, n = self.table, self.table.n
        flags = np.empty(n, np.bool_), np.empty(n, np.bool_)
        scores = np.empty((n, table.game.num_players), np.int64)
        return Outputs(*table.new_views(), np.empty(n), *flags, scores)

    def run(self, orders: Array, opponents: Sequence[Bot], out: Outputs) -> None:
        """Carry out each game's order, and play on to the learner's turn or the end.

        Compiled opponents reply in the kernel. Others are asked once for each round of replies.
        """
        table, codes, halt = self.table, [bot.code for bot in opponents], new_halt()
        arrays = (
            *(table.game.rules.board, self.terms, table.positions, table.dice, table.choices),
            *(table.ledgers, self.records, self.wanted_seat, np.array(codes), orders),
            *(out.planes.reshape(table.n, -1), *out[1:], table.streaming, halt),
        )

        def search(start: int, stop: int) -> None:
            _advance(stop - start, 1, *arrays, new_tree(table.game, codes), start)

        while True:
            if max(codes) > 0:
                search(0, 0)  # Compiling stays on this thread, where Ctrl-C reaches it.
                share(search, table.n, table.threads, 1 + table.n // (8 * table.threads), halt)
            else:
                _advance(table.n, table.threads_for(table.n), *arrays, None, 0)
            if OUTSIDE not in codes or not len(games := np.flatnonzero(orders == _WAITING)):
                return
            players = table.positions["player"][games]
            places = players - (players > self.records["seat"][games])
            orders[games] = ask_outside(table, opponents, games, places)

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        table = self.table
        arrays = (table.positions, table.dice, table.choices, table.ledgers, self.records)
        saved = [array.view(np.uint8).copy() for array in arrays]
        try:
            yield
        except BaseException:
            for array, before in zip(arrays, saved, strict=True):
                array.view(np.uint8)[:] = before
            raise


@crew_entry
def _advance(
    boards: Array,
    all_terms: Array,
    positions: Array,
    dice: Array,
    choices: Array,
    ledgers: Array,
    matches: Array,
    wanted_seat: int,
    lineup: Array,
    orders: Array,
    planes: Array,
    masks: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    scores: Array,
    streaming: bool,
    halt: Array,
    nodes: Any,
    first: int,
    start: int,
    stop: int,
) -> None:
    """Leaves `_WAITING` as the order of a game that an outside bot must move in, else `SKIP`."""
    board, terms = boards[0], all_terms[0]
    paid = scratch(PER_PLAYER).values[: board.players]
    for i in range(natural(first + start), first + stop):
        position, match, order = positions[i], matches[i], orders[i]
        if order == SKIP:
            continue
        if order >= 0 and not is_legal(position, order):
            match.forfeited = True
        elif order != SHOW:
            while True:
                if order == DEAL:
                    deal_playable(board, position, dice[i])
                    match.seat = draw_seat(board, wanted_seat, choices[i])
                elif order == ADOPT:
                    match.seat = mover(position) if wanted_seat == ANY_SEAT else wanted_seat
                if order < 0:
                    match.dealt, match.opening, match.forfeited = order == DEAL, True, False
                action, seat = max(order, NO_ACTION), integer(match.seat)
                play_on(
                    board, position, action, lineup, seat, dice[i], choices[i], nodes, halt, None
                )
                if position.status == PLAYING or not (match.opening and match.dealt):
                    break
                order = DEAL
            if position.status == PLAYING and position.player != match.seat:
                orders[i] = _WAITING
                continue

        orders[i], seat = SKIP, integer(match.seat)
        status = TERMINATED if match.forfeited else position.status
        paid[seat] = 0.0
        if match.opening:
            open_ledger(board, position, terms, ledgers[i])
        elif order != SHOW:
            pay(board, position, terms, ledgers[i], seat if match.forfeited else NOBODY, paid)
        match.opening, match.ended = False, status != PLAYING
        rewards[i], terminated[i], truncated[i] = (
            paid[seat],
            status == TERMINATED,
            status == TRUNCATED,
        )
        fill(scores[i], 0)
        if match.ended:
            write_scores(board, position, scores[i])
        write_planes(planes[i], board, position, seat, streaming)
        write_mask(masks[i], position, NOBODY if match.ended else seat, streaming)
