"""The client libraries' own types. `.ci/text` runs this, which pytest collects only when named."""

import anthropic.types
import ollama
import pytest
from google.genai import types as gemini
from langchain_core.messages import AIMessage, HumanMessage
from mistralai.client import models as mistral
from openai.types import chat, responses

import sackson_envs as se

STATE, WRONG = se.game("thrust").new(seed=0), r"\boxed{c4R}"


def replies(text):
    """Make each client's reply of a model that thinks of one move, and then says any `text`."""
    parts = [{"type": "text", "text": text}] if text else []
    thought = {"type": "thinking", "thinking": WRONG, "signature": ""}
    claude = anthropic.types.Message(
        id="",
        model="",
        role="assistant",
        type="message",
        content=[thought, *parts],
        usage={"input_tokens": 1, "output_tokens": 1},
    )
    output = [
        responses.ResponseReasoningItem(
            id="", type="reasoning", summary=[], content=[{"type": "reasoning_text", "text": WRONG}]
        )
    ]
    if text:
        part = responses.ResponseOutputText(type="output_text", text=text, annotations=[])
        output.append(
            responses.ResponseOutputMessage(
                id="", type="message", role="assistant", status="completed", content=[part]
            )
        )
    spoken = [gemini.Part(text=text)] if text else []
    pondered = mistral.ThinkChunk(thinking=[mistral.TextChunk(text=WRONG)])
    return [
        chat.ChatCompletionMessage(role="assistant", content=text, reasoning_content=WRONG),
        output,
        claude,
        claude.content,
        gemini.Content(role="model", parts=[gemini.Part(text=WRONG, thought=True), *spoken]),
        ollama.Message(role="assistant", content=text, thinking=WRONG),
        mistral.AssistantMessage(content=[pondered, *parts]),
        [HumanMessage(WRONG), AIMessage([thought, *parts])],
    ]


def forms(reply):
    items = reply if isinstance(reply, list) else [reply]
    dumps = ([item.model_dump(exclude_none=lean) for item in items] for lean in (False, True))
    return [reply, *dumps]


@pytest.mark.parametrize("reply", replies("b4L"))
def test_a_clients_message_gives_its_move(reply):
    for form in forms(reply):
        assert se.text.parse(STATE, form) == STATE.parse_action("b4L")


@pytest.mark.parametrize("reply", replies(None))
def test_a_clients_message_that_ends_in_its_reasoning_is_an_empty_reply(reply):
    for form in forms(reply):
        with pytest.raises(se.IllegalActionError, match="names no move"):
            se.text.parse(STATE, form)


def test_a_whole_completion_is_the_callers_mistake():
    choice = {"index": 0, "finish_reason": "stop", "message": replies("b4L")[0]}
    whole = chat.ChatCompletion(
        id="", choices=[choice], created=0, model="", object="chat.completion"
    )
    for reply in (whole, whole.choices, whole.choices[0]):
        with pytest.raises(se.IllegalActionError, match="no known shape"):
            se.text.parse(STATE, reply)
