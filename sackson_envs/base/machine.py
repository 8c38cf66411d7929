"""The CPUs and the memory that this process may use, and where it runs."""

import functools
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sackson_envs.base.checks import whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_THREADS

_CGROUPS = Path("/sys/fs/cgroup")
_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")
_ALWAYS_FITS = 16 * 2**20


def _numbers(*files: Path) -> list[int]:
    """The numbers in control-group files; none if one is missing or says "max"."""
    try:
        return [int(word) for file in files for word in file.read_text().split()]
    except (OSError, ValueError):
        return []


def _own_groups() -> Iterator[Path]:
    """This process's version 2 control group and those above it, whose limits all apply."""
    try:
        own = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    except OSError:
        own = ""
    return (_CGROUPS / group for group in (Path(own), *Path(own).parents))


@functools.cache
def _cpu_quotas(root: Path) -> list[int]:
    """Read once, as that takes longer than a thousand steps."""
    quotas = [_numbers(group / "cpu.max") for group in _own_groups()]
    quotas.append(_numbers(root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us"))
    return [math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2 and quota[0] > 0]


def usable_cpus() -> int:
    """The CPUs in the affinity mask, or fewer if a container's quota says so."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cpus, *_cpu_quotas(_CGROUPS)])


def thread_count(threads: object) -> int:
    """A user's `threads` argument, checked. `None` means all usable CPUs."""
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

    limits = [limit for group in _own_groups() for limit in _numbers(group / "memory.max")]
    limits += _numbers(_CGROUPS / "memory/memory.limit_in_bytes")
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


def notebook_shell() -> Any:
    """The IPython shell, if this process is a notebook's kernel. Imports nothing."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None
