"""Alpha-beta search between two players, for `alphabeta:NODES`, `expert` and the solver.

Values are the mover's lead in `POINT`s, and change sign only where the mover changes, so a turn may
take any number of actions. Kernels cannot recurse, so the path lies in an array of frames.

Without `weights` it is the plain search, which judges by `standing`. With the expert's it judges by
`forecast`, follows captures past the horizon, orders by looking ahead, and reduces late actions.
"""

from typing import Any, NamedTuple

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.bots.search.transpositions import INFINITY, PROVEN, find, remember
from sackson_envs.engine import hooks
from sackson_envs.engine.hooks import POINT, TACTICAL
from sackson_envs.engine.notation import NO_ACTION
from sackson_envs.engine.position import PLAYING, TRUNCATED, is_legal, legal_action
from sackson_envs.engine.random_streams import hash_of
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import entry, integer, kernel, quick_entry, unsigned
from sackson_envs.jit.scratch import overwrite

TURN = 4  # The depth that an action costs if it ends a turn. Others cost 1, as do forced ones.
ENDLESS = PROVEN  # A depth that never runs out.
ABANDONED = INFINITY + 1  # The value of a search that ran out of nodes or was halted.

_MOST_FRAMES = 1024
DEEPEST = 60 * TURN
_CAPTURE_DEPTH = 2 * TURN  # How far past the horizon captures are followed.
_LOOKING_DEPTH = 3 * TURN  # From this depth on, actions are ordered by their children's values.
_REDUCING_DEPTH = 2 * TURN
_FULL, _SCOUT, _REDUCED = range(3)  # How the child in progress is being searched.
_NUMBERS = (
    *("alpha", "beta", "floor"),  # A frame's window, and its first `alpha`.
    *("sign", "lead"),  # Its side, and that side's lead.
    *("depth", "count", "next", "stage"),  # Its progress.
    *("best", "action"),  # Its result.
)
_TALLY = [(name, np.int64) for name in ("nodes", "budget", "player", "salt", "noise")]


class Workspace(NamedTuple):
    """One thread's memory. The root is `frames[0].position`."""

    frames: Array
    table: Array
    history: Array  # By side and action: how often, and how deep, it ended a search early.
    tallies: Array  # One struct.


def new_workspace(rules: Ruleset, table: Array) -> Workspace:
    most = rules.position_dtype["legal"].shape
    fields = [
        *((name, np.int64) for name in _NUMBERS),
        ("hash", np.uint64),
        ("position", rules.position_dtype),
        ("ranks", np.int32, most),
        ("actions", np.int16, most),
        ("is_ranked", np.bool_),
        ("is_guess", np.bool_),  # Whether the value rests on an estimate at the horizon.
    ]
    frames = np.empty(min(rules.max_actions + 2, _MOST_FRAMES), np.dtype(fields, align=True))
    history, tallies = np.zeros((2, rules.num_actions), np.int32), np.zeros(1, _TALLY)
    return Workspace(frames, table, history, tallies)


@kernel
def _lead(board: Board, position: Position, player: int) -> int:
    return POINT * (hooks.score(board, position, player) - hooks.score(board, position, 1 - player))


@kernel
def _judged(board: Board, position: Position, player: int, weights: Any) -> int:
    if weights is None:
        lead = hooks.standing(board, position, player) - hooks.standing(board, position, 1 - player)
        return 0 if position.status == TRUNCATED else integer(POINT * lead)
    if position.status != PLAYING:
        return _lead(board, position, player)
    return _lead(board, position, player) + hooks.forecast(board, position, player, weights)


@kernel
def _noise(board: Board, position: Position, tally: Struct) -> int:
    """An error of the estimate, which is the same for a position throughout one search."""
    if not tally.salt or position.status != PLAYING:
        return 0
    bits = hash_of(hooks.identity(board, position), tally.salt) >> np.uint64(48)
    return (integer(bits) - 2**15) * tally.noise >> 15


