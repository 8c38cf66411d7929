"""A game that people play, with or without bots: what the terminal and the notebook share."""

from collections.abc import Iterator
from typing import Any

from sackson_envs.base.checks import squeezed, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_NAME_LENGTH
from sackson_envs.base.types import Names
from sackson_envs.bots.specs import as_bot, bot
from sackson_envs.core.names import player_names, shown_names
from sackson_envs.core.record import Record
from sackson_envs.core.state import State
from sackson_envs.engine.random_streams import FOR_BOTS, key_of, new_streams

HUMAN = "human"
ADVISER = "expert"


def _is_human(player: object) -> bool:
    return isinstance(player, str) and squeezed(player) == HUMAN


def _players(state: State, opponent: Any, seat: int | None) -> list[Any]:
    """List a player for every seat. `opponent` may be that list, if it has a person in it."""
    others = state.game.num_players - 1
    players = list(opponent) if isinstance(opponent, list | tuple) else [opponent] * others
    if len(players) == others + 1 and seat is None and any(map(_is_human, players)):
        return players
    if len(players) != others:
        raise InvalidOptionError(
            f"opponent must be one player or a list of {others}, not of {len(players)}."
        )
    players.insert(state.player if seat is None else whole_number("seat", seat, 0, others), HUMAN)
    return players


class HumanGame:
    """A person in `seat`, against one `opponent` for all other seats or a list of one for each.

    An opponent is a bot or "human". The seed fixes the bots' choices. A game that `is_closed` is
    only to be looked at, even if it is not over.
    """

    is_closed = False

    def __init__(
        self, state: State, opponent: Any, seat: int | None, names: Names, seed: int | None
    ) -> None:
        self.state = state
        players = _players(state, opponent, seat)
        self._bots = {at: as_bot(each) for at, each in enumerate(players) if not _is_human(each)}
        for each in self._bots.values():
            each.check(state.game)
        self.people = [at for at in range(len(players)) if at not in self._bots]  # Their seats.
        called = {at: "You" if len(self.people) == 1 else f"Player {at}" for at in self.people}
        called |= {at: each.name[-MAX_NAME_LENGTH:] for at, each in self._bots.items()}
        self.names = player_names(len(players), names) or [called[at] for at in sorted(called)]
        self.shown_names = shown_names(len(players), self.names)
        self._stream = new_streams(key_of(seed), FOR_BOTS)
        self._seed = seed
        self._decisions: list[tuple[State, Any]] = []  # The state and the bots' stream before each.

    @property
    def has_ended(self) -> bool:
        return self.state.over or self.is_closed

    @property
    def awaits_person(self) -> bool:
        return not self.has_ended and self.state.player in self.people

    @property
    def awaits_bot(self) -> bool:
        return not self.has_ended and self.state.player in self._bots

    @property
    def can_undo(self) -> bool:
        return bool(self._decisions)

    def play(self, action: int | str) -> None:
        """Make a person's action. One that is not legal raises, and changes nothing."""
        after = self.state.copy()
        after.apply(action)
        self._decisions.append((self.state, self._stream.copy()))
        self.state = after

    def replies(self) -> Iterator[tuple[int, str]]:
        """Let bots move until a person must. Yields each one's seat and move once it is made."""
        while self.awaits_bot:
            seat = self.state.player
            action = self._bots[seat].act_in_state(self.state, self._stream)
            name = self.state.action_name(action)
            self.state.apply(action)
            yield seat, name

    def undo(self) -> None:
        """Go back to before a person's last action. The dice to come stay the same."""
        self.state, self._stream = self._decisions.pop()

    def deal_again(self) -> None:
        """Begin a new game with the same players. `undo` brings the old one back."""
        self._decisions.append((self.state, self._stream.copy()))
        self.state = self.state.game.new()

    def hint(self) -> int:
        return bot(ADVISER, self._seed).act(self.state)

    def record(self) -> Record:
        return Record.of(self.state, self.names)
