import re

import pytest
from helpers import ROOT, pages, run_page

QUICK_START = ROOT / "docs" / "index.md"
SECTIONS = re.split(r"^## ", QUICK_START.read_text(encoding="utf-8"), flags=re.M)[1:]


@pytest.mark.parametrize(
    "page", [page for page in pages("extras") if page != QUICK_START], ids=lambda page: page.name
)
def test_the_code_on_a_page_runs(page, tmp_path):
    run_page(page, tmp_path)


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.partition("\n")[0])
def test_each_section_of_the_quick_start_runs_alone(section, tmp_path):
    (page := tmp_path / "section.md").write_text(section, encoding="utf-8")
    printed = run_page(page, tmp_path)
    assert not re.search(r"\.\d{6}", printed), "A figure is printed without rounding."
