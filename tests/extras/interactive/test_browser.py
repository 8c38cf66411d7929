"""The clickable board and the replay, in a headless browser against JupyterLab on loopback."""

import base64
import json
import os
import re
from itertools import groupby

import nbformat
import pytest
from helpers import DATA, ROOT, legal, vectors
from nbconvert import HTMLExporter
from playwright.sync_api import expect

import sackson_envs as se
from sackson_envs.cli.main import main
from sackson_envs.jit.notice import MESSAGE
from sackson_envs.render.palette import LAST_MOVE, LEGAL
from sackson_envs.render.tokens import tint

NAMES = ["<script>alert(1)</script>", "a & b"]
EVEN = "lambda planes, masks: 0.0 * masks"
ENDGAME = max(vectors("endgames"), key=lambda line: line["nodes"])["position"]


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
    picked, other = moves[0].split()[1], moves[1][:-1]
    lab.click(picked, other)
    expect(lab.status).to_contain_text(f"The piece from {picked} thrusts from {other}. Click where")
    lab.click(landing(*states[1:]))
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
    expect(lab.board.get_by_role("button", name="Undo")).to_be_enabled()
    assert lab.record().states()[1].to_dict() == after.to_dict()


def test_a_policy_that_fails_is_reported_on_the_board_and_the_game_is_kept(lab):
    lab.play("'passage'", "lambda planes, masks, answers=iter([[0], [65]]): next(answers), seed=0")
    lab.click("d4")
    expect(lab.status).to_contain_text("The bot <lambda> is at fault")
    assert lab.record().moves == ("master d4",)
    lab.click("Ask the bot again")
    assert lab.record().moves == ("master d4", "master b1")


def test_an_opponent_that_fails_on_the_first_move_leaves_a_board_and_the_overlay_on(lab):
    opponent = "lambda planes, masks, answers=iter([0, 0, 1]): [65 // next(answers)]"
    lab.play("'passage'", f"{opponent}, seat=1, seed=0, policy={EVEN}")
    expect(lab.status).to_contain_text("ZeroDivisionError")
    lab.click("Ask the bot again")
    expect(lab.status).to_contain_text("ZeroDivisionError")
    lab.click("Ask the bot again")
    assert lab.record().moves == ("master b1",) and lab.lit() == ["Policy"]


