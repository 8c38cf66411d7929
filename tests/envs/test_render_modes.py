"""The environments' render modes, outside a notebook."""

import re
import sys
import time

import gymnasium
import numpy as np
import pytest
from helpers import every_combination

import sackson_envs as se


def started(mode):
    env = se.thrust_v0.env(render_mode=mode)
    env.reset(seed=0)
    return env


def test_rgb_array_gives_a_fresh_frame_of_the_position():
    env = started("rgb_array")
    first = env.render()
    assert first.dtype == np.uint8 and np.array_equal(first, env.position.draw().pixels())
    first[:] = 0
    before = env.render()
    env.step(env.position.legal_actions()[0])
    assert before.any() and env.render().shape == before.shape and (env.render() != before).any()


def test_a_vector_environment_gives_a_frame_for_each_game():
    envs = gymnasium.make_vec("sackson/Thrust-v0", 2, render_mode="rgb_array")
    envs.reset(seed=0)
    frames = envs.render()
    assert len(frames) == 2 and np.array_equal(frames[1], envs.state(1).draw().pixels())


def test_human_prints_plain_boards_at_full_speed_where_nobody_watches(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr(time, "sleep", lambda seconds: pytest.fail("It waited."))
    env = started("human")
    boards = [str(env.position)]
    env.step(env.position.legal_actions()[0])
    assert capsys.readouterr().out == f"{boards[0]}\n\n{env.position}\n\n"


def test_human_shows_the_first_game_of_a_vector_environment(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    envs = gymnasium.make_vec("sackson/Thrust-v0", 3, render_mode="human")
    seen, _ = envs.reset(seed=0)
    capsys.readouterr()
    envs.step(seen["action_mask"].argmax(axis=1))
    assert capsys.readouterr().out == f"{envs.state(0)}\n\n"


def test_human_keeps_to_the_frame_rate_in_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    env = started("human")
    env.metadata["render_fps"] = 20
    began = time.time()
    for _ in range(5):
        env.render()
    assert time.time() - began >= 4 / 20


@every_combination
def test_colour_adds_nothing_but_colour_to_the_text_board(name, options, capsys, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    env = getattr(se, f"{name}_v0").env(render_mode="human", **options)
    env.reset(seed=0)
    for _ in range(6):
        capsys.readouterr()
        env.step(env.position.legal_actions()[0])
    shown, position = capsys.readouterr().out, env.position.to_dict()
    assert re.sub(r"\x1b\[[\d;]*m", "", shown) == f"{env.position}\n\n"
    patches = [patch.strip(" []") for patch in re.findall(r"m([^\x1b]+)\x1b\[0m", shown)]
    owners = [piece[0] for piece in position.get("pieces", {}).values()]
    owners += map(str, position.get("pegs", {}).values())
    assert sorted(p for p in patches if p.isdigit() or p == "n") == sorted(owners)


def test_an_environment_has_a_picture_once_it_has_a_game():
    assert se.thrust_v0.env()._repr_svg_() is None
    env = started(None)
    assert env._repr_svg_() == env.position._repr_svg_() == env.position.draw().svg()


@pytest.mark.filterwarnings("ignore::sackson_envs.IllegalActionWarning")
def test_a_frame_after_a_forfeit_names_the_offender_and_nobody_to_move():
    turns = started("ansi")
    turns.step(turns.last()[0]["action_mask"].argmin())
    envs = gymnasium.make_vec("sackson/Thrust-v0", 2, seat=0, render_mode="ansi")
    masks = envs.reset(seed=0)[0]["action_mask"]
    envs.step(np.array([masks[0].argmax(), masks[1].argmin()]))
    playing, lost = envs.render()
    for frame in (turns.render(), lost):
        assert frame.endswith("\nGame over: player_0 forfeits") and "to move" not in frame
    assert "forfeits" not in playing
    envs.step(envs.action_masks().argmax(axis=1))
    assert "forfeits" not in envs.render()[1]
