"""THRUST and hex THRUST, one rule at a time.

A player with so few pieces has lost four, so `advance` is on offer unless something blocks it.
"""

from collections import Counter

import pytest
from helpers import legal, thrust

import sackson_envs as se


def pieces(state):
    return state.to_dict()["pieces"]


def thrusts(state):
    return [name for name in legal(state) if name[-1] in "LR"]


def landing(state, move):
    before = pieces(state)
    state.apply(move)
    (cell,) = (cell for cell, piece in pieces(state).items() if before.get(cell) != piece)
    return cell


def test_each_player_gets_16_of_18_pieces_on_the_home_rows():
    for seed in range(20):
        dealt = pieces(se.game("thrust").new(seed))
        for owner, rows in (("0", (1, 2, 3, 4)), ("1", (7, 8, 9, 10))):
            home = {cell for cell, piece in dealt.items() if piece[0] == owner}
            assert home == {f"{column}{row}" for column in "abcd" for row in rows}
        assert max(Counter(dealt.values()).values()) == 6


def test_range_counts_enemy_pieces_of_the_colour_ahead_and_behind():
    state = thrust("b4:0r b1:1r b9:1r   b8:1g b2:0r c9:1r")
    assert landing(state, "b4R") == "d6"


def test_a_piece_with_range_0_cannot_move():
    assert legal(thrust("b4:0r b9:1g c9:1r")) == ["advance"]


def test_left_and_right_are_as_the_mover_sees_them():
    assert landing(thrust("b4:0r b9:1r"), "b4L") == "a5"
    assert landing(thrust("b4:0r b9:1r", player=1), "b9L") == "c8"


def test_thrust_bounces_off_the_side():
    assert landing(thrust("b2:0r b8:1r b9:1r b10:1r"), "b2L") == "c5"  # By way of a3 and b4.


def test_a_piece_in_a_side_column_has_one_direction():
    assert thrusts(thrust("a2:0r a9:1r a10:1r")) == ["a2R"]


@pytest.mark.parametrize("obstacle", ["0g", "1g"])
def test_thrust_passes_over_no_piece(obstacle):
    assert thrusts(thrust(f"b2:0r c3:{obstacle} b9:1r b10:1r")) == ["b2L"]


def test_thrust_does_not_land_on_an_own_piece():
    assert thrusts(thrust("b2:0r c3:0g b9:1r")) == ["b2L"]


def test_thrust_does_not_go_past_the_last_row():
    assert thrusts(thrust("b9:0r b1:1r")) == ["b9L", "b9R"]
    assert thrusts(thrust("b9:0r b1:1r b2:1r")) == []


def test_capture_banks_the_worth_of_its_row_to_the_capturer():
    state = thrust("b7:0r c8:1g b10:1r")
    state.apply("b7R")
    assert pieces(state) == {"c8": "0r", "b10": "1r"}
    assert state.to_dict()["banked"] == [8, 0]

    state = thrust("b7:0g c8:1g c1:0g", player=1)
    state.apply("c8R")
    assert state.to_dict()["banked"] == [0, 3]


def test_chain_offers_only_captures_with_the_new_range_and_stop():
    state = thrust("a2:0r a10:1r b3:1g   b9:1r b10:1r d5:1b")
    state.apply("a2R")
    assert (state.player, state.to_dict()["phase"], state.to_dict()["at"]) == (0, "chain", "b3")
    assert legal(state) == ["b3R", "stop"]
    stopped = state.copy()
    stopped.apply("stop")
    assert stopped.player == 1
    assert landing(state, "b3R") == "d5"
    assert state.to_dict()["banked"] == [2 + 4, 0]


def test_no_chain_arises_without_a_further_capture():
    state = thrust("a2:0r a10:1r b3:1g b9:1r")
    state.apply("a2R")
    assert (state.player, state.to_dict()["phase"]) == (1, "move")


def test_advance_needs_four_losses():
    twelve = " ".join(f"{column}{row}:0{c}" for column in "abcd" for row, c in enumerate("rgb", 1))
    assert "advance" in legal(thrust(f"{twelve} a10:1b"))
    assert "advance" not in legal(thrust(f"{twelve} d4:0r a10:1b"))


def test_advance_moves_every_piece_one_row():
    state = thrust("a1:0r a2:0g c5:0b d10:1r")
    state.apply("advance")
    assert pieces(state) == {"a2": "0r", "a3": "0g", "c6": "0b", "d10": "1r"}


@pytest.mark.parametrize("blocked", ["d4:0g d5:1b", "d10:0g"])
def test_an_enemy_piece_or_the_last_row_blocks_the_advance(blocked):
    assert legal(thrust(f"a1:0r a9:1r {blocked}")) == ["a1R"]


