"""Files of named arrays with a JSON header. NumPy opens one as `.npz`; none holds a pickle."""

import io
import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib import format as npy

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import InvalidFileError
from sackson_envs.base.files import parse_json
from sackson_envs.base.limits import MAX_ARCHIVE_ARRAYS, MAX_ARCHIVE_BYTES
from sackson_envs.base.types import Array, FilePath
from sackson_envs.base.writing import atomic_write

_HEADER = "header.json"
_ENTRY_MARK = b"PK\x01\x02"  # Begins each entry in the directory of a zip file.
_DIRECTORY_BYTES = 2**19
# What `zipfile` and NumPy raise on damaged bytes.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OverflowError),
    *(RuntimeError, SyntaxError, TypeError, ValueError),
)


def write_archive(path: FilePath, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write the file whole or not at all. Equal contents give equal bytes."""
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
        for name, array in arrays.items():
            member = io.BytesIO()
            npy.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue())
        _require_size(path, file.tell() + _DIRECTORY_BYTES)  # Or it could not be read again.


def read_archive(path: FilePath) -> tuple[Any, dict[str, Array]]:
    """Read a file's header and its arrays. Arrays in half precision become float32."""
    if not os.path.isfile(path):
        raise InvalidFileError(f"There is no file {os.fspath(path)!r}.")
    _require_size(path, os.path.getsize(path))
    with open(path, "rb") as file:
        data = file.read()
    if data.count(_ENTRY_MARK) > MAX_ARCHIVE_ARRAYS:
        raise InvalidFileError(f"{path} holds more arrays than the limit of {MAX_ARCHIVE_ARRAYS}.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = _members(path, archive)
        header = parse_json(members.pop(_HEADER), f"The header of {path}")
        return header, {n.removesuffix(".npy"): _array(path, n, m) for n, m in members.items()}
    except InvalidFileError:
        raise
    except _DAMAGE as error:
        raise InvalidFileError(
            f"{path} is cut off, damaged or not a file of weights: {error}."
        ) from None


def _require_size(path: object, size: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise InvalidFileError(f"{path} is larger than the limit of {MAX_ARCHIVE_BYTES >> 20} MiB.")


def _members(path: object, archive: zipfile.ZipFile) -> dict[str, bytes]:
    entries = archive.infolist()
    _require_size(path, sum(entry.file_size for entry in entries))
    if _HEADER not in archive.namelist():
        raise InvalidFileError(
            f"{path} has no {_HEADER}, so no recipe of this package wrote it. "
            "To use another network as a bot, pass a function of planes and masks."
        )
    members = {}
    for entry in entries:
        if entry.filename in members:
            raise InvalidFileError(f"{path} holds {brief(entry.filename)} twice.")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidFileError(f"{path} is compressed by a method other than deflate.")
        with archive.open(entry) as member:
            members[entry.filename] = member.read(entry.file_size)
    return members


def _array(path: object, name: str, data: bytes) -> Array:
    """Read an array after checking its size. `numpy.load` would allocate what its header claims."""
    stream = io.BytesIO(data)
    npy.read_magic(stream)
    shape, by_column, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise InvalidFileError(f"{path}: {brief(name)} holds {dtype}, not plain numbers.")
    if math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise InvalidFileError(f"{path}: the size of {brief(name)} does not fit its shape.")
    flat = np.frombuffer(data, dtype, offset=stream.tell())
    native = np.float32 if dtype == np.float16 else dtype.newbyteorder("=")
    return flat.reshape(shape, order="F" if by_column else "C").astype(native)
