"""PASSAGE, one rule at a time, on these discs:

8   .   .   .   .   .   .
  Y   O   R   V   B   G   Y
7
  O   R   V   B   G   Y   O
6
  R   V   B   G   Y   O   R
5
  V   B   G   K   Y   O   R         Black lies between d4, e4, d5 and e5.
4
  V   B   G   Y   O   R   V
3
  B   G   Y   O   R   V   B
2
  G   Y   O   R   V   B   G
1   .   .   .   .   .   .
a   b   c   d   e   f   g   h
"""

from collections import Counter

import pytest
from helpers import legal

import sackson_envs as se

DISCS = ["YORVBGY", "ORVBGYO", "RVBGYOR", "VBGKYOR", "VBGYORV", "BGYORVB", "GYORVBG"]


def passage(*armies, dice="YYY", phase="place", at=None, round=1, discs=DISCS, **options):
    """Player 0 to move. Each army is its holes, the Master's first. A path ends in the last.

    An army that begins with "-" has no Master.
    """
    holes = [army.split() for army in armies]
    return se.load_state(
        {
            "format": 2,
            "game": "passage",
            "options": {"players": len(armies), **options},
            "discs": discs,
            "pegs": {
                hole: player for player, army in enumerate(holes) for hole in army if hole != "-"
            },
            "masters": [None if army[0] == "-" else army[0] for army in holes],
            "dice": dice,
            "round": round,
            "player": 0,
            "phase": phase,
            "at": holes[0][-1] if phase == "place" else None,
        }
    )


def after_stop(own, *others, **options):
    """Player 0 has the pegs `own`, and stops a path at g5, where orange and red open a passage."""
    state = passage(f"{own} g5", *others, dice="ORR", **options)
    state.apply("stop")
    return state


@pytest.mark.parametrize(("board", "sets"), [("square", 1), ("triangle", 2)])
def test_a_set_of_discs_is_eight_of_six_colours_and_one_black(board, sets):
    discs = Counter("".join(se.game("passage", board=board).new(0).to_dict()["discs"]))
    assert discs == dict.fromkeys("YORVBG", 8 * sets) | {"K": sets}


def test_in_round_0_each_player_puts_a_master_in_an_empty_hole():
    state = se.game("passage", players=3).new(0)
    dice = state.to_dict()["dice"]
    assert len(legal(state)) == 60 and "master a1" not in legal(state)
    state.apply("master d4")
    assert len(legal(state)) == 59 and "master d4" not in legal(state)
    state.apply("master a2")
    assert (state.to_dict()["round"], state.to_dict()["dice"]) == (0, dice)
    state.apply("master h7")
    assert (state.to_dict()["round"], state.to_dict()["masters"]) == (1, ["d4", "a2", "h7"])


def test_a_passage_is_open_when_both_of_its_discs_show():
    assert legal(passage("c6", "h2", dice="RVY")) == ["peg b6", "peg c7", "stop"]
    assert legal(passage("c6", "h2", dice="VBY")) == ["peg c5", "peg d6", "stop"]


def test_one_die_serves_two_discs_of_its_colour():
    assert legal(passage("c4", "h2", dice="BYO")) == ["peg b4", "stop"]


def test_black_closes_the_passages_that_it_flanks():
    assert legal(passage("d4", "h2", dice="GYO")) == ["peg c4", "peg d3", "stop"]


def test_no_passage_joins_two_edge_holes():
    assert legal(passage("a4", "h2", dice="VVV")) == ["peg b4", "stop"]


def test_the_path_goes_on_from_its_last_peg_and_may_bend():
    state = passage("b4", "h2", dice="BGG")
    state.apply("peg c4")
    assert legal(state) == ["peg c3", "peg c5", "peg d4", "stop"]  # Not back onto the own peg.


def test_an_enemy_peg_in_the_way_is_removed():
    state = passage("c4", "h2 b4", dice="BBB")
    state.apply("peg b4")
    assert state.to_dict()["pegs"] == {"c4": 0, "b4": 0, "h2": 1}


def test_an_enemy_master_is_removed_and_its_owner_has_no_path():
    state = passage("c4", "b4 c6 h2", dice="BBB")
    state.apply("peg b4")
    assert state.to_dict()["masters"] == ["c4", None]
    assert "The Master of player_1 was taken" in str(state)
    state.apply("master c4", dice="RVY")
    assert legal(state) == ["master c6", "master h2"] and "the new Master" in str(state)
    state.apply("master h2")
    assert state.to_dict()["masters"] == ["c4", "h2"]


def test_a_player_with_no_peg_names_any_hole_without_a_master():
    state = passage("-", "c6 c7", phase="master")
    assert len(legal(state)) == 59
    with pytest.raises(se.IllegalActionError, match="a Master stands in c6"):
        state.apply("master c6")
    state.apply("master c7")
    assert (state.to_dict()["pegs"], state.to_dict()["masters"]) == (
        {"c6": 1, "c7": 0},
        ["c7", "c6"],
    )


