"""What the pictures show, in SVG, in pixels and in animations."""

import math
import re
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import DATA, every_combination, every_game, legal, random_game, short, vectors
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import sackson_envs as se
from sackson_envs.core import scenes
from sackson_envs.games.passage import drawing as passage
from sackson_envs.games.passage.geometry import HOLES
from sackson_envs.games.thrust import drawing as thrust
from sackson_envs.render import palette, tokens
from sackson_envs.render.fitting import shortened, text_width
from sackson_envs.render.shapes import Circle, Line, Text

AWKWARD_NAMES = ["<script>", "a & b"]


def texts(picture):
    root = ElementTree.fromstring(picture if isinstance(picture, str) else picture.svg())
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


def lines(scene, colour):
    return [s.points for s in scene.shapes if isinstance(s, Line) and s.stroke == colour]


def colour_at(pixels, point):
    return "#" + bytes(pixels[int(point[1]), int(point[0])]).hex()


def first_moves(name, count, **options):
    state = se.game(name, **options).new(1)
    for _ in range(count):
        state.apply(state.legal_actions()[0])
    return state


@every_combination
def test_every_position_of_a_game_is_drawn_at_one_size_with_its_standing(name, options):
    *_, final = random_game(se.game(name, **short(name, options)), seed=2)
    states, sizes = se.Record.of(final).states(), set()
    for state in [*states[:8], *states[8::15], final]:
        picture = state.draw(legal=True)
        shown = texts(picture)
        sizes.add(ElementTree.fromstring(picture.svg()).get("viewBox"))
        for player, score in enumerate(state.scores()):
            assert shown[shown.index(f"Player {player}") + 2] == str(score)
        assert (f"Player {state.player} to move" in shown) != state.over
        assert {"a", "d", "1", "8"} <= set(shown)
        if state.moves:
            assert state.moves[-1][0] in " ".join(shown[shown.index("LAST MOVE") :])
    [size] = sizes
    assert all(int(length) % 16 == 0 for length in size.split())


def test_the_result_names_the_winners():
    results = set()
    for game in vectors("games"):
        state, scores = se.load_state(game["end"]), game["scores"]
        best = [f"Player {i}" for i, score in enumerate(scores) if score == max(scores)]
        expected = "No result" if state.truncated else f"Winner: {best[0]}"
        if state.truncated or len(best) == 1:
            assert expected in texts(state.draw())
            results.add(state.truncated)
    assert results == {True, False}


@every_game
def test_legal_moves_are_shown_only_on_request(name):
    state = first_moves(name, 2)
    assert "LEGAL MOVES" not in texts(state.draw())
    shown = texts(state.draw(legal=True))
    assert sorted(", ".join(shown[shown.index("LEGAL MOVES") + 1 :]).split(", ")) == legal(state)


@pytest.mark.parametrize(("name", "options"), [("thrust", {}), ("hex_thrust", {"players": 5})])
def test_pixels_show_each_pieces_owner_and_colour_on_its_cell(name, options):
    state = se.game(name, **options).new(0)
    layout, pixels = thrust.LAYOUTS[state.game.rules.field], state.draw().pixels()
    shapes = scenes.scene(state).shapes
    letters = {s.at: s.text for s in shapes if isinstance(s, Text)}
    for cell, (owner, colour) in state.to_dict()["pieces"].items():
        x, y = layout.centre(layout.field.cells[cell])
        assert letters[x, y] == colour.upper()
        assert colour_at(pixels, (x - 8, y)) == thrust.COLOURS[colour]
        assert colour_at(pixels, (x, y - 13.5)) == tokens.tint(None if owner == "n" else int(owner))


def test_owners_differ_in_outline_as_well_as_in_tint():
    outlines = {tokens.outline(owner, (0, 0), 10, None) for owner in [*range(6), None]}
    assert len(outlines) == 7


def test_a_thrusts_arrow_steps_from_cell_to_cell_and_ends_where_the_piece_lands():
    checked = 0
    for step in vectors("steps"):
        if step["move"][-1] in "LR" and step["position"].get("phase") != "switch":
            state = se.load_state(step["position"])
            state.apply(step["move"])
            layout = thrust.LAYOUTS[state.game.rules.field]
            before, after = step["position"]["pieces"], step["after"]["pieces"]
            [landing] = [cell for cell in after if after[cell] != before.get(cell)]
            [shaft] = lines(scenes.scene(state), palette.LAST_MOVE)
            start, end = (
                layout.centre(layout.field.cells[c]) for c in (step["move"][:-1], landing)
            )
            path = [start, *shaft[1:-1], end]
            assert shaft[0] == start and math.dist(shaft[-1], end) < 25
            assert [math.dist(*pair) for pair in pairwise(path)] == pytest.approx(
                [math.hypot(*layout.step)] * (len(path) - 1)
            )
            checked += 1
    assert checked > 40


