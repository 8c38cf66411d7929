"""The manual as a site, in a browser."""

import re
import subprocess
import sys

import pytest
from helpers import ROOT
from playwright.sync_api import expect

import sackson_envs as se

HOME = "http://127.0.0.1/"


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.route("**", lambda r: r.fulfill(path=folder / r.request.url.removeprefix(HOME)))
    yield context.new_page()
    context.close()


def test_a_search_for_a_name_as_the_manual_writes_it_finds_its_entry_first(site):
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    names = set(re.findall(r"\bse\.(\w+)", manual)) & set(se.__all__) - {"games", "__version__"}
    assert {"evaluate", "arena"} <= names
    site.goto(f"{HOME}index.html")
    box, first = (
        site.locator("[name=query]"),
        site.locator(".md-search-result__link[href*='#']").first,
    )
    box.click()
    for query in ["Game.batch", "sackson_envs.exam", *(f"se.{name}" for name in sorted(names))]:
        box.fill(query)
        box.press("End")
        name = re.sub(r"^(se|sackson_envs)\.", "", query)
        # The search ignores case, so se.game and se.Game come together.
        expect(first).to_have_attribute(
            "href", re.compile(f"#sackson_envs.{name}$", re.I), timeout=30_000
        )


def test_signatures_show_their_defaults_and_do_not_scroll(site):
    for page in ("reference.html", "reference-extras.html"):
        site.goto(HOME + page)
        signatures = site.locator(".doc-signature code")
        excess = signatures.evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")
        assert max(excess) <= 1
    assert "\n    seed=0,\n" in signatures.first.inner_text()
    assert "setting(" not in site.locator("article").inner_text()


@pytest.mark.parametrize(
    ("page", "least"), [("performance.html", 1), ("repository/examples/tour.ipynb.html", 10)]
)
def test_the_chart_and_the_tours_outputs_show(site, page, least):
    site.goto(HOME + page)
    widths = site.locator("article img").evaluate_all("all => all.map(e => e.naturalWidth)")
    assert len(widths) >= least and all(widths)
    for frame in site.locator("article iframe").all():
        expect(frame.content_frame.locator("#caption")).to_contain_text("Start of")
