"""Facts about a PASSAGE position and its actions, for the networks. See `engine/facts.py`.

Most rest on the cheapest trees that would link a player's edges. Such a tree needs a hole, comes
near to it for less than one more peg, or has no use for it.
Trained weights depend on what each row means, so a new fact gets new rows after all others.
"""

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.facts import end_list, first_rows, graded, note
from sackson_envs.engine.position import legal_action, mover
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.ai import steiner
from sackson_envs.games.passage.ai.steiner import COSTS, PRICES
from sackson_envs.games.passage.geometry import MOST_PLAYERS, SIZE
from sackson_envs.games.passage.rules import Passages, neighbours
from sackson_envs.games.passage.simd import UNREACHABLE, add_to_cells, costing_at_most
from sackson_envs.jit.bitboards import Cells, count, each, has, lowest_cell
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import copy_of, fill, overwrite, scratch, struct_dtype

_PLAIN, _MIXED = 6, 10  # The prices of a peg.
_LIKELY_WIN = 4 * _MIXED
_FEW, _MANY, _NEEDS = 4, 16, 48
_USES = 3 * 3  # Of a hole: to the player's own tree, and as another player's peg.
_AIMS, _GRADES = 4, 24  # Of the odds that a throw opens a way.
_PLACES = (SIZE // 2) ** 2

# About a player.
_TURN, _PHASE, _NEED, _LEAD, _PEGS, _GOALS, _AT_RISK, _NEXT, _BEST_NEXT, _LEFT, _PATH = first_rows(
    MOST_PLAYERS, rules.OVER + 1, _NEEDS, _NEEDS, 2 * _MANY, _MANY, _FEW, *[2 * _MANY] * 2, _MANY
)
# About a way out of a hole, and about all that a path can reach.
_BEYOND, _REACH, _SPAN, _ACTION = first_rows(2 * _USES * _FEW, _FEW * _FEW, 2 * _FEW, start=_PATH)
# About an action.
_KIND, _PLACE, _USE, _SAVED, _HARM, _SLACK, _PROSPECT, _GUARD, _WIN, _ODDS = first_rows(
    5, _PLACES, _USES, _MANY, 2 * _MANY, 2 * _MANY, 2 * _MANY, 2 * _FEW, 1, start=_ACTION
)
WITHOUT_CAPTURES = _ODDS + _AIMS * _GRADES
# Where Masters can be taken: about a player, about a path, and about an action.
_MASTERLESS, _THREAT, _PREY, _TAKES, _DANGER, _STAKE, _PLUNDER, FACT_COUNT = first_rows(
    2 * 2, _GRADES, 1, _MANY + 1, _GRADES, 8 * 8, _GRADES, start=WITHOUT_CAPTURES
)
_PEG, _MASTER, _STOP, _DICE, _SETUP = range(5)

_PLAYER = struct_dtype(
    through=COSTS,  # Of the cheapest tree through each hole.
    use=COSTS,  # One of `_USES`.
    prospect=COSTS,  # Weighs each hole's ways out by their use and their odds.
    danger=COSTS,  # The throws with which another Master's next path reaches each hole.
    need=np.int64,
    needed=np.int64,  # The holes of the cheapest trees, and of nearly as cheap ones.
    near=np.int64,
    free=np.int64,
    weak=np.int64,  # Other players' pegs that their own trees need.
)
_SURVEY = struct_dtype(prices=PRICES, players=(_PLAYER, MOST_PLAYERS), odds=(COSTS, _AIMS))


@kernel
def _add_ways(prospect: Struct, holes: Cells, through: Passages, amount: int) -> None:
    """Add an amount to each hole for each axis along which it leads to one of some holes."""
    add_to_cells(prospect, neighbours(holes, (through[0], 0, 0)), amount)
    add_to_cells(prospect, neighbours(holes, (0, through[1], 0)), amount)
    add_to_cells(prospect, neighbours(holes, (0, 0, through[2])), amount)


@kernel
def _survey(board: Board, position: Position, known: Struct) -> None:
    steiner.set_prices(board, position, _PLAIN, _MIXED, known.prices)
    links, plain = rules.links(board, position), steiner.plain_links(board, position)
    held = weak = 0
    for player in range(board.players):
        own, pegs = known.players[player], position.pegs[player]
        own.need = steiner.costs_through(board, pegs, known.prices, _MIXED, own.through)
        # A tree's price for its root may be too high by the difference of the two prices.
        own.needed = costing_at_most(own.through, min(own.need + _MIXED - _PLAIN, UNREACHABLE))
        own.near = costing_at_most(own.through, min(own.need + _MIXED - 1, UNREACHABLE))
        held, weak = held | pegs, weak | pegs & own.needed
    for player in range(board.players):
        own = known.players[player]
        own.free = free = rules.enterable(board, position, player)
        own.weak = weak & free
        fill(own.use, 0)
        fill(own.prospect, 0)
        for holes, use, amount in ((own.near, 3, 1), (own.needed, 3, 1), (weak, 1, 2)):
            add_to_cells(own.use, holes, use)
            _add_ways(own.prospect, holes & free, links, amount)
            _add_ways(own.prospect, holes & free, plain, 2 * amount)
        add_to_cells(own.use, held, 1)


@kernel
def _count_throws(board: Board, position: Position, own: Struct, odds: Array) -> None:
    """For each hole, the throws that open a way from it: to a hole that the player needs, to two
    in a row, to a peg that another player needs, and to any hole."""
    goals = own.needed & own.free
    fill(odds, 0)
    for hand in range(len(board.hands)):
        through = rules.opened_by(board, position, board.hands[hand])
        throws = board.hand_throws[hand]
        pairs = goals & neighbours(goals, through)
        for aim, holes in enumerate((goals, pairs, own.weak)):
            holes |= neighbours(holes, through) & own.free
            add_to_cells(odds[aim], neighbours(holes, through), throws)
        add_to_cells(odds[_AIMS - 1], neighbours(own.free, through), throws)


@kernel
def _count_dangers(board: Board, position: Position, player: int, danger: Struct) -> None:
    """In `skill`, a hole that some turn of the dice lays open counts as open to every throw."""
    fill(danger, 0)
    for other in range(board.players):
        master, free = rules.master_of(position, other), rules.enterable(board, position, other)
        if other == player or not master:
            continue
        if board.skill:
            reach = 0
            for turn in range(len(board.turns)):
                through = rules.opened_after(board, position, other, turn)
                reach |= rules.spread(master, free, through)
            add_to_cells(danger, reach, board.throws)
        else:
            for hand in range(len(board.hands)):
                through = rules.opened_by(board, position, board.hands[hand])
                add_to_cells(danger, rules.spread(master, free, through), board.hand_throws[hand])


@kernel
def _odds_grade(throws: int) -> int:
    return graded((unsigned(throws) + 7) // 8, _GRADES)


@kernel
def _note_ways(own: Struct, hole: int, links: Passages, plain: Passages, facts: Struct) -> None:
    """One fact for each hole in which a path from this one could put its first peg."""
    likely = neighbours(1 << hole, plain)
    for other in each(neighbours(1 << hole, links) & own.free):
        way = 2 * unsigned(own.use.bytes[other]) + has(likely, other)
        note(facts, _BEYOND + _FEW * way + graded(own.prospect.bytes[other] // 3, _FEW))


@kernel
def _note_reach(board: Board, position: Position, own: Struct, facts: Struct) -> None:
    """Note what lies behind the open passages from the end of the path."""
    free, reach = rules.enterable(board, position, mover(position)), 0
    if position.phase == rules.PLACE:
        reach = rules.spread(1 << position.at, free, rules.open_passages(board, position)) & free
    goals, weak = count(reach & own.near), count(reach & own.weak)
    note(facts, _REACH + _FEW * graded(goals, _FEW) + graded(weak, _FEW))
    note(facts, _SPAN + graded(count(reach), 2 * _FEW))
    if reach & position.masters:
        note(facts, _PREY)


@kernel
def _exposure(board: Board, position: Position, player: int, holes: Cells) -> int:
    """Grade from 0 to 3 how readily the other Masters' next paths reach some holes."""
    others, links = position.masters & ~position.pegs[player], rules.links(board, position)
    beside = neighbours(others, links)
    if holes & beside:
        return 2 + bool(holes & neighbours(others, steiner.plain_links(board, position)))
    return unsigned(bool(holes & neighbours(beside, links)))


@kernel
def _describe_player(board: Board, position: Position, known: Struct, facts: Struct) -> None:
    later = unsigned(facts.lists)
    player, rival = unsigned(position.player + later) % board.players, UNREACHABLE
    own, pegs, master = known.players[player], position.pegs[player], 0
    for other in range(board.players):
        rival = rival if other == player else min(rival, known.players[other].need)
    best = 0
    for hole in each(pegs):
        best = max(best, unsigned(own.prospect.bytes[hole]))
    note(facts, _TURN + later)
    note(facts, _NEED + graded(own.need // 2, _NEEDS))
    note(facts, _LEAD + graded((rival - own.need + _NEEDS) // 2, _NEEDS))
    note(facts, _PEGS + graded(count(pegs), 2 * _MANY))
    note(facts, _GOALS + graded(count(own.needed & ~pegs), _MANY))
    note(facts, _BEST_NEXT + graded(best, 2 * _MANY))
    if later == 0:
        note(facts, _PHASE + min(position.phase, rules.OVER))
        note(facts, _LEFT + graded((board.max_rounds - position.round) // 2, _MANY))
        _note_reach(board, position, own, facts)
    else:
        master = rules.master_of(position, player)
    exposed = pegs & own.needed & ~master
    note(facts, _AT_RISK + _exposure(board, position, player, exposed))
    if not board.blocking:
        if position.round and not rules.master_of(position, player):
            note(facts, _MASTERLESS + 2 * (later == 0) + (pegs == 0))
        _count_dangers(board, position, player, own.danger)
        worst = 0
        for hole in each(pegs & own.needed):
            worst = max(worst, unsigned(own.danger.bytes[hole]))
        note(facts, _PLUNDER + _odds_grade(worst))
        if master and position.phase != rules.PLACE:
            note(facts, _THREAT + _odds_grade(own.danger.bytes[lowest_cell(master)]))
    if master:
        note(facts, _NEXT + graded(own.prospect.bytes[lowest_cell(master)], 2 * _MANY))
        links, plain = rules.links(board, position), steiner.plain_links(board, position)
        _note_ways(own, lowest_cell(master), links, plain, facts)
    facts.leads[later] = min(max((rival - own.need) / _LIKELY_WIN, -2.0), 2.0)
    end_list(facts)


@kernel
def _note_hole(own: Struct, hole: int, facts: Struct) -> None:
    x, y = min(hole % SIZE, SIZE - 1 - hole % SIZE), min(hole // SIZE, SIZE - 1 - hole // SIZE)
    note(facts, _PLACE + SIZE // 2 * min(x, y) + max(x, y))
    note(facts, _SLACK + graded(own.through.bytes[hole] - own.need, 2 * _MANY))
    note(facts, _PROSPECT + graded(own.prospect.bytes[hole], 2 * _MANY))


@kernel
def _note_peg(board: Board, after: Position, known: Struct, hole: int, facts: Struct) -> None:
    """Note by how much the new peg lowers the player's need, and raises those of the others."""
    own, harm = known.players[mover(after)], 0
    note(facts, _USE + own.use.bytes[hole])
    for player in range(board.players):
        its = known.players[player]
        if has(its.near, hole) and (player == mover(after) or has(own.weak, hole)):
            need = steiner.cost_to_link(board, after.pegs[player], known.prices, _MIXED)
            if player == mover(after):
                note(facts, _SAVED + graded(its.need - need, _MANY))
            else:
                harm = max(harm, need - its.need)
    note(facts, _HARM + graded(harm, 2 * _MANY))


@kernel
def _note_capture(
    board: Board, position: Position, known: Struct, hole: int, facts: Struct
) -> None:
    """What the next turn promised a Master that is taken, or that it was its owner's last peg."""
    for other in range(board.players):
        if has(rules.master_of(position, other), hole):
            promise = graded(known.players[other].prospect.bytes[hole] // 2, _MANY)
            note(facts, _TAKES + (promise if count(position.pegs[other]) > 1 else _MANY))


@kernel
def describe(board: Board, position: Position, facts: Struct) -> None:
    known, after, player = scratch(_SURVEY), copy_of(position), mover(position)
    _survey(board, position, known)
    for _ in range(board.players):
        _describe_player(board, position, known, facts)
    own, links = known.players[player], rules.links(board, position)
    plain, others = steiner.plain_links(board, position), position.masters & ~position.pegs[player]
    beside, likely = neighbours(others, links), neighbours(others, plain)
    within_two = beside | neighbours(beside, links)
    if position.phase in (rules.SETUP, rules.MOVE_MASTER):
        _count_throws(board, position, own, known.odds)
    for index in range(position.num_legal):
        action = legal_action(position, index)
        if rules.MASTER <= action < rules.STOP:
            hole = unsigned(action - rules.MASTER)
            note(facts, _KIND + (_SETUP if position.phase == rules.SETUP else _MASTER))
            _note_hole(own, hole, facts)
            _note_ways(own, hole, links, plain, facts)
            for aim in range(_AIMS):
                note(facts, _ODDS + _GRADES * aim + _odds_grade(known.odds[aim].bytes[hole]))
            exposure = has(within_two, hole) + has(beside, hole) + has(likely, hole)
            note(facts, _GUARD + 2 * exposure + has(own.needed, hole))
            if not board.blocking:
                danger = _odds_grade(own.danger.bytes[hole])
                hope = _odds_grade(known.odds[0].bytes[hole])
                note(facts, _DANGER + danger)
                note(facts, _STAKE + 8 * graded((danger + 1) // 2, 8) + graded((hope + 2) // 3, 8))
            if position.round and not position.pegs[player]:  # The new Master may remove a peg.
                overwrite(after, position)
                rules.place_peg(after, hole)
                _note_peg(board, after, known, hole, facts)
        else:
            overwrite(after, position)
            hooks.play(board, after, action)
            kind = _PEG if action < rules.MASTER else _STOP if action == rules.STOP else _DICE
            note(facts, _KIND + kind)
            _note_reach(board, after, own, facts)
            if kind == _PEG:
                _note_hole(own, action - rules.PEG, facts)
                _note_peg(board, after, known, action - rules.PEG, facts)
                _note_capture(board, position, known, action - rules.PEG, facts)
            if after.phase == rules.OVER:
                note(facts, _WIN)
        end_list(facts)
