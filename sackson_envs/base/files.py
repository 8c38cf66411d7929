"""Reading users' JSON files."""

import json
import os
import re
from typing import Any

import numpy as np

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import InvalidFileError
from sackson_envs.base.limits import MAX_FILE_BYTES, MAX_NESTING

_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_SLICE = 2**20


def read_json(path: str | os.PathLike[str]) -> Any:
    """The JSON value in a file, in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    return parse_json(_read(path), str(path))


def read_json_lines(path: str | os.PathLike[str]) -> list[Any]:
    """The JSON value on each line of a file that is not blank."""
    lines = enumerate(re.split("\r\n?|\n", _text(_read(path), str(path))), 1)
    return [parse_json(line.encode(), f"Line {n} of {path}") for n, line in lines if line.strip()]


def _read(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb") as file:
        too_large = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
        data = b"" if too_large else file.read(MAX_FILE_BYTES + 1)  # A pipe has no size.
    if too_large or len(data) > MAX_FILE_BYTES:
        raise InvalidFileError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    return data


def _text(data: bytes, source: str) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InvalidFileError(
            f"{source} is not UTF-8 or UTF-16 text, or is cut off: see byte {error.start}."
        ) from None
    if not text.strip():
        raise InvalidFileError(f"{source} is empty.")
    return text


def parse_json(data: bytes, source: str) -> Any:
    """The JSON value in `data`. Errors call it `source`."""
    text = _text(data, source)
    depth = _final_depth(text.encode(), source)

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InvalidFileError(f"{source} repeats the key {brief(key)}.")
            found[key] = value
        return found

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        fault = "is cut off or lacks a closing bracket" if depth > 0 else "is not valid JSON"
        raise InvalidFileError(
            f"{source} {fault}: {error.msg} (line {error.lineno}, column {error.colno})."
        ) from None
    except InvalidFileError:
        raise
    except ValueError:
        raise InvalidFileError(f"{source} holds a number with too many digits.") from None


def _final_depth(data: bytes, source: str) -> int:
    """How many brackets stay open. Refuses deep nesting before the parser recurses into it."""
    marks = np.frombuffer(_ESCAPE.sub(b"", data).translate(None, _NOT_STRUCTURE), np.uint8)
    depth = quotes = 0
    for start in range(0, len(marks), _SLICE):
        part = marks[start : start + _SLICE]
        seen = quotes + np.cumsum(part == ord('"'))
        steps = np.isin(part, list(b"[{")).astype(np.int8) - np.isin(part, list(b"]}"))
        depths = depth + np.cumsum(steps * (seen % 2 == 0))
        if depths.max() > MAX_NESTING:
            raise InvalidFileError(f"{source} is nested deeper than the limit of {MAX_NESTING}.")
        depth, quotes = int(depths[-1]), int(seen[-1])
    return depth
