"""Facts about a THRUST position and its actions, for the networks. See `engine/facts.py`.

An action's facts describe the position right after it, and no later one.
Trained weights depend on what each row means, so a change here needs a new format of weights.
"""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.facts import end_list, first_rows, graded, note
from sackson_envs.engine.position import MAX_PLAYERS, PLAYING, legal_action, mover
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.ai.threats import STATES, aim, threats, victims_beyond
from sackson_envs.games.thrust.evaluation import best_gain, gain, score_lead
from sackson_envs.games.thrust.geometry import COLOURS, LEFT, PICK, RIGHT, STAR, ZONES_PER_ROW
from sackson_envs.games.thrust.movegen import awake, decoded
from sackson_envs.games.thrust.rules import army, occupied
from sackson_envs.jit.bitboards import Cells, count, each, has, load, no_cells
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import copy_of, overwrite

FEW = 8
_ROWS, _PIECES, _POINTS, _GAINS, _LEADS = 17, 17, 32, 20, 41
_ZONES = _ROWS * ZONES_PER_ROW
_STEPS = 4  # The advances in a row that are looked at.
_MARCH_ROWS = _STEPS * 2 * 4 * 3
_DANGERS = 3  # A piece is in reach, in reach of a chain, or would be with a longer range.
_LIKELY_WIN = 25  # A lead, in points.
_COLOURS = len(COLOURS)

# About an army. `expert` reads these too.
_PIECE, _TARGET, _COUNT, _MOBILE, _ROOM, _FRONT, ARMY_ROWS = first_rows(
    _ZONES * STATES, _ZONES, _PIECES, FEW, 2 * (_STEPS + 1), 2 * _ROWS
)
# More about a player.
_TURN, _PHASE, _LEAD, _COLOUR, _DANGER, _BEST, _OFFER, _MARCH, _ACTION = first_rows(
    *(MAX_PLAYERS, 4 * FEW, _LEADS, 7 * FEW, _DANGERS * _ROWS, 4 * _GAINS, _POINTS, _MARCH_ROWS),
    start=ARMY_ROWS,
)
# About an action.
_KIND, _GAIN, _END, _FROM, _TO, _LANDED, _TAKEN, _CELL, _AFTER = first_rows(
    5 * 4, _POINTS, 3, _ZONES, _ZONES, 2 * STATES, 2 * _POINTS, 2 * len(STAR.points), start=_ACTION
)
# About the position after it: first the player's army, then the other players and the next actions.
_AWAKE, _PROSPECT, _AIMS, _RISK, _WORST, _MARCHES, _OTHERS = first_rows(
    *(2 * _ROWS * STATES, 4 * _GAINS, 4 * 4, _DANGERS * _ROWS, _POINTS, 2 * _MARCH_ROWS),
    start=_AFTER,
)
_RIVAL, _NUM_LEGAL, _NEXT_BEST, _ON_OFFER, FACT_COUNT = first_rows(
    8 * _GAINS, 4 * FEW, 2 * _POINTS, 2 * 8 * _GAINS, start=_OTHERS
)