def test_passages_list_gives_the_dice_and_says_whether_the_master_moved(lab):
    state = se.game("passage", variant="skill").new(0)
    for move in ("master d4", "master f6"):
        state.apply(move)
    told = []
    while not {"stays", "moves"} <= {words.split()[1] for _, words in told}:
        mover, old = state.player, state.to_dict()["masters"][state.player]
        while state.player == mover:
            state.apply(state.legal_actions()[-1 if state.to_dict()["phase"] == "dice" else 0])
        after = state.to_dict()
        master = "stays" if after["masters"][mover] == old else f"moves from {old}"
        told.append((f"dice {after['dice'][mover]}", f"Master {master}"))
    lab.review(se.Record.of(state))
    listed = lab.turns.locator("button:first-child").all_text_contents()
    assert listed[:2] == ["Player 0: master d4", "Player 1: master f6"]
    assert [re.search(r": (dice \w+).*?\. ([^.]*)", turn).groups() for turn in listed[2:]] == told

    lab.click(3)
    buttons = lab.board.locator(".sackson-moves button").all()
    faces = {"".join(button.locator("text").all_text_contents()) for button in buttons}
    named = re.findall(r"dice (\w+)", lab.status.text_content() + shown_turn(lab))
    lab.board.scroll_into_view_if_needed()
    expect(buttons[-1]).to_be_in_viewport()
    assert "beats dice" in lab.board.text_content() and named and set(named) <= faces
    assert not re.search(r"turn [012]{3}\b", lab.board.text_content())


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
    lab.click(1)
    expect(lab.status).to_have_text("This is the board after turn 1 of 24.")
    assert "n4L" in lab.texts() and not lab.board.locator("circle[role=button]").count()
    assert lab.button("Undo").is_disabled()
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
    lab.play("'passage'", f"seed=0, policy={EVEN}")
    lab.click("d4", "Rules")
    assert lab.lit() == ["Policy", "Rules"] and "YOUR POLICY" in lab.texts()
    expect(lab.board.locator("pre")).to_have_text(se.game("passage").rules.prose)
    expect(lab.board.locator("pre")).to_be_in_viewport(ratio=0.9)
    played = lab.record().to_dict()
    lab.click("Save record")
    for _ in range(600):  # Firefox gives Playwright no word of this download.
        if saved := [f for f in downloads.glob("*") if f.suffix in ("", ".json") and f.read_text()]:
            break
        lab.page.wait_for_timeout(100)
    assert se.Record.load(*saved).to_dict() == played
    lab.click("Replay")
    expect(lab.board.frame_locator("iframe").locator("#caption")).to_contain_text("Start of")
    lab.board.locator("iframe").scroll_into_view_if_needed()
    expect(lab.board.frame_locator("iframe").locator("#caption")).to_be_in_viewport()
    lab.click("Hint")
    assert lab.status.text_content().startswith("Hint: ") and "PASSAGE" in lab.texts()
    lab.click("Replay", 1)
    assert lab.status.text_content().startswith("Turn 1 of 2") and "Replay" not in lab.lit()
    lab.click("New game")
    assert not lab.record().moves and lab.record().to_dict()["start"] != played["start"]
    lab.click("Undo")
    assert lab.record().to_dict() == played


@pytest.mark.parametrize("width", [1280, 700])
def test_the_buttons_stay_in_their_places(lab, width):
    def places():
        return lab.board.evaluate(
            """(board) => [...board.querySelectorAll(".sackson-tools button")].map((button) => {
                const [b, all] = [button, board].map((each) => each.getBoundingClientRect());
                return [button.ariaLabel, Math.round(b.x - all.x), Math.round(b.y - all.y)];
            })"""
        )

    states, moves = first_position_with("thrust", ["move", "chain", "move"])
    lab.page.set_viewport_size({"width": width, "height": 720})
    lab.play(f"se.load_state({states[0].to_dict()})", "'human'")
    first = places()
    for name in (moves[0][:-1], landing(*states[:2]), "Replay", 1, "Back to the game", "Undo"):
        lab.click(name)
        assert places() == first, name
    assert lab.button("Undo").is_disabled()
    lab.page.set_viewport_size({"width": 1280, "height": 720})


def test_a_board_whose_first_view_comes_late_can_be_played(lab):
    lab.run("board = se.play('passage', seed=0, pause=0)\nview, board.view = board.view, {}\nboard")
    expect(lab.board).to_have_attribute("data-connected", "true")
    lab.execute("board.view = view")
    expect(lab.status).to_contain_text("Master")
    lab.click("d4")
    assert lab.record().moves[0] == "master d4"


def test_a_hint_outlasts_a_click_on_its_piece_and_marks_its_button(lab):
    lab.play("'thrust'", "seed=1")
    lab.click("Hint")
    hint = lab.status.text_content()
    lab.click(hint.removeprefix("Hint: ")[:-1])
    expect(lab.status).to_have_text(hint)
    listed = lab.texts()[lab.texts().index("LEGAL MOVES") + 1 :]
    assert sorted(", ".join(listed).split(", ")) == legal(se.game("thrust").new(1))

    states, _ = first_position_with("passage", ["dice"], variant="skill")
    lab.play(f"se.load_state({states[0].to_dict()})", "'human'")
    lab.click("Hint")
    marked = lab.board.locator(".sackson-moves [aria-pressed=true]")
    expect(lab.status).to_have_text(
        f"Hint: dice {''.join(marked.locator('text').all_text_contents())}"
    )


