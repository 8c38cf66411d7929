"""Arguments that several functions take are described once."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from sackson_envs.base.types import F

_POINTER = re.compile(r"^( +)([\w, ]+): As in `[\w.]+`\.$", re.MULTILINE)


def described_arguments(thing: Any) -> dict[str, str]:
    """Read the arguments that a docstring describes in one line each, as a dict by name."""
    return dict(re.findall(r"^ +([a-z_]+): (.*)$", inspect.getdoc(thing) or "", re.MULTILINE))


def arguments_as_in(source: Any) -> Callable[[F], F]:
    """For `help`, spell out each line such as "reward, shaping: As in `Game.batch`."."""
    texts = described_arguments(source)

    def spelled_out(line: re.Match[str]) -> str:
        return "\n".join(f"{line[1]}{name}: {texts[name]}" for name in line[2].split(", "))

    def decorate(thing: F) -> F:
        thing.__doc__ = thing.__doc__ and _POINTER.sub(spelled_out, thing.__doc__)
        return thing

    return decorate
