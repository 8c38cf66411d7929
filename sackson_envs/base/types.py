"""The names of the types that the package's functions take."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# NumPy structs, which compiled code passes by reference and reads by attribute.
Board: TypeAlias = Any  # A game's options and lookup tables. It never changes.
Position: TypeAlias = Any  # Everything that play changes.
Struct: TypeAlias = Any  # Any other struct.

FilePath: TypeAlias = str | os.PathLike[str]
Planes: TypeAlias = str | Sequence[str]  # "all", "raw" or some of a game's `plane_names`.
Names: TypeAlias = Sequence[str] | None  # The players' names, if they were given.
Report: TypeAlias = Callable[[int], object]  # Is told how much more is done.
Progress: TypeAlias = Report | None
ProgressOrBar: TypeAlias = Progress | bool
F = TypeVar("F", bound=Callable[..., Any])
LogitsFunction: TypeAlias = Callable[[Array, Array], Any]  # From planes and masks to logits.