def test_the_switches_show_a_policys_chances_and_the_analysis(lab):
    state = se.game("thrust").new(1)
    actions, analysis = state.legal_actions(), se.analyse(state, seed=0)
    lab.play("'thrust'", f"seed=1, policy={EVEN}")
    assert lab.texts().count(f"{1 / len(actions):.0%}") == len(actions)
    lab.click("Analysis")
    values = [text for text in lab.texts() if text[0] in "+-−"]
    assert len(values) == len(actions) and "BEST LINE" in lab.texts()
    assert all(f">{value}<" in analysis.draw().svg() for value in values)
    lab.click("Analysis")
    assert "BEST LINE" not in lab.texts()


def test_an_overlay_keeps_the_last_moves_and_narrows_to_the_picked_piece(lab):
    def arrows(colour):
        return lab.board.locator(f".sackson-picture path[fill=none][stroke='{colour}']").count()

    lab.play("'thrust'", f"seed=1, seat=1, policy={EVEN}")
    moves = legal(lab.record().final())
    assert (arrows(LAST_MOVE), arrows(LEGAL)) == (len(lab.record().moves), len(moves))
    lab.click(piece := moves[0][:-1])
    own = [move for move in moves if move[:-1] == piece]
    assert arrows(LEGAL) == lab.texts().count(f"{1 / len(moves):.0%}") == len(own) < len(moves)


@pytest.mark.parametrize("overlay", ["Analysis", "Policy"])
def test_a_finished_game_shows_where_it_was_lost(lab, overlay):
    state, bot = se.load_state(ENDGAME), se.bot("random", 0)
    while not state.over:
        state.apply(bot.act(state))
    final = f"se.Record.from_dict({se.Record.of(state).to_dict()}).final()"
    lab.play(final, f"'greedy', seat=0, policy={EVEN}")
    assert lab.board.locator("mark").count() and lab.board.locator(".sackson-chart").is_visible()
    lab.click("Policy")
    assert not lab.board.locator("mark, .sackson-chart").count()
    lab.click(overlay)
    assert " You played " in lab.status.text_content() and " beats " in shown_turn(lab)
    for turn in (1, lab.turns.count()):
        lab.click(turn)
        assert lab.status.text_content().startswith(f"Turn {turn} of")
        assert lab.board.locator(".sackson-picture path[fill='#25272f'] + text").count() == 1


def shown_turn(lab):
    turn = lab.turns.filter(has=lab.page.locator("[aria-pressed=true]"))
    expect(turn).to_be_in_viewport()
    return turn.text_content()


