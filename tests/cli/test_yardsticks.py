"""`sackson exam` and `analyse`, the arena's files, and users' own bots on the command line."""

import json
import sys

import pytest
from helpers import DATA, random_game

import sackson_envs as se
from sackson_envs.cli.main import main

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
    assert "100 solved" in sackson(f"exam random --positions {DATA / 'endgames.jsonl'}")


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
    assert text.count("<<") == 3 and "Ada lost" in text
    assert next(line for line in text.splitlines() if "<< 1" in line).startswith(f"{worst} ")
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
