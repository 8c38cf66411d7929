"""Results as tables, as data, and with a bar while they are awaited."""

import csv
import io
import json
import re
import sys
from xml.etree import ElementTree

import pytest

import sackson_envs as se

NAMES = ['=HYPERLINK("x"),1', "<b>a & $b$</b>", "two\nlines\x1b[2J"]


@pytest.fixture(scope="module")
def results():
    bots = {name: se.bot("greedy:0.5") for name in NAMES}
    for name, bot in bots.items():
        bot.name = name
    return {
        "arena": se.arena("thrust", bots, 42, seed=0),
        "exam": se.exam(bots[NAMES[0]], seed=0),
        "selfplay": se.selfplay("thrust", list(bots.values())[:2], 7, seed=0),
    }


@pytest.mark.parametrize("kind", ["arena", "exam", "selfplay"])
def test_a_result_is_a_rounded_table_in_text_and_in_html(results, kind, monkeypatch):
    folded = str(results[kind])
    monkeypatch.setattr("sackson_envs.base.reports.LINE_WIDTH", 1000)
    text, page = str(results[kind]), ElementTree.fromstring(results[kind]._repr_html_())
    assert text == repr(results[kind]) and not re.search(r"\.\d{4}|\x1b", text)
    assert {tag.tag for tag in page.iter()} == {
        "div",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert " ".join(page.itertext()).split() == text.split()
    assert NAMES[0] in text and set(folded.split()) == set(text.split())
    assert max(map(len, folded.splitlines())) <= 100


@pytest.mark.parametrize("kind", ["arena", "exam", "selfplay"])
def test_a_result_goes_into_json_and_csv_with_its_names_as_text(results, kind, tmp_path):
    data = results[kind].to_dict()
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    results[kind].to_csv(tmp_path / "result.csv")
    first, *_ = csv.DictReader(io.StringIO((tmp_path / "result.csv").read_text()))
    assert first["name"] == f"'{NAMES[0]}"


def test_the_arenas_matrix_has_names_and_its_csv_has_exact_numbers(results, tmp_path):
    result = results["arena"]
    header, first, *_ = str(result).split("\n\n")[-1].splitlines()
    assert header.startswith("outscores") and NAMES[1] in header
    assert first.split() == [NAMES[0], *(f"{rate:.1%}" for rate in result.matrix[0, 1:])]
    result.to_csv(tmp_path / "result.csv")
    rows = csv.DictReader(io.StringIO((tmp_path / "result.csv").read_text()))
    assert [float(row["margin_low"]) for row in rows] == [
        r.margin_interval[0] for r in result.ratings
    ]


@pytest.mark.parametrize(
    ("is_terminal", "progress", "shows"),
    [(True, None, True), (False, None, False), (True, False, False)],
)
def test_a_bar_shows_where_a_person_waits(monkeypatch, is_terminal, progress, shows):
    monkeypatch.setattr("sackson_envs.base.progress._PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    stream.isatty = lambda: is_terminal
    se.arena("thrust", ["greedy", "random"], 5, progress=progress)
    se.selfplay("thrust", games=7, progress=progress)
    se.exam("random", progress=progress)
    assert [total in stream.getvalue() for total in ("0/6", "0/7", "0/1020")] == [shows] * 3
    with pytest.raises(se.InvalidOptionError, match="progress must be"):
        se.selfplay("thrust", progress="yes")