@pytest.mark.parametrize("name", ["thrust", "hex_thrust", "passage"])
def test_a_records_review_agrees_with_the_command_and_can_be_walked_through(lab, name, capsys):
    state, bot = se.game(name).new(3), se.bot("random", 0)
    for _ in range(40):
        state.apply(bot.act(state))
    record = se.Record.of(state, [*NAMES, *"cdef"][: state.game.num_players])
    record.save(lab.folder / "stored.json")
    main(["analyse", str(lab.folder / "stored.json"), "--json", "--bot", "mcts:30"])
    report = json.loads(capsys.readouterr().out)
    seat = next(m["player"] for m in report["moves"] if m["number"] == report["worst"][0])
    ranked = sorted((m for m in report["moves"] if m["rank"]), key=lambda m: m["rank"])
    worst = [m for m in ranked if m["player"] == seat]

    lab.review(record, "'mcts:30'")
    lab.board.scroll_into_view_if_needed()
    assert lab.board.locator("mark").count() == len(worst) > 1
    assert lab.turns.locator("b").count() == len(ranked) > 3
    for rank, move in enumerate(worst, 1):
        marks = lab.turns.nth(move["turn"] - 1).locator("mark").all_text_contents()
        assert f"{rank} {move['best']} beats {move['move']} by {move['lost']:.0%}" in marks
    opening = lab.status.text_content()
    assert f"{record.names[worst[0]['player']]} played {worst[0]['move']} (" in opening
    assert f"1 {worst[0]['best']} beats" in shown_turn(lab)
    assert not lab.board.locator(".sackson-picture [role=button], .sackson-moves :enabled").count()
    assert not lab.button("New game").count()
    assert min(text_sizes(lab.board.locator(".sackson-picture text"), r"[a-y]\d+|\d+")) >= 8

    with lab.answer():
        lab.button("Worst move 2").press("Enter")
    assert f"played {worst[1]['move']} (" in lab.status.text_content()
    with lab.answer():
        lab.board.locator(".sackson-chart").click(position={"x": 20, "y": 100})
    assert lab.status.text_content().startswith("Turn 1 of")

    other = next(m for m in ranked if m["player"] != seat)
    with lab.answer():
        lab.board.locator(".sackson-seats button").nth(other["player"]).click()
    assert lab.status.text_content().startswith(f"Turn {other['turn']} of")
    own = [m for m in ranked if m["player"] == other["player"]]
    assert lab.board.locator("mark").count() == len(own)
    assert lab.board.locator(".sackson-chart [role=button]").count() == len(own)
    if name == "passage":
        turn = lab.turns.filter(has=lab.page.locator(".sackson-note + .sackson-note")).first
        for note in turn.locator(".sackson-note").all():
            with lab.answer():
                note.click()
            played = re.search("beats (.*) by", note.text_content())[1]
            assert f"played {played} (" in lab.status.text_content()
            expect(note).to_have_attribute("aria-current", "true")
    lab.click("Back to the game")
    with lab.answer():
        lab.page.keyboard.press("ArrowLeft")
    assert f"played {record.moves[-1]} (" in lab.status.text_content()


def text_sizes(texts, pattern=".*"):
    """In pixels, of the texts that fit the pattern and lie within their picture."""
    return texts.evaluate_all(
        """(texts, pattern) => texts
            .filter((text) => new RegExp(`^(${pattern})$`).test(text.textContent))
            .filter((text) => text.getBBox().x < text.ownerSVGElement.viewBox.baseVal.width)
            .map((text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)""",
        pattern,
    )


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
    slider, caption, picture = map(frame.locator, ("#slider", "#caption", "body > svg"))
    states, total = record.states(), len(record.moves)
    turns = len(list(groupby(state.player for state in states[:-1])))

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
    expect(caption).to_have_text(f"Turn 1 of {turns}: {record.moves[0]} by {NAMES[0]}")
    shows(1)
    slider.click()  # In its middle.
    shows(total // 2)
    slider.press("ArrowRight")
    shows(total // 2 + 1)
    frame.get_by_role("button", name="Play").click()
    expect(caption).to_have_text(f"Turn {turns} of {turns}: {record.moves[-1]} by {NAMES[0]}")
    shows(total)
    expect(frame.get_by_role("button", name="Play")).to_be_visible()


@pytest.fixture(scope="module")
def record():
    return se.Record.of(se.Record.load(DATA / "record-format-1.json").final(), NAMES)


def test_the_replays_slider_in_a_notebook_and_in_its_export(lab, page, record, tmp_path):
    lab.run(f"se.Record.from_dict({record.to_dict()})")
    check_replay(lab.output.frame_locator("iframe"), record)
    expect(lab.output.locator("img")).to_be_hidden()

    saved = lab.page.evaluate("() => jupyterapp.shell.currentWidget.model.toString()")
    html, _ = HTMLExporter().from_notebook_node(nbformat.reads(saved, 4))
    (tmp_path / "export.html").write_text(html, "utf-8")
    page.goto((tmp_path / "export.html").as_uri())
    check_replay(page.frame_locator("iframe"), record)


def test_the_replays_slider_in_a_page_of_its_own(page, record, tmp_path):
    record.export(tmp_path / "game.html")
    page.goto((tmp_path / "game.html").as_uri())
    assert page.title() == f"PASSAGE: {', '.join(NAMES)}"
    check_replay(page, record)


@pytest.mark.parametrize(
    "code",
    [
        "se.game('thrust').new()",
        "env = se.hex_thrust_v0.env(); env.reset(); env",
        "env = gymnasium.make('sackson/Passage-v2'); env.reset(); env",
        "env = gymnasium.make_vec('sackson/Thrust-v0', 2); env.reset()\n"
        "gymnasium.wrappers.vector.RecordEpisodeStatistics(env)",
        "from sackson_envs.train.curve import plot_curve\n"
        "plot_curve({'sampled': [(0, 0.5, 0.1), (9, 0.9, 0.6)]}, 'PPO', 2, None)",
        "env = se.thrust_v0.env(render_mode='human'); env.reset()\n"
        "env.step(env.position.legal_actions()[0]); env.render()",
    ],
    ids=["state", "pettingzoo", "gymnasium", "vector", "curve", "human"],
)
def test_a_cell_shows_one_picture(lab, code):
    lab.run(code)
    expect(lab.output.locator("img")).to_have_count(1)
    assert lab.output.locator(".jp-OutputArea-child", has_not_text=MESSAGE).count() == 1


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("gymnasium.make('sackson/Thrust-v0')", "Call reset() first"),
        ("se.passage_v2.parallel_env()", "Call reset() first"),
        ("gymnasium.make('CartPole-v1')", "<TimeLimit<"),
    ],
)
def test_an_environment_asks_for_a_reset_and_those_of_others_are_left_alone(lab, code, said):
    lab.run(code)
    expect(lab.output).to_contain_text(said)


