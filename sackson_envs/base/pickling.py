"""Pickles as plain data with a version, so that they outlast a change in the layout of records."""

import copy
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np

from sackson_envs.base.checks import require_format
from sackson_envs.base.errors import InvalidFileError
from sackson_envs.base.types import Array

PICKLE_FORMAT = 1


def require_pickle_format(version: object) -> None:
    require_format("The pickle's format", version, PICKLE_FORMAT, InvalidFileError)


def to_fields(records: Array, names: Iterable[str] = ()) -> Any:
    """Some or all fields of an array of records, as a dict of arrays of plain numbers."""
    if records.dtype.names is None:
        return records.copy()
    return {name: to_fields(records[name]) for name in names or records.dtype.names}


def from_fields(records: Array, fields: Any, names: Iterable[str] = ()) -> Array:
    """Fill in `records` from what `to_fields` gave, and return them."""
    if records.dtype.names is None:
        records[...] = fields
    for name in names or records.dtype.names or ():
        if names or name in _names(fields):  # A record may have gained fields since.
            from_fields(records[name], fields[name])
    return records


def _names(fields: Any) -> Any:
    return fields if isinstance(fields, dict) else fields.dtype.names


def _length(fields: Any) -> int:
    return _length(next(iter(fields.values()))) if isinstance(fields, dict) else len(fields)


class Picklable:
    """An object whose arrays compiled code writes to. It pickles and copies as its attributes."""

    _records: ClassVar[dict[str, np.dtype[Any]]] = {}  # The attributes that hold records.

    def _to_data(self) -> dict[str, Any]:
        return vars(self) | {name: to_fields(getattr(self, name)) for name in self._records}

    def _from_data(self, data: dict[str, Any]) -> None:
        """Copies the arrays, which Ray and other zero-copy transports deliver read-only."""
        for name, value in data.items():
            if (dtype := self._records.get(name)) is not None:
                value = from_fields(np.zeros(_length(value), dtype), value)
            vars(self)[name] = value.copy() if isinstance(value, np.ndarray) else value

    def _migrate(self, data: dict[str, Any]) -> None:
        """Bring the attributes in a pickle without a version up to date. `legacy` has the cases."""

    def __getstate__(self) -> dict[str, Any]:
        return {"pickle_format": PICKLE_FORMAT, **self._to_data()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        data = dict(state)
        if "pickle_format" in data:
            require_pickle_format(data.pop("pickle_format"))
        else:
            self._migrate(data)
        self._from_data(data)

    def __copy__(self) -> Self:
        """A shallow copy would share the games in progress."""
        return copy.deepcopy(self)
