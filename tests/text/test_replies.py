"""Finding the move in what a language model writes."""

from types import SimpleNamespace

import pytest
from helpers import every_combination, random_game, short, thrust
from hypothesis import given, settings
from hypothesis import strategies as st

import sackson_envs as se
from sackson_envs.base.limits import MAX_REPLY_LENGTH

STATE = thrust("a1:0r b4:0r c4:0g b9:1r c10:1g")  # b4L, b4R, c4L, c4R and advance are legal.
RETRY = r"Put exactly one move inside \\boxed\{\}\.$"
# What opens and what closes the reasoning of each family of models.
MARKS = {
    "Qwen, DeepSeek, GLM": ("<think>", "</think>"),
    "Mistral": ("[THINK]", "[/THINK]"),
    "Seed": ("<seed:think>", "</seed:think>"),
    "MiniMax": ("<mm:think>", "</mm:think>"),
    "Kimi": ("◁think▷", "◁/think▷"),
    "Cohere": ("<|START_THINKING|>", "<|END_THINKING|><|START_TEXT|>"),
    "Apertus": ("<|inner_prefix|>", "<|inner_suffix|>"),
    "Gemma": ("<|channel>thought\n", "\n<channel|>"),
    "Inkling": ("<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>"),
    "Muse": (" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),
    "gpt-oss": (
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    "gpt-oss without special tokens": ("analysis", "assistantfinal"),
    "asked for in a prompt": ("<reasoning>", "</reasoning>"),
}


def move_in(reply, state=STATE):
    return state.action_name(se.text.parse(state, reply))


@pytest.mark.parametrize(
    "reply",
    [
        *["b4L", "B4l.", "[b4L]", "**b4L**", "`b4L`", "__b4L__", "b4 L", "b4-L", "我走b4L。"],
        *['{"move": "b4L"}', "<response>b4L</response>", "b4L<|im_end|>\n", r"\(b4L\)"],
        "I advance a piece: **b4L**.",
        "b4L lands on a5, to stop his advance. So I play b4L!",
        "Unstoppable on turn 3, like xc4R and c4Rx, is b4L",
        "<answer>b4L</answer> since c4L loses",
        r"\boxed{c4R}? No. <ANSWER>I play b4L.</ANSWER>",
        r"<answer>c4R loses, so \boxed{b4L}</answer>",
        r"\boxed{b4L}, as c4R loses",
        r"\boxed{c4R}? No: $\boxed{\text{b4}\mathrm{L}}$ beats c4L",
        *(rf"\boxed{{b4{space}L}}" for space in (r"\,", r"\;", r"\quad ", "~", "\xa0", "\u202f")),
        r"[THINK]Maybe \boxed{c4R}? No.[/THINK]b4L",
        r"Maybe \boxed{c4R}. [BEGIN FINAL RESPONSE] b4L",
        "b4L <THINK>or c4R</THINK>",
    ],
)
def test_a_reply_as_models_write_it(reply):
    assert move_in(reply) == "b4L"


@pytest.mark.parametrize("family", MARKS)
def test_reasoning_is_skipped_even_if_one_of_its_marks_is_missing(family):
    (opens, closes), thought = MARKS[family], r"Maybe \boxed{c4R}"
    assert move_in(f"{opens}{thought}{closes}b4L") == move_in(f"{thought}{closes}b4L") == "b4L"
    for cut_off in (opens + thought, opens + thought + closes):
        with pytest.raises(se.IllegalActionError, match="no move outside its reasoning"):
            move_in(cut_off)


@pytest.mark.parametrize(
    "reply",
    [
        *["advance", "Advance!", "I am behind.\n\nadvance\n", "I **advance**.", "So: `advance`"],
        *['{"move": "advance"}', r"b4L is bad: \boxed{\text{advance}}", "<answer>advance</answer>"],
    ],
)
def test_a_word_is_a_move_in_markup_or_alone_on_its_line(reply):
    assert move_in(reply) == "advance"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"move": "b4L", "why": "c4R loses a piece"}', "more than one"),
        ('{"move": "advance", "beats": "c4R"}', "more than one"),
        ("**Final answer: b4L**\n\nIt is better than c4R.", "more than one"),
        ("c4R loses a piece. Final answer: b4-L", "more than one"),
        ("advance\nIt beats c4R", "more than one"),
        (r"\boxed{b4L or c4R}", "box names more than one"),
        (r"\boxed{b4L (not c4L)}", "box names more than one"),
        ("<answer>b4L or advance</answer>", "box names more than one"),
        ("One option is c4R, but then the opponent would", "does not end with"),
        *((f"Perhaps c4R{end}", "does not end with") for end in ("?", ",", "...", ":", " (")),
        ("~~c4R~~", "does not end with"),
        ("b4L is bad, so I advance.", "does not end with"),
        ("I will try to advance", "names no move"),
        ("<answer>I advance from b4 to a5</answer>", "box names no move"),
        (r"b4L, so \boxed{a5}", "box names no move"),
        (r"\boxed{b4L}. End your reply with \boxed{}.", "box names no move"),
        (r"\boxed{c4R}? No: \boxed{b4L", "not closed"),
        (r"\boxed{c4R}? No: <answer>b4L", "not closed"),
        *((nothing, r"names no move\.") for nothing in ("", None, [], {"role": "assistant"})),
        pytest.param("b4L" + " " * MAX_REPLY_LENGTH, "longer than 1,000,000", id="long"),
    ],
)
def test_a_reply_that_leaves_a_doubt_is_asked_for_a_box(reply, reason):
    with pytest.raises(se.IllegalActionError, match=f"{reason}.*{RETRY}"):
        se.text.parse(STATE, reply)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (r"\boxed{a1R} and not b4L", "a1R is not legal for player_0: the piece has range 0"),
        ("a10R", "no piece on a10"),
        ("z11L", "'z11l' is not a move of thrust"),
        ("switch **b4**", "only a player with no thrust may switch"),
        ("I **stop**.", "no chain to stop"),
    ],
)
def test_an_illegal_move_gets_the_reason(reply, reason):
    with pytest.raises(se.IllegalActionError, match=reason):
        se.text.parse(STATE, reply)


