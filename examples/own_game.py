"""A game of your own in one file: Connect Four, with all the package's interfaces.

A player drops a disc into one of seven columns, and four in a line win. Each player's discs are a
bitboard, in which a column takes seven bits: six cells, and an empty one that ends all lines.
"""

import gymnasium
import numpy as np
import pettingzoo
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import sackson_envs as se
from sackson_envs import authoring
from sackson_envs.authoring import PLAYING, TERMINATED, kernel

ROWS, COLUMNS = 6, 7
BOARD = authoring.board_dtype("connect_four")  # Options and lookup tables would go here.
POSITION = authoring.position_dtype(("discs", np.int64, (2,)), action=np.uint8, most_legal=COLUMNS)


@kernel
def cell(row, column):
    return 1 << (column * (ROWS + 1) + row)


@kernel
def has_four(discs):
    for step in (1, ROWS, ROWS + 1, ROWS + 2):
        pairs = discs & (discs >> step)
        if pairs & (pairs >> 2 * step):
            return True
    return False


@kernel
def list_actions(position):
    """The columns with room. The game is over if there is none, or if someone has won."""
    position.num_legal = 0
    if not (has_four(position.discs[0]) or has_four(position.discs[1])):
        for column in range(COLUMNS):
            if not (position.discs[0] | position.discs[1]) & cell(ROWS - 1, column):
                position.legal[position.num_legal] = column
                position.num_legal += 1
    position.status = PLAYING if position.num_legal else TERMINATED


# The four hooks that every game has. They are compiled, and may not allocate memory.


def deal(board, position, stream):
    list_actions(position)  # The position comes as zeros: an empty board, and player 0 to move.


def play(board, position, action):
    taken = position.discs[0] | position.discs[1]
    position.discs[position.player] |= (taken + cell(0, action)) & ~taken
    position.player = 1 - position.player
    list_actions(position)
    return False  # No dice are to be thrown.


def score(board, position, player):
    return 1 if has_four(position.discs[player]) else 0


def paint(board, position, player, planes):
    """The planes are flat bytes, as rows × columns × planes, and come as zeros."""
    for spot in range(ROWS * COLUMNS):
        bit = cell(spot // COLUMNS, spot % COLUMNS)
        planes[2 * spot] = 255 if position.discs[player] & bit else 0
        planes[2 * spot + 1] = 255 if position.discs[1 - player] & bit else 0


class ConnectFour(authoring.Ruleset):
    name, title = "connect_four", "Connect Four"
    board, position_dtype = authoring.new_board(BOARD, players=2), POSITION
    grid, plane_names = (ROWS, COLUMNS), ("own", "opponent")
    num_actions, max_actions, max_score = COLUMNS, ROWS * COLUMNS, 1

    def action_names(self, player):
        return list("abcdefg")

    def text(self, position, scores):
        """This is optional. It gives `print(state)`, and the render modes of text."""
        first, second = position["discs"][0].tolist()
        rows = [[cell(row, column) for column in range(COLUMNS)] for row in reversed(range(ROWS))]
        marks = [["X" if first & c else "O" if second & c else "." for c in row] for row in rows]
        return "\n".join(" ".join(row) for row in [*marks, self.action_names(0)])


authoring.supply(BOARD, deal=deal, play=play, score=score, paint=paint)
authoring.register(ConnectFour)

if __name__ == "__main__":
    api_test(pettingzoo.make("aec", "sackson/connect_four-v0"))  # From PettingZoo 1.27.
    check_env(gymnasium.make("sackson/ConnectFour-v0", opponent="mcts:50").unwrapped)

    game = se.game("connect_four")
    (batch := game.batch(1024, seed=0)).reset()
    ended = sum(batch.step(batch.random_actions()).terminated.sum() for _ in range(100))
    print(f"{ended} random games ended in 100 steps of a batch.")

    state, searcher = game.new(seed=0), se.bot("mcts:1000", seed=0)
    while not state.over:
        state.apply(searcher.act(state))
    print(state)

    for rating in se.arena(game, ["mcts:200", "greedy", "random"], games=300, seed=0).ratings:
        print(f"{rating.name} wins {rating.win_rate:.0%}")
