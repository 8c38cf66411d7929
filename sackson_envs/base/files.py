"""Reading users' JSON files."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import InvalidFileError
from sackson_envs.base.limits import MAX_FILE_BYTES
from sackson_envs.base.types import FilePath

_VALUE = re.compile(r"[^\s\ufeff]")  # Files that were joined may each begin with a byte-order mark.


def read_json(path: FilePath) -> Any:
    """Read a file's JSON value, in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    return parse_json(_read(path), str(path))


def read_json_items(path: FilePath) -> Iterator[Any]:
    """Yield the JSON values that follow each other in a file, and for an array its items."""
    data, decoder, end = _read(path), json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    with _blaming(str(path)):
        text = data.decode(json.detect_encoding(data))
    while found := _VALUE.search(text, end):
        with _blaming(str(path)):
            value, end = decoder.raw_decode(text, found.start())
        yield from value if isinstance(value, list) else [value]


def _read(path: FilePath) -> bytes:
    with open(path, "rb") as file:
        too_large = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
        data = b"" if too_large else file.read(MAX_FILE_BYTES + 1)  # A pipe has no size.
    if too_large or len(data) > MAX_FILE_BYTES:
        raise InvalidFileError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    return data


def parse_json(data: bytes | str, source: str) -> Any:
    """Parse the JSON value in `data`. An error names `source` as what is at fault."""
    with _blaming(source):
        return json.loads(data, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return found


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        fault = f"is cut off or not valid JSON: {error}" if error.doc.strip() else "is empty"
    except UnicodeDecodeError as error:
        fault = f"is not UTF-8 or UTF-16 text, or is cut off: see byte {error.start}"
    except KeyError as error:
        fault = f"repeats the key {brief(error.args[0])}"
    except RecursionError:
        fault = "is nested too deeply"
    except ValueError:
        fault = "holds a number with too many digits"
    else:
        return
    raise InvalidFileError(f"{source} {fault}.")