@kernel
def list_army(
    board: Board, position: Position, player: int, first: int, rows: Array, n: int
) -> int:
    """Write facts from `rows[n]` on, numbered from `first`. Returns where they end."""
    view, own, pieces = board.views[player], army(position, player), occupied(position)
    reached, mobile, front = no_cells(own), 0, 0
    active = awake(position, own)
    for cell in each(own & ~active):
        rows[unsigned(n)], n = first + _PIECE + view.zone[cell] * STATES, n + 1
        front = max(front, unsigned(view.zone[cell]))
    for cell in each(active):
        targets, state = aim(view, position, own, cell)
        rows[unsigned(n)], n = first + _PIECE + view.zone[cell] * STATES + state, n + 1
        reached, mobile = reached | targets, mobile + bool(targets)
        front = max(front, unsigned(view.zone[cell]))
    for cell in each(reached & pieces):
        rows[unsigned(n)], n = first + _TARGET + view.zone[cell], n + 1
    room, ahead, has_lost = 0, own, count(own) <= board.army_size - rules.LOSSES_TO_ADVANCE
    while room < _STEPS and not ahead & load(view.last_cells):
        ahead = rules.cells_ahead(view, ahead)
        if ahead & pieces & ~own:
            break
        room += 1
    rows[unsigned(n)] = first + _COUNT + count(own)
    rows[unsigned(n + 1)] = first + _MOBILE + min(mobile, FEW - 1)
    rows[unsigned(n + 2)] = first + _ROOM + 2 * room + has_lost
    rows[unsigned(n + 3)] = first + _FRONT + 2 * (front // ZONES_PER_ROW) + has_lost
    return n + 4


@kernel
def _note_march(board: Board, position: Position, player: int, first: int, facts: Struct) -> None:
    """For each of some advances in a row: the pieces that the edge, or another's, would stop."""
    view, own = board.views[player], army(position, player)
    losses = graded((board.army_size - count(own)) // 2, 3)
    ahead, others, at_edge = own, occupied(position) & ~own, 0
    for step in range(_STEPS):
        at_edge += count(ahead & load(view.last_cells))
        ahead = rules.cells_ahead(view, ahead)
        stopped = 4 * bool(ahead & others) + graded(at_edge, 4)
        note(facts, first + 3 * (8 * step + stopped) + losses)


@kernel
def _note_losses(board: Board, before: Position, after: Position, facts: Struct) -> None:
    """What a capture took from another player, and whether that one led the others."""
    player, lost, best, victim_had = mover(before), 0, 0, 0
    for other in range(board.players):
        had = rules.score(board, before, other) * (other != player)
        if had > rules.score(board, after, other):
            lost, victim_had = had - rules.score(board, after, other), had
        best = max(best, had)
    note(facts, _TAKEN + 2 * graded(lost, _POINTS) + (victim_had == best))


@kernel
def _note_dangers(view: Struct, own: Cells, dangers: Any, first: int, facts: Struct) -> None:
    for danger in range(_DANGERS):
        for cell in each(own & dangers[danger]):
            note(facts, first + _DANGERS * (view.zone[cell] // ZONES_PER_ROW) + danger)
        own &= ~dangers[danger]


@kernel
def _describe_players(board: Board, position: Position, facts: Struct) -> None:
    reached = chained = latent = no_cells(occupied(position))
    total, best_gains = 0, 0  # A byte for each player.
    for player in range(board.players):
        cells, beyond, farther, best, must_switch = threats(board, position, player)
        reached, chained, latent = reached | cells, chained | beyond, latent | farther
        best_gains |= 4 * graded(best, _GAINS) + 2 * bool(beyond) + must_switch << 8 * player
        total += rules.score(board, position, player)
    for later in range(board.players):
        player = unsigned(position.player + later) % board.players
        view, own = board.views[player], army(position, player)
        facts.count = list_army(board, position, player, 0, facts.rows, facts.count)
        note(facts, _TURN + later)
        note(facts, _LEAD + graded((score_lead(board, position, player) + _LEADS) // 2, _LEADS))
        note(facts, _BEST + (best_gains >> 8 * player & 255))
        _note_dangers(view, own, (reached, chained, latent), _DANGER, facts)
        _note_march(board, position, player, _MARCH, facts)
        for index in range(_COLOURS):
            colour = load(position.colours[index])
            others = count(colour & ~own) // (board.armies - 1)
            note(facts, _COLOUR + FEW * count(colour & own) + graded(others, FEW))
        if later == 0:
            note(facts, _PHASE + FEW * position.phase + graded(position.num_legal, FEW))
            note(facts, _OFFER + graded(best_gain(board, position), _POINTS))
        ahead = board.players * rules.score(board, position, player) - total
        facts.leads[later] = ahead / ((board.players - 1) * _LIKELY_WIN)
        end_list(facts)


@kernel
def _note_rivals(board: Board, after: Position, player: int, facts: Struct) -> Cells:
    """What the others threaten. Returns the cells in their reach."""
    view, own = board.views[player], army(after, player)
    reached = chained = latent = no_cells(own)
    for other in range(board.players):
        if other != player:
            cells, beyond, farther, best, must_switch = threats(board, after, other)
            reached, chained, latent = reached | cells, chained | beyond, latent | farther
            sort = 4 * bool(cells & own) + 2 * bool(beyond) + must_switch
            note(facts, _RIVAL + 8 * graded(best, _GAINS) + sort)
    _note_dangers(view, own, (reached, chained, latent), _RISK, facts)
    worst = -1
    for cell in each(own & reached):
        worst = max(worst, view.worth[cell])
    note(facts, _WORST + graded(worst + 1, _POINTS))
    return reached


@kernel
def _note_own(board: Board, after: Position, player: int, attacked: Cells, facts: Struct) -> Cells:
    """What the player could do if it were to move again. Returns the cells in its reach."""
    view, own = board.views[player], army(after, player)
    for cell in each(awake(after, own)):
        targets, state = aim(view, after, own, cell)
        if state:
            row = STATES * (view.zone[cell] // ZONES_PER_ROW) + state
            note(facts, _AWAKE + 2 * row + bool(targets & ~attacked))
    reached, chained, latent, best, must_switch = threats(board, after, player)
    note(facts, _PROSPECT + 4 * graded(best, _GAINS) + 2 * bool(chained) + must_switch)
    aims = count(reached & occupied(after))
    note(facts, _AIMS + 4 * graded(aims, 4) + graded(count(latent), 4))
    _note_march(board, after, player, _MARCHES, facts)
    if board.players == 2:
        _note_march(board, after, 1 - player, _MARCHES + _MARCH_ROWS, facts)
    return reached


@kernel
def _note_offers(board: Board, after: Position, mine: bool, covered: Cells, facts: Struct) -> None:
    """The legal actions that follow. `covered` are the cells in reach of the side that waits."""
    view, own = board.views[mover(after)], army(after, mover(after))
    picks = decoded(view, legal_action(after, 0))[0] == PICK
    note(facts, _NUM_LEGAL + 4 * graded(after.num_legal, FEW) + 2 * picks + mine)
    note(facts, _NEXT_BEST + 2 * graded(best_gain(board, after), _POINTS) + mine)
    for index in range(after.num_legal):
        kind, cell = decoded(view, legal_action(after, index))
        if kind in (LEFT, RIGHT):
            colour = rules.moving_colour(after, cell)
            landing = rules.destination(view, own, cell, colour, kind)
            sort = 4 * has(occupied(after), landing) + 2 * has(covered, landing)
            sort += bool(victims_beyond(view, after, own, landing, colour))
            points = graded(gain(view, after, cell, colour, kind), _GAINS)
            note(facts, _ON_OFFER + (8 * mine + sort) * _GAINS + points)


@kernel
def _describe_action(
    board: Board, before: Position, action: int, after: Position, facts: Struct
) -> None:
    player = mover(before)
    view, attacked = board.views[player], _note_rivals(board, after, player, facts)
    reached = _note_own(board, after, player, attacked, facts)
    kind, place = decoded(view, action)
    if kind <= PICK:
        note(facts, _FROM + view.zone[place])
        note(facts, _CELL + 2 * board.views[0].cell[view.spot[place]])
    if kind < PICK:
        colour = rules.moving_colour(before, place)
        landing = rules.destination(view, army(before, player), place, colour, kind)
        state = aim(view, after, army(after, player), landing)[1]
        note(facts, _TO + view.zone[landing])
        note(facts, _CELL + 2 * board.views[0].cell[view.spot[landing]] + 1)
        note(facts, _LANDED + 2 * state + has(attacked, landing))
        kind = unsigned(has(occupied(before), landing))
        if kind:
            _note_losses(board, before, after, facts)
    note(facts, _KIND + 4 * (kind + place * (kind > PICK)) + after.phase)
    gained = rules.score(board, after, player) - rules.score(board, before, player)
    note(facts, _GAIN + graded(gained, _POINTS))
    if after.status == PLAYING:
        mine = after.player == player
        _note_offers(board, after, mine, attacked if mine else reached, facts)
    else:
        note(facts, _END + 1 + np.sign(score_lead(board, after, player)))


@kernel
def describe(board: Board, position: Position, facts: Struct) -> None:
    _describe_players(board, position, facts)
    after = copy_of(position)
    for index in range(position.num_legal):
        overwrite(after, position)
        hooks.play(board, after, legal_action(position, index))
        _describe_action(board, position, legal_action(position, index), after, facts)
        end_list(facts)
