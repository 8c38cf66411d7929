"""The memory that this process may use."""

import sys

from sackson_envs.base import cgroups
from sackson_envs.base.errors import InvalidOptionError

_ALWAYS_FITS = 16 * 2**20


def available_memory() -> int:
    import psutil

    limits = [
        limit for group in cgroups.own_groups() for limit in cgroups.numbers(group / "memory.max")
    ]
    limits += cgroups.numbers(cgroups.ROOT / "memory/memory.limit_in_bytes")
    if sys.platform == "linux":  # `ulimit -v` and `ulimit -d`, which only Linux enforces.
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (most := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                limits.append(max(most - size, 0))
    return min([psutil.virtual_memory().available, *limits])


def check_memory(count: int, what: str, bytes_each: int) -> None:
    """Refuse `count` things before they are allocated, if they would not fit."""
    needed = count * bytes_each
    if needed > _ALWAYS_FITS and needed > (available := available_memory()):
        raise InvalidOptionError(
            f"{count:,} {what} need {needed / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:,.1f} GiB is available: enough for {available // bytes_each:,}."
        )
