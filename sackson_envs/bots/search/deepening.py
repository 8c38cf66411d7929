"""What Python asks of the alpha-beta search: the best action, every action's value, or a proof."""

import numpy as np

from sackson_envs.base.types import Array
from sackson_envs.bots.search import alphabeta
from sackson_envs.bots.search.alphabeta import ABANDONED, DEEPEST, ENDLESS, TURN
from sackson_envs.bots.search.transpositions import INFINITY, identity_size, new_table
from sackson_envs.core.state import State
from sackson_envs.engine.hooks import LONGEST_LINE, POINT
from sackson_envs.engine.notation import NO_ACTION
from sackson_envs.engine.ruleset import Ruleset

NODE_SECONDS = 2e-7  # Roughly.
# The most by which a varying search changes an estimate, as a share of the game's `margin_unit`.
# The expert's estimates are the finer ones, so the same noise would cost it more.
_PLAIN_NOISE, _EXPERT_NOISE = 0.1, 0.025
_LEAST_NOISE = 0.5  # In points. Less would hardly change a choice.


class Searcher:
    """A workspace for one thread, whose table has `room` entries for each node.

    With `exact`, the table tells positions apart without fail.
    """

    def __init__(
        self,
        rules: Ruleset,
        weights: Array | None,
        nodes: int,
        halt: Array,
        exact: bool = False,
        room: float = 0.5,
    ) -> None:
        self._rules, self._weights, self._nodes, self._halt = rules, weights, nodes, halt
        words = identity_size(rules.board, np.zeros(1, rules.position_dtype)) if exact else 1
        self._work = alphabeta.new_workspace(rules, new_table(words, int(room * nodes)))
        self._is_used = False

    @property
    def nodes_used(self) -> int:
        return self._work.tallies["nodes"].item()

    def best_action(self, array: Array, salt: int = 0) -> int:
        """Choose an action. A `salt` from 1 to 2**32 - 1 adds its own noise to the estimates."""
        self._begin(array, self._nodes, salt)
        return self._search(array, (-INFINITY, INFINITY, TURN, DEEPEST))[2]

    def values(self, array: Array, children: Array) -> tuple[list[float], bool]:
        """Each child's value at the greatest depth that all reach, and whether all are proven."""
        self._begin(array, self._nodes + len(children))
        found: list[tuple[int, bool, int]] = []
        for depth in (-DEEPEST, *range(TURN, DEEPEST, TURN)):  # The first takes one node each.
            task = (-INFINITY, INFINITY, depth, depth)
            deeper = [self._search(children[i : i + 1], task) for i in range(len(children))]
            if any(value == ABANDONED for value, _, _ in deeper):
                break
            found = deeper
            if all(proven for _, proven, _ in found):
                break
        return [value / POINT for value, _, _ in found], all(proven for _, proven, _ in found)

    def margins(self, array: Array, children: Array) -> list[int] | None:
        """Each child's proven value, or `None` if the nodes run out. Two players must play."""
        self._nodes, whole = self._nodes // 16, self._nodes
        guesses, _ = self.values(array, children)
        self._nodes = self._work.tallies["budget"] = whole
        margins: list[int] = []
        for i, guess in enumerate(guesses):
            # Each search asks only whether a margin can be had, which prunes the most (MTD(f)).
            lower, upper, value = -INFINITY, INFINITY, POINT * round(guess)
            while lower < upper:
                wanted = max(value, lower + POINT)
                value = self._search(children[i : i + 1], (wanted - 1, wanted, ENDLESS, ENDLESS))[0]
                if value == ABANDONED:
                    return None
                lower, upper = (value, upper) if value >= wanted else (lower, value)
            margins.append(lower // POINT)
        return margins or None

    def line(self, state: State, first: int) -> tuple[int, ...]:
        """An action, and the best ones after it for as long as the table knows any."""
        state, line = state.copy(), [first]
        while state.try_apply(line[-1]) and len(line) < LONGEST_LINE:
            action = alphabeta.remembered_action(self._rules.board, state.array, self._work.table)
            if len(legal := state.legal_actions()) != 1 and action == NO_ACTION:
                break
            line.append(legal[0] if action == NO_ACTION else action)
        return tuple(line)

    def _begin(self, array: Array, nodes: int, salt: int = 0) -> None:
        """Clear the workspace, so that no result depends on an earlier position."""
        if self._is_used:
            self._work.table.view(np.uint8).fill(0)
            self._work.history.fill(0)
        share = _PLAIN_NOISE if self._weights is None else _EXPERT_NOISE
        noise = int(POINT * max(share * self._rules.board["margin_unit"].item(), _LEAST_NOISE))
        self._work.tallies[0], self._is_used = (0, nodes, array["player"][0], salt, noise), True

    def _search(self, array: Array, task: tuple[int, int, int, int]) -> tuple[int, bool, int]:
        board = self._rules.board
        return alphabeta.search(board, self._work, array, task, self._weights, self._halt)
