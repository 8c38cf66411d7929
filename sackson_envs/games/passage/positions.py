"""PASSAGE positions to and from dicts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sackson_envs.base.checks import brief, one_of, squeezed, whole_number
from sackson_envs.base.errors import InvalidPositionError
from sackson_envs.base.types import Array
from sackson_envs.engine import reading
from sackson_envs.engine.position import resume_all
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.games.passage import geometry, rules
from sackson_envs.games.passage.geometry import COLOURS, DICE, DISCS, HOLES, NAMES, NO_HOLE, SQUARES
from sackson_envs.jit.bitboards import packed, unpacked

KEYS = ("discs", "pegs", "masters", "dice", "round", "player", "phase", "at")
_ROWS = geometry.SIZE - 1


def _halves(ruleset: Ruleset) -> tuple[int, ...]:
    halves = geometry.UPPER, geometry.LOWER
    return halves if ruleset.options["board"] == "triangle" else halves[:1]


def in_rows(letters: str) -> list[str]:
    """Divide the letters of all discs into the rows of a position's dict."""
    width = len(letters) // _ROWS
    return [letters[start : start + width] for start in range(0, len(letters), width)]


def write(ruleset: Ruleset, position: Array) -> dict[str, Any]:
    struct, halves = position[0], _halves(ruleset)
    discs = {
        (square, half): letter
        for colour, letter in enumerate(DISCS)
        for half in halves
        for square in unpacked(struct["discs"][colour, half])
    }
    armies = struct["pegs"][: ruleset.players]
    owners = {hole: player for player, pegs in enumerate(armies) for hole in unpacked(pegs)}
    masters = {owners[hole]: NAMES[hole] for hole in unpacked(struct["masters"])}
    dice: Any = "".join(COLOURS[face] for face in struct["dice"])
    if ruleset.options.get("skill_dice") == "own":
        dice = [ruleset.throw_names[thrown] for thrown in struct["own_dice"][: len(armies)]]
    return {
        "discs": in_rows("".join(discs[square, half] for square in SQUARES for half in halves)),
        "pegs": {NAMES[hole]: owners[hole] for hole in sorted(owners)},
        "masters": [masters.get(player) for player in range(len(armies))],
        "dice": dice,
        "round": int(struct["round"]),
        "player": int(struct["player"]),
        "phase": rules.PHASES[struct["phase"]],
        "at": NAMES.get(int(struct["at"])),
    }


def movers_dice(data: Mapping[str, Any]) -> str:
    """Give the dice that open the passages, from a position's dict as `write` makes it."""
    return data["dice"] if isinstance(data["dice"], str) else data["dice"][data["player"]]


def without_master(data: Mapping[str, Any]) -> list[int]:
    """List the players whose Master was taken, from a position's dict as `write` makes it."""
    return [player for player, hole in enumerate(data["masters"]) if data["round"] and not hole]


def read(ruleset: Ruleset, data: Mapping[str, Any]) -> Array:
    options, players = ruleset.options, ruleset.players
    position = np.zeros(1, ruleset.position_dtype)
    position["discs"] = _read_discs(data["discs"], len(_halves(ruleset)))
    if options.get("skill_dice") == "own":
        for player, dice in enumerate(reading.items("dice", data["dice"], players)):
            faces = _letters(f"Player {player}'s dice", dice, DICE, COLOURS)
            position["own_dice"][0, player] = geometry.THROWS.index(tuple(faces))
    else:
        position["dice"] = _letters("dice", data["dice"], DICE, COLOURS)
    owners = {
        hole: whole_number(f"The owner of the peg in {NAMES[hole]}", owner, 0, players - 1)
        for hole, owner in reading.by_cell("pegs", data["pegs"], HOLES).items()
    }
    masters = {}
    for player, name in enumerate(reading.items("masters", data["masters"], players)):
        position["pegs"][0, player] = packed(hole for hole in owners if owners[hole] == player)
        if name is not None:
            masters[player] = hole = reading.cell("masters", name, HOLES)
            if owners.get(hole) != player:
                raise InvalidPositionError(
                    f"Player {player}'s Master is in {NAMES[hole]}, so pegs must give that hole "
                    f"to player {player}."
                )
    position["masters"] = packed(masters.values())
    position["round"] = whole_number("round", data["round"], 0, options["max_rounds"])
    position["player"] = whole_number("player", data["player"], 0, players - 1)
    position["phase"] = rules.PHASES.index(one_of("phase", data["phase"], rules.PHASES))
    position["at"] = NO_HOLE if data["at"] is None else reading.cell("at", data["at"], HOLES)
    _enter_phase(ruleset, position, owners, list(masters))
    return position


def _letters(name: str, value: object, length: int, alphabet: str) -> list[int]:
    letters = squeezed(value).upper() if isinstance(value, str) else ""
    if len(letters) != length or not set(letters) <= set(alphabet):
        raise InvalidPositionError(
            f"{name} must be {length} of the letters {' '.join(alphabet)}, not {brief(value)}."
        )
    return [alphabet.index(letter) for letter in letters]


def _read_discs(value: object, sets: int) -> list[list[int]]:
    rows = reading.items("discs", value, _ROWS)
    colours = [c for row in rows for c in _letters("A row of discs", row, _ROWS * sets, DISCS)]
    for colour, letter in enumerate(DISCS):
        expected = sets * geometry.FULL_SET[letter]
        if (found := colours.count(colour)) != expected:
            raise InvalidPositionError(f"discs must hold {expected} of {letter}, not {found}.")
    halves = colours[::sets], colours[sets - 1 :: sets]
    return [
        [packed(s for s, c in zip(SQUARES, half, strict=True) if c == colour) for half in halves]
        for colour in range(len(DISCS))
    ]


def _enter_phase(
    ruleset: Ruleset, position: Array, owners: dict[int, int], with_master: list[int]
) -> None:
    """Check that the phase fits, and list its actions."""
    options = ruleset.options
    phase, player, round_, at = position[["phase", "player", "round", "at"]][0].item()

    def require(fits: object, reason: str) -> None:
        reading.require_fit(fits, rules.PHASES[phase], reason)

    require((round_ == 0) == (phase == rules.SETUP), "round 0 is the set-up, and only round 0")
    if phase == rules.SETUP:
        are_in_order = with_master == list(range(player))
        require(are_in_order, f"just the players before {player} have Masters")
        require(len(owners) == player, "the only pegs yet are the Masters")
    elif options["masters"] == "blocking":
        require(len(with_master) == options["players"], "every player must have a Master")
    if phase == rules.PLACE:
        require(owners.get(at) == player, f"at must name a peg of player {player}")
        require(player in with_master, f"player {player} has no path without a Master")
    else:
        require(at == NO_HOLE, "at must be null")
    if phase == rules.TURN_DICE:
        require(options["variant"] == "skill", "only the skill variant turns the dice")
    if phase in (rules.OUT_OF_ROUNDS, rules.LIMIT):
        needed = "score" if phase == rules.LIMIT else "truncate"
        require(options["at_limit"] == needed, f"it needs at_limit={needed!r}")
        at_end = (player, round_) == (0, options["max_rounds"])
        require(at_end, "player must be 0, and round must be max_rounds")
    fits = resume_all(ruleset.board, position)
    if phase == rules.PLACE:
        require(fits, f"no peg can be placed from {NAMES[at]}")
    require(fits, f"player {player} has no group that links enough edges")
