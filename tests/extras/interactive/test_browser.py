"""The clickable board and the replay, in headless Chromium against JupyterLab on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from helpers import DATA, vectors
from nbconvert import HTMLExporter
from playwright.sync_api import expect, sync_playwright

import sackson_envs as se
from sackson_envs.jit.notice import MESSAGE

PATIENCE = 180  # Seconds. With an empty cache the kernel compiles three games and the search.
NAMES = ["<script>alert(1)</script>", "a & b"]
expect.set_options(timeout=PATIENCE * 1000)


def step_that_shows(rule, game, then=None):
    return next(
        step
        for step in vectors("steps")
        if (step["shows"], step["position"]["game"]) == (rule, game)
        and then in (None, step["after"]["phase"])
    )


def first_position_with(name, wanted, **options):
    """A position of random play, from which the next moves fit `wanted`, and those moves."""
    for seed in range(100):
        state, bot = se.game(name, **options).new(seed), se.bot("random", seed)
        while not state.over:
            state.apply(bot.act(state))
        record = se.Record.of(state)
        states = record.states()
        phases = [each.to_dict()["phase"] for each in states]
        for i in range(len(phases)):
            moves = record.moves[i : i + len(wanted) - 1]
            if phases[i : i + len(wanted)] == wanted and "stop" not in moves:
                return states[i : i + len(wanted)], moves
    raise AssertionError(f"Random play never went through {wanted}.")


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The address of a JupyterLab with its own settings, and the folder that it serves."""
    home, token = tmp_path_factory.mktemp("jupyter"), secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    settings = os.environ | {name: str(home / name) for name in folders} | {"JUPYTER_TOKEN": token}
    nbformat.write(
        nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell()],
            metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        ),
        home / "test.ipynb",
    )
    flags = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        *("--expose-app-in-browser", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.news_url=None",
    ]
    with open(home / "log", "w") as log:
        command = [sys.executable, "-m", "jupyterlab", *flags]
        process = subprocess.Popen(command, cwd=home, env=settings, stdout=log, stderr=log)
    try:
        deadline = time.time() + PATIENCE
        while "is running at" not in (home / "log").read_text():
            assert process.poll() is None and time.time() < deadline, (home / "log").read_text()
            time.sleep(0.1)
        [info] = (home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        port = json.loads(info.read_text())["port"]
        yield f"http://127.0.0.1:{port}/doc/tree/test.ipynb?token={token}", home
    finally:
        process.terminate()
        process.wait()


class Lab:
    """An open notebook. Its first cell holds what is under test."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.output = page.locator(".jp-Notebook .jp-OutputArea").first
        self.board = self.output.locator(".sackson-board")
        self.status = self.board.get_by_role("status")

    def run(self, code):
        self.page.evaluate(
            """async (code) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = 0;
                notebook.model.cells.get(0).sharedModel.setSource(code);
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            f"import gymnasium, sackson_envs as se\n{code}",
        )

    def play(self, start, arguments):
        self.run(f"board = se.play({start}, {arguments}, pause=0)\nboard")
        expect(self.board).to_be_visible()

    def click(self, *names):
        """Click spots or buttons in turn, and wait for the answer to each."""
        for name in names:
            serial = self.board.get_attribute("data-serial")
            self.board.get_by_role("button", name=name, exact=True).click()
            expect(self.board).not_to_have_attribute("data-serial", serial)
            expect(self.board).to_have_attribute("data-busy", "false")

    def record(self):
        """The board's record, as the kernel has it."""
        self.page.evaluate(
            """() => jupyterapp.shell.currentWidget.sessionContext.session.kernel
                .requestExecute({ code: "board.record.save('game.json')" }).done"""
        )
        return se.Record.load(self.folder / "game.json")


@pytest.fixture(scope="module")
def lab(browser, server):
    address, folder = server
    page = browser.new_page(viewport={"width": 1400, "height": 1300})
    page.set_default_timeout(PATIENCE * 1000)
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    page.goto(address)
    page.wait_for_function(
        """() => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel
            ?.connectionStatus === "connected" """
    )
    yield Lab(page, folder)
    assert not dialogs, "A name ran as a script."


def landing(before, after):
    """The cell on which the mover's piece arrived, from where it did not stand."""
    old, new = before.to_dict()["pieces"], after.to_dict()["pieces"]
    mover = str(before.player)
    [cell] = [c for c in new if new[c][0] == mover and old.get(c, "-")[0] != mover]
    return cell


@pytest.mark.parametrize("name", ["thrust", "hex_thrust"])
def test_clicking_a_thrust_and_its_chain(lab, name):
    states, moves = first_position_with(name, ["move", "chain", "move"])
    lab.play(f"se.load_state({states[0].to_dict()})", "'human'")
    lab.click(moves[0][:-1])
    expect(lab.status).to_contain_text(f"Click where {moves[0][:-1]} is to land")
    lab.click(landing(*states[:2]))
    expect(lab.board.get_by_role("button", name="stop")).to_be_visible()
    lab.click(landing(*states[1:]))
    assert lab.record().final().to_dict() == states[2].to_dict()
    lab.click("Undo", "stop")
    assert lab.record().moves[1:] == ("stop",)


@pytest.mark.parametrize("name", ["thrust", "hex_thrust"])
def test_clicking_a_switch_and_its_thrust(lab, name):
    states, moves = first_position_with(name, ["move", "switch", "move"])
    lab.play(f"se.load_state({states[0].to_dict()})", "'human'")
    lab.click(moves[0].split()[1], moves[1][:-1], landing(*states[1:]))
    assert lab.record().final().to_dict() == states[2].to_dict()


