"""The text of a reply that comes as chat messages, be they dicts or a client library's objects."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import IllegalActionError

Reply: TypeAlias = object
"""Text, `None`, a chat message, a list of messages, or the list of one message's parts."""

_MODEL = ("assistant", "model", "ai")
_UNSPOKEN = re.compile("think|thought|reasoning|refusal|tool_|_call")  # In a part's type or a key.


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
