"""Prompts, the text environments, models as bots, and puzzles."""

import json
import os
import pickle
import random
import re
import warnings

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import every_combination, every_game, gymnasium_id, legal, same, short, thrust

import sackson_envs as se
from sackson_envs.matches.exam import shipped_endgames
from sackson_envs.text import endgames

IDS = {"thrust": "ThrustText", "hex_thrust": "HexThrustText", "passage": "PassageText"}


def make(name="thrust", **keywords):
    return gymnasium.make(f"sackson/{IDS[name]}-v0", **keywords)


def listed(prompt):
    """Each move that a prompt lists, with what it says of it."""
    return dict(re.findall(r"^- ([\w ]+)(?:: (.*))?$", prompt, re.M))


def first_listed(prompts):
    return [f"Let me see. I play **{next(iter(listed(prompt)))}**." for prompt in prompts]


@every_game
def test_a_player_that_reads_only_the_prompt_always_has_a_legal_move(name):
    for seed in range(int(os.environ.get("TEXT_GAMES", 1))):
        state, rng = se.game(name).new(seed), random.Random(seed)
        while not state.over:
            moves = list(listed(se.text.prompt(state, rules=False)))
            assert sorted(moves) == legal(state)
            state.apply(se.text.parse(state, rf"So \boxed{{{rng.choice(moves)}}}"))


@every_combination
def test_a_listed_move_does_what_the_prompt_says(name, options):
    state, rng = se.game(name, **short(name, options)).new(1), random.Random(1)
    while not state.over:
        move, said = rng.choice(list(listed(se.text.prompt(state, rules=False)).items()))
        before, mover = state.to_dict(), state.player
        state.apply(move)
        after = state.to_dict()
        if move.startswith("turn"):
            dice = after["dice"] if isinstance(after["dice"], str) else after["dice"][mover]
            assert said == f"turns the dice to {' '.join(dice)}"
        elif name == "passage":
            owner = before["pegs"].get(move[-2:], mover)
            kind = "Master" if move[-2:] in before["masters"] else "peg"
            assert said == f"takes player_{owner}'s {kind}" * (owner != mover)
        else:
            pieces, gain = before["pieces"], after["banked"][mover] - before["banked"][mover]
            if swap := re.match(r"swaps (\w+) and (\w+)", said):
                pieces[swap[1]], pieces[swap[2]] = pieces[swap[2]], pieces[swap[1]]
            steps = [(move[:-1], cell) for cell in re.findall(r"lands on (\w+)", said)]
            taken = [f"takes {pieces[cell]}, banks {gain}" for _, cell in steps if cell in pieces]
            assert re.findall("takes.*", said) == taken
            steps += re.findall(r"(\w\d+) to (\w\d+)", said)
            pieces |= {cell: pieces.pop(start) for start, cell in steps}
            assert pieces == after["pieces"]


@pytest.mark.parametrize(
    ("name", "options", "said", "unsaid"),
    [
        ("thrust", {}, "whole column", "ahead of a piece"),
        ("thrust", {"range": "ahead"}, "ahead of a piece", "whole column"),
        ("hex_thrust", {"players": 5, "range": "ahead"}, "neutral", "whole column"),
        ("hex_thrust", {"players": 4}, "whole column", "neutral"),
        ("passage", {}, "reaches 4 edges", "turn 102"),
        ("passage", {"max_rounds": 17, "at_limit": "truncate"}, "round 17", "Everyone then"),
        ("passage", {"variant": "skill"}, "dice of their own", "the same three dice"),
        ("passage", {"variant": "skill", "skill_dice": "shared"}, "the same three", "their own"),
        ("passage", {"board": "triangle", "masters": "blocking"}, "triangles", "Taken"),
    ],
)
def test_the_rules_are_those_of_the_options_in_play(name, options, said, unsaid):
    rules = se.game(name, **options).rules.prose
    assert said in rules and unsaid not in rules and not re.search(r"[\[\]{}]|--", rules)


@pytest.mark.parametrize("players", range(2, 7))
def test_the_rules_say_where_each_point_of_the_star_is(players):
    state = se.game("hex_thrust", players=players).new(0)
    tips = re.findall(r"[a-y]\d+", re.search("The points of .*", se.text.prompt(state))[0])
    assert [int(state.to_dict()["pieces"][tip][0]) for tip in tips] == list(range(players))


@every_combination
def test_an_environment_passes_the_checker(name, options):
    env = make(name, **options).unwrapped
    assert env.game == se.game(name, **options)
    env.action_space.max_length = 1000  # Samples of a megabyte are slow to draw.
    with warnings.catch_warnings(action="error"):
        check_env(env, skip_render_check=True)


