"""`sackson selfplay` and `sackson bench`."""

import json
import os
import pty
import subprocess
import sys
import termios

import pytest

import sackson_envs as se
from sackson_envs.cli.bench import checksum
from sackson_envs.cli.main import main

SACKSON = [sys.executable, "-m", "sackson_envs"]


def test_without_arguments_selfplay_plays_all_three_games(capsys):
    assert main(["selfplay"]) == 0
    out = capsys.readouterr().out
    assert all(title in out for title in ("THRUST\n", "Hex THRUST (", "PASSAGE ("))
    assert all(out.count(word) == 3 for word in ("games/s", "steps/s", "mean length", "win rate"))


def test_selfplay_reports_the_librarys_results_as_json(capsys):
    flags = "--players 3 --bots greedy,random random --games 200 --seed 5 --threads 2 --json"
    assert main(["selfplay", "Hex-Thrust", *flags.split()]) == 0
    report = json.loads(capsys.readouterr().out)
    result = se.selfplay(se.game("hex_thrust", players=3), report["bots"], 200, seed=5)
    assert (report["games"], report["steps"]) == (200, result.steps)
    assert report["mean_scores"] == pytest.approx(result.scores.mean(axis=0))
    assert report["win_rates"] == pytest.approx(result.wins.mean(axis=0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("selfplay chess", "one of thrust, hex_thrust, passage"),
        ("selfplay thrust --players 3", "no option 'players'"),
        ("selfplay --players 3", "--players needs a GAME"),
        ("selfplay passage --edges 5", "from 2 to 4"),
        ("selfplay thrust --games many", "invalid int value"),
        ("selfplay thrust --games 0", "games must be a whole number from 1"),
        ("selfplay thrust --bots clever", "one of random, greedy"),
        ("selfplay thrust --bots random random random", "one bot or a list of 2"),
        ("selfplay thrust --seed -1", "seed must be"),
        ("selfplay thrust --threads 0", "threads must be"),
        ("bench --paths gpu", "one of aec, single"),
        ("bench --seconds nan", "--seconds must be"),
        ("bench thrust --json --paths batch --sizes 100000000000", "GiB is available"),
        ("dance", "invalid choice"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, message):
    try:
        status = main(arguments.split())
    except SystemExit as stop:
        status = stop.code
    printed = capsys.readouterr()
    assert status == 2 and printed.out == ""
    assert message in printed.err and printed.err.count("\n") == 1


@pytest.mark.slow
def test_it_says_when_it_compiles_and_shows_a_bar_only_on_a_terminal(tmp_path):
    impatient = (
        "from sackson_envs.base import progress; progress._PATIENCE = 0\n"
        "import sackson_envs.cli.main as cli; cli.program()"
    )
    command = [sys.executable, "-c", impatient, "selfplay", "thrust", "--games", "100", "--json"]
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    cold = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert cold.stderr.startswith("Compiling") and cold.stderr.count("\n") == 1
    assert json.loads(cold.stdout)["games"] == 100

    ours, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    shown = os.read(ours, 10_000).decode()
    assert "THRUST:" in shown and "%|" in shown and "Compiling" not in shown


@pytest.mark.slow
def test_bench_measures_every_path(capsys):
    flags = "--sizes 8 200 --threads 1 2 --seconds 0.01 --json"
    assert main(["bench", "thrust", *flags.split()]) == 0
    report = json.loads(capsys.readouterr().out)
    (game,) = report["games"]
    assert report["hardware"]["cores"] >= 1 and game["checksum"] == CHECKSUMS["thrust_v0"]
    assert len(game["rows"]) == 4 + 5 * 4 + 3 * 2
    assert all(row["steps_per_second"] > 0 for row in game["rows"])
    memory = {row["path"]: row["bytes_per_game"] for row in game["rows"] if row["n"] == 200}
    assert 680 < memory["bytes"] < 4 * 680 < memory["batch"]

    assert main(["bench", "thrust", "--paths", "aec", "--seconds", "0.01"]) == 0
    assert f"checksum {CHECKSUMS['thrust_v0']}" in capsys.readouterr().out


def test_bench_does_not_warn_of_an_old_environment(recwarn):
    flags = "--paths single vector --sizes 8 --threads 1 --seconds 0.01"
    assert main(["bench", "passage", *flags.split()]) == 0
    assert not [warning for warning in recwarn if "out of date" in str(warning.message)]


# A change here changes what agents see or get, and calls for a new version of the environments.
CHECKSUMS = {
    "thrust_v0": "d319e9f93f3e",
    "hex_thrust_v0": "14e5338a0510",
    "passage_v0": "91c683a25154",
    "passage_v1": "67b3ed0a71ca",
    "passage_v2": "18d304620945",
}


@pytest.mark.parametrize("version", CHECKSUMS)
def test_behaviour_has_not_changed(version):
    game = getattr(se, version).env().game
    assert {checksum(game, threads) for threads in (1, 2)} == {CHECKSUMS[version]}
