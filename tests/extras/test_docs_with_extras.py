import pytest
from helpers import pages, run_page


@pytest.mark.parametrize("page", pages("extras"), ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path):
    run_page(page, tmp_path)
