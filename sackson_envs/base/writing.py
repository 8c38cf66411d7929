"""Writing files whole or not at all, so that no failure and no kill leaves a part of one."""

import functools
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sackson_envs.base.checks import require
from sackson_envs.base.errors import InvalidFileError, OrderError
from sackson_envs.base.types import FilePath

_PARTIAL_FILES = f".{'[0-9a-f]' * 16}.partial"
_ABANDONED_SECONDS = 3600  # Since a partial file was last written to.
_RENAME_TRIES = 20 if os.name == "nt" else 1  # Windows cannot replace a file while it is read.

unfinished_files: set[Path] = set()
"""What `atomic_write` would have to remove if the process were interrupted now."""


@contextmanager
def atomic_write(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a binary file that appears at `path` only when the block ends without an error.

    It takes the permissions of any file that it replaces. A later write to the folder removes the
    hidden part that a killed process left.
    """
    with _beside(path) as (target, partial):
        _sweep_once(target.parent)
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
        opener = functools.partial(os.open, mode=0o666 if mode is None else mode)
        with open(partial, "xb", opener=opener) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            os.chmod(partial, mode)  # The umask may have taken some away.
        for tries_left in reversed(range(_RENAME_TRIES)):
            with suppress(*[PermissionError] * bool(tries_left)):
                return os.replace(partial, target)
            time.sleep(0.05)


def require_writable(path: FilePath) -> None:
    """Refuse, before any work is done, a path that `atomic_write` could not write."""
    with _beside(path) as (_, partial):
        partial.touch()


def require_writable_folder(path: FilePath) -> None:
    """Make a folder if need be, and refuse one in which `atomic_write` could not write."""
    with _naming(path):
        Path(path).mkdir(parents=True, exist_ok=True)
        require_writable(Path(path, secrets.token_hex(8)))


def sweep(folder: Path, seconds: float = _ABANDONED_SECONDS) -> None:
    """Remove the partial files that nothing has written to for that long."""
    for leftover in folder.glob(_PARTIAL_FILES):
        with suppress(OSError):
            if not seconds or leftover.stat().st_mtime < time.time() - seconds:
                leftover.unlink()


_sweep_once = functools.lru_cache(maxsize=256)(sweep)


@contextmanager
def _beside(path: FilePath) -> Iterator[tuple[Path, Path]]:
    """Give the file that a path leads to, and a temporary name beside it for the block's use."""
    if "\0" in os.fspath(path):
        raise InvalidFileError("A file's name cannot hold a null character.")
    target = Path(os.path.realpath(path))
    with _naming(path, target.parent):
        if target.exists() and not target.is_file():
            raise InvalidFileError(f"Cannot write {path}: it exists and is not a regular file.")
        unfinished_files.add(partial := target.with_name(f".{secrets.token_hex(8)}.partial"))
        try:
            yield target, partial
        finally:
            with suppress(OSError):
                partial.unlink()
            unfinished_files.discard(partial)


@contextmanager
def _naming(path: FilePath, folder: Path | None = None) -> Iterator[None]:
    """Let the system's errors about no file, or about one in the folder, name the user's path."""
    try:
        yield
    except OSError as error:
        is_elsewhere = error.filename and folder and folder != Path(error.filename).parent
        if error.errno and not is_elsewhere:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


@contextmanager
def sole_writer(path: object, lock_file: Path, extra: str) -> Iterator[None]:
    """Hold the lock of a path. The system frees it when the process ends, in whatever way."""
    filelock = require("filelock", extra)
    lock = filelock.FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise OrderError(f"Another run is writing to {path}. Wait for it to end.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows lets only the release remove it.
            lock_file.unlink()
        lock.release()
