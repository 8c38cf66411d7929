"""Bad options, actions and positions get an error that names the cause, and change nothing."""

import json

import numpy as np
import pytest
from helpers import as_written, every_game, random_game, short, thrust, vectors

import sackson_envs as se


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("chess", {}, "one of thrust, hex_thrust, passage, not 'chess'"),
        (None, {}, "not None"),
        ("thrust", {"players": 2}, "no option 'players'. Its options are range"),
        ("passage", {"edge": 2}, "Its options are players, variant, board, edges, max_rounds"),
        ("hex_thrust", {"players": 7}, "players must be a whole number from 2 to 6, not 7"),
        ("hex_thrust", {"players": 3.0}, "not 3.0"),
        ("hex_thrust", {"players": [3]}, r"not \[3\]"),
        ("passage", {"max_rounds": True}, "not True"),
        ("passage", {"max_rounds": 10**5000}, "from 1 to 1000000, not a huge number"),
        ("passage", {"variant": "luck"}, "one of dice, skill, not 'luck'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_game_or_option(name, options, message):
    with pytest.raises(se.InvalidOptionError, match=message):
        se.game(name, **options)


def test_our_errors_are_value_errors():
    for error in (se.InvalidOptionError, se.IllegalActionError, se.InvalidPositionError):
        assert issubclass(error, se.SacksonError) and issubclass(error, ValueError)


@pytest.mark.parametrize("seed", [-1, 1.5, "1", True])
def test_bad_seed(seed):
    with pytest.raises(se.InvalidOptionError, match="seed must be a whole number"):
        se.game("thrust").new(seed)


@every_game
@pytest.mark.parametrize(
    "action", [-1, 10**30, 1.0, True, np.True_, None, np.array([1, 2]), np.array(1.5), "z9L", b"1"]
)
def test_what_is_not_an_action(name, action):
    state = se.game(name).new(0)
    before = state.to_dict()
    with pytest.raises(se.IllegalActionError, match=r"integer from 0 to|not a move .* Legal: "):
        state.apply(action)
    assert (state.to_dict(), state.moves) == (before, [])


@pytest.mark.parametrize("kind", [np.int8, np.uint64, np.array])
def test_numpy_integers_are_actions(kind):
    state = se.game("thrust").new(0)
    state.apply(kind(state.legal_actions()[0]))
    assert len(state.moves) == 1


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        ("d1L", "the piece has range 0"),
        ("c5L", "the player has no piece on c5"),
        ("a1L", "with range 1 it would leave the board"),
        ("a1R", "it would land on the player's own piece on b2"),
        ("b2R", "with range 2 it would pass over a piece"),
        ("switch a1", "only a player with no thrust may switch"),
        ("advance", "another side's piece or the end of the board blocks it"),
        ("stop", "there is no chain to stop"),
    ],
)
def test_an_illegal_thrust_says_why_and_what_is_legal(move, reason):
    state = thrust("a1:0r a9:1r b2:0g b9:1g b10:1g c3:1b d1:0b d2:1r")
    with pytest.raises(se.IllegalActionError) as caught:
        state.apply(move)
    assert str(caught.value) == f"{move} is not legal for player_0: {reason}. Legal: b2L."


@every_game
def test_every_illegal_action_is_refused_and_changes_nothing(name):
    game, phases = se.game(name, **short(name)), set()
    for state in random_game(game, 4):
        before = state.to_dict()
        if before["phase"] not in phases:
            phases.add(before["phase"])
            for action in set(range(game.num_actions)) - set(state.legal_actions()):
                with pytest.raises(se.IllegalActionError, match=r"Legal: |game is over"):
                    state.apply(action)
            assert state.to_dict() == before
    assert len(phases) >= 4


def test_bad_dice():
    state = se.game("passage").new(0)
    with pytest.raises(se.IllegalActionError, match="3 of the letters Y O R V B G, not 'YOK'"):
        state.apply("master d4", dice="YOK")
    assert state.moves == []