def test_a_capture_is_tagged_with_what_it_banked():
    step = next(step for step in vectors("steps") if step["shows"] == "capture")
    state = se.load_state(step["position"])
    state.apply(step["move"])
    gain = sum(step["after"]["banked"]) - sum(step["position"]["banked"])
    assert f"+{gain}" in texts(state.draw())


def test_a_picture_shows_a_taken_master_and_whose_dice_are_whose():
    state = se.load_state(DATA / "position-format-2.json")
    scene = scenes.scene(state)
    texts = [shape for shape in scene.shapes if isinstance(shape, Text)]
    assert sum(text.text.endswith("Master taken") for text in texts) == 1
    below = "".join(text.text for text in texts if text.at[1] > passage.HEIGHT)
    assert below == "".join(state.to_dict()["dice"])
    assert "Your Master was taken" in passage.prompt(state.game.rules, state.array, [])


def test_every_peg_that_can_be_placed_lies_behind_a_passage_drawn_open():
    checked = 0
    for step in vectors("steps"):
        position = step["position"]
        if position["phase"] == "place":
            layout = passage.LAYOUTS[position["options"]["board"]]
            drawn = lines(scenes.scene(se.load_state(position)), palette.OPEN)
            at = layout.centre(HOLES[position["at"]])
            reached = {end for ends in drawn if at in ends for end in ends}
            free = {
                f"peg {hole}"
                for hole, number in HOLES.items()
                if layout.centre(number) in reached
                and position["pegs"].get(hole) != position["player"]
                and hole not in position["masters"]
            }
            assert free == set(step["legal"]) - {"stop"}
            checked += 1
    assert checked > 10


def test_the_triangles_are_equilateral_and_each_holds_its_disc():
    state = se.game("passage", board="triangle").new(0)
    layout, scene = passage.LAYOUTS["triangle"], scenes.scene(state)
    sides = [math.dist(*ends) for ends in lines(scene, passage.GROOVE)]
    assert sides == pytest.approx([layout.right] * len(sides)) and len(sides) > 120
    letters = [s for s in scene.shapes if isinstance(s, Text)]
    upper_left, lower_right = state.to_dict()["discs"][3][6:8]
    for corner, letter in (("d5", upper_left), ("e4", lower_right)):
        middle = np.mean([layout.centre(HOLES[hole]) for hole in ("d4", "e5", corner)], axis=0)
        assert [s.text for s in letters if math.dist(s.at, middle) < 0.01] == [letter]


def test_a_master_is_larger_than_a_peg():
    state = first_moves("passage", 1)
    at = passage.LAYOUTS["square"].centre(HOLES[state.to_dict()["masters"][0]])
    circles = [s for s in scenes.scene(state).shapes if isinstance(s, Circle) and s.centre == at]
    assert circles[-1].radius == passage.MASTER_RADIUS > passage.PEG_RADIUS


def test_names_stay_text_in_svg_and_in_pages(tmp_path):
    record = se.Record.of(first_moves("thrust", 2), AWKWARD_NAMES)
    record.export(tmp_path / "game.svg")
    assert set(AWKWARD_NAMES) <= set(texts((tmp_path / "game.svg").read_text()))
    record.export(tmp_path / "game.html")
    assert (tmp_path / "game.html").read_text().count("<script>") == 1  # The page's own.
    assert "<script" not in record._repr_html_()


def test_a_name_too_long_for_its_card_loses_its_middle_but_is_kept_in_the_title():
    names = [f"run {'W' * 90} no. 7", "名前 ü"]
    picture = first_moves("thrust", 0).draw(names=names)
    headline, card = (text for text in texts(picture) if "..." in text)
    assert card.startswith("run ") and card.endswith("no. 7") and headline.endswith("7 to move")
    assert names[1] in texts(picture)
    assert names[0] in ElementTree.fromstring(picture.svg())[0].text
    assert picture.pixels().shape == (624, 624, 3)