def test_a_printed_arena_does_not_wrap(lab):
    name = "trained:runs/ppo-lr0.00{}-width64/checkpoint.npz"
    lab.page.set_viewport_size({"width": 1280 - 250, "height": 720})  # Beside the list of files.
    for names in ["mcts:100", "greedy", "random"], [name.format(n) for n in range(3)]:
        lab.run(f"print(se.arena('thrust', dict.fromkeys({names}, 'random'), games=6, seed=0))")
        text = lab.output.locator("pre", has_text="outscores")
        height = text.bounding_box()["height"]
        text.evaluate("pre => pre.style.whiteSpace = 'pre'")
        assert text.bounding_box()["height"] == height and text.evaluate(
            "pre => pre.scrollWidth <= pre.clientWidth"
        )
    lab.page.set_viewport_size({"width": 1280, "height": 720})


def test_a_wide_picture_shrinks_to_the_notebook(lab):
    lab.run("se.game('hex_thrust').deal(4)")
    picture = lab.output.locator("img")
    expect(picture).to_have_js_property("complete", True)
    box, room = picture.bounding_box(), lab.output.bounding_box()
    assert box["x"] + box["width"] <= room["x"] + room["width"]
    assert picture.evaluate("image => image.naturalWidth") > box["width"] > 600


@pytest.mark.parametrize("name", ["thrust", "hex_thrust", "passage"])
def test_an_exported_page_fits_a_phone_either_way_up(page, tmp_path, name):
    (state := se.game(name).new(0)).apply(state.legal_actions()[0])
    names = [f"{NAMES[0]}{'W' * 30}no{at}{'W' * 30}" for at in range(state.game.num_players)]
    se.Record.of(state, names).export(tmp_path / "game.html")
    for width, height in (390, 720), (844, 340), (1280, 720):
        page.set_viewport_size({"width": width, "height": height})
        page.goto((tmp_path / "game.html").as_uri())
        page.keyboard.press("ArrowRight")
        assert page.input_value("#slider") == "1"
        for part in page.locator("button, input, #caption, body > svg, li b:visible").all():
            expect(part).to_be_in_viewport(ratio=0.99)
        assert all(button.bounding_box()["height"] >= 36 for button in page.locator("button").all())
        picture, scores = page.locator("body > svg"), page.get_by_role("listitem")
        assert scores.count() == len(names) * (width < 1280)
        if scores.count():
            panel = picture.get_by_text(state.game.rules.title).bounding_box()
            assert panel["x"] > (box := picture.bounding_box())["x"] + box["width"]
            assert min(text_sizes(picture.locator("text"))) > 8.9
            for seat, score in enumerate(state.scores()):
                row, mark = scores.nth(seat), "to move" * (seat == state.player)
                assert re.fullmatch(f".*no{seat}.*{mark}{score}", row.text_content())
                assert row.locator(f"svg [fill='{tint(seat)}']").is_visible()


