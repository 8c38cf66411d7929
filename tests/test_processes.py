"""Forks, spawns, threads and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from helpers import python, same

import sackson_envs as se
from sackson_envs.base import resources


def exercise(batch, env, envs, bot):
    """Use one of each kind of object, and return all that they gave."""
    steps = [batch.step(bot.act_batch(batch)) for _ in range(3)]
    env.step(bot.act(env.position))
    replies = envs.step(envs.action_masks().argmax(axis=1))
    return steps, env.last(), replies, se.selfplay("thrust", bot, 50, seed=0, threads=2).scores


def objects():
    batch, env = se.game("thrust").batch(256, 0, threads=2), se.thrust_v0.env()
    envs = gymnasium.make_vec("sackson/Thrust-v0", 256, threads=2)
    batch.reset()
    env.reset(seed=0)
    envs.reset(seed=0)
    return batch, env, envs, se.bot("greedy", 0)


def in_child(pipe, *objects):
    pipe.send((exercise(*objects), threading.active_count()))


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_objects_go_on_in_a_child_process_after_threads_were_used(method):
    made, context = objects(), multiprocessing.get_context(method)
    exercise(*made)
    ours, theirs = context.Pipe()
    child = context.Process(target=in_child, args=(theirs, *made), daemon=True)
    child.start()
    theirs.close()
    assert ours.poll(300)
    results, threads = ours.recv()
    assert same(results, exercise(*made))
    assert threads > 1  # The child has started helpers of its own.


def test_separate_objects_work_from_separate_threads():
    expected = exercise(*objects())
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: exercise(*objects()), range(12)):
            assert same(result, expected)


@pytest.mark.filterwarnings("ignore::sackson_envs.IllegalActionWarning")
def test_one_batch_from_two_threads_gives_errors_or_whole_steps():
    game = se.game("passage", variant="skill")
    batch, twin = (game.batch(2000, 0, dtype=np.uint8) for _ in range(2))
    batch.reset()
    twin.reset()
    # The same actions at every step, legal or not, so that only the number of steps matters.
    actions, made, refused = 64 + np.arange(2000) % 64, [], []

    def hammer():
        while len(made) < 60 or not refused:
            try:
                batch.step(actions)
                made.append(actions)
            except se.OrderError as error:
                refused.append(str(error))

    with ThreadPoolExecutor(2) as pool:
        for future in [pool.submit(hammer), pool.submit(hammer)]:
            future.result()
    for actions in made:
        step = twin.step(actions)
    assert same(step[:3], batch.observe()[:3])
    assert "in use by another call" in refused[0]


@pytest.mark.parametrize(
    "arguments",
    [
        "selfplay thrust --games 1000000000",
        "selfplay hex_thrust --bots mcts:1000000 --games 100",
        "bench thrust --paths bytes --seconds 3000",
    ],
)
def test_ctrl_c_stops_a_command_that_would_run_for_hours(arguments):
    code = (
        "import sys; from sackson_envs.cli.main import main;"
        "print(flush=True); sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", code, *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode in (130, -signal.SIGINT) and b"Traceback" not in errors


@pytest.mark.parametrize("vector", [False, True])
def test_ctrl_c_during_an_opponents_search_undoes_the_step(vector):
    id = "sackson/HexThrust-v0"
    env = gymnasium.make_vec(id, 1, seat=0) if vector else gymnasium.make(id, seat=0).unwrapped
    env.set_opponent("mcts:5")  # So that the search is compiled before the alarm is set.
    env.reset(seed=0)
    env.step(env.action_masks().argmax(axis=-1))
    env.set_opponent("mcts:1000000")

    def position():
        return (env.state(0) if vector else env.position).to_dict()

    before, handler = position(), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            env.step(env.action_masks().argmax(axis=-1))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    assert position() == before


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="The system has no CPU affinity.")
def test_default_threads_respect_the_affinity():
    code = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "import sackson_envs as se; print(se.game('thrust').batch(1).arrays.threads)"
    )
    assert python(code) == "1"


def test_default_threads_and_memory_respect_a_containers_quota(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    (tmp_path / "memory.max").write_text(f"{2**26}\n")
    assert resources.thread_count(None) == 1
    with pytest.raises(se.InvalidOptionError, match=r"0\.1 GiB is available"):
        se.game("thrust").batch(50_000)


def test_the_largest_cache_is_found_or_else_taken_as_endless(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_CACHES", tmp_path)
    assert resources.cache_bytes.__wrapped__() == np.inf
    for index, size in enumerate(("32K", "8192K", "512K")):
        (tmp_path / f"index{index}").mkdir()
        (tmp_path / f"index{index}" / "size").write_text(f"{size}\n")
    assert resources.cache_bytes.__wrapped__() == 2**23