def test_a_player_with_no_piece_cannot_advance():
    assert thrust("a9:1r", phase="over").over


def test_switch_swaps_two_pieces_and_thrusts_the_picked_one():
    state = thrust("a1:0r b1:0g b9:1r")
    assert legal(state) == ["advance", "switch a1"]  # Green would have range 0 on a1.
    state.apply("switch a1")
    assert (state.player, legal(state)) == (0, ["b1L", "b1R"])
    state.apply("b1R")
    assert pieces(state) == {"a1": "0g", "c2": "0r", "b9": "1r"}


def test_switch_is_only_for_a_player_with_no_thrust():
    assert legal(thrust("a1:0r b1:0g b9:1r d1:0b d9:1b")) == ["advance", "d1L"]


def test_a_switched_piece_may_capture_and_chain():
    state = thrust("a1:0r b1:0g b9:1r c2:1b c9:1r d3:1b")
    state.apply("switch a1")
    state.apply("b1R")
    assert legal(state) == ["c2R", "stop"]


def test_the_game_ends_when_the_player_to_move_has_no_action():
    state = thrust("a9:0r d1:1g", banked=[7, 2])
    state.apply("advance")
    assert (state.over, state.truncated, state.player) == (True, False, 1)
    assert state.scores() == [7 + 15, 2 + 15]


def test_rows_are_worth_more_further_on():
    worths = [thrust(f"a{row}:0r d5:1g", player=1).scores()[0] for row in range(1, 11)]
    assert worths == [0, 1, 2, 3, 4, 5, 6, 8, 10, 15]


# Hex THRUST

TIPS = ["m1", "a5", "a13", "m17", "y13", "y5"]


@pytest.mark.parametrize(
    "owners", ["0..1..", "0n1n2n", "01.23.", "01234n", "012345"], ids=lambda owners: owners
)
def test_seats_and_neutral_armies(owners):
    players = sum(owner.isdigit() for owner in owners)
    dealt = pieces(se.game("hex_thrust", players=players).new(0))
    assert "".join(dealt.get(tip, ".")[0] for tip in TIPS) == owners
    assert Counter(piece[0] for piece in dealt.values()) == {
        owner: 10 * owners.count(owner) for owner in owners.replace(".", "")
    }
    assert max(n for piece, n in Counter(dealt.values()).items() if piece[0] != "n") == 4


def test_hex_range_counts_every_piece_that_is_not_the_movers():
    state = thrust("m5:0r m9:1r m11:2r m17:nr m1:0g m3:1b", players=3)
    assert landing(state, "m5R") == "p8"


def test_each_seat_moves_in_its_own_view():
    # Seat 1's tip is a5, so its column through m9 holds p10, and it steps to n10 or o9.
    assert landing(thrust("m9:1r p10:0r", players=6, player=1), "m9L") == "n10"
    assert landing(thrust("m9:1r p10:0r", players=6, player=1), "m9R") == "o9"


def test_hex_thrust_bounces_where_the_star_ends():
    assert landing(thrust("k13:0r k5:1r k7:1r", players=2), "k13L") == "k15"  # By way of j14.


def test_hex_thrust_is_illegal_when_both_steps_are_off_the_board():
    assert thrusts(thrust("f12:0r f6:1r f8:1r m1:0g m17:1g", players=2)) == ["m1L", "m1R"]


def test_hex_rows_end_with_15_17_22():
    cells = [f"{'m' if row % 2 else 'l'}{row}" for row in range(1, 18)]
    worths = [thrust(f"{c}:0r g9:1g", players=2, player=1).scores()[0] for c in cells]
    assert worths == [*range(14), 15, 17, 22]


def test_hex_advance_goes_two_rows():
    state = thrust("m1:0r m3:0g g9:1b", players=2)
    state.apply("advance")
    assert pieces(state) == {"m3": "0r", "m5": "0g", "g9": "1b"}


@pytest.mark.parametrize("blocked", ["g9:0g g11:nb", "g13:0g"])
def test_a_neutral_piece_or_the_rim_blocks_the_hex_advance(blocked):
    assert legal(thrust(f"m1:0r m17:nr {blocked}", players=3)) == ["m1L", "m1R"]


def test_a_neutral_piece_can_be_captured():
    state = thrust("m9:0r m17:nr n10:ng", players=3)
    state.apply("m9R")
    assert (pieces(state)["n10"], state.to_dict()["banked"]) == ("0r", [9, 0, 0])


def test_the_first_player_without_an_action_ends_the_hex_game_for_all():
    state = thrust("m1:0r y5:2g", players=3)
    state.apply("advance")
    assert (state.over, state.player) == (True, 1)
