"""The commands for people: play, rules, replay, and the records of selfplay."""

import contextlib
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import DATA, every_game, random_game, vectors

import sackson_envs as se
from sackson_envs.cli.main import main

SAMPLE = DATA / "record-format-1.json"
SACKSON = [sys.executable, "-c", "from sackson_envs.cli.main import main; exit(main())"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="It needs signals or a pseudo-terminal.")


@pytest.fixture
def sackson(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, with some typed lines. Returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def run(command, *typed, status=0):
        keys = b"".join((k if isinstance(k, bytes) else k.encode()) + b"\n" for k in typed)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(keys), "utf-8"))
        assert main(command.split() if isinstance(command, str) else command) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def opening(name, seed=1):
    state = se.game(name).new(seed)
    return state.action_name(state.legal_actions()[0])


@every_game
def test_people_play_a_whole_game_and_its_record_replays(name, sackson):
    options = {"max_rounds": 3} if name == "passage" else {}
    *_, final = random_game(se.game(name, **options), seed=5)
    flags = "--max-rounds 3" if options else ""
    moves = [move.upper() for move, _ in final.moves]
    out = sackson(f"play {name} {flags} --opponent human --seed 5 --save game.json", *moves)
    assert str(final) in out and "undo, save or quit>" in out
    assert se.Record.load("game.json").final().to_dict() == final.to_dict()
    assert str(final) in sackson("replay game.json")


def test_a_slip_asks_again_and_changes_nothing(sackson):
    slips = [
        "b4X",
        "a1L",
        "",
        b"\xff\xfe",
        "\x1b[2J",
        "undo",
        "save no/such/folder.json",
        "save \0",
    ]
    out = sackson("play thrust --seed 1", *slips, "save")
    assert "'b4X' is not a move of thrust. Legal: " in out
    assert "a1L is not legal for player_0: " in out
    assert "no move of yours to take back" in out and "No such file" in out and "\x1b" not in out
    assert se.Record.load("thrust.json").moves == ()


def test_a_cell_alone_is_a_move_if_only_one_move_names_it(sackson):
    sackson("play passage --opponent human --save game.json", "D4")
    assert se.Record.load("game.json").moves == ("master d4",)
    assert "c4 could be c4L or c4R" in sackson("play thrust --seed 1", "c4")


def test_undo_takes_back_the_move_and_the_replies(sackson):
    move = opening("hex_thrust")
    typed = [move, "save one.json", "undo", "save undone.json", move, "moves", "save two.json"]
    out = sackson("play hex-thrust --seed 1 --opponent random", *typed)
    assert len(se.Record.load("one.json").moves) >= 6 and not se.Record.load("undone.json").moves
    assert se.Record.load("two.json") == se.Record.load("one.json")
    assert f"1. You (player_0): {move}" in out and "6. random (player_5): " in out


def test_a_hint_is_a_legal_move_and_is_not_played(sackson):
    hint = re.search(r"Hint: (.*)", sackson("play thrust --seed 1 --save game.json", "hint"))[1]
    state = se.Record.load("game.json").final()
    assert not state.moves and state.parse_action(hint) in state.legal_actions()


def test_a_bot_opens_when_you_take_a_later_seat(sackson):
    for flags in ("--seat 1", "--bots greedy human"):
        sackson(f"play thrust --seed 1 {flags} --save game.json --overwrite")
        record = se.Record.load("game.json")
        assert record.names == ("greedy", "You") and record.final().player == 1


def test_save_asks_before_it_replaces_another_file(sackson, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "Not saved" in sackson("play thrust", "save notes", "n")
    assert (tmp_path / "notes").read_text() == "mine"
    assert sackson("play thrust", "save notes", "y", "save").count("Saved notes") == 2


def test_no_command_replaces_a_record_unasked(sackson, tmp_path):
    sackson("selfplay thrust --games 1 --save other.json")
    for command in ("play thrust", "play --resume other.json", "selfplay thrust --games 1"):
        (tmp_path / "game.json").write_bytes(SAMPLE.read_bytes())
        assert "--overwrite" in sackson(f"{command} --save game.json", "quit", status=2)
        assert (tmp_path / "game.json").read_bytes() == SAMPLE.read_bytes()
        sackson(f"{command} --save game.json --overwrite", "quit")
        assert se.Record.load("game.json").game.name == "thrust"


def test_a_saved_game_is_resumed_with_its_names(sackson):
    sackson("play passage --opponent human --names North South --save game.json", "d4")
    out = sackson("play --resume game.json --opponent human --save ./game.json", "e5")
    assert "South (player_1)>" in out
    assert se.Record.load("game.json").moves == ("master d4", "master e5")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("play", "either a GAME"),
        ("play thrust --seat 2", "seat must be a whole number from 0 to 1"),
        ("play thrust --opponent clever", "A bot must be one of"),
        ("play thrust --opponent greedy greedy", "a list of 1, not of 2"),
        ("play thrust --names alone", "a list of 2"),
        ("play thrust --save no/game.json", "no/game.json"),
        ("rules chess", "must be one of thrust"),
        ("replay missing.json", "missing.json"),
        ("selfplay --save game.json", "needs a GAME"),
        ("selfplay thrust --save folder", "needs --games"),
        ("selfplay thrust --save no/game.json", "folder does not exist"),
    ],
)
def test_a_bad_command_gets_one_line_and_writes_nothing(command, message, sackson, tmp_path):
    [line] = sackson(command, status=2).splitlines()
    assert message in line and not list(tmp_path.iterdir())


