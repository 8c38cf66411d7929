"""On a real cluster: a head with one CPU and a second node with two."""

import importlib
import json
import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import ray
from helpers import every_game, first_legal, short
from ray.cluster_utils import Cluster

import sackson_envs as se
from sackson_envs.cli.main import main
from sackson_envs.interop.ray import tasks as ray_tasks
from sackson_envs.interop.ray.cluster import joined, loopback_only
from sackson_envs.matches.run import Run


@pytest.fixture(scope="module")
def nodes():
    cluster = Cluster()
    try:
        with loopback_only():
            for cpus in (1, 2):
                cluster.add_node(num_cpus=cpus, resources={"TPU": 0})
        yield cluster
    finally:
        cluster.shutdown()


@pytest.fixture(scope="class")
def cluster(nodes):
    """Joined once for many tests, as every new driver gets new workers."""
    with joined(nodes.address, None):
        yield nodes


def assert_same(result, expected):
    for field in ("scores", "lengths", "truncated", "steps"):
        assert np.array_equal(getattr(result, field), getattr(expected, field))


def printed(capsys, *words):
    assert main([*map(str, words), "--seed", "4", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


class TestJoined:
    @every_game
    def test_a_seed_gives_the_same_scores_with_any_number_of_workers(self, cluster, name):
        game = se.game(name, **short(name))
        bots = ["greedy", *["random"] * (game.num_players - 1)]
        expected = se.selfplay(game, bots, 777, seed=1)
        for workers in (1, 2, None):
            ended = []
            result = se.selfplay(
                game, bots, 777, 1, workers, progress=ended.append, ray_address=cluster.address
            )
            assert_same(result, expected)
            assert sum(ended) == 777 > max(ended)

    def test_a_function_is_shown_the_same_groups_of_games(self, cluster):
        def by_group_size(planes, masks):
            return masks.argmax(1) if len(masks) % 2 else (masks.cumsum(1) * masks).argmax(1)

        run = ("thrust", [by_group_size, "random"], 1100, 2)
        assert_same(se.selfplay(*run, ray_address="auto"), se.selfplay(*run))

    def test_the_commands_report_the_same(self, cluster, capsys):
        arena = ("arena", "thrust", "greedy", "random", "--games", 300)
        assert printed(capsys, *arena, "--ray", cluster.address) == printed(capsys, *arena)
        selfplay = ("selfplay", "thrust", "--games", 300)
        here, there = printed(capsys, *selfplay), printed(capsys, *selfplay, "--ray", "auto")
        assert there["threads"] == 3
        for key in ("games", "steps", "mean_scores", "win_rates"):
            assert there[key] == here[key]

    def test_records_are_the_same(self, cluster, capsys, tmp_path):
        for file, flags in (("here.json", []), ("there.json", ["--ray", "auto"])):
            printed(capsys, "selfplay", "thrust", "--games", 9, "--save", tmp_path / file, *flags)
        assert se.Record.load(tmp_path / "there.json") == se.Record.load(tmp_path / "here.json")

    def test_an_interrupted_dataset_resumes_to_the_local_one(self, cluster, tmp_path):
        run, ended = (se.game("passage", **short("passage")), "random", 600, 3), []

        def interrupt(count):
            ended.append(count)
            if sum(ended) > 20:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            se.selfplay(*run, progress=interrupt, ray_address="auto", dataset=tmp_path / "there")
        assert 20 < len(se.Dataset(tmp_path / "there")) < 600
        result = se.selfplay(*run, ray_address="auto", dataset=tmp_path / "there")
        assert_same(result, se.selfplay(*run, dataset=tmp_path / "here"))
        assert pq.read_table(tmp_path / "there") == pq.read_table(tmp_path / "here")

    def test_the_driver_holds_few_results_however_long_the_run(self, cluster, monkeypatch):
        monkeypatch.setattr(ray_tasks, "_LARGEST_LOGGED_TASK", 5)
        in_store = ray._private.worker.global_worker.core_worker.get_all_reference_counts
        before, passed_on, held = len(in_store()), [], []
        for chunk in ray_tasks.on_ray(replace(Run.of("thrust", 1000, 0, None), log=True)):
            passed_on.append(weakref.ref(chunk))
            held.append(len(in_store()) - before + sum(bool(old()) for old in passed_on))
        assert len(held) >= 200
        assert 3 < max(held) < 20

    def test_stopping_early_frees_the_workers(self, cluster):
        endless = ray_tasks.on_ray(Run.of("thrust", 10**12, 0, None))
        assert next(endless).first == 0
        whole_second_node = ray.remote(num_cpus=2)(lambda: "free")
        assert ray.get(whole_second_node.remote(), timeout=120) == "free"

    def test_an_error_in_a_worker_keeps_its_kind(self, cluster):
        with pytest.raises(se.IllegalActionError, match=r"^The bot <lambda> is at fault"):
            se.selfplay("thrust", lambda _, masks: masks.argmin(1), 5, ray_address="auto")
        with pytest.raises(ZeroDivisionError):
            se.selfplay("thrust", lambda *_: 1 / 0, 5, ray_address="auto")

    def test_a_bot_that_cannot_travel_is_refused(self, cluster, tmp_path, monkeypatch):
        lock = threading.Lock()
        with pytest.raises(se.InvalidOptionError, match=r"cannot be pickled.*lock"):
            se.selfplay("thrust", lambda *_: lock, 5, ray_address="auto")
        (tmp_path / "only_here.py").write_text("def first(_, masks): return masks.argmax(1)")
        monkeypatch.syspath_prepend(tmp_path)
        with pytest.raises(se.ClusterError, match=r"lacks a module.*only_here"):
            se.selfplay("thrust", importlib.import_module("only_here").first, ray_address="auto")

    def test_workers_of_another_release_are_refused(self, cluster, monkeypatch):
        monkeypatch.setattr("sackson_envs.base.version.__version__", "0.0.1")
        with pytest.raises(se.ClusterError, match="same release on every node"):
            se.selfplay("thrust", ray_address="auto")

    def test_the_callers_ray_is_neither_replaced_nor_stopped(self, cluster):
        for address in ("local", "127.0.0.1:1"):
            with pytest.raises(se.OrderError, match="has joined"):
                se.selfplay("thrust", ray_address=address)
        assert ray.cluster_resources()["CPU"] == 3

    @pytest.mark.parametrize("victim", ["worker", "node"])
    def test_a_death_in_mid_run_changes_no_result(self, cluster, victim, tmp_path):
        (second,) = cluster.worker_nodes
        doomed, mark = second.node_id, tmp_path / "victim"

        def held_up(_, masks):
            """No game goes on until a worker of the second node waits for its death."""
            while not mark.is_symlink():
                if ray.get_runtime_context().get_node_id() == doomed:
                    with suppress(FileExistsError):
                        mark.symlink_to(str(os.getpid()))
                        time.sleep(600)
                time.sleep(0.05)
            return masks.argmax(1)

        def kill():
            deadline = time.monotonic() + 200
            while not mark.is_symlink() and time.monotonic() < deadline:
                time.sleep(0.05)
            with suppress(FileExistsError):  # Rather fail than hang.
                mark.symlink_to("nobody")
            worker = psutil.Process(int(os.readlink(mark)))
            if victim == "node":
                cluster.remove_node(second, allow_graceful=False)
            with suppress(psutil.NoSuchProcess):
                worker.kill()

        with ThreadPoolExecutor(1) as pool:
            killing = pool.submit(kill)
            result = se.selfplay(
                "thrust", [held_up, "greedy"], 3000, 7, ray_address=cluster.address
            )
            killing.result()
        assert_same(result, se.selfplay("thrust", [first_legal, "greedy"], 3000, 7))


def test_a_run_leaves_the_cluster_that_it_joined(nodes):
    result = se.selfplay("thrust", games=20, seed=0, ray_address="auto")
    assert_same(result, se.selfplay("thrust", games=20, seed=0))
    assert not ray.is_initialized()
    assert nodes.head_node.remaining_processes_alive()
