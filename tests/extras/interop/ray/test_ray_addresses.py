import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
import ray
from helpers import ROOT, run_page

import sackson_envs as se
from sackson_envs.cli.main import main
from sackson_envs.interop.ray.cluster import loopback_only

SACKSON = [sys.executable, "-m", "sackson_envs"]


def address_of(line):
    return "{}:{}".format(*line.getsockname())


def test_a_closed_port_gets_one_line(capsys):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for prefix in ("", "ray://"):
            address = prefix + address_of(closed)
            assert main(["selfplay", "thrust", "--ray", address]) == 2
            (line,) = capsys.readouterr().err.splitlines()
            assert f"No Ray answers at {address}: connection refused" in line
        done = subprocess.run(
            [*SACKSON, "arena", "thrust", "greedy", "random", "--ray", address_of(closed)],
            capture_output=True,
            timeout=30,
        )
    assert (done.returncode, done.stderr.count(b"No Ray answers")) == (2, 1)
    assert not ray.is_initialized()


def test_a_port_that_stays_silent_is_given_up():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(se.ClusterError, match="timed out"),
    ):
        se.selfplay("thrust", ray_address=address_of(silent))


def test_a_web_server_such_as_the_dashboard_is_told_from_ray():
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(se.ClusterError, match="another kind of server"):
            se.selfplay("thrust", ray_address=address_of(server.socket))


@pytest.mark.parametrize(
    "address", ["", "thrust", "127.0.0.1", "127.0.0.1:99999", "http://127.0.0.1:8265", True, 6379]
)
def test_what_is_not_an_address_is_refused(address):
    with pytest.raises(se.InvalidOptionError, match="HOST:PORT"):
        se.selfplay("thrust", ray_address=address)


def test_a_local_ray_contacts_only_loopback_and_is_gone_afterwards(tmp_path):
    """strace follows every process that Ray starts, and ends only when the last one has."""
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto,sendmmsg"]
    words = ["selfplay", "thrust", "--games", "500", "--seed", "1", "--threads", "1", "--json"]
    command = [*trace, "-o", tmp_path / "calls", *SACKSON, *words, "--ray"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["steps"] == se.selfplay("thrust", games=500, seed=1).steps
    calls = (tmp_path / "calls").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"(?:::ffff:)?(.*?)"', calls))
    assert addresses - {"::1"} == {"127.0.0.1"}
    assert "htons(53)" not in calls


def test_ctrl_c_stops_a_local_ray(tmp_path):
    words = ["selfplay", "thrust", "--games", "10000000", "--threads", "1", "--dataset", tmp_path]
    with subprocess.Popen([*SACKSON, *words, "--ray"], stderr=subprocess.PIPE) as command:
        try:
            family, playing = [], False
            while not playing:
                assert command.poll() is None
                time.sleep(0.2)
                family = psutil.Process(command.pid).children(recursive=True)
                with suppress(psutil.NoSuchProcess):
                    playing = any("ray::_play" in "".join(each.cmdline()) for each in family)
            command.send_signal(signal.SIGINT)
            assert command.communicate(timeout=60)[1].endswith(b"sackson: interrupted\n")
        finally:
            command.kill()
    assert psutil.wait_procs(family, timeout=60)[1] == []
    assert not list(tmp_path.glob("*.partial"))


def test_auto_without_a_ray_says_how_to_get_one(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    with pytest.raises(se.ClusterError, match="No Ray runs on this machine"):
        se.selfplay("thrust", ray_address="auto")


def test_the_manual_runs(tmp_path):
    run_page(ROOT / "docs" / "ray.md", tmp_path)


@pytest.mark.parametrize(
    "part",
    ["ray._private.node.Node.start_api_server", "ray._private.ray_constants.ENABLE_RAY_CLUSTER"],
)
def test_a_ray_without_a_patched_part_is_not_started(part, monkeypatch):
    monkeypatch.delattr(part)
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started."))
    with pytest.raises(se.ClusterError, match=f"has no {part.rpartition('.')[2]}.*--ray auto"):
        se.selfplay("thrust", ray_address="local")
    with loopback_only():  # As when it joins the user's own.
        assert not ray.is_initialized()
