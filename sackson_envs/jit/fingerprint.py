"""Digests of all that goes into compiled code: the release, its files, and games from outside."""

import hashlib
import inspect
import marshal
import pickle
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any

from sackson_envs.base.version import __version__

_PACKAGE = __name__.partition(".")[0]
_VERSIONED = (_PACKAGE, "llvmlite", "numba", "numpy")  # Their code is covered as a whole.
_outside: list[Callable[..., Any]] = []


def _modules(folder: Any) -> Iterator[bytes]:
    """The package's sources or else its `.pyc` files, from a folder or a zip."""
    for item in sorted(folder.iterdir(), key=lambda item: item.name):
        if item.is_dir() and item.name != "__pycache__":
            yield from _modules(item)
        elif item.name.endswith((".py", ".pyc")) and item.is_file():
            yield item.read_bytes()


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(p).digest() for p in parts)).hexdigest()[:24]


def _package() -> str:
    """Where a frozen program hides its files, no two processes agree, so nothing stale is run."""
    with suppress(OSError):
        if modules := list(_modules(files(_PACKAGE))):
            return digest([__version__.encode(), *modules])
    return secrets.token_hex(12)


PACKAGE_DIGEST = _package()  # Taken at import, as the files may change while a process runs.


def cover(function: Callable[..., Any]) -> None:
    """Note a function that will be compiled, if the package's files do not hold it."""
    if not _is_versioned(function.__module__):
        _outside.append(function)


def outside_digest() -> str:
    """Of the functions noted, with all the functions and constants that they refer to."""
    seen: set[Any] = set()
    return digest(part for function in _outside for part in _parts(function, (), seen))


def _is_versioned(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _VERSIONED


def _names(code: Any) -> list[str]:
    return [*code.co_names, *(n for c in code.co_consts if inspect.iscode(c) for n in _names(c))]


def _parts(value: Any, names: Sequence[str], seen: set[Any]) -> Iterator[bytes]:
    """`names` are those that the code which refers to the value uses: a module's, among others."""
    value = inspect.unwrap(value) if callable(value) else value
    if inspect.isfunction(value):
        yield f"{value.__module__}.{value.__qualname__}".encode()
        if _is_versioned(value.__module__) or value in seen:
            return
        seen.add(value)
        yield marshal.dumps(value.__code__, 2)  # Later versions depend on reference counts.
        names, scope = _names(value.__code__), value.__globals__
        used = [*(cell.cell_contents for cell in value.__closure__ or ()), value.__defaults__]
    elif inspect.ismodule(value):
        is_new = not _is_versioned(value.__name__) and (value, *names) not in seen
        seen.add((value, *names))
        scope, used = vars(value) if is_new else {}, []
    else:
        yield pickle.dumps(value)
        return
    for each in (*used, *(scope[name] for name in names if name in scope)):
        yield from _parts(each, names, seen)
