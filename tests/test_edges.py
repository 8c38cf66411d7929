"""Users' own bots, odd files, tight limits and closed streams."""

import os
import pickle
import signal
import stat
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
from helpers import first_legal, python, same, thrust, vectors

import sackson_envs as se
from sackson_envs.base import writing
from sackson_envs.cli.main import main

THRUST = se.game("thrust")
RECORD = se.Record.of(THRUST.new(0))
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's limits.")


class Lowest(se.Bot):
    def act(self, state):
        action = state.action_name(state.legal_actions()[0])
        state.apply(action)  # It is a copy.
        return action


class LowestOfAll(se.Bot):
    def __init__(self):
        self.calls = 0

    def act_batch(self, positions):
        self.calls += 1
        return positions.action_mask().argmax(axis=1)


class Agent:
    def act(self, state):
        return state.legal_actions()[0]


class AgentWithOneInput(Agent):
    def __call__(self, planes):
        raise AssertionError


class AgentLikeAModule(Agent):
    def __call__(self, *inputs):
        return self.forward(*inputs)

    def forward(self, planes):
        raise AssertionError


class AgentWithTwoInputs(Agent):
    def __call__(self, planes, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def scores_of(player):
    # Not against `random`, since the dice for a copy of the state come from the bots' stream.
    return se.selfplay(THRUST, [player, first_legal], 5, seed=0).scores


@pytest.mark.parametrize(
    "player",
    [
        Lowest(),
        pickle.loads(pickle.dumps(LowestOfAll())),
        AgentWithOneInput(),
        AgentLikeAModule(),
        se.as_bot(AgentWithTwoInputs(), takes="state"),
        se.as_bot(lambda state: state.legal_actions()[0], takes="state"),
        se.as_bot(lambda positions: positions.action_mask().argmax(axis=1), takes="positions"),
    ],
)
def test_users_own_bots_play_everywhere(player):
    assert same(scores_of(player), scores_of(first_legal))
    seen = [
        gymnasium.make("sackson/Thrust-v0", opponent=each, seat=1).reset(seed=0)[0]
        for each in (player, first_legal)
    ]
    assert same(*seen)


def test_a_call_that_takes_planes_and_masks_still_gets_them():
    both = AgentWithTwoInputs()
    assert same(scores_of(both), scores_of(both.__call__))
    assert not same(scores_of(both), scores_of(first_legal))


def test_a_subclass_has_a_name_and_its_faults_are_its_own():
    class Wrong(se.Bot):
        def act(self, state):
            return "stop"

    class Idle(se.Bot):
        pass

    assert (Lowest().name, Lowest("mine").name, LowestOfAll().name) == (
        "Lowest",
        "mine",
        "LowestOfAll",
    )
    assert Lowest().act_batch(THRUST.deal(1, 0)) == LowestOfAll().act(THRUST.deal(1, 0)[0])
    with pytest.raises(se.IllegalActionError, match="The bot Wrong is at fault"):
        scores_of(Wrong())
    with pytest.raises(TypeError, match="Idle must define act"):
        Idle()
    with pytest.raises(se.InvalidOptionError, match="must be callable or have act_batch"):
        se.as_bot(Agent(), takes="positions")


def test_whatever_play_reaches_from_the_fullest_banks_loads_and_shows_them():
    state = thrust("b7:0r c8:1g b10:1r", banked=[240, 0])
    state.apply("b7R")
    assert se.load_state(state.to_dict()).scores() == state.scores() == [256, 0]
    highest, bot = 0, se.bot("greedy", 0)
    for line in vectors("games"):
        if "banked" in (start := line["start"]):
            game = se.load_state(start).game
            most = game.rules.field.most_banked(game.num_players)
            state = se.load_state(start | {"banked": [most] * game.num_players})
            while not state.over:
                state.apply(bot.act(state))
                data = state.to_dict()
                assert se.load_state(data).key() == state.key()
            planes = state.observe(0, np.uint8, planes=["bank_low", "bank_high"])["observation"]
            assert (planes[0] @ [1, 256]).max() == data["banked"][0]
            highest = max(highest, data["banked"][0] - most)
    assert highest > 20
    with pytest.raises(se.InvalidPositionError, match="A bank must be"):
        thrust("b7:0r c8:1g b10:1r", banked=[451, 0])


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o755])
def test_saving_over_a_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "game.json").touch()
    path.chmod(mode)
    RECORD.save(path)
    assert stat.S_IMODE(path.stat().st_mode) == mode and se.Record.load(path) == RECORD
    assert os.listdir(tmp_path) == ["game.json"]


