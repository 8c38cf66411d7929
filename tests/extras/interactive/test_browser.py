"""The clickable board and the replay, in a headless browser against JupyterLab on loopback."""

import nbformat
import pytest
from helpers import DATA, vectors
from nbconvert import HTMLExporter
from playwright.sync_api import expect

import sackson_envs as se
from sackson_envs.jit.notice import MESSAGE

NAMES = ["<script>alert(1)</script>", "a & b"]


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
    own_dice = states[1].to_dict()["dice"][states[0].player]
    assert "".join(turn.locator("text").all_text_contents()) == own_dice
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


def test_every_turn_since_the_persons_last_is_shown_with_its_captures(lab):
    lab.play("'hex_thrust'", "'greedy', seed=1")
    for move in ("n4L", "o3L", "j4L", "i5L"):
        before = lab.record().final()
        (after := before.copy()).apply(move)
        lab.click(move[:-1], landing(before, after))
    news = lab.turns.locator("[aria-pressed=true]").all_text_contents()
    assert len(news) == 5 and any("Takes h6 from You" in turn for turn in news)
    gains = [text for text in lab.texts() if text.startswith("+")]
    assert len(gains) == sum(turn.count(" from ") for turn in news) > 0

    now, moves = lab.texts(), lab.record().moves
    lab.click(lab.turns.first.text_content())
    expect(lab.status).to_have_text("This is the board after turn 1 of 24.")
    assert "n4L" in lab.texts() and not lab.board.locator("circle[role=button]").count()
    lab.click("Back to the game")
    assert (lab.texts(), lab.record().moves) == (now, moves)


def test_all_three_opponents_turns_are_shown_in_passage(lab):
    lab.play("se.game('passage', players=4)", "seed=1")
    lab.click("d4")
    expect(lab.turns).to_have_count(4)
    expect(lab.turns.locator("[aria-pressed=true]")).to_have_count(3)


@pytest.mark.parametrize(
    ("name", "phases", "said"),
    [
        ("passage", ["master", "master"], "No passage is open from your Master"),
        ("passage", ["place", "master"], "to leave it where it is, or click one of your pegs"),
        ("thrust", ["move", "switch"], "Click the piece to swap with"),
    ],
)
def test_a_prompt_explains_the_choice(lab, name, phases, said):
    states, _ = first_position_with(name, phases)
    lab.play(f"se.load_state({states[1].to_dict()})", "'human'")
    expect(lab.status).to_contain_text(said)


def test_prompts_say_why_a_switch_is_on_offer_and_what_advance_does(lab):
    states, _ = first_position_with("thrust", ["move", "switch"])
    lab.play(f"se.load_state({states[0].to_dict()})", "'human'")
    expect(lab.status).to_contain_text("None of your pieces can thrust")
    lab.play(f"se.load_state({step_that_shows('advance', 'thrust')['position']})", "'human'")
    expect(lab.status).to_contain_text("all your pieces go one step straight forward")


def test_the_buttons_for_the_rules_the_record_its_replay_and_a_new_game(lab, downloads):
    lab.play("'passage'", "seed=0")
    lab.click("d4", "Rules")
    expect(lab.board.locator("pre")).to_have_text(se.game("passage").rules.prose)
    played = lab.record().to_dict()
    lab.click("Save record")
    for _ in range(600):  # Firefox gives Playwright no word of this download.
        if saved := [f for f in downloads.glob("*") if f.suffix in ("", ".json") and f.read_text()]:
            break
        lab.page.wait_for_timeout(100)
    assert se.Record.load(*saved).to_dict() == played
    lab.click("Replay")
    expect(lab.board.frame_locator("iframe").locator("#caption")).to_contain_text("Start of")
    lab.click("Replay", "New game")
    assert not lab.record().moves and lab.record().to_dict()["start"] != played["start"]
    lab.click("Undo")
    assert lab.record().to_dict() == played


def test_a_hint_outlasts_a_click_on_its_piece_and_marks_its_button(lab):
    lab.play("'thrust'", "seed=1")
    lab.click("Hint")
    hint = lab.status.text_content()
    lab.click(hint.removeprefix("Hint: ")[:-1])
    expect(lab.status).to_have_text(hint)

    states, _ = first_position_with("passage", ["dice"], variant="skill")
    lab.play(f"se.load_state({states[0].to_dict()})", "'human'")
    lab.click("Hint")
    marked = lab.board.locator(".sackson-moves [aria-pressed=true]")
    expect(marked).to_have_attribute("aria-label", lab.status.text_content().removeprefix("Hint: "))


