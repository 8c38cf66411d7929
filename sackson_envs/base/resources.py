"""The CPUs and the memory that this process may use, also within a container's limits."""

import functools
import math
import os
import sys
from pathlib import Path

from sackson_envs.base.checks import whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_THREADS

_CGROUPS = Path("/sys/fs/cgroup")
_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")
_ALWAYS_FITS = 16 * 2**20


def _limits(root: Path, name: str, *old_names: str) -> list[list[int]]:
    """Read the numbers of one limit in each of Linux's control groups that applies.

    In version 2, the file `name` of this process's group and of all above it counts. Version 1 has
    the files `old_names`. A group gives no numbers if a file is missing or says "max".
    """

    def numbers(*files: Path) -> list[int]:
        try:
            return [int(word) for file in files for word in file.read_text().split()]
        except (OSError, ValueError):
            return []

    try:
        own = Path(Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip())
    except OSError:
        own = Path()
    found = [numbers(root / group / name) for group in (own, *own.parents)]
    return [*found, numbers(*(root / old for old in old_names))]


@functools.cache
def _cpu_quotas(root: Path) -> list[int]:
    """Read the CPUs that each control group allows. It takes longer than a thousand steps."""
    quotas = _limits(root, "cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return [math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2 and quota[0] > 0]


def usable_cpus() -> int:
    """Count the CPUs in the affinity mask, or fewer if a container's quota says so."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cpus, *_cpu_quotas(_CGROUPS)])


def thread_count(threads: object) -> int:
    """Check a user's `threads` argument, and return the number. `None` means all usable CPUs."""
    if threads is None:
        return min(usable_cpus(), MAX_THREADS)
    return whole_number("threads", threads, 1, MAX_THREADS)


@functools.cache
def cache_bytes() -> float:
    """The size of the CPU's largest cache, or infinity where the system does not tell."""
    try:
        sizes = [int(file.read_text().rstrip("K\n")) for file in _CACHES.glob("index*/size")]
    except (OSError, ValueError):
        return math.inf
    return 2**10 * max(sizes, default=math.inf)


def available_memory() -> int:
    import psutil

    groups = _limits(_CGROUPS, "memory.max", "memory/memory.limit_in_bytes")
    limits = [limit for group in groups for limit in group]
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
