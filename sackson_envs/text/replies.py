"""From a language model's reply to its move, by a rule that refuses whenever there is doubt.

A reply is text or chat messages, be they dicts or a client library's objects.

Replies are untrusted. Every pattern here is bounded or never goes back, so that the time is linear.
"""

import functools
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import IllegalActionError
from sackson_envs.base.limits import MAX_REPLY_LENGTH
from sackson_envs.bots.bot import in_play, legal_answer
from sackson_envs.core.game import Game
from sackson_envs.core.state import State

Reply: TypeAlias = object
"""Text, `None`, a chat message, a list of messages, or the list of one message's parts."""

_MODEL = ("assistant", "model", "ai")
_UNSPOKEN = re.compile("think|thought|reasoning|refusal|tool_|_call")  # In a part's type or a key.

# The marks around reasoning, in lower case. A mark in the group opens it, and any other closes it.
# Decoded without its special tokens, gpt-oss writes "analysis...assistantfinal...".
_TAG = r"(?:(?:seed:|mm:)?think|thinking|thought|reasoning)[>\]▷]"
_REASONING = re.compile(
    rf"([<\[◁]{_TAG}|<\|(?:start_thinking|inner_prefix|content_thinking)\|>|<\|channel>"
    r"|<\|channel\|>(?:analysis|commentary)|\Aanalysis(?=[a-z])|to=self<\|message\|>)"
    rf"|[<\[◁]/{_TAG}|<\|(?:end_thinking|inner_suffix|content_text|eom)\|>|<channel\|>"
    r"|<\|channel\|>final|assistantfinal|\[begin final response\]"
)
_BOX = re.compile(r"\\boxed ?\{|<answer>")
_OTHER_TAG = re.compile(r"<[^<>\s\d]{1,30}>")  # Such as <response>, or a token that ends the turn.
_SPACE = re.compile(r"[^\S\n]|\u200b|\\[,;:! ]|\\q?quad|(?<!~)~(?!~)")  # Of Unicode and LaTeX.
_MARKUP = re.compile(r"\\[a-z]{1,10}\{|[*_`${}\\\[\]\"'\u201c\u201d]")  # Each becomes a star.
_GAP = "[ *-]{0,12}+"
_END = re.compile(r"[\s*)>]*+[.!。]?[\s*)]*+")


def parse(state: State, reply: Reply) -> int:
    r"""Find the move in a reply.

    Reasoning, as in `<think>`, is skipped. The move is the one in the last `\boxed{}` or
    `<answer>`. Without either, the reply must end with its move and name no other, and `stop` and
    `advance` are moves only in markup or alone on their line.

    Args:
        state: The state that the reply answers. It does not change.
        reply: Text, a chat message, or a list of messages of which the model's last counts.
            Messages may be dicts or a client library's objects.

    Returns:
        The number of a legal action.

    Raises:
        IllegalActionError: With the reason, if the reply does not choose one legal move, or is
            neither text nor chat messages.
        OrderError: If the game is over.
    """
    game, text = in_play(state).game, text_of(reply)
    if len(text) > MAX_REPLY_LENGTH:
        raise _refusal(f"The reply is longer than {MAX_REPLY_LENGTH:,} characters")
    spoken = _without_reasoning(text := text.lower())
    box = _last_box(spoken)
    plain = _OTHER_TAG.sub("\n", spoken if box is None else box)
    plain = _MARKUP.sub("*", _SPACE.sub(" ", plain))
    named = list(_move_pattern(game).finditer(plain))
    moves = [found for found in named if not found[0].isalpha() or _stands_out(found)]
    # In a box, even a plain "stop" or "advance" beside the move leaves a doubt.
    names = {re.sub("[ *-]", "", found[0]) for found in (moves if box is None else named)}
    subject = "The reply" if box is None else "The reply's last box"
    if not moves:
        raise _refusal(f"{subject} names no move{' outside its reasoning' * (spoken != text)}")
    if len(names) > 1:
        raise _refusal(f"{subject} names more than one move")
    if box is None and not _END.fullmatch(plain, moves[-1].end()):
        raise _refusal("The reply does not end with its move")
    return legal_answer(state, state.parse_action(names.pop()))


def _refusal(reason: str) -> IllegalActionError:
    return IllegalActionError(f"{reason}. Put exactly one move inside \\boxed{{}}.")