def test_the_switches_show_a_policys_chances_and_the_analysis(lab):
    state = se.game("thrust").new(1)
    actions, analysis = state.legal_actions(), se.analyse(state, seed=0)
    lab.play("'thrust'", "seed=1, policy=lambda planes, masks: 0.0 * masks")
    assert lab.texts().count(f"{1 / len(actions):.0%}") == len(actions)
    lab.click("Analysis")
    values = [text for text in lab.texts() if text[0] in "+-−"]
    assert len(values) == len(actions) and "BEST LINE" in lab.texts()
    assert all(f">{value}<" in analysis.draw().svg() for value in values)
    lab.click("Analysis")
    assert "BEST LINE" not in lab.texts()


SLOW_BOT = """
import contextlib, os, time
from sackson_envs.jit.notice import NOTICE

def slow(planes, masks):
    with {}:
        while not os.path.exists("seen"):
            time.sleep(0.05)
    os.remove("seen")
    return [65]
"""


@pytest.mark.parametrize(
    ("work", "said"),
    [("contextlib.nullcontext()", "slow is thinking..."), ("NOTICE.compiling()", MESSAGE)],
    ids=["thinking", "compiling"],
)
def test_the_board_says_what_it_waits_for(lab, work, said):
    lab.run(SLOW_BOT.format(work))
    lab.play("'passage'", "slow")
    lab.button("d4").click()
    expect(lab.status).to_have_text(said)
    (lab.folder / "seen").touch()
    expect(lab.turns).to_have_count(2)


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
    frame.get_by_role("button", name="Next move").click()
    expect(caption).to_have_text(f"Move 1 of {total}, {NAMES[0]}: {record.moves[0]}")
    shows(1)
    slider.click()  # In its middle.
    shows(total // 2)
    slider.press("ArrowRight")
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
        "env = gymnasium.make('sackson/Passage-v2'); env.reset(); env",
        "env = se.thrust_v0.env(render_mode='human'); env.reset()\n"
        "env.step(env.position.legal_actions()[0]); env.render()",
    ],
    ids=["state", "pettingzoo", "gymnasium", "human"],
)
def test_a_cell_shows_one_picture(lab, code):
    lab.run(code)
    expect(lab.output.locator("img")).to_have_count(1)
    assert lab.output.locator(".jp-OutputArea-child", has_not_text=MESSAGE).count() == 1


def test_a_wide_picture_shrinks_to_the_notebook(lab):
    lab.run("se.game('hex_thrust').deal(4)")
    picture = lab.output.locator("img")
    expect(picture).to_have_js_property("complete", True)
    box, room = picture.bounding_box(), lab.output.bounding_box()
    assert box["x"] + box["width"] <= room["x"] + room["width"]
    assert picture.evaluate("image => image.naturalWidth") > box["width"] > 600


@pytest.mark.parametrize("name", ["hex_thrust", "passage"])
@pytest.mark.parametrize(("width", "height"), [(1280, 800), (390, 700)])
def test_an_exported_page_is_legible_with_its_controls_in_the_window(
    browser, tmp_path, name, width, height
):
    (state := se.game(name).new(0)).apply(state.legal_actions()[0])
    se.Record.of(state).export(tmp_path / "game.html")
    page = browser.new_page(viewport={"width": width, "height": height})
    page.goto((tmp_path / "game.html").as_uri())
    for control in page.locator("button, input, #caption").all():
        box = control.bounding_box()
        assert box["x"] + box["width"] <= width and box["y"] + box["height"] <= height
    assert all(button.bounding_box()["height"] >= 36 for button in page.locator("button").all())
    assert page.locator("#standing").is_visible() == (width == 390)
    assert page.evaluate("document.querySelector('svg').getScreenCTM().a") > 0.5


def test_a_reload_keeps_the_board_and_a_restart_is_reported_and_leaves_a_picture(lab):
    def reload():
        lab.page.evaluate("() => jupyterapp.shell.currentWidget.context.save()")
        lab.page.reload()
        lab.await_kernel()

    lab.play("'passage'", "seed=0")
    lab.click("d4")
    still = lab.output.locator("img")
    expect(still).to_be_hidden()
    reload()
    expect(lab.turns.or_(still.filter(visible=True)).first).to_be_visible()

    lab.play("'passage'", "seed=0")
    lab.page.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(lab.status).to_contain_text("Disconnected")
    reload()
    expect(still).to_be_visible()
