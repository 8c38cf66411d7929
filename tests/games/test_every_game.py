"""What holds for every game and option."""

import json
import pickle
from copy import deepcopy

import numpy as np
import pytest
from helpers import every_combination, every_game, random_game, same, short, thrust

import sackson_envs as se
from sackson_envs.engine.layout import layout_of
from sackson_envs.envs.spaces import observation_space


@every_combination
def test_random_play(name, options):
    game = se.game(name, **short(name, options))
    space = observation_space(layout_of(game.rules))
    for seed in range(3):
        for state, twin in zip(random_game(game, seed), random_game(game, seed), strict=True):
            data, actions = state.to_dict(), state.legal_actions()
            assert data == twin.to_dict()
            assert actions == np.flatnonzero(state.action_mask()).tolist()
            assert bool(actions) != state.over
            assert [state.parse_action(state.action_name(a)) for a in actions] == actions
            loaded = se.load_state(json.loads(json.dumps(data)))
            assert (loaded.to_dict(), loaded.scores()) == (data, state.scores())
            for player in range(game.num_players):
                seen = state.observe(player)
                assert space.contains(seen) and same(seen, loaded.observe(player))
                assert same(seen["action_mask"], state.action_mask() * (player == state.player))
        assert 0 < len(state.moves) <= game.max_actions
        assert "Game over" in str(state)


@every_combination
def test_every_action_has_a_name_of_its_own(name, options):
    state = se.game(name, **options).new(0)
    every = list(range(state.game.num_actions))
    assert [state.parse_action(state.action_name(action)) for action in every] == every


@every_combination
def test_a_position_takes_at_most_256_bytes(name, options):
    assert se.game(name, **options).new(0).array.nbytes <= 256


@every_combination
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_planes_and_masks_are_the_states_whether_or_not_they_are_streamed(name, options, dtype):
    game = se.game(name, **short(name, options))
    for streaming in (False, True):
        # Rows begin at every place in a cache line, and in the arrays of the step before.
        batch = game.batch(67, 0, 1, dtype, copy=False)
        batch.arrays.streaming = streaming
        step = (batch := deepcopy(batch)).reset()  # The copy binds its loop anew.
        for _ in range(30):
            for array in step[:2]:
                array.fill(77)
            step = batch.step(batch.random_actions())
        seen = [batch.state(i).observe() for i in range(len(batch))]
        planes = np.array([each["observation"] for each in seen])
        assert same(step.observation, np.rint(planes * 255) if dtype == np.uint8 else planes)
        assert same(step.action_mask, np.array([each["action_mask"] for each in seen]))


@pytest.mark.parametrize("players", [None, 2, 3, 4, 5, 6])
def test_a_played_position_is_like_one_whose_ranges_are_all_counted_anew(players):
    game = se.game("hex_thrust", players=players) if players else se.game("thrust")
    played, loaded = (game.batch(24, 0, dtype=np.uint8) for _ in range(2))
    played.reset()
    for _ in range(250):
        step = played.step(played.random_actions())
        anew = loaded.reset(positions=[played.state(i).to_dict() for i in range(len(played))])
        assert same(step[:3], anew[:3])


def test_refusing_a_move_from_a_full_column_of_others_pieces_stays_in_bounds():
    column = [f"m{row}:{1 + row // 6}r" for row in range(1, 18, 2)]
    state = thrust(" ".join([*column, "k5:0g k9:1g"]), players=6)
    with pytest.raises(se.IllegalActionError, match="the player has no piece on m17"):
        state.apply("m17L")


def future(state):
    """What decides the rest of the game. Thrown dice matter only by the colours that show."""
    data = state.to_dict()
    if data["options"].get("variant") == "dice":
        data["dice"] = sorted(set(data["dice"]))
    return json.dumps(data)


def neighbours(data):
    """Positions that differ from `data` in one detail."""
    changes = [{"player": player} for player in range(len(data.get("banked") or data["masters"]))]
    if "banked" in data:
        banks = data["banked"]
        for player in range(len(banks)):
            for more in (1, 100, 256):
                changes.append({"banked": [b + more * (p == player) for p, b in enumerate(banks)]})
        for cell, piece in list(data["pieces"].items())[::5]:
            changes.append({"pieces": {c: p for c, p in data["pieces"].items() if c != cell}})
            changes += [{"pieces": data["pieces"] | {cell: piece[0] + c}} for c in "rgb"]
            changes += [{"pieces": data["pieces"] | {cell: o + piece[1]}} for o in "012n"]
            changes += [{"phase": phase, "at": cell} for phase in ("switch", "chain")]
        return [*changes, {"phase": "move", "at": None}]
    changes += [{"round": data["round"] + later} for later in (1, 256, 65536)]
    for dice in ("YOR", "ROY", "YYO", "YOO", "GGG"):
        changes.append({"dice": dice})
        for player in range(len(data["masters"])):
            changes.append(
                {"dice": [dice if p == player else d for p, d in enumerate(data["dice"])]}
            )
    changes += [{"phase": phase, "at": None} for phase in ("dice", "master")]
    changes.append({"discs": data["discs"][::-1]})
    for hole, owner in data["pegs"].items():
        changes.append({"phase": "place", "at": hole})
        changes.append({"masters": [None if m == hole else m for m in data["masters"]]})
        changes.append({"pegs": data["pegs"] | {hole: 1 - min(owner, 1)}})
        changes.append(
            {"masters": [hole if p == owner else m for p, m in enumerate(data["masters"])]}
        )
    return changes


