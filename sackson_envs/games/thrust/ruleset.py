"""THRUST and hex THRUST as the engine sees them."""

from collections.abc import Sequence
from typing import Any, ClassVar

from sackson_envs.base.types import Array
from sackson_envs.engine import hooks
from sackson_envs.engine.ruleset import Bag, Option, Ruleset
from sackson_envs.games.thrust import evaluation, geometry, movegen, planes, positions, rules, text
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
        paint_raw=planes.paint_raw,
        paint_raw_first=planes.paint_raw_first,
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

    # These methods are written in the game's other modules.
    read = positions.read
    write = positions.write
    action_names = text.action_names
    why_illegal = text.why_illegal
    effect = text.effect
    paths = text.paths
    text = text.text
    symmetries = symmetries

    def __init__(self, **options: Any) -> None:
        field = self.field
        self.options = options
        players = options.get("players", 2)
        self.board = geometry.build_board(field, players, options.get("range") == "ahead")
        planes.add_tables(self.board, field, players)
        self.position_dtype = geometry.dtypes(field)[1]
        self.grid, self.is_solvable = field.grid, players == 2
        self.expert_budget = self.budgets[players]
        self.plane_names = planes.plane_names(field, players)
        self.raw_plane_names = planes.raw_plane_names(field, players)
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

    def bags(self) -> list[Bag]:
        full_set = dict.fromkeys(geometry.COLOURS, self.field.per_colour)
        homes = self.board["views"]["home"][0, : self.board["armies"][0]]
        return [Bag(full_set, [self.field.names[c] for c in unpacked(home)]) for home in homes]

    def opening(self, drawn: Sequence[str]) -> dict[str, Any]:
        owners = {
            cell: army if army < self.players else positions.NEUTRAL
            for army, bag in enumerate(self.bags())
            for cell in bag.places
        }
        pieces = {cell: f"{owners[cell]}{c}" for cell, c in zip(owners, drawn, strict=True)}
        banked = [0] * self.players
        return {"pieces": pieces, "banked": banked, "player": 0, "phase": "move", "at": None}


class HexThrust(Thrust):
    name = "hex_thrust"
    title = "Hex THRUST"
    known_options = (Option("players", 6, range(2, 7), "the number of players"), _RANGE)
    field = geometry.STAR
    budgets: ClassVar = {2: 22_000, 3: 2000, 4: 2000, 5: 2000, 6: 2000}