WORDS = "c4R|c4L|**b4R**|a1R|advance|`stop`|switch c4|Final answer:|I play|not|{|}|$|\\|.|?|\n| "


def prose(*more):
    return st.lists(st.sampled_from([*WORDS.split("|"), *more]), max_size=12).map(" ".join)


BOXES = st.sampled_from([r"\boxed{b4L}", r"$\boxed{\text{b4}\,L}$", "<answer> b4L </answer>"])


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(prose(r"\boxed{c4R}", "<answer>c4L</answer>", r"\boxed{"), BOXES, prose())
def test_no_prose_around_the_last_box_changes_its_move(before, box, after):
    assert move_in(before + box + after) == "b4L"


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(prose(), BOXES, prose(), st.sampled_from([r"\boxed{c4R", "<answer>c4R", "<think>c4R"]))
def test_a_reply_that_is_cut_off_in_or_after_its_box_is_that_move_or_a_retry(
    before, box, after, tail
):
    reply = before + box + after + tail
    for end in range(len(before) + box.index("b4"), len(reply) + 1):
        try:
            assert move_in(reply[:end]) == "b4L"
        except se.IllegalActionError as error:
            assert "Put exactly one move" in str(error)


def said(kind, **fields):
    return {"type": kind, **fields}


def as_objects(data):
    if isinstance(data, dict):
        return SimpleNamespace(**{key: as_objects(value) for key, value in data.items()})
    return list(map(as_objects, data)) if isinstance(data, list) else data


@pytest.mark.parametrize(
    "reply",
    [
        {"role": "assistant", "content": "b4L", "reasoning_content": "c4R"},
        [{"role": "assistant", "content": "b4L"}, {"role": "user", "content": "c4R"}],
        [{"content": [said("text", text="b4L"), said("thinking", text="c4R")]}],
        [said("thinking", thinking="c4R"), said("text", text="b4L")],
        [said("reasoning"), {"role": "assistant", "content": [said("output_text", text="b4L")]}],
        {"role": "model", "parts": [{"text": "c4R", "thought": True}, {"text": "b4L"}]},
        [said("human", content="c4R"), said("ai", content=["b4L"])],
    ],
)
def test_chat_messages_as_dicts_and_as_objects(reply):
    assert move_in(reply) == move_in(as_objects(reply)) == "b4L"


@pytest.mark.parametrize(
    "reply",
    [
        {"role": "assistant", "content": None, "refusal": "No."},
        {"role": "assistant", "tool_calls": [{"name": "b4L"}]},
        {"role": "model", "parts": [{"function_call": {"name": "b4L"}}]},
        [said("reasoning", content=[said("reasoning_text", text="b4L")])],
    ],
)
def test_a_message_in_which_the_model_says_nothing_is_an_empty_reply(reply):
    for each in (reply, as_objects(reply)):
        with pytest.raises(se.IllegalActionError, match=RETRY):
            move_in(each)


@pytest.mark.parametrize(
    "reply",
    [
        *[3, b"b4L", ["b4L"], {}, {"content": 3}, {"text": "b4L"}, TimeoutError(), [None]],
        {"role": "assistant", "message": "b4L"},
        {"role": "assistant", "content": [said("speech", text="b4L")]},
        {"role": "assistant", "content": [said("text", value="b4L")]},
        {"role": "model", "parts": [{"words": "b4L"}]},
        {"role": "user", "content": "b4L"},
        [{"role": "bot", "content": "b4L"}],
        {"choices": [{"message": {"role": "assistant", "content": "b4L"}}]},
    ],
)
def test_a_message_of_an_unknown_shape_is_the_callers_mistake(reply):
    for each in (reply, as_objects(reply)):
        with pytest.raises(se.IllegalActionError, match="must be text or chat"):
            move_in(each)


@every_combination
def test_every_legal_move_is_read_back(name, options):
    for state in random_game(se.game(name, **short(name, options)), 0):
        for action in state.legal_actions()[-3:]:
            words = state.action_name(action).upper().split()
            boxes = [r"\text{" + rf"}}{gap}\text{{".join(words) + "}" for gap in (r"\ ", r"\;")]
            for form in (
                " ".join(words),
                *(rf"\boxed{{{b}}}" for b in [*boxes, "\xa0".join(words)]),
            ):
                assert se.text.parse(state, f"Well...\n{form}.") == action


@pytest.mark.parametrize(
    "unit", ["<think>", "</think>", r"\boxed{", "<answer>", "<", "{", "1", " ", "*", "to stop "]
)
def test_the_longest_reply_of_any_shape_is_read_to_its_end(unit):
    """A pattern that took quadratic time would need many minutes."""
    reply = (r"\boxed{switch a" + unit * MAX_REPLY_LENGTH)[: MAX_REPLY_LENGTH - 2] + "}?"
    with pytest.raises(se.IllegalActionError, match=r"no move|not a move|not closed|not end|legal"):
        se.text.parse(STATE, reply)