@every_game
def test_an_episode_is_that_of_the_environment_with_planes(name):
    keywords = short(name) | {"shaping": True, "reward": "outcome"}
    env, plain = make(name, **keywords), gymnasium.make(gymnasium_id(name), **keywords)
    (prompt, info), _ = env.reset(seed=3), plain.reset(seed=3)
    state, done = plain.unwrapped.position, False
    assert prompt == se.text.prompt(state) and prompt.startswith(state.game.rules.prose)
    while not done:
        assert info["legal_moves"] == list(listed(prompt))
        moves, env = len(state.moves), pickle.loads(pickle.dumps(env))
        prompt, *result, info = env.step(*first_listed([prompt]))
        _, *expected, plain_info = plain.step(state.legal_actions()[0])
        assert result == expected and info["scores"] == plain_info["scores"].tolist()
        assert json.loads(json.dumps([info, *result])) == [info, *result]
        others = [move for move, _ in state.moves[moves + 1 :]]
        assert re.findall(r"played ([\w ]+)", prompt) == others
        assert prompt in env.observation_space and "YOUR TURN" not in prompt
        done = result[1] or result[2]
    assert "Game over" in prompt and "boxed" not in prompt and info["legal_moves"] == []


@pytest.mark.filterwarnings("error")
def test_a_bad_reply_gets_the_reason_and_another_try_and_then_forfeits():
    env = make(retries=1, legal_moves=False)
    first, info = env.reset(options={"position": thrust("a1:0r b4:0r c4:0g b9:1r c10:1g")})
    prompt, *result, info = env.step("a1R")
    assert prompt.startswith("a1R is not legal for player_0: the piece has range 0. Tries left: 1.")
    assert "c4R" in info["legal_moves"] and "c4R" not in first + prompt
    assert result == [0, False, False]
    with pytest.raises(se.IllegalActionError, match="must be text"):
        env.step(5)
    assert not any(env.step("c4L")[2:4]) and not any(env.step("é")[2:4])
    prompt, *result, info = env.step("")
    assert prompt.startswith("The reply names no move.") and prompt.endswith("forfeit the game.")
    assert result == [pytest.approx(env.unwrapped.game.rules.lowest_margin), True, False]
    assert (info["illegal_replies"], info["forfeited"]) == (3, True)
    assert json.loads(json.dumps(info)) == info
    with pytest.raises(se.OrderError):
        env.step("advance")
    info = env.reset()[1]
    assert (info["illegal_replies"], info["forfeited"]) == (0, False)
    assert json.loads(json.dumps(info)) == info


@every_game
def test_a_frame_after_a_forfeit_says_so(name):
    env = make(name, retries=0, seat=1, render_mode="ansi")
    env.reset(seed=0)
    board, turn = env.render().rsplit("\n", 1)
    env.step("")
    assert turn.startswith("player_1 to ")
    assert env.render() == f"{board}\nGame over: player_1 forfeits"
    picture = env.unwrapped._repr_svg_()
    assert "Player 1 forfeits" in picture and "Game over" in picture and "to move" not in picture
    env.reset(seed=0)
    assert env.render() == f"{board}\n{turn}"


def test_a_vector_of_text_environments_steps():
    envs = gymnasium.make_vec("sackson/ThrustText-v0", 2)
    prompts, *_, info = envs.step([*first_listed(envs.reset(seed=0)[0][:1]), "no idea"])
    assert info["illegal_replies"].tolist() == [0, 1] and prompts[1].startswith("The reply")
    with pytest.raises(ValueError, match="shared_memory"):  # Or every prompt would read "000".
        gymnasium.make_vec("sackson/ThrustText-v0", 2, vectorization_mode="async")


@pytest.mark.parametrize(
    "call",
    [
        lambda: make(retries=-1),
        lambda: make(illegal="raise"),
        lambda: make(legal_moves="no"),
        lambda: se.text.prompt("thrust"),
        lambda: se.text.player("greedy"),
        lambda: se.text.player(first_listed, log=1),
        lambda: se.text.puzzles(10**11),
        lambda: se.text.puzzles(1, difficulty="fiendish"),
        lambda: se.exam("random", sample=1021),
    ],
)
def test_a_bad_option_is_refused(call):
    with pytest.raises(se.InvalidOptionError):
        call()


def state_in(prompt):
    """THRUST's position, from nothing but the text."""
    rows = re.findall(r"^ ?(\d+)((?: +(?:\.|[01][rgb])){4})", prompt, re.M)
    cells = (
        (x + y, piece) for y, row in rows for x, piece in zip("abcd", row.split(), strict=True)
    )
    player, task = re.search(r"^player_(\d) to (.*)", prompt, re.M).groups()
    return thrust(
        " ".join(f"{cell}:{piece}" for cell, piece in cells if piece != "."),
        banked=[int(bank) for bank in re.findall(r"of which (\d+) banked", prompt)],
        player=int(player),
        phase={"move": "move", "thrust": "switch", "capture": "chain"}[task.split()[0]],
        at=next(iter(re.findall(r"[a-d]\d+", task)), None),
    )