@every_game
def test_the_rules_explain_every_kind_of_move(name, sackson):
    options = {"variant": "skill"} if name == "passage" else {}
    out = sackson(f"rules {name}" + " --variant skill" * bool(options))
    moves = {
        move for game in vectors("games") if game["start"]["game"] == name for move in game["moves"]
    }
    kinds = {move.split()[0] for move in moves if move[-1] not in "LR"}
    assert kinds and all(re.search(rf"^  {kind}\b", out, re.MULTILINE) for kind in kinds)
    assert "Sid Sackson" in out and str(se.game(name, **options).new(0)) in out


def test_replay_prints_the_end_and_draws_what_is_asked_for(sackson, tmp_path):
    data = json.loads(SAMPLE.read_text()) | {"names": ["<script>", "a & b"]}
    (tmp_path / "game.json").write_text(json.dumps(data))
    for output, start in [("a.gif", b"GIF89a"), ("a.svg", b"<svg"), ("a.html", b"<!DOCTYPE html>")]:
        out = sackson(f"replay game.json --output {output}")
        assert (tmp_path / output).read_bytes().startswith(start)
    score = se.Record.load(SAMPLE).final().scores()[0]
    assert re.search(rf"0 +{score} +<script>\n1 +0 +a & b\nWinner: <script>\n$", out)


def test_replay_replaces_its_own_page_but_no_other_unasked(sackson, tmp_path):
    (page := tmp_path / "index.HTML").write_text("<p>Mine</p>")
    command = ["replay", str(SAMPLE), "-o", page.name]
    assert "--overwrite" in sackson(command, status=2) and page.read_text() == "<p>Mine</p>"
    assert sackson([*command, "--overwrite"]) == sackson(command)
    assert page.read_text().startswith("<!DOCTYPE html>")


def test_replay_names_an_illegal_move_and_draws_nothing(sackson, tmp_path):
    data = json.loads(SAMPLE.read_text())
    data["moves"][2] = "turn 000"
    (tmp_path / "game.json").write_text(json.dumps(data))
    error = sackson("replay game.json --output game.gif", status=2)
    assert "game.json: Move 3: turn 000 is not legal for player_0: it is time to" in error
    assert not (tmp_path / "game.gif").exists()


def test_selfplay_saves_the_games_that_it_reports(sackson, tmp_path):
    command = "selfplay passage --edges 2 --bots greedy random --games 40 --seed 3 --threads 1"
    report = json.loads(sackson(f"{command} --json --save games"))
    records = [se.Record.load(path) for path in sorted((tmp_path / "games").iterdir())]
    result = se.selfplay(records[0].game, ["greedy", "random"], games=40, seed=3)
    assert [record.final().scores() for record in records] == result.scores.tolist()
    assert sum(len(record.moves) for record in records) == report["steps"]
    sackson(f"{command} --save first.json")
    assert se.Record.load("first.json") == records[0] and records[0].names == ("greedy", "random")


@posix_only
def test_the_board_is_coloured_in_a_real_terminal():
    import pty

    keyboard, terminal = pty.openpty()
    settings = os.environ | {"TERM": "xterm", "NO_COLOR": "", "FORCE_COLOR": ""}
    command = [*SACKSON, "play", "thrust", "--seed", "1"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, env=settings) as process:
        os.close(terminal)
        shown = b""
        while b"> " not in shown:
            shown += os.read(keyboard, 4096)
        os.write(keyboard, b"quit\n")
    os.close(keyboard)
    assert process.returncode == 0 and shown.count(b"\x1b[0m") == 2 * 32


def is_writing(process, folder):
    """A file has no name until it is whole, so look among the process's open files."""
    with contextlib.suppress(FileNotFoundError):
        return any(
            link.readlink().parent == folder
            and link.readlink().name != "game.json"
            and link.stat().st_size
            for link in Path(f"/proc/{process.pid}/fd").iterdir()
        )


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_ctrl_c_stops_a_long_drawing_and_leaves_no_file(tmp_path):
    *_, final = random_game(se.game("passage"), seed=0)
    se.Record.of(final).save(tmp_path / "game.json")
    command = [*SACKSON, "replay", "game.json", "--output", "game.gif"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not is_writing(process, tmp_path):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=10) == 130 and b"Traceback" not in process.stderr.read()
    assert [path.name for path in tmp_path.iterdir()] == ["game.json"]
