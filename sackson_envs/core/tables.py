"""A game's board struct, as users hand it to their compiled code."""

from typing import Any

from numba import from_dtype

from sackson_envs.base.pickling import PICKLE_FORMAT
from sackson_envs.engine.catalog import pickled_ruleset
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.fingerprint import PACKAGE_DIGEST, outside_digest
from sackson_envs.jit.tables_type import TablesType


class Tables:
    """A game's lookup tables, to be passed unopened to the functions of `sackson_envs.kernels`."""

    def __init__(self, rules: Ruleset) -> None:
        self._rules, self.address = rules, rules.board.ctypes.data
        structs = from_dtype(rules.board.dtype), from_dtype(rules.position_dtype)
        self._numba_type_ = TablesType(*structs, PACKAGE_DIGEST + outside_digest())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (PICKLE_FORMAT, self._rules.name, self._rules.options)

    def __repr__(self) -> str:
        return f"<Tables of {self._rules}>"


def _unpickled(version: int, name: str, options: dict[str, Any]) -> Tables:
    return Tables(pickled_ruleset(version, name, options))
