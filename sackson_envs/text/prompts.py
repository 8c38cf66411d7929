"""What a language model is told about a state."""

from sackson_envs.base.checks import brief, flag
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.core.state import State

# It shows no sample answer, which small models would copy.
_REQUEST = (
    "You are player_{}. Choose the move that leaves you furthest ahead when the game ends. "
    "End your reply with the name of that move inside \\boxed{{}}."
)


def prompt(state: State, rules: bool = True, *, legal_moves: bool = True) -> str:
    """Write all that the player to move needs in order to choose.

    Args:
        state: Any state. It does not change.
        rules: Whether to begin with the rules for the game's options.
        legal_moves: Whether to list the legal moves, with where each lands and what it takes.

    Returns:
        The rules, the others' moves since the mover's last, the position, the legal moves and the
        form for the answer. A finished game has neither of the last two.

    Raises:
        InvalidOptionError: If `state` is no `State`.
    """
    if not isinstance(state, State):
        raise InvalidOptionError(f"A prompt is made from a State, not from {brief(state)}.")
    parts = [state.game.rules.prose] * flag("rules", rules)
    return joined(*parts, news(state, state.player), task(state, flag("legal_moves", legal_moves)))


def joined(*parts: str) -> str:
    return "\n\n".join(part.rstrip() for part in parts if part)


def news(state: State, player: int) -> str:
    """Describe the moves that were made since that player's last one."""
    first = len(history := state.history)
    while first and history[first - 1][0] != player:
        first -= 1
    if first == len(history):
        return ""
    walker, lines = state.start(), ["SINCE YOUR LAST MOVE" if first else "MOVES SO FAR"]
    for number, (mover, action, throw) in enumerate(history):
        if number >= first:
            lines.append(f"player_{mover} played {_described(walker, action)}")
        walker.try_apply(action, throw)
    return "\n".join(lines)


def task(state: State, legal_moves: bool) -> str:
    """Write the position and, unless the game is over, the request for a move."""
    if state.over:
        return f"POSITION\n{state}"
    lines = [f"- {_described(state, action)}" for action in state.legal_actions() * legal_moves]
    listed = "\n".join(["LEGAL MOVES", *lines]) * legal_moves
    return joined(f"POSITION\n{state}", listed, _REQUEST.format(state.player))


def _described(state: State, action: int) -> str:
    (after := state.copy()).try_apply(action)
    name = state.action_name(action)
    effect = state.game.rules.effect(state.array, action, after.array)
    return f"{name}: {effect}" if effect else name
