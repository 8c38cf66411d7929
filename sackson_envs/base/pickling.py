"""Pickles as declared fields of plain data, which outlast new names and new layouts of structs."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import numpy as np

from sackson_envs.base.checks import require_format
from sackson_envs.base.errors import InvalidFileError
from sackson_envs.base.types import Array

PICKLE_FORMAT = 3
PICKLE_UPGRADES: dict[int, Callable[[Any, dict[str, Any]], dict[str, Any]]] = {}
"""For each earlier format, a function from an empty object and its stored state to today's state.
`compat/formats.py` fills it. A pickle without a version counts as format 1."""


def to_fields(structs: Array, names: Iterable[str] = ()) -> Any:
    """Copy some or all fields of an array of structs into a dict of arrays of plain numbers."""
    if structs.dtype.names is None:
        return structs.copy()
    return {name: to_fields(structs[name]) for name in names or structs.dtype.names}


def from_fields(structs: Array, fields: Any, names: Iterable[str] = ()) -> Array:
    """Fill in `structs` from what `to_fields` gave, and return them."""
    if structs.dtype.names is None:
        structs[...] = fields
    for name in names or structs.dtype.names or ():
        from_fields(structs[name], fields[name])
    return structs


def _length(fields: Any) -> int:
    """Count the structs. A migration may give a field one number for them all."""
    is_dict = isinstance(fields, dict)
    return max(map(_length, fields.values())) if is_dict else len(np.atleast_1d(fields))


def stored(names: str, **others: str) -> dict[str, str]:
    """Declare what a class pickles, as a dict from the pickle's keys to the attributes' names.

    The key of an attribute in `names` is its name without any leading `_`. A key never changes, so
    an attribute that is renamed moves to `others`, as `key="attribute"`.
    """
    return {name.lstrip("_"): name for name in names.split()} | others


def declared(kind: type) -> tuple[dict[str, str], set[str]]:
    """Collect the keys of a class's pickle, and all attributes that it and its bases declare."""
    bases = [vars(base) for base in kind.__mro__]
    keys = {key: name for base in bases for key, name in base.get("_pickled", {}).items()}
    derived = " ".join(base.get("_derived", "") for base in bases)
    return keys, {*keys.values(), *derived.split()}


class Picklable:
    """Pickles and copies as its declared fields.

    Attributes whose names are not the package's to change go along as they are: a recipe's
    settings, those that a library defines, and those that a user's subclass adds.
    """

    _pickled: ClassVar[dict[str, str]] = {}
    _derived: ClassVar[str] = ""  # The attributes that follow from the others.
    _structs: ClassVar[dict[str, np.dtype[Any]]] = {}  # The keys that hold arrays of structs.

    def _to_data(self) -> dict[str, Any]:
        keys = declared(type(self))[0].items()
        data = {key: getattr(self, name) for key, name in keys if hasattr(self, name)}
        return data | {key: to_fields(data[key]) for key in self._structs}

    def _from_data(self, data: dict[str, Any]) -> None:
        """Copies the arrays, which Ray and other zero-copy transports deliver read-only."""
        keys = declared(type(self))[0]
        for key, value in data.items():
            if (dtype := self._structs.get(key)) is not None:
                value = from_fields(np.zeros(_length(value), dtype), value)
            vars(self)[keys[key]] = value.copy() if isinstance(value, np.ndarray) else value
        self._add_helpers()

    def _add_helpers(self) -> None:
        """Make the `_derived` attributes, which a pickle leaves out."""

    def __getstate__(self) -> dict[str, Any]:
        ours = declared(type(self))[1]
        others = {name: value for name, value in vars(self).items() if name not in ours}
        return {"pickle_format": PICKLE_FORMAT, "fields": self._to_data(), "others": others}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state.get("pickle_format", 1)) != PICKLE_FORMAT:
            require_format("The pickle's format", version, PICKLE_FORMAT, InvalidFileError)
            state = PICKLE_UPGRADES[version](self, state)
        vars(self).update(state["others"])
        self._from_data(dict(state["fields"]))

    def __copy__(self) -> Self:
        """Make a deep copy, since a shallow one would share the games in progress."""
        return copy.deepcopy(self)