@pytest.mark.skipif(os.environ.get("TEST_BROWSER") == "firefox", reason="It emulates no phone.")
def test_a_phone_shows_a_draw_and_can_be_turned_and_turned_back(browser, tmp_path):
    state = se.game("passage", board="triangle", max_rounds=1).new(0)
    while not state.over:
        state.apply(state.legal_actions()[-1])
    se.Record.of(state).export(tmp_path / "game.html")
    upright, sideways = {"width": 390, "height": 720}, {"width": 844, "height": 340}
    page = browser.new_page(offline=True, is_mobile=True, viewport=upright)
    page.goto((tmp_path / "game.html").as_uri())
    page.keyboard.press("End")
    expect(page.locator("li i")).to_have_text(["a draw"] * 2)
    box = page.locator("body > svg").bounding_box()
    for size in (sideways, upright):
        page.set_viewport_size(size)
        page.evaluate("new Promise((r) => requestAnimationFrame(() => requestAnimationFrame(r)))")
    assert page.locator("body > svg").bounding_box() == box
    assert page.evaluate("document.documentElement.scrollWidth") == upright["width"]
    page.close()


def open_untrusted(lab, outputs):
    notebook = lab.save()
    notebook.cells[0] = nbformat.v4.new_code_cell(outputs=outputs)
    nbformat.write(notebook, lab.folder / "test.ipynb")
    lab.page.evaluate("() => jupyterapp.shell.currentWidget.context.revert()")


def test_the_tour_shows_all_its_pictures_in_a_notebook_that_is_not_trusted(lab):
    cells = nbformat.read(ROOT / "examples" / "tour.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", []) if "data" in output]
    open_untrusted(lab, outputs)
    expect(lab.output.locator("img:visible")).to_have_count(len(outputs))
    assert len(outputs) >= 12 and not lab.output.locator("iframe").count()
    assert min(lab.output.locator("img").evaluate_all("all => all.map(e => e.naturalWidth)")) > 300


def test_a_record_shows_its_end_in_a_notebook_that_is_not_trusted(lab, record):
    open_untrusted(
        lab, [nbformat.v4.new_output("display_data", {"text/html": record._repr_html_()})]
    )
    expect(lab.output.get_by_alt_text(f"Winner: {NAMES[0]}")).to_be_visible()
    assert lab.output.locator("img").bounding_box()["height"] > 500
    assert not lab.output.locator("iframe").count()


def test_the_still_picture_follows_the_game_past_a_reload_and_outlasts_a_restart(lab):
    lab.play("'passage'", "seed=0")
    lab.click("d4")
    still = lab.output.locator("img")
    expect(still).to_be_hidden()
    lab.reload()
    lab.click("Undo", "c3", 1)
    record, html = lab.record(), lab.save().cells[0].outputs[-1]["data"]["text/html"]
    saved = base64.b64decode(re.search('base64,(.*?)"', html)[1]).decode()
    assert record.moves[0] == "master c3" and saved == record.final().draw(names=record.names).svg()

    lab.page.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(lab.status).to_contain_text("Disconnected")
    assert lab.button("Undo").is_visible() and not lab.board.locator("button:enabled").count()
    lab.reload()
    expect(still).to_be_visible()
