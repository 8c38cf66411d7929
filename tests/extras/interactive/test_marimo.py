"""The pictures and the board in marimo's editor, on loopback."""

from helpers import DATA
from playwright.sync_api import expect

NOTEBOOK = f"""
import marimo

app = marimo.App(width="medium")

@app.cell
def _():
    import gymnasium
    import sackson_envs as se
    gymnasium.make("sackson/Thrust-v0")

@app.cell
def _():
    env = gymnasium.make("sackson/Thrust-v0")
    env.reset(seed=0)
    env

@app.cell
def _():
    se.Record.load({str(DATA / "record-format-1.json")!r})

@app.cell
def _():
    se.play("thrust", seed=0, seat=1, pause=0)

@app.cell
def _():
    from sackson_envs.train.curve import plot_curve
    plot_curve({{"sampled": [(0, 0.5, 0.1), (9, 0.9, 0.6)]}}, "PPO", 2, None)
"""


def test_environments_and_records_show_themselves(marimo):
    outputs = marimo.locator(".output-area")
    expect(outputs.first).to_contain_text("Call reset() first")
    expect(outputs.nth(1).locator("img")).to_be_in_viewport(ratio=0.99)
    expect(marimo.frame_locator(".sackson-replay").locator("#caption")).to_contain_text("Start of")
    expect(outputs.nth(2).locator("iframe")).to_be_in_viewport(ratio=0.99)
    expect(outputs.nth(2).locator("img")).to_be_hidden()


def test_a_curve_without_a_path_is_shown(marimo):
    expect(marimo.locator(".marimo-cell").last.locator("img[src^='data:image']")).to_be_visible()


def test_the_board_can_be_played(marimo):
    board = marimo.locator(".sackson-board")
    expect(board).to_be_in_viewport(ratio=0.99)
    board.get_by_role("button", name="Hint").click()
    expect(board.get_by_role("status")).to_contain_text("Hint: ")
    board.locator("circle[role=button]").last.click()
    expect(board.get_by_role("button", name="Undo")).to_be_enabled()
    expect(board.locator("ol")).to_have_css("list-style-type", "decimal")