def test_long_names_are_shortened_so_that_they_stay_different():
    run = "trained:runs/ppo-lr0.00{}-width{}/checkpoint.npz"
    names = [run.format(1, 64), run.format(3, 64), run.format(1, 32), "greedy"]
    *_, end = random_game(se.game("hex_thrust", players=4), 0)
    for shift in range(4):
        seated = names[shift:] + names[:shift]
        headline, *cards = (
            t for t in texts(end.draw(names=seated)) if re.search(r"\.{3}|greedy", t)
        )
        for name, card in zip(seated, cards, strict=True):
            assert all(part in card for part in re.findall(r"00\d|\d\d(?=/)", name)), card
        winner = seated[np.argmax(end.scores())]
        assert all(part in headline for part in re.findall(r"00\d|\d\d(?=/)", winner)), headline


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text("aW.", max_size=3), min_size=2, max_size=6), st.floats(6, 20))
def test_shortened_names_fit_and_differ_however_alike_they_are(middles, room):
    names = list({"a" * 30 + middle + "a" * 30 for middle in middles})
    short = shortened(room, *names)
    assert len(set(short)) == len(names) and max(map(text_width, short)) <= room + 1e-9


def test_an_animation_has_a_frame_like_each_position(tmp_path):
    record = se.Record.of(first_moves("passage", 9))
    record.export(tmp_path / "game.GIF")
    with Image.open(tmp_path / "game.GIF") as gif:
        frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif)]
    for frame, state in zip(frames, record.states(), strict=True):
        error = np.abs(frame - state.draw().pixels())
        assert error.mean() < 3 and error.max() < 64


def test_a_png_is_scaled_and_has_clear_corners(tmp_path):
    first_moves("thrust", 0).draw().save(tmp_path / "board.png", scale=2)
    with Image.open(tmp_path / "board.png") as image:
        assert image.size == (1248, 1248)
        assert image.getpixel((0, 0))[3] == 0 and image.getpixel((600, 600))[3] == 255


def test_bad_requests_for_a_picture_are_refused_and_write_nothing(tmp_path, monkeypatch):
    state = first_moves("thrust", 3)
    monkeypatch.setattr("sackson_envs.core.animation.MAX_DRAWN_MOVES", 2)
    for request, message in [
        (lambda: state.draw().save(tmp_path / "board.jpg"), r"\.svg, \.png"),
        (lambda: state.draw().save(tmp_path / "board.png", scale=1e9), "scale must be a number"),
        (lambda: state.draw(legal="no"), "True or False"),
        (lambda: state.draw(names="ab"), "a list of 2"),
        (lambda: se.Record.of(state).export(tmp_path / "game.mp4"), r"\.gif, \.html"),
        (lambda: se.Record.of(state).export(tmp_path / "game.gif"), "3 moves.*at most 2"),
    ]:
        with pytest.raises(se.InvalidOptionError, match=message):
            request()
    assert not list(tmp_path.iterdir())


@every_game
def test_the_plot_of_planes_names_every_plane(name):
    state = se.game(name).new(0)
    labels = "".join(texts(se.plot_planes(state))).replace(" ", "")
    for plane in state.game.plane_names:
        assert plane[-8:] in labels


def test_the_plot_of_planes_has_row_0_at_the_bottom_and_takes_bytes():
    game = se.game("thrust")
    planes = np.zeros(game.observation_shape, np.float32)
    blank = se.plot_planes(game, planes).pixels()
    planes[0, 3, 0] = 1
    marked = se.plot_planes(game, {"observation": planes}).pixels()
    rows, columns = np.nonzero((marked != blank).any(axis=2))
    planes = np.zeros(game.observation_shape, np.uint8)
    planes[9, 0, 0] = 255
    other = se.plot_planes(game, planes).pixels()
    other_rows, other_columns = np.nonzero((other != blank).any(axis=2))
    assert rows.min() > other_rows.max() and columns.min() > other_columns.max()
    assert (
        marked[rows[70], columns[70]].tolist() == other[other_rows[70], other_columns[70]].tolist()
    )


@pytest.mark.parametrize("observation", [None, "planes", np.zeros((2, 2, 2)), [[1], [2, 3]]])
def test_the_plot_of_planes_refuses_what_is_no_observation(observation):
    with pytest.raises(se.InvalidOptionError, match=r"shape \(10, 4, |not an array"):
        se.plot_planes(se.game("thrust"), observation)


def test_drawing_code_is_not_imported_until_something_is_drawn():
    program = f"""
import sys, sackson_envs as se, sackson_envs.cli.main
se.cli.main._parser()  # It imports every command.
def loaded():
    parts = {{"render", "drawing", "scenes", "picture", "PIL", "pygame", "anywidget", "IPython"}}
    return sorted(parts & {{part for name in sys.modules for part in name.split(".")[:4]
                           if not name.startswith(("numba", "llvmlite"))}})
env = se.thrust_v0.env(render_mode="rgb_array")
env.reset(seed=0)
env.step(env.position.legal_actions()[0])
str(env.position), se.Record.load({str(DATA / "record-format-1.json")!r}).states()
print(loaded())
env.render()
print(loaded())
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines() == ["[]", "['PIL', 'drawing', 'picture', 'render', 'scenes']"]