def _without_reasoning(text: str) -> str:
    """Remove the reasoning. It may lack its end, or its start, which some prompts already hold."""
    first, *rest = _REASONING.split(text)
    spoken, is_open = [first], False
    for opens, following in zip(rest[::2], rest[1::2], strict=True):
        if not opens:
            spoken = spoken if is_open else []
            spoken.append(following)
        is_open = bool(opens)
    return "\n".join(spoken)


def _last_box(text: str) -> str | None:
    """Return what the last box or `<answer>` holds, or `None` if the text has neither."""
    if not (boxes := list(_BOX.finditer(text))):
        return None
    rest, depth = text[boxes[-1].end() :], 1
    for mark in re.finditer("</answer>" if boxes[-1][0] == "<answer>" else "[{}]", rest):
        if not (depth := depth + (1 if mark[0] == "{" else -1)):
            return rest[: mark.start()]
    raise _refusal("The reply's last box is not closed")


def _stands_out(word: re.Match[str]) -> bool:
    """Tell whether a word is wrapped in markup, or has only punctuation beside it on its line."""
    before = word.string[max(word.start() - 80, 0) : word.start()].rpartition("\n")[2]
    after = word.string[word.end() : word.end() + 80].partition("\n")[0]
    in_markup = before.endswith("*") and after.lstrip(".!").startswith("*")
    return in_markup or not any(map(str.isalnum, before + after))


@functools.lru_cache(maxsize=64)
def _move_pattern(game: Game) -> re.Pattern[str]:
    """Match all that has the shape of a move's name, even on a cell that does not exist."""

    def shape(part: str) -> str:
        if not part[-1].isdigit():
            return re.escape(part)
        return "[0-9]" if len(part) == 1 else "[a-z][0-9]++"

    names = filter(None, game.rules.action_names(0))
    parts = (re.findall(r"[a-z][0-9]+|[a-z]+|\S", name.lower()) for name in names)
    shapes = sorted({_GAP.join(map(shape, each)) for each in parts}, reverse=True)
    return re.compile(f"(?<![a-z0-9])(?:{'|'.join(shapes)})(?![a-z0-9])")


def text_of(reply: Reply) -> str:
    """Return what the model said, without the parts that hold its reasoning or its tool calls.

    `None`, which a service gives when its model says nothing, is an empty reply. A shape that is
    not known raises, since reading it as empty would count against the model.
    """
    if isinstance(reply, str | None):
        return reply or ""
    is_list = isinstance(reply, list | tuple)
    items = [*reply] if isinstance(reply, list | tuple) else [reply]
    if messages := [item for item in items if _kind(item) in _MODEL]:
        parts = _parts(messages[-1])
    elif is_list and not any(isinstance(item, str) for item in items):
        parts = items
    else:
        raise _unknown(reply)
    return "\n".join(map(_text_of_part, parts))


def field(item: object, name: str) -> Any:
    """Return a dict's value or an object's attribute of that name, or `None` if it has none."""
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _kind(item: object) -> str:
    """Return a message's role or a part's type. Content that has neither is the model's."""
    has_content = field(item, "content") is not None or field(item, "parts") is not None
    return str(field(item, "role") or field(item, "type") or "assistant" * has_content)


def _parts(message: object) -> list[Any]:
    for content in (field(message, "content"), field(message, "parts")):
        if content is not None:
            return list(content) if isinstance(content, list | tuple) else [content]
    if all(key == "role" or _UNSPOKEN.search(key) for key in _filled(message)):
        return []
    raise _unknown(message)


def _text_of_part(part: object) -> str:
    if isinstance(part, str):
        return part
    kind, text = _kind(part), field(part, "text")
    if kind in ("text", "output_text", "") and isinstance(text, str):
        return "" if field(part, "thought") else text
    if any(map(_UNSPOKEN.search, [kind] if kind else _filled(part))):
        return ""
    raise _unknown(part)


def _filled(item: object) -> list[str]:
    """List the keys or the attributes whose values are not empty."""
    fields = item if isinstance(item, Mapping) else getattr(item, "__dict__", {})
    return [str(key) for key, value in fields.items() if value]


def _unknown(item: object) -> IllegalActionError:
    return IllegalActionError(
        f"A reply must be text or chat messages from the model, and {brief(item)} has no known "
        "shape. Pass the text itself, or the message that holds it."
    )
