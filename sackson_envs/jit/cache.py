"""The disk cache of compiled code. Any trouble with it is a miss.

Numba's own cache looks only at a function's own file, numbers its entries through an index that
processes race for, and trusts what it reads. Here an entry is one file, named after everything that
went into it, written atomically and checked against its digest.
This builds on Numba's private parts, so only `probe` imports it.
"""

import getpass
import hashlib
import itertools
import os
import pickle
import re
import secrets
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import config, serialize
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.typing.templates import builtin_registry

from sackson_envs.base.writing import atomic_write
from sackson_envs.jit.fingerprint import PACKAGE_DIGEST, digest, outside_digest

_NAME = "sackson-envs"
_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_DIGEST_BYTES = hashlib.sha256().digest_size
_FIRST_ID = 2**60


def _make_names_unique() -> None:
    """Start Numba's function counter at a random number.

    Numba names machine code by counters that start alike in every process. Two processes could
    cache one loop for two games under one name, and a third that loads both would mix them up.
    """
    FunctionIdentity._unique_ids = itertools.count(_FIRST_ID + secrets.randbelow(_FIRST_ID))


_make_names_unique()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_make_names_unique)


def has_unique_name(compiled: Any) -> bool:
    return any(int(run) >= _FIRST_ID for run in re.findall(r"\d+", compiled.fndesc.mangled_name))


def _folders() -> Iterator[Path]:
    """Where entries may live: the user's choice or cache folder, then the temporary folder."""
    if chosen := config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME"):
        yield Path(os.path.expanduser(chosen), _NAME)
    elif (usual := platformdirs.user_cache_path(_NAME, False)).is_absolute():  # Given a home.
        yield usual
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    shared = Path(tempfile.gettempdir(), f"{_NAME}-{user}")
    shared.mkdir(mode=0o700, exist_ok=True)
    # Entries are code, so a folder that someone else can write to is not used.
    if os.name == "nt" or (shared.lstat().st_uid == user and not shared.lstat().st_mode & 0o022):
        yield shared


class DiskCache(NullCache):
    """Takes the place of a dispatcher's cache, and stores each specialisation of its function."""

    def __init__(self, dispatcher: Any, stock: bool, may_save: Callable[[], bool]) -> None:
        self._name = f"{dispatcher.__module__}.{dispatcher.__qualname__}"
        self._stock, self._may_save = stock, may_save
        dispatcher._cache = self

    def _entry(self, signature: Any, codegen: Any) -> Path:
        settings = (codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT, self._stock)
        overloads = (getattr(each, "_overload_func", None) for each in builtin_registry.functions)
        # Those that Numba generates for itself have no module.
        outside = outside_digest(each for each in overloads if each and each.__module__)
        key = repr((self._name, str(signature), settings, _VERSIONS, outside))
        return Path(PACKAGE_DIGEST, digest([key.encode()]))

    def load_overload(self, sig: Any, target_context: Any, *_: Any) -> Any:
        with suppress(Exception):
            entry = self._entry(sig, target_context.codegen())
            for folder in _folders():
                with suppress(OSError):
                    data = (folder / entry).read_bytes()
                    if data[:_DIGEST_BYTES] == _seal(entry, payload := data[_DIGEST_BYTES:]):
                        return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, cres: Any, *_: Any) -> None:
        with suppress(Exception):
            for folder in _folders() if self._may_save() else ():
                entry, payload = self._entry(sig, cres.codegen), serialize.dumps(cres._reduce())
                with suppress(OSError):
                    (folder / entry).parent.mkdir(parents=True, exist_ok=True)
                    with atomic_write(folder / entry) as file:
                        file.write(_seal(entry, payload) + payload)
                    return


def _seal(entry: Path, payload: bytes) -> bytes:
    """Covers the name too, so that an entry is not accepted under another's."""
    return hashlib.sha256(entry.as_posix().encode() + payload).digest()
