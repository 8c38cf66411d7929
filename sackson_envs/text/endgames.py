"""Solved THRUST endgames as puzzles: finding them, and grading a reply to one."""

import functools
import math
import random
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from sackson_envs.base.checks import brief, one_of, whole_number
from sackson_envs.base.errors import IllegalActionError, InvalidPositionError
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.progress import reporting
from sackson_envs.base.resources import check_memory
from sackson_envs.base.types import ProgressOrBar
from sackson_envs.bots.analysis import solve
from sackson_envs.bots.specs import bot
from sackson_envs.core.game import game
from sackson_envs.core.position_files import state_of
from sackson_envs.core.state import State
from sackson_envs.engine.random_streams import key_of
from sackson_envs.matches.exam import shipped_endgames
from sackson_envs.text.prompts import prompt
from sackson_envs.text.replies import Reply, field, parse, text_of

# The pieces on the board, and the fewest and the most nodes of the proof.
DIFFICULTIES = {
    "easy": (range(9, 13), 1, 1000),
    "medium": (range(10, 14), 1000, 30_000),
    "hard": (range(11, 15), 30_000, 1_000_000),
}
_PLAYERS = ("random", "greedy")  # The exam's third, `alphabeta:100`, would double the time.
_FEWEST_MOVES = 3  # With two, a guess would be right half the time.
_WORST_GRADE = 0.1
_PUZZLE_BYTES = 5000


def puzzles(
    n: int,
    seed: int | None = None,
    *,
    difficulty: str = "medium",
    legal_moves: bool = True,
    progress: ProgressOrBar = None,
) -> list[dict[str, Any]]:
    """Make solved THRUST endgames with at least three moves, whose margins are not all equal.

    No two have the same pieces, and none has those of a position of the exam, even mirrored or
    in other colours.

    Args:
        n: How many.
        seed: Fixes the puzzles. Asking for more adds to the same list.
        difficulty: "easy", "medium" or "hard", by the size of the proof.
        legal_moves: Whether the prompts list the legal moves.
        progress: Is called with the number of puzzles made since its last call. By default a bar
            shows on a terminal or in a notebook, and `False` hides it.

    Returns:
        For each a dict of its `prompt`, its `position`, and the `margins` of its moves by name.

    Raises:
        InvalidOptionError: For an unknown difficulty, or more puzzles than fit in memory.
    """
    n, rng = whole_number("The number of puzzles", n, 0, MAX_GAMES), random.Random(key_of(seed))
    limits = DIFFICULTIES[one_of("difficulty", difficulty, DIFFICULTIES)]
    check_memory(n, "puzzles", _PUZZLE_BYTES)
    made: list[dict[str, Any]] = []
    seen = set(_exam_patterns())
    with reporting(progress, "Puzzles", n, " puzzles") as report:
        while len(made) < n:
            found = find_endgame(_PLAYERS, *limits, rng.getrandbits(64), _FEWEST_MOVES)
            if found and (pattern := _pattern(found["position"])) not in seen:
                seen.add(pattern)
                # Parquet cannot store an empty dict, so the one option is spelled out.
                position = found["position"] | {"options": {"range": "column"}}
                text = prompt(state_of(position), legal_moves=legal_moves)
                made.append({"prompt": text, "position": position, "margins": found["margins"]})
                report(1)
    return made


def grade(puzzle: Any, reply: Reply) -> float:
    """Grade a reply to a puzzle.

    Args:
        puzzle: One of `puzzles`, or its row in a dataset or a DataFrame. It needs `position` and
            `margins`.
        reply: As `parse` takes it.

    Returns:
        1 for a best move, falling in line with the margin to 0.1 for the worst, and 0 for a reply
        without a legal move.

    Raises:
        InvalidPositionError: If the puzzle lacks its position or a margin.
        IllegalActionError: If the reply is neither text nor chat messages.
    """
    position, given = field(puzzle, "position"), field(puzzle, "margins")
    if position is None or not isinstance(given, Mapping):
        raise InvalidPositionError(f"A puzzle has a position and margins, unlike {brief(puzzle)}.")
    state, text = state_of(position), text_of(reply)
    margins: dict[int, Any] = {a: given.get(state.action_name(a)) for a in state.legal_actions()}
    if not all(isinstance(m, Real) and math.isfinite(m) for m in margins.values()):
        raise InvalidPositionError("A puzzle's margins must have a number for each legal move.")
    try:
        margin = margins[parse(state, text)]
    except IllegalActionError:
        return 0.0
    best, worst = max(margins.values()), min(margins.values())
    share = 1.0 if margin == best else (margin - worst) / (best - worst)
    return float(_WORST_GRADE + (1 - _WORST_GRADE) * share)


def find_endgame(
    players: Sequence[str], pieces: range, fewest: int, most: int, seed: int, moves: int = 2
) -> dict[str, Any] | None:
    """Look for an endgame in the seed's game, and return its `position`, `margins` and `nodes`.

    Each seat gets one of the `players`, so that not only good play leads to endgames. One is kept
    if it has that many pieces, a proof of `fewest` to `most` nodes, and at least so many
    `moves`, whose margins are not all equal.
    """
    rng, state = random.Random(seed), game("thrust").new(seed)
    bots, wanted = [bot(rng.choice(players), seed + seat) for seat in range(2)], rng.choice(pieces)
    while _count(state) > wanted or len(state.legal_actions()) < moves:
        if state.over:
            return None
        state.apply(bots[state.player].act(state))
    solution = solve(state, most) if _count(state) in pieces else None
    if solution is None or solution.nodes < fewest or len(set(solution.margins.values())) < 2:
        return None
    margins = {state.action_name(action): margin for action, margin in solution.margins.items()}
    return {"position": state.to_dict(), "margins": margins, "nodes": solution.nodes}


def _count(state: State) -> int:
    """Count the pieces on the board. `to_dict` would take longer than the bots do."""
    return sum(army.bit_count() for army in state.array["armies"][0].tolist())


def _pattern(position: dict[str, Any]) -> str:
    """Make a key that is equal for positions whose pieces a symmetry maps onto each other."""
    maps = game("thrust").rules.symmetries()
    return min(str(sorted(each.position(position)["pieces"].items())) for each in maps)


@functools.cache
def _exam_patterns() -> frozenset[str]:
    return frozenset(_pattern(endgame.state.to_dict()) for endgame in shipped_endgames())