@pytest.mark.parametrize("player", [-1, 2, 0.0, True])
def test_bad_observer(player):
    with pytest.raises(se.InvalidOptionError, match="player must be a whole number from 0 to 1"):
        se.game("thrust").new(0).observe(player)


THRUST = thrust("b4:0r b9:1r").to_dict()
PASSAGE = as_written(vectors("games")[-1]["start"]) | {
    "pegs": {"b4": 0, "d5": 1},
    "masters": ["b4", "d5"],
    "round": 1,
    "phase": "master",
}
OWN_DICE = se.game("passage", variant="skill").new(0).to_dict() | {
    "pegs": {"b4": 0, "d5": 1},
    "masters": [None, "d5"],
    "round": 1,
    "phase": "dice",
}
COLUMNS = [f"{column}{row}" for row in range(1, 6) for column in "abcd"]


@pytest.mark.parametrize(
    ("position", "change", "message"),
    [
        (THRUST, {"format": 2}, "format is 2, and this release reads format 1. Upgrade"),
        (THRUST, {"format": True}, "format is True"),
        (THRUST, {"format": 1.0}, "format is 1.0, .* It is a plain whole number"),
        (THRUST, {"game": "go"}, "not 'go'"),
        (THRUST, {"options": {"speed": 1}}, "no option 'speed'"),
        (THRUST, {"options": None}, "options must be a dict"),
        (THRUST, {"extra": 1}, "unknown key 'extra'"),
        (THRUST, {"pieces": []}, "pieces must be a dict"),
        (THRUST, {"pieces": {"e1": "0r"}}, r"'e1', which is not on the board \(a1 to d10\)"),
        (THRUST, {"pieces": {"a1": "0r", "A1": "0g"}}, "names a1 twice"),
        (THRUST, {"pieces": {"a1": "nr"}}, r"an owner \(0, 1\) and a colour"),
        (THRUST, {"pieces": dict.fromkeys(COLUMNS[:7], "0r")}, "7 pieces of colour r; .* is 6"),
        (THRUST, {"pieces": {c: "0" + "rgb"[i % 3] for i, c in enumerate(COLUMNS[:17])}}, "17 p"),
        (THRUST, {"banked": [0]}, "banked must be a list of 2"),
        (THRUST, {"banked": [0, -1]}, "from 0 to 465, not -1"),
        (THRUST, {"player": 2}, "player must be a whole number from 0 to 1"),
        (THRUST, {"phase": "over"}, "player 0 has an action"),
        (THRUST, {"pieces": {}}, "player 0 has no action"),
        (THRUST, {"at": "b4"}, "at must be null"),
        (THRUST, {"phase": "chain"}, "at must name the piece"),
        (THRUST, {"phase": "chain", "at": "b9"}, "player 0 has no piece on b9"),
        (THRUST, {"phase": "chain", "at": "b4"}, "no further capture"),
        (THRUST, {"phase": "switch", "at": "b4"}, "a switch needs a player with no thrust"),
        (PASSAGE, {"format": 3}, "format is 3, and this release reads formats 1 to 2. Upgrade"),
        (PASSAGE, {"format": 1, "options": None}, "options must be a dict"),
        (OWN_DICE, {"dice": "YOR"}, "dice must be a list of 2"),
        (OWN_DICE, {"dice": ["YOR", "YO"]}, "Player 1's dice must be 3 of the letters"),
        (OWN_DICE, {"phase": "place", "at": "b4"}, "player 0 has no path without a Master"),
        (PASSAGE, {"discs": ["YYYYYYY"] * 7}, "8 of Y, not 49"),
        (PASSAGE, {"discs": ["YOR"] * 7}, "A row of discs must be 7 of the letters"),
        (PASSAGE, {"dice": "YOK"}, "dice must be 3 of the letters"),
        (PASSAGE, {"pegs": {"a1": 0}}, "'a1', which is not on the board"),
        (PASSAGE, {"pegs": {"b4": 0, "d5": 2}}, "peg in d5 must be a whole number from 0 to 1"),
        (PASSAGE, {"masters": ["b4", "b4"]}, "Player 1's Master is in b4"),
        (PASSAGE, {"masters": ["b4", None]}, "every player must have a Master"),
        (PASSAGE, {"round": 5}, "round must be a whole number from 0 to 4"),
        (PASSAGE, {"round": 0}, "round 0 is the set-up"),
        (PASSAGE, {"round": 0, "phase": "setup"}, "players before 0 have Masters"),
        (PASSAGE, {"phase": "dice"}, "only the skill variant"),
        (PASSAGE, {"phase": "place", "at": "d5"}, "at must name a peg of player 0"),
        (PASSAGE, {"phase": "place", "at": "b4", "dice": "VVV"}, "no peg can be placed from b4"),
        (PASSAGE, {"phase": "over"}, "no group that links enough edges"),
        (PASSAGE, {"phase": "truncated"}, "round must be max_rounds"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_position_that_cannot_be(position, change, message):
    se.load_state(position)
    with pytest.raises(se.InvalidPositionError, match=message):
        se.load_state(position | change)


def test_a_position_needs_all_its_keys():
    with pytest.raises(se.InvalidPositionError, match="lacks the key 'banked'"):
        se.load_state({key: value for key, value in THRUST.items() if key != "banked"})
    with pytest.raises(se.InvalidPositionError, match="is a dict"):
        se.load_state([THRUST])


def test_names_are_read_in_any_case_and_with_stray_spaces():
    assert se.game(" Hex-THRUST ") == se.game("hex_thrust")
    assert se.game("passage", variant="Skill ").options["variant"] == "skill"
    state = thrust("b4:0r b9:1r")
    assert state.parse_action(" B4 l ") == state.parse_action("b4L")
    typed = THRUST | {"game": "Thrust", "pieces": {"B4 ": "0R", " b9": "1 r"}, "phase": "MOVE"}
    assert se.load_state(typed).to_dict() == THRUST
    typed = PASSAGE | {"dice": "y b r", "discs": [row.lower() for row in PASSAGE["discs"]]}
    assert se.load_state(typed).to_dict() == PASSAGE


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_position_file_loads_however_it_was_saved(tmp_path, encoding):
    text = json.dumps(dict(reversed(PASSAGE.items())), indent="\t").replace("\n", "\r\n")
    (tmp_path / "p.json").write_bytes(text.encode(encoding))
    assert se.load_state(tmp_path / "p.json").to_dict() == PASSAGE


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (json.dumps(THRUST).encode()[:-20], "is cut off"),
        (b'{"at": 1, "at": 2}', "repeats the key 'at'"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"player": ' + b"9" * 5000 + b"}", "too many digits"),
        (b"\xff\xfa\xfb\xfc", "not UTF-8 or UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_position_file(tmp_path, content, message):
    (tmp_path / "p.json").write_bytes(content)
    with pytest.raises(se.InvalidFileError, match=message):
        se.load_state(tmp_path / "p.json")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: se.game("hex_thrust").batch(10**11), "GiB is available: enough for"),
        (lambda: se.game("thrust").batch(0), "from 1 to"),
        (lambda: se.game("thrust").batch(1, threads=1025), "threads must be .* from 1 to 1024"),
        (lambda: se.game("thrust").batch(1, dtype=np.float64), "np.float32 or np.uint8"),
        (lambda: se.game("thrust").batch(1, copy="no"), "copy must be True or False"),
        (lambda: se.selfplay("thrust", games=10**12), "GiB is available"),
        (lambda: se.selfplay("thrust", ["random"] * 3), "one bot or a list of 2"),
        (lambda: se.bot("mcts:1000001"), "from 1 to 1000000"),
        (lambda: se.bot("mcts"), "The N in mcts:N"),
        (lambda: se.bot("clever"), "one of random, greedy.*, expert, .*mcts:SIMULATIONS"),
        (lambda: se.thrust_v0.env(reward="win"), "one of margin, outcome, score"),
        (lambda: se.thrust_v0.env(render_mode="3d"), "render_mode must be one of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits_and_other_arguments(call, message):
    with pytest.raises(se.InvalidOptionError, match=message):
        call()
