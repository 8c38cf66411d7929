"""Digests of all that goes into compiled code: the release, its files, and games from outside."""

import dis
import enum
import hashlib
import inspect
import marshal
import pickle
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any

import numpy as np
from numba import types

from sackson_envs.base.version import __version__

_PACKAGE = __name__.partition(".")[0]
_VERSIONED = (_PACKAGE, "builtins", "llvmlite", "numba", "numpy")  # Covered as a whole.
_PLAIN = (type(None), int, float, complex, str, bytes, np.generic, np.ndarray, np.dtype, np.ufunc)
_outside: dict[Any, str] = {}  # A function and its role, with their digest when first needed.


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


def cover(function: Callable[..., Any], role: str = "") -> None:
    """Note a function that will be compiled, and as what, if the package's files do not hold it."""
    if is_outside(function.__module__):
        _outside.setdefault((function, role), "")


def outside_digest(overloads: Iterable[Callable[..., Any]] = ()) -> str:
    """Hash the functions noted and Numba's `overloads`, with all that they refer to.

    Raises a `ValueError`, after which nothing may be cached, for a value that it cannot see into,
    and for one that has changed since code may have been compiled from it.
    """
    for function in overloads if _outside else ():
        cover(function)
    for noted, first in _outside.items():
        now = digest(_parts(noted, (), set()))
        if first and now != first:
            raise ValueError(f"What {noted} refers to has changed.")
        _outside[noted] = now
    return digest(each.encode() for each in _outside.values())


def is_outside(module: str | None) -> bool:
    """Whether a module is a user's, whose code no release's number stands for."""
    return (module or "").partition(".")[0] not in _VERSIONED


def _names(code: Any, operation: str = "") -> list[str]:
    """The names in some code and its inner functions, or only those given to one operation."""
    own = [each.argval for each in dis.get_instructions(code) if each.opname == operation]
    inner = (name for c in code.co_consts if inspect.iscode(c) for name in _names(c, operation))
    return [*(own if operation else code.co_names), *inner]


def _parts(value: Any, names: Sequence[str], seen: set[Any]) -> Iterator[bytes]:
    """Yield all that Numba may read of a value. `names` are the attributes that code asks for."""
    used: list[Any] = []
    if inspect.ismodule(value):
        is_new = is_outside(value.__name__) and (value, *names) not in seen
        seen.add((value, *names))
        asked = [name for name in names if is_new and hasattr(value, name)]
        used = [value.__name__, *(getattr(value, name) for name in asked)]
    elif inspect.isfunction(value):
        code, scope = value.__code__, value.__globals__
        used = [value.__module__, value.__qualname__, getattr(value, "__wrapped__", None)]
        if value not in seen and is_outside(scope.get("__name__")):
            seen.add(value)
            yield marshal.dumps(code, 2)  # Later versions depend on reference counts.
            names = _names(code)
            used += [value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ())]
            used += [scope[name] for name in _names(code, "LOAD_GLOBAL") if name in scope]
    elif isinstance(value, enum.EnumType):
        used = [(name, value[name].value) for name in value.__members__]
    elif isinstance(value, enum.Enum):
        used = [type(value), value.value]
    elif isinstance(value, tuple):
        used = [type(value), len(value), *value]
    elif inspect.isclass(value) and issubclass(value, tuple | BaseException):
        used = [value.__qualname__, repr(getattr(value, "_fields", ()))]
        used += getattr(value, "_field_defaults", {}).values()
    elif isinstance(value, _PLAIN):
        yield pickle.dumps(value)
    elif inspect.isbuiltin(value) or (inspect.isclass(value) and not is_outside(value.__module__)):
        used = [value.__module__, value.__qualname__]
    elif isinstance(value, types.Type):
        used = [repr(value)]
    elif not is_outside(type(value).__module__) and hasattr(value, "__wrapped__"):
        settings = [getattr(value, name, None) for name in ("targetoptions", "locals")]
        used = [repr(settings), value.__wrapped__]  # A function under a decorator of Numba's.
    else:
        raise ValueError(f"A {type(value)} cannot be hashed.")
    for each in used:
        yield from _parts(each, names, seen)