def test_clicking_an_advance_brings_five_bots_replies(lab):
    step = step_that_shows("advance", "hex_thrust", then="move")
    lab.play(f"se.load_state({step['position']})", "'greedy', seed=0")
    lab.click("advance")
    record = lab.record()
    assert record.states()[1].to_dict() == step["after"]
    assert len(record.moves) >= 6 and record.final().player == step["position"]["player"]


@pytest.mark.parametrize("board", ["square", "triangle"])
def test_clicking_a_turn_of_the_dice_a_peg_and_the_master(lab, board):
    wanted = ["dice", "place", "place", "master", "dice"]
    states, moves = first_position_with("passage", wanted, variant="skill", board=board)
    lab.play(f"se.load_state({states[0].to_dict()})", "'human'")
    turn = lab.board.get_by_role("button", name=moves[0])
    assert "".join(turn.locator("text").all_text_contents()) == states[1].to_dict()["dice"]
    lab.click(moves[0], *(move.split()[1] for move in moves[1:]))
    assert lab.record().final().to_dict() == states[-1].to_dict()


def test_playing_passage_against_a_policy_with_names_that_stay_text(lab):
    lab.play("'passage'", f"lambda planes, masks: masks.argmax(axis=1), seed=0, names={NAMES}")
    lab.click("d4")
    assert lab.record().moves == ("master d4", "master b1")
    assert set(NAMES) <= set(lab.board.locator("text").all_text_contents())


def test_a_hint_can_be_followed_with_the_keyboard(lab):
    lab.play("'thrust'", "seed=1")
    lab.click("Hint")
    hint = lab.status.text_content().removeprefix("Hint: ")
    start = se.game("thrust").new(1)
    after = start.copy()
    after.apply(hint)
    lab.board.get_by_role("button", name=landing(start, after), exact=True).press("Enter")
    expect(lab.board.get_by_role("button", name="Undo")).to_be_visible()
    assert lab.record().states()[1].to_dict() == after.to_dict()


def test_a_policy_that_fails_is_reported_on_the_board_and_the_game_is_kept(lab):
    lab.play("'passage'", "lambda planes, masks, answers=iter([[0], [65]]): next(answers), seed=0")
    lab.click("d4")
    expect(lab.status).to_contain_text("The bot <lambda> is at fault")
    assert lab.record().moves == ("master d4",)
    lab.click("Ask the bot again")
    assert lab.record().moves == ("master d4", "master b1")


def check_replay(frame, record):
    """Move the slider with the keyboard and the mouse, then let it play to the end."""
    slider, caption, picture = (frame.locator(each) for each in ("#slider", "#caption", "svg"))
    states, total = record.states(), len(record.moves)

    def shows(index):
        expected = states[index].draw(names=record.names).svg()
        expect(slider).to_have_value(str(index))
        drawn = picture.locator("text").all_text_contents()
        assert len(drawn) == expected.count("<text") and set(NAMES) <= set(drawn)
        assert picture.locator("circle").count() == expected.count("<circle")
        assert index == 0 or record.moves[index - 1] in " ".join(drawn)

    expect(caption).to_have_text(f"Start of PASSAGE: {', '.join(NAMES)}")
    shows(0)
    slider.press("ArrowRight")
    expect(caption).to_have_text(f"Move 1 of {total}, {NAMES[0]}: {record.moves[0]}")
    shows(1)
    slider.click()  # In its middle.
    shows(total // 2)
    frame.get_by_role("button", name="Next move").click()
    shows(total // 2 + 1)
    frame.get_by_role("button", name="Play").click()
    expect(caption).to_contain_text(f"Winner: {NAMES[0]}")
    shows(total)
    expect(frame.get_by_role("button", name="Play")).to_be_visible()


@pytest.fixture(scope="module")
def record():
    return se.Record.of(se.Record.load(DATA / "record-format-1.json").final(), NAMES)


def test_the_replays_slider_in_a_notebook_and_in_its_export(lab, browser, record, tmp_path):
    lab.run(f"se.Record.from_dict({record.to_dict()})")
    check_replay(lab.output.frame_locator("iframe"), record)

    saved = lab.page.evaluate("() => jupyterapp.shell.currentWidget.model.toString()")
    html, _ = HTMLExporter().from_notebook_node(nbformat.reads(saved, 4))
    (tmp_path / "export.html").write_text(html, "utf-8")
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "export.html").as_uri())
    check_replay(page.frame_locator("iframe"), record)


def test_the_replays_slider_in_a_page_of_its_own(browser, record, tmp_path):
    record.export(tmp_path / "game.html")
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "game.html").as_uri())
    assert page.title() == f"PASSAGE: {', '.join(NAMES)}"
    check_replay(page, record)


@pytest.mark.parametrize(
    "code",
    [
        "se.game('thrust').new()",
        "env = se.hex_thrust_v0.env(); env.reset(); env",
        "env = gymnasium.make('sackson/Passage-v1'); env.reset(); env",
        "env = se.thrust_v0.env(render_mode='human'); env.reset()\n"
        "env.step(env.position.legal_actions()[0]); env.render()",
    ],
    ids=["state", "pettingzoo", "gymnasium", "human"],
)
def test_a_cell_shows_one_picture(lab, code):
    lab.run(code)
    expect(lab.output.locator(".jp-RenderedSVG img")).to_have_count(1)
    assert lab.output.locator(".jp-OutputArea-child", has_not_text=MESSAGE).count() == 1
