"""THRUST and hex THRUST as the engine sees them."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from sackson_envs.base.types import Array
from sackson_envs.engine import hooks
from sackson_envs.engine.ruleset import Bag, Option, Ruleset
from sackson_envs.games.thrust import (
    evaluation,
    geometry,
    movegen,
    notation,
    planes,
    positions,
    raw_planes,
    rules,
    text,
)
from sackson_envs.games.thrust.ai import expert, facts
from sackson_envs.games.thrust.symmetries import symmetries
from sackson_envs.jit.bitboards import unpacked

for _field in (geometry.RECTANGLE, geometry.STAR):
    hooks.supply(
        geometry.dtypes(_field)[0],
        deal=movegen.deal,
        resume=movegen.resume,
        play=movegen.play,
        key=movegen.key,
        score=rules.score,
        standing=evaluation.standing,
        foresee=evaluation.foresee,
        identity=expert.identity,
        promise=expert.promise,
        forecast=expert.forecast,
        describe=facts.describe,
        paint=planes.paint,
        paint_raw=raw_planes.paint,
        paint_raw_first=raw_planes.paint_first,
        unpaint=planes.unpaint,
    )

_RANGE = Option(
    "range", "column", ("column", "ahead"), "which pieces in line count for range", is_quiet=True
)


class Thrust(Ruleset):
    name = "thrust"
    title = "THRUST"
    known_options: ClassVar[tuple[Option, ...]] = (_RANGE,)
    position_keys = positions.KEYS
    stored_fields = ("armies", "colours", "banked", "player", "phase", "at")
    field = geometry.RECTANGLE
    fact_count = facts.FACT_COUNT
    budgets: ClassVar[dict[int, int]] = {2: 30_000}  # By players. About the cost of `mcts:2000`.
    symmetries = symmetries

    def __init__(self, **options: Any) -> None:
        field = self.field
        self.options = options
        players = options.get("players", 2)
        self.board = geometry.build_board(field, players, options.get("range") == "ahead")
        planes.add_tables(self.board, field, players)
        raw_planes.add_tables(self.board, field, players)
        self.position_dtype = geometry.dtypes(field)[1]
        self.grid, self.is_solvable = field.grid, players == 2
        self.expert_budget = self.budgets[players]
        self.plane_names = planes.plane_names(field, players)
        self.raw_plane_names = raw_planes.plane_names(field, players)
        self.num_actions = field.num_actions
        # Every thrust gains a row that is never lost, and at most a pick and a stop go with it.
        self.max_actions = 3 * players * field.army_size * (len(field.worth) - 1)
        best_cells = sorted(field.worth[y] for _, y in field.points)[-field.army_size :]
        self.max_score = field.most_banked(players) + sum(best_cells)
        # Captured or standing, a piece earns at most the last row's worth, and earns it once.
        all_points = self.board["armies"][0] * field.army_size * field.worth[-1]
        widest = min(self.max_score, all_points / (players - 1))
        self.lowest_margin = -float(widest / self.board["margin_unit"][0])

    @property
    def expert_weights(self) -> Array:
        return expert.shipped_weights(self.name)

    def cells(self) -> dict[int, tuple[int, int]]:
        return {self.field.spot((x, y)): (y, x) for x, y in self.field.points}

    def action_names(self, player: int) -> list[str | None]:
        return notation.action_names(self.field, self.board, player)

    def why_illegal(self, position: Array, action: int) -> str:
        return notation.why_illegal(self.field, self.board, position, action)

    def effect(self, before: Array, action: int, after: Array) -> str:
        return notation.effect(self.field, self.board, before, action, after)

    def paths(self, position: Array, action: int) -> list[list[int]]:
        return notation.paths(self.field, self.board, position, action)

    def write(self, position: Array) -> dict[str, Any]:
        return positions.write(self.field, self.players, position)

    def read(self, data: Mapping[str, Any]) -> Array:
        return positions.read(self.field, self.board, data)

    def bags(self) -> list[Bag]:
        armies = dict.fromkeys(geometry.COLOURS, self.field.per_colour)
        return [Bag(armies, home) for _, home in self._homes()]

    def opening(self, drawn: Sequence[str]) -> dict[str, Any]:
        places = [(owner, cell) for owner, home in self._homes() for cell in home]
        return {
            "pieces": {cell: f"{o}{c}" for (o, cell), c in zip(places, drawn, strict=True)},
            "banked": [0] * self.players,
            "player": 0,
            "phase": "move",
            "at": None,
        }

    def _homes(self) -> list[tuple[int | str, list[str]]]:
        """The owner of each army, and the cells on which it is dealt."""
        homes = self.board["views"]["home"][0, : self.board["armies"][0]]
        owners = [army if army < self.players else positions.NEUTRAL for army in range(len(homes))]
        return [
            (owner, [self.field.names[cell] for cell in unpacked(home)])
            for owner, home in zip(owners, homes, strict=True)
        ]

    def text(self, position: Array, scores: list[int]) -> str:
        return text.text(self.field, position, scores)


class HexThrust(Thrust):
    name = "hex_thrust"
    title = "Hex THRUST"
    known_options = (Option("players", 6, range(2, 7), "the number of players"), _RANGE)
    field = geometry.STAR
    budgets: ClassVar = {2: 22_000, 3: 2000, 4: 2000, 5: 2000, 6: 2000}
