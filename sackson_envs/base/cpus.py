"""The CPUs that this process may use."""

import functools
import math
import os
from pathlib import Path

from sackson_envs.base import cgroups
from sackson_envs.base.checks import whole_number
from sackson_envs.base.limits import MAX_THREADS

_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")


@functools.cache
def _cpu_quotas(root: Path) -> list[int]:
    """Read the CPUs that each control group allows. It takes longer than a thousand steps."""
    quotas = [cgroups.numbers(group / "cpu.max") for group in cgroups.own_groups()]
    quotas.append(cgroups.numbers(root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us"))
    return [math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2 and quota[0] > 0]


def usable_cpus() -> int:
    """Count the CPUs in the affinity mask, or fewer if a container's quota says so."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cpus, *_cpu_quotas(cgroups.ROOT)])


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
