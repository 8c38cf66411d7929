"""A game in which an option picks one mistake. It prints what each gives, as JSON.

Two players take turns to fill four cells. `deal` does not empty them, `paint` writes only the full
ones, and `play` leaves the last action listed. Those are no mistakes.
"""

import json
import sys

import numpy as np
from numba.core import event

import sackson_envs as se
from sackson_envs import authoring
from sackson_envs.authoring import TERMINATED, kernel

FAULTS = "none over index player stuck action twice endless dice score nan paint raises"
FAULTS = tuple(FAULTS.split())
_, OVER, INDEX, PLAYER, STUCK, ACTION, TWICE, ENDLESS, DICE, SCORE, NAN, PAINT, RAISES = range(13)
POSITION = authoring.position_dtype(("cells", np.int8, (4,)), action=np.uint8, most_legal=4)


@kernel
def is_free(position, cell):
    return position.cells[cell] == 0


@kernel
def list_actions(board, position):
    count = 0
    for cell in range(4 + (board.fault == INDEX)):
        if is_free(position, cell):
            position.legal[count] = cell * (board.fault != TWICE) + (board.fault == ACTION)
            count += 1
    if count and board.fault != OVER:
        position.num_legal = count
    else:
        position.status = TERMINATED


def deal(board, position, stream):
    list_actions(board, position)


def play(board, position, action):
    if board.fault == RAISES:
        raise KeyError("mine")
    position.cells[action] = (position.player + 1) * (board.fault != ENDLESS)
    position.player = position.player + 1 if board.fault == PLAYER else 1 - position.player
    list_actions(board, position)
    position.num_legal *= board.fault != STUCK
    return board.fault == DICE


def score(board, position, player):
    return (position.cells[0] == player + 1) + (board.fault == SCORE)


def standing(board, position, player):
    return np.nan if board.fault == NAN else 0.5


def paint(board, position, player, planes):
    for cell in range(4):
        if position.cells[cell]:
            planes[4 * cell + 4 * (board.fault == PAINT)] = 255


def play_without_return(board, position, action):
    if action:
        return False


def game(title, **changes):
    class Rules(authoring.Ruleset):
        name, position_dtype, grid, plane_names = title, POSITION, (2, 2), tuple("abcd")
        known_options = (authoring.Option("fault", "none", FAULTS, "the mistake"),)
        num_actions, max_actions, max_score = 4, 4, 1

        def __init__(self, fault):
            super().__init__(fault=fault)
            self.title, self.board = title, authoring.new_board(board, fault=FAULTS.index(fault))

        def action_names(self, player):
            return list("abcd")

    board = authoring.board_dtype(title, ("fault", np.int64))
    hooks = {"deal": deal, "play": play, "score": score, "standing": standing, "paint": paint}
    authoring.supply(board, **hooks | changes)
    authoring.register(Rules)
    return se.game(title)


def refusal(make, *arguments, **options):
    try:
        make(*arguments, **options)
    except se.InvalidOptionError as error:
        return str(error)


if __name__ == "__main__":
    with event.install_recorder("numba:compile") as compiled:
        (batch := game("cells").batch(2, seed=0, threads=1, dtype=np.uint8)).reset()
        steps = [batch.step(batch.random_actions()) for _ in range(9)]
    found = {"full": [int(step[0][0].sum()) // 255 for step in steps]}
    found["compiled"] = len(compiled.buffer)
    found["checked"] = [
        happening.data["dispatcher"].__name__
        for _, happening in compiled.buffer
        if happening.is_start and happening.data["dispatcher"].py_func is is_free
    ]
    found |= {fault: refusal(se.game, "cells", fault=fault) for fault in FAULTS}
    if sys.argv[1:] == ["types"]:
        found["half"] = refusal(game, "half", score=lambda board, position, player: 0.5)
        found["return"] = refusal(game, "unreturned", play=play_without_return)
        found["field"] = refusal(game, "field", deal=lambda board, position, _: position.cels)
        found["arguments"] = refusal(game, "arguments", deal=lambda board, position: None)
    print(json.dumps(found))
