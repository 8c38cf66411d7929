"""The limits that Linux's control groups set for this process."""

from collections.abc import Iterator
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")


def numbers(*files: Path) -> list[int]:
    """Read the numbers in control-group files, or none if one is missing or says "max"."""
    try:
        return [int(word) for file in files for word in file.read_text().split()]
    except (OSError, ValueError):
        return []


def own_groups() -> Iterator[Path]:
    """List this process's version 2 control group and those above it, whose limits all apply."""
    try:
        own = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    except OSError:
        own = ""
    return (ROOT / group for group in (Path(own), *Path(own).parents))