def test_expert_in_prose_gets_the_exam_result_of_expert():
    def expert(prompts):
        states = list(map(state_in, prompts))
        moves = [state.action_name(se.bot("expert").act(state)) for state in states]
        return [f"<think>a1L?</think>To stop their advance: **{move}**" for move in moves]

    sample = None if "TEXT_GAMES" in os.environ else 100
    in_prose, direct = (se.exam(bot, sample=sample) for bot in (se.text.player(expert), "expert"))
    assert in_prose == direct and same(in_prose.losses, direct.losses)


def test_a_model_that_repeats_its_prompt_makes_no_move():
    for legal_moves in (True, False):
        parrot = se.text.player(lambda prompts: prompts, legal_moves=legal_moves)
        assert se.exam(parrot, sample=50).illegal_moves == 50


def test_a_sample_of_the_exam_is_evenly_spaced():
    whole, part = (se.exam(se.text.player(first_listed), sample=n) for n in (None, 102))
    assert same(part.losses, whole.losses[5::10])


def test_a_model_gets_all_waiting_prompts_and_loses_by_an_illegal_reply():
    sizes = []

    def moody(prompts):
        sizes.append(len(prompts))
        return [
            None if "b4L: " in p else reply
            for p, reply in zip(prompts, first_listed(prompts), strict=True)
        ]

    own = se.arena("thrust", [se.text.player(moody), "random"], 20, seed=0).ratings[0]
    assert own.name == "moody" and 0 < own.illegal_moves < 20 and max(sizes) >= 10
    assert own.win_rate <= 1 - own.illegal_moves / 20
    mute = se.text.player(lambda prompts: [""] * len(prompts))
    report = se.evaluate(mute, "thrust", quick=True)
    assert report.exam.illegal_moves == 1020 and all(
        m.win_rate == 0 for m in report.matches.values()
    )
    with pytest.raises(se.IllegalActionError, match="names no move"):
        mute.act(se.game("thrust").new(0))


@pytest.mark.parametrize(
    "function",
    [
        lambda p: "b4",
        lambda p: ["b4L"],
        lambda p: [1, 2],
        lambda p: [{"role": "model", "said": "b4L"}] * 2,
    ],
)
def test_a_bug_in_the_function_is_no_forfeit(function):
    with pytest.raises(se.IllegalActionError, match="must"):
        se.exam(se.text.player(function), sample=2)


@pytest.mark.parametrize(
    ("difficulty", "fewest", "most"), [("easy", 1, 1000), ("medium", 1000, 30_000)]
)
def test_puzzles_are_solved_and_graded(difficulty, fewest, most):
    puzzles = se.text.puzzles(6, seed=0, difficulty=difficulty)
    assert puzzles[:2] == se.text.puzzles(2, 0, difficulty=difficulty)
    assert puzzles[:1] != se.text.puzzles(1, 1, difficulty=difficulty)
    for puzzle in puzzles:
        state, margins = se.load_state(puzzle["position"]), puzzle["margins"]
        solution = se.solve(state, most)
        assert solution.nodes >= fewest and len(margins) >= 3
        assert margins == {state.action_name(a): m for a, m in solution.margins.items()}
        assert puzzle["prompt"] == se.text.prompt(state)
        grades = [se.text.grade(puzzle, move) for move in sorted(margins, key=margins.get)]
        assert grades == sorted(grades) and (grades[0], grades[-1]) == (0.1, 1)
        assert se.text.grade(puzzle, "z9L") == se.text.grade(puzzle, "") == 0
        assert se.text.grade(puzzle, puzzle["prompt"]) == 0
        assert se.text.grade(puzzle, f"One option is **{min(margins)}**, but then they would") == 0


def test_a_puzzle_is_graded_after_a_table_filled_in_other_rows_keys():
    [puzzle] = se.text.puzzles(1, seed=0)
    position = puzzle["position"]
    pieces = {f"{x}{y}": None for x in "abcd" for y in range(1, 11)} | position["pieces"]
    row = {"position": position | {"pieces": pieces}, "margins": {"stop": None} | puzzle["margins"]}
    for move in puzzle["margins"]:
        assert se.text.grade(row, move) == se.text.grade(puzzle, move)
    gaps = row | {"margins": dict.fromkeys(puzzle["margins"], float("nan"))}
    for broken in ({"position": position}, row | {"margins": {}}, gaps, "puzzle"):
        with pytest.raises(se.InvalidPositionError):
            se.text.grade(broken, "stop")


def test_no_puzzle_is_an_image_of_another_or_of_one_in_the_exam(monkeypatch):
    first, second = se.text.puzzles(2, seed=0)
    mirror = se.game("thrust").symmetries[-1]
    images = [mirror.state(s) for s in (shipped_endgames()[7].state, state_in(first["prompt"]))]
    offers = iter([first, *({"position": image.to_dict()} for image in images), second])
    monkeypatch.setattr(endgames, "find_endgame", lambda *_: next(offers))
    assert se.text.puzzles(2) == [first, second]
