"""Players of PASSAGE who never lay a peg, and only get in the way."""

from dataclasses import dataclass

COLOURS = "YORVBG"


@dataclass(frozen=True)
class Idler:
    """It stands beside the enemy Master, and makes its dice alike.

    When it has lost its only peg, one that `raids` comes back on top of an enemy peg.
    """

    raids: bool

    def act(self, state):
        data, moves = state.to_dict(), {state.action_name(a): a for a in state.legal_actions()}
        if "stop" in moves:
            return moves["stop"]
        enemy, dice = data["masters"][1 - state.player] or "d4", data["dice"]

        def colours(move):
            own = dice if isinstance(dice, str) else dice[state.player]
            return len(
                {(COLOURS.index(d) + int(k)) % 6 for d, k in zip(own, move[5:], strict=True)}
            )

        def distance(move):
            steps = sum(abs(ord(a) - ord(b)) for a, b in zip(move[7:], enemy, strict=True))
            return (move[7:] in data["pegs"]) != self.raids, steps

        return moves[min(moves, key=colours if data["phase"] == "dice" else distance)]


IDLERS = [Idler(raids=False), Idler(raids=True)]