@every_combination
def test_positions_with_different_futures_look_different_to_the_mover(name, options):
    game = se.game(name, **options, **({"max_rounds": 100_000} if name == "passage" else {}))
    # Where every seat is alike, a position turned to another seat rightly looks the same; no
    # change below turns one.
    seen, compared = {}, 0
    for number, state in zip(range(120), random_game(game, 1), strict=False):
        data = state.to_dict()
        for change in [{}, *(neighbours(data) if number % 8 == 0 else [])]:
            try:
                other = se.load_state(data | change)
            except se.InvalidPositionError:
                continue
            if not other.over:
                planes = other.observe()["observation"].tobytes()
                assert seen.setdefault(planes, future(other)) == future(other)
                compared += bool(change)
    assert compared > 30


def turned(data):
    """The position with every army, and the turn, moved on by one seat."""
    players = len(data["banked"])

    def turn(cell):
        x, y = ord(cell[0]) - ord("a"), int(cell[1:]) - 1
        if data["game"] == "thrust":
            x, y = 3 - x, 9 - y
        else:
            x, y = 12 + (x - 12 + 3 * (y - 8)) // 2, 8 + (y - 8 - (x - 12)) // 2
        return f"{chr(ord('a') + x)}{y + 1}"

    return data | {
        "pieces": {
            turn(c): f"{(int(p[0]) + 1) % players}{p[1]}" for c, p in data["pieces"].items()
        },
        "banked": data["banked"][-1:] + data["banked"][:-1],
        "player": (data["player"] + 1) % players,
        "at": data["at"] and turn(data["at"]),
    }


@pytest.mark.parametrize("name", ["thrust", "hex_thrust"])
def test_a_position_turned_to_another_seat_looks_the_same_from_there(name):
    game = se.game(name)
    for state in random_game(game, 2):
        other = se.load_state(turned(state.to_dict()))
        assert other.legal_actions() == state.legal_actions()
        for player in range(game.num_players):
            assert same(state.observe(player), other.observe((player + 1) % game.num_players))


def test_thrust_planes_show_what_their_names_say():
    state = thrust("b7:0r c8:1g b10:1r", banked=[9, 0])
    planes = np.rint(255 * state.observe()["observation"]).astype(int)
    shown = {
        name: {f"{'abcd'[x]}{y + 1}": planes[y, x, k] for y, x in np.argwhere(planes[..., k])}
        for k, name in enumerate(state.game.plane_names)
    }
    assert shown["own"] == shown["to_move"] == {"b7": 255}
    assert shown["opponent_1"] == {"c8": 255, "b10": 255}
    assert shown["range"] == {"b7": 31, "b10": 31}
    assert shown["attacked"] == {"a9": 255, "c9": 255}
    assert (shown["gain_left"], shown["gain_right"]) == ({"b7": 7 * 2}, {"b7": 7 * (2 + 8)})
    assert shown["bank_low"] == dict.fromkeys(["a1", "b1", "c1", "d1"], 9)
    assert shown["lead"] == {"b7": 128 + 2 * (9 + 6 - 2)}


@pytest.mark.parametrize("board", ["square", "triangle"])
def test_passage_planes_count_the_pegs_to_each_edge(board):
    """Checked against a plain shortest-path search over the links that the planes' discs imply."""
    game = se.game("passage", board=board, max_rounds=40)
    holes = [(x, y) for x in range(8) for y in range(8) if x % 7 or y % 7]
    edges = {"south": (1, 0), "north": (1, 7), "west": (0, 0), "east": (0, 7)}
    for state in list(map(deepcopy, random_game(game, 3)))[5::15]:
        plane = dict(zip(game.plane_names, state.observe(0)["observation"].T, strict=True))
        upper = plane["disc_black"]
        lower = plane.get("lower_disc_black", upper)
        links = []
        for x, y in holes:
            steps = {(1, 0): lower[x, y] + upper[x, y - 1], (0, 1): upper[x, y] + lower[x - 1, y]}
            steps[1, 1] = upper[x, y] + lower[x, y] + (board == "square")
            for (dx, dy), closed in steps.items():
                ends = (x, y), (x + dx, y + dy)
                if ends[1] in holes and not closed and any(a % 7 and b % 7 for a, b in ends):
                    links += [ends, ends[::-1]]
        for edge, (axis, line) in edges.items():
            cost = {h: 1 - plane["own"][h] if h[axis] == line else 99 for h in holes}
            for _ in holes:
                for a, b in links:
                    cost[b] = min(cost[b], cost[a] + 1 - plane["own"][b])
            for hole in holes:
                expected = 255 - 21 * cost[hole] if cost[hole] < 12 else 0
                assert round(255 * plane[f"near_{edge}"][hole]) == expected


@every_game
@pytest.mark.parametrize(
    "clone", [se.State.copy, deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_copy_keeps_the_position_and_the_dice_to_come(name, clone):
    state = se.game(name, **short(name)).new(0)
    state.apply(state.legal_actions()[0])
    twin, before = clone(state), state.to_dict()
    for game in (twin, state):
        assert game.to_dict() == before
        while not game.over:
            game.apply(game.legal_actions()[0])
    assert (twin.moves, twin.to_dict()) == (state.moves, state.to_dict())


def test_a_game_is_an_immutable_value():
    game = se.game("passage", players=3)
    assert game == se.game("passage", players=3, edges=3) == pickle.loads(pickle.dumps(game))
    assert game != se.game("passage") and len({game, deepcopy(game)}) == 1
    game.options["players"] = 2
    assert game.options["players"] == 3
    with pytest.raises(AttributeError, match="immutable"):
        game.num_players = 2


def test_the_text_board():
    assert str(thrust("b7:0r c8:1g b10:1r", banked=[9, 0])).splitlines()[:5] == [
        "     a  b  c  d   worth to 0, 1",
        "10   . 1r  .  .           15  0",
        " 9   .  .  .  .           10  1",
        " 8   .  . 1g  .            8  2",
        " 7   . 0r  .  .            6  3",
    ]
