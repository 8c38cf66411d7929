"""The progress bar and the notice of compiling, in JupyterLab and in marimo."""

import textwrap

from playwright.sync_api import expect

from sackson_envs.jit.notice import MESSAGE

# It works until the file "seen" appears.
COUNTING = """
import os, time
from sackson_envs.base.progress import reporting

with reporting(None, "Counting", 10**5) as report:
    while not os.path.exists("seen"):
        report(1), time.sleep(0.02)
os.remove("seen")
print("Counted")
"""
NOTEBOOK = f"""
import marimo

app = marimo.App()

@app.cell
def _():
    from sackson_envs.jit.notice import NOTICE
    import time as clock

    for _ in range(2):
        with NOTICE.compiling():
            clock.sleep(1.1)

@app.cell
def _():{textwrap.indent(COUNTING, "    ")}
"""


def test_a_bar_in_jupyterlab_leaves_nothing_behind(lab):
    lab.run("print('Counted')")
    expect(lab.output).to_have_text("Counted")
    height = lab.output.bounding_box()["height"]
    lab.run(COUNTING, waits=False)
    expect(lab.output).to_contain_text("Counting:")
    (lab.folder / "seen").touch()
    expect(lab.output).to_have_text("Counted")
    assert lab.output.bounding_box()["height"] == height
    assert [output.get("name") for output in lab.save().cells[0].outputs].count("stderr") == 0


def test_marimo_shows_the_notice_and_a_bar(marimo, tmp_path_factory):
    expect(marimo.locator(".marimo-cell").first).to_contain_text(MESSAGE)
    expect(marimo.get_by_role("progressbar")).to_be_visible()
    for home in tmp_path_factory.getbasetemp().glob("marimo[0-9]*"):
        (home / "seen").touch()
    expect(marimo.locator(".console-output-area").last).to_contain_text("Counted")
    expect(marimo.get_by_role("progressbar")).to_have_count(0)
