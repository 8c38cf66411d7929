"""THRUST positions to and from dicts."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sackson_envs.base.checks import brief, one_of, squeezed, whole_number
from sackson_envs.base.errors import InvalidPositionError
from sackson_envs.base.types import Array
from sackson_envs.engine import reading
from sackson_envs.engine.position import resume_all
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.geometry import COLOURS, OFF_BOARD, Field
from sackson_envs.jit.bitboards import packed, unpacked

if TYPE_CHECKING:
    from sackson_envs.games.thrust.ruleset import Thrust

KEYS = ("pieces", "banked", "player", "phase", "at")
NEUTRAL = "n"


def pieces_of(position: Array) -> dict[int, str]:
    """Each piece by its cell, as its owner and its colour: "0r", "nb"."""
    struct = position[0]
    owners = {cell: p for p, army in enumerate(struct["armies"]) for cell in unpacked(army)}
    pieces = {
        cell: f"{owners.get(cell, NEUTRAL)}{colour}"
        for colour, cells in zip(COLOURS, struct["colours"], strict=True)
        for cell in unpacked(cells)
    }
    return dict(sorted(pieces.items()))


def write(ruleset: "Thrust", position: Array) -> dict[str, Any]:
    field, struct = ruleset.field, position[0]
    return {
        "pieces": {field.names[cell]: piece for cell, piece in pieces_of(position).items()},
        "banked": struct["banked"][: ruleset.players].tolist(),
        "player": int(struct["player"]),
        "phase": rules.PHASES[struct["phase"]],
        "at": None if struct["at"] == OFF_BOARD else field.names[struct["at"]],
    }


def read(ruleset: "Thrust", data: Mapping[str, Any]) -> Array:
    field, players = ruleset.field, ruleset.players
    pieces = _read_pieces(field, players, data["pieces"])
    position = np.zeros(1, ruleset.position_dtype)
    for player in range(players):
        cells = (cell for cell, piece in pieces.items() if piece[0] == str(player))
        position["armies"][0, player] = packed(cells, field.bitboard)
    for number, colour in enumerate(COLOURS):
        cells = (cell for cell, piece in pieces.items() if piece[1] == colour)
        position["colours"][0, number] = packed(cells, field.bitboard)
    for player, bank in enumerate(reading.items("banked", data["banked"], players)):
        # A bank may start at the most that a game can earn. Each capture then raises its bound.
        to_capture = sum(piece[0] != str(player) for piece in pieces.values())
        most = 2 * field.most_banked(players) - to_capture * field.worth[-1]
        position["banked"][0, player] = whole_number("A bank", bank, 0, most)
    position["player"] = player = whole_number("player", data["player"], 0, players - 1)

    phase = rules.PHASES.index(one_of("phase", data["phase"], rules.PHASES))
    name, at = rules.PHASES[phase], OFF_BOARD
    if phase in (rules.SWITCH, rules.CHAIN):
        reading.require_fit(data["at"] is not None, name, "at must name the piece in motion")
        at = reading.cell("at", data["at"], field.cells)
        is_own = pieces.get(at, " ")[0] == str(player)
        reading.require_fit(is_own, name, f"player {player} has no piece on {field.names[at]}")
    else:
        reading.require_fit(data["at"] is None, name, "at must be null")
    misfits = {
        rules.MOVE: f"player {player} has no action, so the phase is 'over'",
        rules.SWITCH: "a switch needs a player with no thrust, and a thrust to follow it",
        rules.CHAIN: "the piece has no further capture",
        rules.OVER: f"player {player} has an action",
    }
    position["phase"], position["at"] = phase, at
    reading.require_fit(resume_all(ruleset.board, position), name, misfits[phase])
    return position


def _read_pieces(field: Field, players: int, value: object) -> dict[int, str]:
    armies = dict.fromkeys(map(str, range(players)), 1)
    if neutrals := len(field.neutral_seats(players)):
        armies[NEUTRAL] = neutrals
    pieces = {}
    for cell, given in reading.by_cell("pieces", value, field.cells).items():
        if given is None:  # An empty cell, as tables such as Arrow's fill in the other rows' keys.
            continue
        piece = squeezed(given) if isinstance(given, str) else ""
        if len(piece) != 2 or piece[0] not in armies or piece[1] not in COLOURS:
            raise InvalidPositionError(
                f"The piece on {field.names[cell]} must be an owner ({', '.join(armies)}) and a "
                f"colour ({', '.join(COLOURS)}), such as '0r', not {brief(given)}."
            )
        pieces[cell] = piece
    tally = Counter([*(piece[0] for piece in pieces.values()), *pieces.values()])
    for kind, found in tally.items():
        most = armies[kind[0]] * (field.per_colour if kind[1:] else field.army_size)
        if found > most:
            what = f"pieces of colour {kind[1]}" if kind[1:] else "pieces"
            raise InvalidPositionError(f"Owner {kind[0]} has {found} {what}; the most is {most}.")
    return pieces
