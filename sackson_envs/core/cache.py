"""The disk cache of compiled code.

Numba's own cache looks only at a function's own file, numbers its entries through an index that
processes race for, and trusts what it reads. Here an entry is one file, named after everything that
went into it, written atomically and checked against its digest.
"""

import functools
import getpass
import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from sackson_envs.core.files import atomic_write

_PACKAGE = Path(__file__).parent.parent
_COMPILED = re.compile(rb"\n@(kernel|\w*entry|intrinsic)\b")
_IMPORT = re.compile(rb"\nfrom sackson_envs\.([\w.]+) import (\([^)]*\)|.*)")
_DIGEST_BYTES = hashlib.sha256().digest_size


def compiled_sources() -> dict[Path, bytes]:
    """Every file with compiled code, and every file that one imports, since constants freeze."""
    texts = {path: path.read_bytes() for path in _PACKAGE.rglob("*.py") if path.is_file()}
    waiting = [path for path, text in texts.items() if _COMPILED.search(text)]
    sources: dict[Path, bytes] = {}
    while waiting:
        path = waiting.pop()
        if path in texts and path not in sources:
            sources[path] = texts[path]
            for module, names in _IMPORT.findall(texts[path]):
                base = _PACKAGE.joinpath(*module.decode().split("."))
                waiting.append(base.with_suffix(".py"))
                for name in re.findall(r"\w+", names.decode()):
                    is_module = base / f"{name}.py" in texts
                    waiting.append(base / (f"{name}.py" if is_module else "__init__.py"))
    return sources


def _fingerprint() -> str:
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    digest = hashlib.sha256(repr(versions).encode())
    for _, text in sorted(compiled_sources().items()):
        digest.update(hashlib.sha256(text).digest())
    return digest.hexdigest()[:24]


# Taken at import, so that it describes the code that runs even if the files change later.
_FINGERPRINT = _fingerprint()


@functools.cache
def _user() -> str:
    return str(os.getuid()) if hasattr(os, "getuid") else getpass.getuser()


def _folders() -> Iterator[Path]:
    """Where entries may live: the user's choice or cache folder, then the temporary folder."""
    home = os.path.expanduser("~/.cache")
    preferred = config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or home
    if not preferred.startswith("~"):  # It stays unexpanded for a user without a home.
        yield Path(preferred, "sackson-envs")
    try:
        shared = Path(tempfile.gettempdir(), f"sackson-envs-{_user()}")
        shared.mkdir(mode=0o700, exist_ok=True)
        status = shared.lstat()
    except OSError:
        return
    # Entries are code, so a folder that someone else can write to is not used.
    if os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o022):
        yield shared


class SourceKeyedCache(NullCache):
    """Stores each specialisation of one function. Where nothing is writable, it stores nothing."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _entry(self, signature: Any, codegen: Any) -> Path:
        key = (str(signature), codegen.magic_tuple(), config.BOUNDSCHECK, repr(config.OPT))
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        return Path(_FINGERPRINT, f"{self._name}-{digest}")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        entry = self._entry(sig, target_context.codegen())
        for folder in _folders():
            try:
                data = (folder / entry).read_bytes()
            except OSError:
                continue
            payload = data[_DIGEST_BYTES:]
            if data[:_DIGEST_BYTES] == _seal(entry, payload):
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        entry = self._entry(sig, cres.codegen)
        payload = serialize.dumps(cres._reduce())
        for folder in _folders():
            try:
                (folder / entry).parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(folder / entry) as file:
                    file.write(_seal(entry, payload) + payload)
            except OSError:
                continue
            return


def _seal(entry: Path, payload: bytes) -> bytes:
    """Covers the name too, so that an entry is not accepted under another's."""
    return hashlib.sha256(entry.as_posix().encode() + payload).digest()
