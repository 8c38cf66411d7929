"""Checks of values from outside and of the extras, with errors that say what would be right."""

import importlib
import operator
import reprlib
from collections.abc import Collection
from types import ModuleType
from typing import Any

import numpy as np

from sackson_envs.base.errors import InvalidOptionError, MissingExtraError, SacksonError
from sackson_envs.base.types import Array


def brief(value: object) -> str:
    """Quote a value for an error message, short and on one line."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    try:
        return " ".join(reprlib.repr(value).splitlines())
    except ValueError:  # Python refuses to print integers of thousands of digits.
        return f"a {type(value).__name__} with a huge number"


def as_integer(value: Any) -> int | None:
    """Convert an integer of Python, NumPy or a tensor library. A boolean, like text, gives None."""
    if type(value) is int:
        return value
    if isinstance(value, np.integer):
        return int(value)
    if isinstance(value, bool) or "bool" in str(getattr(value, "dtype", "")):
        return None
    try:
        return operator.index(value)
    except TypeError:
        return None


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Check that `value` is an integer from `low` to `high`, both included, and return it."""
    number = as_integer(value)
    if number is None or number < low or (high is not None and number > high):
        span = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise InvalidOptionError(f"{name} must be a whole number {span}, not {brief(value)}.")
    return number


def require_format(name: str, value: object, newest: int, error: type[SacksonError]) -> int:
    """Check that this release reads the version of some stored data, and return that version."""
    version = as_integer(value) or 0
    if not 1 <= version <= newest:
        is_later = version > newest
        advice = "Upgrade sackson-envs to read it." if is_later else "It is a plain whole number."
        known = "format 1" if newest == 1 else f"formats 1 to {newest}"
        raise error(f"{name} is {brief(value)}, and this release reads {known}. {advice}")
    return version


def require_keys(what: str, data: Any, keys: Collection[str], error: type[SacksonError]) -> None:
    """Check that a dict has exactly these keys."""
    for key in (*data, *keys):
        if (key in data) != (key in keys):
            fault = "has an unknown key" if key in data else "lacks the key"
            raise error(f"{what} {fault} {brief(key)}. Its keys are {', '.join(keys)}.")


def squeezed(text: str) -> str:
    """Remove the spaces from typed text, and turn it into lower case."""
    return "".join(text.split()).lower()


def one_of(name: str, value: object, allowed: Collection[str]) -> str:
    """Find `value` among the `allowed` words, in any letter case and with `-` for `_`."""
    if isinstance(value, str) and (word := squeezed(value).replace("-", "_")) in allowed:
        return word
    raise InvalidOptionError(f"{name} must be one of {', '.join(allowed)}, not {brief(value)}.")


def flag(name: str, value: object) -> bool:
    """Check that `value` is a boolean. Text such as "false" is refused rather than read as true."""
    if not isinstance(value, bool | np.bool_):
        raise InvalidOptionError(f"{name} must be True or False, not {brief(value)}.")
    return bool(value)


def real_number(name: str, value: object, low: float, high: float) -> float:
    """Check that `value` is a number from `low` to `high`, both included, and return a float."""
    number = value if isinstance(value, float | np.floating) else as_integer(value)
    if number is None or not low <= number <= high:
        raise InvalidOptionError(
            f"{name} must be a number from {low:g} to {high:g}, not {brief(value)}."
        )
    return float(number)


def as_array(value: Any, complaint: str, error: type[SacksonError] = InvalidOptionError) -> Array:
    """Convert `value` to a NumPy array, or raise `error`. A tensor may be on any device."""
    try:
        return np.asarray(value.cpu() if hasattr(value, "cpu") else value)
    except (TypeError, ValueError, RuntimeError) as cause:
        raise error(f"{complaint}: {cause}") from None


def with_fixed(options: dict[str, Any], fixed: dict[str, Any], library: str) -> dict[str, Any]:
    """Add the `fixed` keywords that a library depends on to a user's, who may not choose them."""
    if chosen := sorted(fixed.keys() & options):
        raise InvalidOptionError(f"{chosen[0]} cannot be chosen for {library}.")
    return options | fixed


def checked_index(index: object, count: int) -> int:
    """Check the index of one of `count` games. A negative one counts from the end."""
    return whole_number("The game's index", index, -count, count - 1) % count


def game_mask(name: str, value: object, count: int) -> Array:
    """Check and copy an array with a boolean for each game. `None` chooses all of them."""
    mask = np.ones(count, np.bool_) if value is None else as_array(value, f"{name} is no array")
    if mask.dtype != np.bool_ or mask.shape != (count,):
        raise InvalidOptionError(
            f"{name} must be a boolean array of shape {(count,)}, not {brief(value)}."
        )
    return mask.copy()


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name or module}, which comes with the {extra!r} extra. "
            f'In the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
