"""Random games under bounds checks, which find the mistakes in a game from outside the package."""

from typing import Any

import numpy as np

from sackson_envs.base.errors import InvalidOptionError, SacksonError
from sackson_envs.base.types import Array, Board, Position
from sackson_envs.engine import hooks
from sackson_envs.engine.position import MAX_LEGAL, PLAYING, TRUNCATED, random_action
from sackson_envs.engine.random_streams import FOR_DICE, below, new_streams
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import entry, kernel, with_bounds_checks

_ACTIONS = 2000  # No further game begins after so many.
_DEALS = 10_000  # So many finished deals show that the engine would wait for ever for another.
_HOOKS = "deal", "play", "throw", "score", "standing", "outlook", "paint", "paint_raw"
_DEAL, _PLAY, _THROW, _SCORE, _STANDING, _OUTLOOK, _PAINT, _PAINT_RAW = range(len(_HOOKS))
_TRIAL = np.dtype([(name, "i8") for name in ("hook", "made", "actions", "length", "score", "dice")])


def try_out(rules: Ruleset) -> None:
    """Play some games, and raise an `InvalidOptionError` that names the first hook to fail."""
    if rules.num_actions - 1 > np.iinfo(action := rules.position_dtype["legal"].base).max:
        raise InvalidOptionError(f"action={action} cannot hold {rules.num_actions} actions.")
    limits = rules.num_actions, rules.max_actions, rules.max_score, rules.has_chance
    trial, positions = np.array([(_DEAL, 0, *limits)], _TRIAL), np.zeros(1, rules.position_dtype)
    every = rules.plane_names, rules.raw_plane_names
    planes = tuple(np.zeros((*rules.grid, len(names)), np.uint8).ravel() for names in every)
    arguments = rules.board, positions, new_streams(0, FOR_DICE), trial, planes
    try:
        play_games = with_bounds_checks(_play_games, *arguments)
    except InvalidOptionError as error:  # Numba's own frames would bury the message.
        raise error.with_traceback(None) from None
    try:
        play_games(*arguments)
    except Exception as error:
        fault = str(error) if isinstance(error, SacksonError) else f"raised {error!r}"
        hint = " Check its indices, and most_legal." if isinstance(error, IndexError) else ""
        raise InvalidOptionError(
            f"The hook {_HOOKS[trial['hook'][0]]} of {rules} {fault}, after {trial['made'][0]} "
            f"of the actions of a random game.{hint}"
        ) from None


@kernel
def _check_position(board: Board, position: Position, trial: Any) -> None:
    if not PLAYING <= position.status <= TRUNCATED:
        raise SacksonError("set a status that is neither PLAYING nor TERMINATED")
    if not 0 <= position.player < board.players:
        raise SacksonError("set a player that the game does not have")
    if position.status == PLAYING and position.num_legal == 0:
        raise SacksonError("listed no legal action, and did not end the game")
    if not 0 <= position.num_legal <= min(len(position.legal), MAX_LEGAL):
        raise SacksonError("listed more legal actions than most_legal")
    for index in range(position.num_legal):
        if not 0 <= position.legal[index] < trial.actions:
            raise SacksonError("listed an action that is not from 0 to num_actions - 1")
        for earlier in range(index):
            if position.legal[earlier] == position.legal[index]:
                raise SacksonError("listed an action twice")


@kernel
def _check_finite(value: float) -> None:
    if not np.isfinite(value):
        raise SacksonError("gave a number that is not finite")


@kernel
def _check_views(board: Board, position: Position, trial: Any, planes: Any) -> None:
    for player in range(board.players):
        trial.hook = _SCORE
        points = hooks.score(board, position, player)
        if position.status != PLAYING and points > trial.score:
            raise SacksonError("gave a final score above max_score")
        trial.hook = _STANDING
        _check_finite(hooks.standing(board, position, player))
        trial.hook = _OUTLOOK
        _check_finite(hooks.outlook(board, position, player))
        trial.hook = _PAINT
        hooks.paint(board, position, player, planes[0])
        trial.hook = _PAINT_RAW
        hooks.paint_raw(board, position, player, planes[1])


@entry
def _play_games(boards: Array, positions: Array, dice: Array, trials: Array, planes: Any) -> None:
    """Before each call, the trial notes which hook it is, for the message if that fails."""
    board, position, stream, trial, total = boards[0], positions[0], dice[0], trials[0], 0
    for _ in range(_DEALS):
        trial.hook, trial.made = _DEAL, 0
        hooks.deal(board, position, stream)
        _check_position(board, position, trial)
        while position.status == PLAYING:
            _check_views(board, position, trial, planes)
            trial.hook = _PLAY
            if trial.made >= trial.length:
                raise SacksonError("did not end the game within max_actions")
            if hooks.play(board, position, random_action(position, stream)):
                if not trial.dice:
                    raise SacksonError("returned True, which asks for dice, without has_chance")
                trial.hook = _THROW
                hooks.throw(board, position, below(stream, board.throws))
            _check_position(board, position, trial)
            trial.made += 1
        if trial.made:
            _check_views(board, position, trial, planes)
        if (total := total + trial.made) >= _ACTIONS:
            return
    if total == 0:
        raise SacksonError("dealt only games that were over")