@kernel
def _open(board: Board, work: Any, ply: int, weights: Any) -> bool:
    """Enter a frame. True if its value is known already. Otherwise it lists the actions to try."""
    frame, tally = work.frames[ply], work.tallies[0]
    position, depth = frame.position, frame.depth if ply + 2 < len(work.frames) else -_CAPTURE_DEPTH
    tally.nodes += 1
    frame.sign, frame.floor = 1 if position.player == tally.player else -1, frame.alpha
    frame.best, frame.action, frame.count, frame.next = -INFINITY, NO_ACTION, 0, 0
    frame.is_ranked, frame.is_guess = False, depth <= 0 and position.status == PLAYING
    if depth <= 0 or position.status != PLAYING:
        estimate = _judged(board, position, tally.player, weights) + _noise(board, position, tally)
        frame.best = frame.sign * estimate
        if weights is None:
            return True
        if frame.best >= frame.beta or depth <= -_CAPTURE_DEPTH:
            return True
        frame.alpha = max(frame.alpha, frame.best)
    elif _recall(board, work.table, frame, tally.player):
        if ply > 0:
            return True
        frame.best, frame.is_guess = -INFINITY, False  # The root must find its action.
    for index in range(position.num_legal):
        action = legal_action(position, index)
        frame.actions[unsigned(frame.count)] = action
        frame.count += depth > 0 or hooks.promise(board, position, action) >= TACTICAL
    return frame.count == 0


@kernel
def _recall(board: Board, table: Array, frame: Struct, player: int) -> bool:
    """Take the table's action for the frame, and its value if that settles it."""
    words = hooks.identity(board, frame.position)
    frame.hash, frame.lead = hash_of(words, 0), frame.sign * _lead(board, frame.position, player)
    slot = find(table, words, frame.hash)
    if slot < 0:
        return False
    entry = table[unsigned(slot)]
    lower, upper = entry.lower + frame.lead, entry.upper + frame.lead
    if is_legal(frame.position, entry.action):  # After a collision of hashes it may not be.
        frame.action = entry.action
    if entry.depth < frame.depth or (lower < frame.beta and frame.alpha < upper and lower < upper):
        return False
    frame.best, frame.is_guess = lower if lower >= frame.beta else upper, entry.depth != PROVEN
    return True


@kernel
def _rank(board: Board, work: Any, ply: int, weights: Any) -> None:
    frame, trial, tally = work.frames[ply], work.frames[ply + 1].position, work.tallies[0]
    history, frame.is_ranked = work.history[unsigned(frame.sign > 0)], True
    for index in range(unsigned(frame.next), frame.count):
        action = unsigned(frame.actions[index])
        if weights is not None:  # noqa: SIM102 (Numba drops the branch only if this stands alone)
            if frame.depth >= _LOOKING_DEPTH:
                overwrite(trial, frame.position)
                hooks.play(board, trial, action)
                frame.ranks[index] = frame.sign * _judged(board, trial, tally.player, weights)
                tally.nodes += 1
                continue
        promise = hooks.promise(board, frame.position, action)
        frame.ranks[index] = (promise << 12) + min(history[action], 2**15)


@kernel
def _next_action(board: Board, work: Any, ply: int, weights: Any) -> int:
    """Pick the next action: first the table's, which often spares the ranking, then by rank."""
    frame = work.frames[ply]
    first = best = unsigned(frame.next)
    if first == 0 and frame.action != NO_ACTION:
        for index in range(frame.count):
            best = index if frame.actions[index] == frame.action else best
    elif first + 1 < frame.count:
        if not frame.is_ranked:
            _rank(board, work, ply, weights)
        for index in range(first + 1, frame.count):
            best = index if frame.ranks[index] > frame.ranks[best] else best
    action = unsigned(frame.actions[best])
    frame.actions[best], frame.ranks[best] = frame.actions[first], frame.ranks[first]
    frame.actions[first] = action
    return action