def test_a_blocking_master_stops_the_path():
    assert legal(passage("c6", "b6", dice="RVY", masters="blocking")) == ["peg c7", "stop"]


def test_placing_ends_by_itself_when_no_peg_can_be_placed():
    state = passage("c4", "h2", dice="BBB")
    state.apply("peg b4")
    assert legal(state) == ["master b4", "master c4"]


def test_the_master_changes_places_with_a_peg_and_the_turn_ends():
    state = passage("c4 b4", "h2", phase="master")
    state.apply("master b4", dice="YYY")
    data = state.to_dict()
    assert (data["masters"], data["pegs"]["c4"], data["player"]) == (["b4", "h2"], 0, 1)


def test_the_dice_variant_throws_at_the_start_of_each_turn():
    state = passage("c4", "c6", phase="master")
    state.apply("master c4", dice="RVY")
    assert legal(state) == ["peg b6", "peg c7", "stop"]


@pytest.mark.parametrize(("players", "edges"), [(2, 4), (3, 3), (4, 2)])
def test_fewer_edges_are_needed_with_more_players(players, edges):
    assert se.game("passage", players=players).options["edges"] == edges
    others = ["h7", "g8", "f8"][: players - 1]
    arms = ["b2 b1", "a2", "c2 d2 e2 f2 g2 h2", "b3 b4 b5 b6 b7 b8"]
    assert not after_stop(" ".join(arms[: edges - 1]), *others).over
    won = after_stop(" ".join(arms[:edges]), *others)
    assert (won.over, won.player, won.scores()) == (True, 0, [1] + [0] * (players - 1))


def test_the_game_goes_on_until_placing_ends():
    state = passage("b2 b1 a2 g5", "h7", dice="ORR", edges=2)
    assert (state.over, state.scores()) == (False, [0, 0])


def test_black_links_nothing():
    assert after_stop("a3 b3 c3 d3 e3 f3 g3 h3", "h7", edges=2).over
    assert not after_stop("a4 b4 c4 d4 e4 f4 g4 h4", "h7", edges=2).over


def test_the_score_multiplies_the_holes_held_on_each_linked_edge():
    # Three on the south edge and two on the west; g1 belongs to no linking group.
    assert after_stop("b2 c2 d2 b3   b1 c1 d1   a2 a3   g1", "h7", edges=2).scores() == [6, 0]


def test_an_edge_counts_up_to_five():
    south = " ".join(f"{column}{row}" for column in "bcdefg" for row in (1, 2))
    assert after_stop(f"{south} a2", "h7", edges=2).scores() == [5, 0]


def test_the_best_group_scores():
    assert after_stop("b2 b1 a2   b7 c7 b8 c8 a7", "h7", edges=2).scores() == [2, 0]


@pytest.mark.parametrize(("at_limit", "scores"), [("score", [0, 1]), ("truncate", [0, 0])])
def test_the_game_ends_after_the_last_round(at_limit, scores):
    state = passage("c4", "h2 g2 g1", phase="master", round=3, max_rounds=3, at_limit=at_limit)
    state.apply("master c4", dice="YYY")
    assert not state.over
    state.apply("master h2")
    assert (state.over, state.truncated, state.scores()) == (True, at_limit == "truncate", scores)


def test_in_skill_each_player_turns_dice_of_their_own():
    assert len(set(se.game("passage", variant="skill", players=4).new(0).to_dict()["dice"])) == 1
    state = passage("- h2", "c4", dice=["GYB", "BBB"], phase="dice", variant="skill")
    for move in ("turn 120", "master h2", "turn 000"):
        state.apply(move)
    assert state.to_dict()["dice"] == ["YRB", "BBB"] and legal(state) == ["peg b4", "stop"]
    assert "dice: player_0 Y R B, player_1 B B B" in str(state)


def test_skill_turns_the_shared_dice_up_to_three_steps():
    state = passage("c4", "h2", dice="GYB", phase="dice", variant="skill", skill_dice="shared")
    assert len(legal(state)) == 20 and "turn 220" not in legal(state)
    state.apply("turn 120")
    assert state.to_dict()["dice"] == "YRB"
    state.apply("stop")
    state.apply("master c4", dice="OOO")  # There is no throw to fix.
    assert (state.to_dict()["dice"], state.to_dict()["phase"]) == ("YRB", "dice")


def test_triangles_add_the_rising_diagonal_except_between_edge_holes():
    both_halves = ["".join(2 * disc for disc in row) for row in DISCS]
    on_triangles = {"discs": both_halves, "board": "triangle"}
    assert legal(passage("c6", "h2", dice="VVV", **on_triangles)) == ["peg b5", "peg d7", "stop"]
    assert legal(passage("a7", "h2", dice="YOO", **on_triangles)) == ["peg b7", "stop"]
