"""`sackson exam` and `analyse`, the arena's files, and users' own bots on the command line."""

import itertools
import json
import os
import re
import sys

import pytest
from helpers import random_game, vectors

import sackson_envs as se
from sackson_envs.cli.main import main

EASY = sorted(vectors("endgames"), key=lambda line: line["nodes"])[:3]
OWN = """
def first(planes, masks):
    return masks.argmax(axis=1)

class Last:
    def act(self, state):
        return state.legal_actions()[-1]

number = 3
"""


@pytest.fixture
def sackson(capsys, tmp_path, monkeypatch):
    (tmp_path / "own_bots.py").write_text(OWN)
    (tmp_path / "mcts.py").write_text("raise SystemExit('A built-in spec must come first.')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(words, status=0):
        assert main(words.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    yield run
    sys.modules.pop("own_bots", None)


def test_the_exam_reports_the_librarys_figures(sackson):
    report = json.loads(sackson("exam greedy own_bots:first --seed 2 --json"))
    greedy, own = report["results"]
    assert (report["release"], own["name"]) == (se.__version__, "own_bots:first")
    assert greedy["points_lost"] == se.exam("greedy", seed=2).points_lost
    assert f"{greedy['points_lost']:.2f}" in sackson("exam greedy --seed 2")


def test_the_arena_and_the_exam_take_the_same_files(sackson, tmp_path):
    dicts = [line["position"] for line in EASY]
    records = [se.Record.of(se.load_state(position)).to_dict() for position in dicts]
    stopped = se.load_state(dicts[0])
    while not stopped.over:
        stopped.apply(stopped.legal_actions()[0])
    for text, count in (
        (json.dumps(dicts[0], indent=1), 1),
        (json.dumps(records[0], indent=1), 1),
        (json.dumps([dicts[0], se.Record.of(stopped).to_dict()]), 1),
        (json.dumps(dicts, indent=4), 3),
        ("\r\n".join(map(json.dumps, EASY)), 3),
        ("".join("\ufeff" + json.dumps(record, indent=1) for record in records), 3),
    ):
        (tmp_path / "own").write_text(text, "utf-8")
        assert f"{count} solved" in sackson("exam greedy --positions own")
        assert f"on {count} deal" in sackson("arena thrust greedy random --games 8 --starts own")
    for text, words in (
        ("[]", "There is no position in own"),
        (json.dumps(dicts)[:-9], "own is cut off"),
        (json.dumps([dicts[0], "own"]), "Position 2 of own: It must be"),
        (
            json.dumps([dicts[0], stopped.to_dict()]),
            "Position 2 of own: The position's game is over",
        ),
        (json.dumps([dicts[0], se.game("passage").new(0).to_dict()]), "Position 2 of own: The pos"),
    ):
        (tmp_path / "own").write_text(text)
        for command in ("exam greedy --positions own", "arena thrust greedy random --starts own"):
            assert words in sackson(command, status=2)


@pytest.mark.skipif(os.name != "posix", reason="It needs /dev/fd.")
def test_two_bots_take_their_exam_from_one_pipe(sackson):
    read, write = os.pipe()
    with open(read), open(write, "w") as pipe:
        json.dump(EASY, pipe)
        pipe.close()
        assert "3 solved" in sackson(f"exam greedy random --positions /dev/fd/{read}")


def test_a_bots_module_comes_from_the_current_folder_first(sackson, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "own_bots.py").write_text("first = 3")
    sys.path[:0] = [str(other), str(tmp_path)]
    assert "own_bots:first" in sackson("arena thrust own_bots:first random --games 2")
    (tmp_path / "json.py").write_text(OWN)
    assert "rename" in sackson("arena thrust json:loads random", status=2)


@pytest.mark.parametrize("command", ["arena thrust {} random", "selfplay thrust --bots {} random"])
def test_a_folder_never_mixes_two_runs_of_a_seed(sackson, tmp_path, command):
    def files():
        return {path.name: path.read_text() for path in (tmp_path / "recs").iterdir()}

    command += " --save recs --seed {} --games {}"
    sackson(command.format("random", 11, 2))
    other = files()
    sackson(command.format("greedy", 1, 6))
    before = files()
    assert "--overwrite" in sackson(command.format("mcts:2", 1, 2), status=2)
    sackson(command.format("clever", 1, 2) + " --overwrite", status=2)
    assert files() == before and len(before) == 8
    sackson(command.format("mcts:2", 1, 2) + " --overwrite")
    assert len(files()) == 4 and other.items() < files().items() and "greedy" not in str(files())


def illegal(planes, masks):
    return masks.argmin(axis=1)


@pytest.mark.parametrize("command", ["arena thrust {} random", "selfplay thrust --bots {} random"])
def test_a_run_that_fails_loses_no_record(sackson, tmp_path, command):
    command += " --save recs --seed 1 --games 4"
    sackson(command.format("greedy"))
    before = {path: path.read_text() for path in (tmp_path / "recs").iterdir()}
    error = sackson(command.format(f"{__name__}:illegal") + " --overwrite", status=2)
    assert "is at fault" in error and len(before) == 4
    assert {path: path.read_text() for path in (tmp_path / "recs").iterdir()} == before


def test_analyse_marks_the_moves_that_lost_most(sackson):
    *_, end = random_game(se.game("thrust"), 0)
    (record := se.Record.of(end, ["Ada", "Bo"])).save("game.json")
    report = json.loads(sackson("analyse game.json --bot alphabeta:500 --top 2 --json"))
    lost = {move["number"]: move["lost"] for move in report["moves"]}
    assert [lost[number] for number in report["worst"]] == sorted(lost.values())[:-3:-1]
    before = record.states()[(worst := report["worst"][0]) - 1]
    values = se.analyse(before, "alphabeta:500").values
    assert (
        lost[worst] == max(values.values()) - values[before.parse_action(record.moves[worst - 1])]
    )
    text = sackson("analyse game.json --bot alphabeta:500")
    assert sorted(re.findall(r"(Ada|Bo) .*<< (.)", text)) == [
        *itertools.product(["Ada", "Bo"], "123")
    ]
    assert "Ada lost" in text
    turn = len(list(itertools.groupby(state.player for state in record.states()[:worst])))
    assert re.search(f"^{turn} .*<< 1$", text, re.M)
    assert report["moves"][-1]["turn"] < report["moves"][-1]["number"]
    assert "does not search" in sackson("analyse game.json --bot own_bots:Last", status=2)


def test_the_arena_saves_every_game_and_reports_its_release(sackson, tmp_path):
    start = se.game("thrust").new(4).to_dict()
    (tmp_path / "start.json").write_text(json.dumps(start))
    words = "arena thrust mcts:5 own_bots:Last random --games 12 --starts start.json --save games"
    report = json.loads(sackson(f"{words} --json"))
    records = [se.Record.load(path) for path in (tmp_path / "games").iterdir()]
    names = [rating["name"] for rating in report["ratings"]]
    listed = zip(report["seats"], report["scores"], strict=True)
    assert sorted((r.names, r.final().scores()) for r in records) == sorted(
        (tuple(names[seat] for seat in seats), scores) for seats, scores in listed
    )
    assert all(record.to_dict()["start"] == start for record in records)
    assert report["release"] == se.__version__ and report["matrix"][1][1] is None
    assert "outscores" in sackson(words)


def test_selfplay_takes_an_own_bot_and_a_file_that_names_one_runs_nothing(sackson):
    assert "own_bots:first" in sackson(
        "selfplay thrust --bots own_bots:first --games 2 --save g.json"
    )
    del sys.modules["own_bots"]
    sackson("replay g.json")
    with pytest.raises(se.InvalidOptionError):
        se.bot(se.Record.load("g.json").names[0])
    assert "own_bots" not in sys.modules


@pytest.mark.parametrize(
    ("bot", "words"),
    [
        ("own_bots:nothing", "AttributeError"),
        ("nowhere:bot", "No module named"),
        ("own_bots:number", "A bot must be"),
        ("mcts:many", "The N in"),
    ],
)
def test_a_bot_that_cannot_be_loaded_gets_one_line(sackson, bot, words):
    error = sackson(f"exam {bot}", status=2)
    assert words in error and error.count("\n") == 1