@kernel
def _aim(frame: Struct, child: Struct, player: int) -> None:
    """Give the child its depth and its window, as the frame's `stage` asks."""
    ends_turn = child.position.player != frame.position.player
    cost = TURN if ends_turn and frame.position.num_legal > 1 else 1
    if frame.stage == _REDUCED:
        cost += min(2 * frame.next, 3 * TURN // 2 + frame.depth // 8)
    child.depth = frame.depth - cost * (frame.depth != ENDLESS)
    alpha, beta = frame.alpha, frame.beta if frame.stage == _FULL else frame.alpha + 1
    same_side = (child.position.player == player) == (frame.sign > 0)
    child.alpha, child.beta = (alpha, beta) if same_side else (-beta, -alpha)


@kernel
def _close(board: Board, work: Any, frame: Struct) -> None:
    if frame.depth <= 0:
        return
    if frame.best >= frame.beta:
        history = work.history[unsigned(frame.sign > 0)]
        history[frame.action] = min(history[frame.action] + min(frame.depth, 64), 2**30)
    value, depth = frame.best - frame.lead, frame.depth if frame.is_guess else PROVEN
    lower = value if frame.best > frame.floor else -INFINITY
    upper = value if frame.best < frame.beta else INFINITY
    words = hooks.identity(board, frame.position)
    remember(work.table, words, frame.hash, (lower, upper), depth, frame.action)


@kernel
def _take(frame: Struct, child: Struct) -> bool:
    """Count a child's value. False if that only showed that it needs a closer look."""
    value = child.best * child.sign * frame.sign
    in_doubt = frame.stage == _REDUCED or (frame.stage == _SCOUT and value < frame.beta)
    if in_doubt and value > frame.alpha:
        frame.stage -= 1
        return False
    frame.is_guess = child.is_guess or (frame.is_guess and value < frame.beta)
    if value > frame.alpha or frame.action == NO_ACTION:
        frame.action = frame.actions[unsigned(frame.next)]
    frame.best, frame.alpha = max(frame.best, value), max(frame.alpha, value)
    frame.next = frame.count if value >= frame.beta else frame.next + 1
    return True


@kernel
def _search(board: Board, work: Any, window: Any, depth: int, weights: Any, halt: Array) -> int:
    """The root's value for its side, or a bound on it if it lies outside the window."""
    frames, tally, ply = work.frames, work.tallies[0], 0
    frames[0].depth, (frames[0].alpha, frames[0].beta) = depth, window
    while True:
        if tally.nodes >= tally.budget or halt[0]:
            return ABANDONED
        is_known, is_again = _open(board, work, unsigned(ply), weights), False
        while is_known and ply > 0:
            ply -= 1
            frame = frames[unsigned(ply)]
            is_again = not _take(frame, frames[unsigned(ply + 1)])
            is_known = frame.next == frame.count
            if is_known:
                _close(board, work, frame)
        frame, child = frames[unsigned(ply)], frames[unsigned(ply + 1)]
        if is_known:
            return frame.best
        if not is_again:
            action = _next_action(board, work, unsigned(ply), weights)
            overwrite(child.position, frame.position)
            hooks.play(board, child.position, action)
            frame.stage = _SCOUT if frame.next else _FULL
            if weights is not None:  # noqa: SIM102
                if frame.next and _REDUCING_DEPTH <= frame.depth != ENDLESS:
                    frame.stage = _REDUCED
        _aim(frame, child, tally.player)
        ply += 1


@entry
def search(
    boards: Array, work: Any, roots: Array, task: Any, weights: Any, halt: Array
) -> tuple[int, bool, int]:
    """Search `roots[0]` within a window, a turn deeper each time from one depth to another.

    It goes on with the workspace's table, player and budget, and stops early at a proof. Returns
    the last value for that player, whether it is proven, and the best action so far.
    """
    root, (alpha, beta, first_depth, last_depth) = work.frames[0], task
    overwrite(root.position, roots[0])
    sign = 1 if root.position.player == work.tallies[0].player else -1
    window = (alpha, beta) if sign > 0 else (-beta, -alpha)
    root.action, action, value = NO_ACTION, legal_action(root.position, 0), 0
    for depth in range(first_depth, last_depth + 1, TURN):
        value = _search(boards[0], work, window, depth, weights, halt)
        action = action if root.action == NO_ACTION else root.action
        if value == ABANDONED or not root.is_guess:
            break
    is_known = value != ABANDONED
    return sign * value if is_known else value, is_known and not root.is_guess, action


@quick_entry
def remembered_action(boards: Array, positions: Array, table: Array) -> int:
    """The best action that the table knows for `positions[0]`, or `NO_ACTION`."""
    words = hooks.identity(boards[0], positions[0])
    slot = find(table, words, hash_of(words, 0))
    return table[slot].action if slot >= 0 and is_legal(positions[0], table[slot].action) else -1
