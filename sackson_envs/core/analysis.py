"""What a search thinks of a position."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from sackson_envs.base.notebooks import Drawn
from sackson_envs.core.state import State

if TYPE_CHECKING:
    from sackson_envs.core.picture import Picture
    from sackson_envs.core.scenes import Labelling

MoveNamer: TypeAlias = Callable[[State, int], str]


@dataclass(frozen=True)
class Analysis(Drawn):
    """What `sackson_envs.analyse` returns. In a notebook it draws itself."""

    state: State
    values: dict[int, float]
    """For each legal action, its value to the player who is to move. Higher is better."""
    line: tuple[int, ...]
    """The best action, and those that the search expects after it, up to any throw of the dice."""
    exact: bool
    """Whether the values are proven: the mover's final lead in points, under best play."""
    unit: str
    """The unit of the values: "points", "pegs" or "chance to win"."""

    @property
    def line_names(self) -> list[str]:
        """The names of the moves in `line`."""
        return self._labelling()[2]

    def label(self, value: float) -> str:
        """Write a value in this analysis's unit.

        Args:
            value: A value, or a difference of two.

        Returns:
            Text such as "+3" or "62%".
        """
        if self.unit == "chance to win":
            return f"{value:.0%}"
        return f"{value:+z.0f}" if self.exact else f"{value:+z.1f}"

    def draw(self) -> "Picture":
        """The board with each action's value, and beside it the best actions and the line."""
        from sackson_envs.core import picture, scenes  # Most programs draw nothing.

        scene = scenes.scene(self.state, None, list(self.values), None, [], self._labelling())
        return picture.Picture(scene)

    def _labelling(self, name_of: MoveNamer = State.action_name) -> "Labelling":
        state, line = self.state.copy(), []
        for action in self.line:
            line.append(name_of(state, action))
            state.apply(action)
        ranked = sorted(self.values, key=lambda a: (a != self.line[0], -self.values[a]))
        labels = {action: self.label(self.values[action]) for action in ranked}
        return labels, f"{'Proven' if self.exact else 'Estimated'}: {self.unit}", line

    def _repr_svg_(self) -> str:
        return self.draw().svg()
