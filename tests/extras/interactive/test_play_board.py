"""What `se.play` accepts. test_browser.py does the clicking."""

import subprocess
import sys

import pytest
from helpers import every_combination, random_game, short

import sackson_envs as se
from sackson_envs.engine.drawing import drawing_of
from sackson_envs.interactive.widget import PlayBoard


@every_combination
def test_every_legal_action_has_clicks_that_no_different_action_shares(name, options):
    for state in random_game(se.game(name, **short(name, options)), seed=3):
        outcomes = {}
        for action in state.legal_actions():
            spots = (
                drawing_of(state.game.rules).gesture(state.game.rules, state.array, action).spots
            )
            after = state.copy()
            after.apply(action)
            clicks = tuple(spot.name for spot in spots) or action
            assert outcomes.setdefault(clicks, after.to_dict()) == after.to_dict()
        pairs = [clicks for clicks in outcomes if isinstance(clicks, tuple) and len(clicks) == 2]
        assert not any((spot,) in outcomes for pair in pairs for spot in pair)


def test_bots_open_for_a_later_seat_and_the_given_state_is_left_alone():
    state = se.game("hex_thrust", players=3).new(0)
    board = se.play(state, ["random", se.bot("greedy")], seat=2, seed=0)
    assert board.position.player == 2 and board.record.names == ("random", "greedy", "You")
    assert len(board.record.moves) >= 2 and not state.moves


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"opponent": ["greedy"] * 3}, "a list of 1, not of 3"),
        ({"opponent": 7}, "A bot must be one of"),
        ({"seat": -1}, "seat must be"),
        ({"pause": float("nan")}, "pause must be"),
        ({"names": []}, "a list of 2"),
        ({"policy": "greedy"}, "policy must be a function"),
        ({"policy": lambda planes, masks: masks[0]}, r"logits of shape \(1, 122\)"),
        ({"policy": lambda planes, masks: masks * float("nan")}, "is nan"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(se.InvalidOptionError, match=message):
        se.play("thrust", **arguments)


def test_review_refuses_what_it_cannot_show_and_takes_a_game_without_moves(monkeypatch):
    state = se.game("thrust").new(0)
    assert se.review(empty := se.Record.of(state, ["a", "b"])).record == empty
    state.apply(state.legal_actions()[0])
    record = se.Record.of(state)
    for arguments, message in [
        ([state], "takes a Record"),
        ([record, "greedy"], "does not search"),
    ]:
        with pytest.raises(se.InvalidOptionError, match=message):
            se.review(*arguments)
    monkeypatch.setattr("sackson_envs.interactive.notebook.MAX_DRAWN_MOVES", 0)
    with pytest.raises(se.InvalidOptionError, match="at most 0"):
        se.review(record)


def test_a_review_opens_at_the_worst_move_of_the_seat_that_is_named():
    state, bots = se.game("thrust").new(0), [se.bot("greedy", 0), se.bot("random", 0)]
    while not state.over:
        state.apply(bots[state.player].act(state))
    record = se.Record.of(state, ["Ada", "Bo"])
    for seat, name in enumerate(record.names):
        view = se.review(record, "alphabeta:200", seat=seat).view
        notes = [(turn, n) for turn in view["turns"] for n in turn["notes"] if n["own"]]
        assert sorted(note["rank"] for _, note in notes if note["rank"]) == [1, 2, 3]
        assert all(turn["name"].startswith(name) for turn, _ in notes)
        assert [note["rank"] for _, note in notes if note["marked"]] == [1]
    with pytest.raises(se.InvalidOptionError, match="seat must be"):
        se.review(record, seat=2)


def test_a_board_has_its_view_when_it_is_sent_to_the_browser(monkeypatch):
    sent = []
    monkeypatch.setattr(PlayBoard, "open", lambda board: sent.append(board.view))
    assert se.play("thrust", seat=1).view["svg"] == sent[0]["svg"]


def test_without_anywidget_the_error_names_the_extra():
    program = (
        "import sys; sys.modules['anywidget'] = None; import sackson_envs as se; se.play('thrust')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "MissingExtraError" in done.stderr and '".[notebook]"' in done.stderr
