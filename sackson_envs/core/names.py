"""The names that users give to players."""

import unicodedata
from collections.abc import Sequence

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_NAME_LENGTH
from sackson_envs.base.types import Names


def player_names(players: int, names: object) -> tuple[str, ...] | None:
    """Check a user's `names` argument, which is `None` or a name for each player."""
    if names is None:
        return None
    if not isinstance(names, list | tuple) or len(names) != players:
        raise InvalidOptionError(
            f"names must be a list of {players}, one for each player, not {brief(names)}."
        )
    for name in names:
        if not isinstance(name, str) or len(name) > MAX_NAME_LENGTH or not name.strip():
            raise InvalidOptionError(
                f"names must be texts of 1 to {MAX_NAME_LENGTH} characters, not {brief(name)}."
            )
        if any(map(_is_control, name)):
            raise InvalidOptionError(f"names cannot hold control characters, as {name!r} does.")
    return tuple(unicodedata.normalize("NFC", name) for name in names)


def _is_control(letter: str) -> bool:
    """Whether a character is one that a terminal would obey, or that XML would refuse."""
    return unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") or letter in "\ufffe\uffff"


def shown_names(players: int, names: Names) -> Sequence[str]:
    """List the names to display. Players who share one, as bots do, also get their numbers."""
    if not names:
        return [f"Player {player}" for player in range(players)]
    return [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names)]
