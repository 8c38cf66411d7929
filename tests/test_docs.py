"""The code in the docs and the examples runs, and their tables and links match the project."""

import inspect
import re
import runpy

import pytest
from helpers import ROOT, every_game, installed, pages, run_page, run_script

import sackson_envs as se
from sackson_envs.base import limits

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", pages(), ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path):
    run_page(page, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "printed"),
    [
        ("pettingzoo_loop", "Game over"),
        ("one_seat", "reward"),
        ("vector_env", "% won"),
        ("batch_selfplay", "wins of greedy"),
        ("search_position", "scores: ["),
        ("numba_search", "against mcts:100"),
        ("own_game", "Passed API test"),
        ("lookahead", "against random"),
    ],
)
def test_an_example_runs(example, printed, tmp_path):
    assert printed in run_script((ROOT / "examples" / f"{example}.py").read_text("utf-8"), tmp_path)


@pytest.mark.slow
def test_a_page_gets_nothing_from_the_checkout(tmp_path):
    shown = "*os.listdir(), sackson_envs.__file__, *sys.path"
    code = f"import os, sys, sackson_envs; print({shown}, sep=os.linesep)"
    package, *path = run_script(code, tmp_path).splitlines()
    assert package.startswith(installed()["PYTHONPATH"]) and str(ROOT) not in path


@pytest.mark.parametrize(
    ("page", "game"),
    [
        ("thrust.md", se.game("thrust")),
        ("passage.md", se.game("passage", board="triangle", variant="skill")),
    ],
)
def test_the_table_of_planes_lists_them_in_order(page, game):
    section = text(page).partition("## Observation")[2].partition("\n## ")[0]
    cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.M))
    pattern = "".join(
        f"{name} " if name else r"(\w+ )*" for name in re.findall(r"`(\w+)`|…", cells)
    )
    assert re.fullmatch(pattern, " ".join(game.plane_names) + " ")


def test_the_tables_of_scores_are_those_of_the_reference_results():
    script = runpy.run_path(str(ROOT / "benchmarks" / "baselines.py"))
    for table in script["tables"](script["RESULTS"]):
        assert f"\n{table}\n\n" in text("strength.md")


@every_game
def test_the_reference_results_come_with_the_package(name):
    first, rows = se.baselines(name, suite=1), se.baselines(name).to_dict()["rows"]
    assert {row["suite"] for row in first.rows} == {1, None}
    for shown, learner in ((str(first), "ppo-facts"), (str(se.baselines(name)), "ppo-raw")):
        assert shown.index(learner) < shown.index("with search") < shown.index("\nexpert")
    assert {row["steps"] for row in rows if row["player"] == "ppo-facts"} >= {60_000, 3_000_000}
    for other in (se.game("passage", players=3), se.game("thrust", range="ahead")):
        with pytest.raises(se.InvalidOptionError, match="Only the default games"):
            se.baselines(other)


def test_every_limit_is_stated():
    stated = text("limits.md")
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            written = f"{value >> 20} MiB" if name.endswith("BYTES") else f"{value:,}"
            assert f"| {written} |" in stated, name


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    content = page.read_text(encoding="utf-8")
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', content):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_readme_lists_every_page():
    readme = DOCS[0].read_text(encoding="utf-8")
    assert [page.name for page in DOCS[1:] if f"(docs/{page.name})" not in readme] == []


def public_functions():
    """With the methods of the public classes, but for those that only the package uses."""
    modules = [se.thrust_v0, se.hex_thrust_v0, se.passage_v0, se.passage_v1, se.passage_v2]
    found = [getattr(se, name) for name in se.__all__]
    found += [maker for module in modules for maker in (module.env, module.parallel_env)]
    for kind in filter(inspect.isclass, found.copy()):
        found += [getattr(kind, name) for name in vars(kind) if not name.startswith("_")]
    found = [each for each in found if inspect.isfunction(each) or inspect.ismethod(each)]
    return [f for f in found if "package's own use" not in str(inspect.getdoc(f))]


def test_every_public_function_documents_its_arguments():
    lacking = [
        f"{function.__qualname__}({name})"
        for function in public_functions()
        for name in inspect.signature(function).parameters
        if name != "self" and f"{name}:" not in (function.__doc__ or "")
    ]
    assert lacking == []


def test_dir_and_the_reference_list_every_public_name():
    assert set(se.__all__) <= set(dir(se))
    listed = re.findall(r"^::: sackson_envs\.(\w+)", text("reference.md"), re.M)
    assert set(se.__all__) - set(listed) == {"__version__", "games"}
