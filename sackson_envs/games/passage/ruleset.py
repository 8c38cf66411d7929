"""PASSAGE as the engine sees it."""

from collections.abc import Sequence
from typing import Any

from sackson_envs.base.limits import MAX_ROUNDS
from sackson_envs.base.types import Array
from sackson_envs.engine import hooks
from sackson_envs.engine.ruleset import Bag, Option, Ruleset
from sackson_envs.games.passage import evaluation, geometry, planes, positions, rules, text
from sackson_envs.games.passage.ai import facts, planner
from sackson_envs.games.passage.symmetries import symmetries

hooks.supply(
    geometry.BOARD,
    deal=rules.deal,
    resume=rules.resume,
    play=rules.play,
    throw=rules.throw,
    key=rules.key,
    score=rules.score,
    standing=evaluation.standing,
    noted_standing=evaluation.noted_standing,
    foresee=evaluation.foresee,
    outlook=evaluation.outlook,
    identity=evaluation.identity,
    promise=evaluation.promise,
    plan=planner.plan,
    describe=facts.describe,
    paint=planes.paint,
    paint_raw=planes.paint_raw,
    paint_raw_first=planes.paint_raw_first,
    unpaint=planes.unpaint,
)

_EDGES_BY_PLAYERS = {2: 4, 3: 3, 4: 2}


class Passage(Ruleset):
    name = "passage"
    title = "PASSAGE"
    known_options = (
        Option("players", 2, range(2, 5), "the number of players"),
        Option("variant", "dice", ("dice", "skill"), "throw the dice each turn, or turn them"),
        Option("board", "square", ("square", "triangle"), "the shape of the grid"),
        Option("edges", None, range(2, 5), "the edges to link; 4, 3, 2 for 2, 3, 4 players"),
        Option("max_rounds", 200, range(1, MAX_ROUNDS + 1), "the rounds before the limit"),
        Option("at_limit", "score", ("score", "truncate"), "how a game ends then"),
        Option("masters", "removable", ("removable", "blocking"), "what a Master is to a path"),
        Option("skill_dice", "own", ("own", "shared"), "whose dice are turned in skill"),
    )
    unstamped = (("at_limit", "truncate"), ("masters", "blocking"), ("skill_dice", "shared"))
    position_format = 2
    position_keys = positions.KEYS
    position_dtype = geometry.POSITION
    grid = (geometry.SIZE, geometry.SIZE)
    value_unit = "pegs"
    num_actions = len(text.ACTION_NAMES)
    throw_names = geometry.THROW_NAMES
    max_score = rules.MOST_PER_EDGE ** len(geometry.EDGES)

    # These methods are written in the game's other modules.
    read = positions.read
    write = positions.write
    why_illegal = text.why_illegal
    effect = staticmethod(text.effect)
    symmetries = symmetries
    text = text.text

    def __init__(self, **options: Any) -> None:
        players = options["players"]
        self.options = options | {"edges": options["edges"] or _EDGES_BY_PLAYERS[players]}
        if options["variant"] != "skill":
            del self.options["skill_dice"]
        self.board = geometry.build_board(self.options)
        own_dice, blocking = bool(self.board["own_dice"][0]), options["masters"] == "blocking"
        self.stored_fields = positions.KEYS + ("own_dice",) * own_dice
        self.fact_count = facts.WITHOUT_CAPTURES if blocking else facts.FACT_COUNT
        self.plane_names = planes.plane_names(self.options)
        self.raw_plane_names = planes.raw_plane_names(self.plane_names, options)
        planes.add_tables(self.board, self.raw_plane_names)
        self.has_chance = options["variant"] == "dice"
        # A turn is at most the dice, a peg in every hole that a path may enter, and the Master.
        longest_turn = 1 + len(geometry.HOLES) - (players if blocking else 1) + 1
        self.max_actions = players * (1 + options["max_rounds"] * longest_turn)
        self.lowest_margin = -self.max_score / (players - 1)

    @property
    def expert_weights(self) -> Array:
        return planner.WEIGHTS_FOR_FOUR if self.players == 4 else planner.WEIGHTS

    def at_limit(self, positions: Array) -> Array:
        return (positions["phase"] == rules.OUT_OF_ROUNDS) | (positions["phase"] == rules.LIMIT)

    def action_names(self, player: int) -> list[str | None]:
        return list(text.ACTION_NAMES)

    def bags(self) -> list[Bag]:
        halves = (" upper", " lower") if self.options["board"] == "triangle" else ("",)
        discs = {letter: count * len(halves) for letter, count in geometry.FULL_SET.items()}
        lines = range(1, geometry.SIZE)
        places = [f"disc {row}.{column}{h}" for row in lines for column in lines for h in halves]
        return [Bag(discs, places), Bag(dict.fromkeys(self.throw_names, 1), ["dice"])]

    def opening(self, drawn: Sequence[str]) -> dict[str, Any]:
        return {
            "discs": positions.in_rows("".join(drawn[:-1])),
            "pegs": {},
            "masters": [None] * self.options["players"],
            "dice": [drawn[-1]] * self.players if self.board["own_dice"][0] else drawn[-1],
            "round": 0,
            "player": 0,
            "phase": "setup",
            "at": None,
        }