@on_linux
def test_a_process_that_is_killed_while_it_writes_leaves_only_a_hidden_part(tmp_path):
    code = (
        "import os, sys; from sackson_envs.base.writing import atomic_write\n"
        "with atomic_write(sys.argv[1]) as file: file.write(bytes(10**5)); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "big"], check=False)
    assert done.returncode == -signal.SIGKILL
    assert [path.name[0] + path.suffix for path in tmp_path.iterdir()] == ["..partial"]


def test_a_write_removes_abandoned_partial_files_only(tmp_path):
    names = [f".{'0' * 16}.partial", f".{'1' * 16}.partial", ".mine.partial"]
    for name, age in zip(names, (2 * writing._ABANDONED_SECONDS, 0, 10**6), strict=True):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - age,) * 2)
    RECORD.save(tmp_path / "game.json")
    assert sorted(os.listdir(tmp_path)) == [*names[1:], "game.json"]


@on_linux
def test_a_file_that_finds_no_room_is_named_and_the_old_one_stays(tmp_path):
    import resource

    (path := tmp_path / "game.json").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=r"too large: '.*game\.json'$"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
        try:
            RECORD.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["game.json"]


@pytest.mark.parametrize(
    "command",
    [
        "selfplay thrust --bots test_edges:never --games 1 --save folder.json",
        "selfplay thrust --bots test_edges:never --games 1 --save game.json/inside",
        "arena thrust test_edges:never random --save game.json/inside",
        "play thrust --opponent test_edges:never --seat 1 --save folder.json",
        "replay game.json -o missing/game.gif",
    ],
)
def test_a_path_is_checked_before_the_work(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    RECORD.save("game.json")
    os.mkdir("folder.json")
    assert main(command.split()) == 2
    assert command.split()[-1] in capsys.readouterr().err


def never(planes, masks):
    raise AssertionError("No game may be played.")


@pytest.mark.parametrize("number", [np.int64(2), np.uint8(2), np.float32(2), np.float16(2)])
def test_numpy_scalars_are_numbers(number):
    picture = THRUST.new(0).draw()
    assert picture.pixels(number).shape == picture.pixels(2).shape
    assert (
        se.SearchBot(first_legal, np.int8(2), np.uint64(1), exploration=number).name == "search:2"
    )


@on_linux
@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_the_command_works_with_closed_streams(closed, tmp_path):
    script = f'"$0" -m sackson_envs play thrust --seat 1 --seed 0 --save game.json {closed}'
    options = {"cwd": tmp_path, "stdin": subprocess.DEVNULL, "capture_output": True}
    done = subprocess.run(["sh", "-c", script, sys.executable], check=False, **options)
    assert done.returncode == 0 and se.Record.load(tmp_path / "game.json").moves


@on_linux
def test_the_check_on_memory_knows_of_ulimit():
    code = """
import psutil, resource, sackson_envs as se
most = psutil.Process().memory_info().vms + 2**28
resource.setrlimit(resource.RLIMIT_AS, (most, most))
try:
    se.game("thrust").batch(100_000)
except se.InvalidOptionError as error:
    print(error)
"""
    assert "and 0.2 GiB is available" in python(code)


@on_linux
def test_work_goes_on_when_no_thread_can_start():
    code = """
import threading, sackson_envs as se
threading.stack_size(2**60)
batch = se.game("thrust").batch(1000, seed=0, threads=4)
scores = se.selfplay("thrust", "greedy", 300, seed=0, threads=4).scores
print(batch.reset().action_mask.sum(), scores.sum(), threading.active_count())
"""
    scores = se.selfplay(THRUST, "greedy", 300, seed=0).scores
    assert (
        python(code) == f"{THRUST.batch(1000, seed=0).reset().action_mask.sum()} {scores.sum()} 1"
    )
