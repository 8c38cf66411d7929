"""One error class for each kind of mistake."""

from collections.abc import Iterator
from contextlib import contextmanager


class SacksonError(Exception):
    """The base of every error that this package raises on purpose."""


class IllegalActionError(SacksonError, ValueError):
    """An action that is not an action at all, or not a legal one in this position."""


class InvalidPositionError(SacksonError, ValueError):
    """A position that the game's pieces or phases do not allow."""


class InvalidRecordError(SacksonError, ValueError):
    """A record with a part missing or malformed, or with a move that is not legal."""


class InvalidOptionError(SacksonError, ValueError):
    """An unknown game, bot or option, or a value outside what is allowed."""


class InvalidFileError(SacksonError, ValueError):
    """A file that cannot be read as what it should be."""


class OrderError(SacksonError, RuntimeError):
    """A call at the wrong time: before a reset, after the end, or during another call."""


class DivergedError(SacksonError, FloatingPointError):
    """A network in training whose numbers are no longer finite."""


class MissingExtraError(SacksonError, ImportError):
    """A library that belongs to an extra is not installed."""


class ClusterError(SacksonError, ConnectionError):
    """A Ray cluster that does not answer, or whose workers cannot play."""


class UntestedVersionWarning(UserWarning):
    """A release of Numba or JAX that is not as this package knows it, so a slower way is taken."""


class IllegalActionWarning(UserWarning):
    """An illegal action ended a game under `illegal="forfeit"`."""


@contextmanager
def raising_as(kind: type[SacksonError], where: str = "") -> Iterator[None]:
    """Turn any error of this package in the block into one of `kind` that begins with `where`."""
    try:
        yield
    except SacksonError as error:
        raise kind(f"{where} {error}".lstrip()) from None
