"""The caps on this process's memory, from `ulimit` or a container. They are read on Linux only.

The numerical libraries abort or hang when an allocation fails, and a container kills without a
word, so a cap has to be met in advance. The command calls `respect_caps` before it loads those
libraries, and none of them is imported here. A run later compares its size with `caps`.
"""

import ctypes
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from eigenindex.errors import EigenindexError, sized
from eigenindex.messages import msg

# Where Linux lists this process's control groups, and where it has their settings.
MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")

_MB = 10**6
# What a small run takes on one core, with a margin, as each kind of cap counts it. `ulimit` counts
# memory that is only reserved, and `-v` the libraries' code too.
_LEAST_DATA = 800 * _MB
_LEAST_ADDRESS_SPACE = 1300 * _MB
_LEAST_IN_A_CONTAINER = 200 * _MB
# What is allowed for each core: the libraries' buffers and stacks, and a batch of rows.
_PER_CORE = 400 * _MB
_MOST_CORES = 8

# The option of glibc's `mallopt` for the number of its arenas, from malloc.h.
_M_ARENA_MAX = -8
# Version 1 of control groups writes "no limit" as a number near 2**63.
_NO_LIMIT_FROM = 2**60


@dataclass(frozen=True, kw_only=True)
class Cap:
    """One limit on memory. Each kind counts memory in its own way, and all figures are in bytes.

    Attributes:
        name: What the user knows it as.
        size: The limit.
        used: What counts against it now.
        least: What a small run needs of it.
    """

    name: str
    size: int
    used: int
    least: int

    @property
    def room(self) -> int:
        """What is left for data."""
        return max(self.size - max(self.used, self.least), 0)

    def __str__(self) -> str:
        """A clause that names the cap and its size."""
        return msg("limit.cap", limit=self.name, size=sized(self.size))


def caps() -> list[Cap]:
    """The caps in force, the one with the least room first."""
    if sys.platform != "linux":
        return []
    return sorted([*_ulimits(), *_container_limits()], key=lambda cap: cap.room)


def cores() -> int:
    """How many cores a run uses. Each takes memory, so a cap can allow fewer than there are."""
    available = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        available = len(os.sched_getaffinity(0))
    affordable = [max((cap.size - cap.least) // _PER_CORE, 1) for cap in caps()]
    return min(available, _MOST_CORES, *affordable)


def respect_caps() -> None:
    """Fit the libraries to any cap. This must be called before they are imported.

    Raises:
        EigenindexError: If a cap is too low for any run.
    """
    for cap in caps():
        if cap.size < cap.least:
            raise EigenindexError(msg("limit.cap_too_low", cap=str(cap), least=sized(cap.least)))
    if _ulimits():
        _reserve_less()


def _reserve_less() -> None:
    """Keep the libraries from reserving memory that they may never use, which `ulimit` counts.

    The figures are of `ulimit -v`, for 400,000 rows of 16 indicators on a machine with two cores.
    """
    # Arrow's own allocator reserves 1.1 GB if it can. Under caps of 1.8 to 2.2 GB that leaves too
    # little, and the process aborts in a run that would fit in 1.6 GB.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # glibc reserves 64 MB for each thread that allocates, which came to 0.9 GB.
    with suppress(AttributeError):  # other C libraries may lack the function
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, cores())
    # These pools would start a thread for each of the machine's cores, however few the cap
    # affords. One core too many took 110 MB.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ.setdefault(variable, str(cores()))


def _ulimits() -> list[Cap]:
    if sys.platform != "linux":
        return []
    import resource

    data, _ = resource.getrlimit(resource.RLIMIT_DATA)
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if data == address_space == resource.RLIM_INFINITY:
        return []
    import psutil  # only now, so that a start without limits does not wait for it

    usage = psutil.Process().memory_info()
    limits = [
        Cap(name="`ulimit -d`", size=data, used=usage.data, least=_LEAST_DATA),
        Cap(name="`ulimit -v`", size=address_space, used=usage.vms, least=_LEAST_ADDRESS_SPACE),
    ]
    return [cap for cap in limits if cap.size != resource.RLIM_INFINITY]


def _container_limits() -> Iterator[Cap]:
    """The limits of this process's control group and of those above it."""
    for limit_file in _limit_files():
        try:
            size = int(limit_file.read_text())
            statistics = limit_file.with_name("memory.stat").read_text()
        except (OSError, ValueError):
            continue  # the group is not visible from here, or its limit is "max"
        if size >= _NO_LIMIT_FROM:
            continue
        # Not the group's whole usage, most of which is cached files that can be dropped.
        used = sum(map(int, re.findall(r"^(?:anon|total_rss) (\d+)", statistics, re.M)))
        yield Cap(name=msg("limit.container"), size=size, used=used, least=_LEAST_IN_A_CONTAINER)


def _limit_files() -> Iterator[Path]:
    """The files that may hold a limit on this process's memory, in either version of cgroups."""
    if not MEMBERSHIP.exists():
        return
    for line in MEMBERSHIP.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers == "memory":
            name = "memory.limit_in_bytes"
        elif controllers == "":  # version 2 has one tree for all controllers
            name = "memory.max"
        else:
            continue
        innermost = Path(group.lstrip("/"))
        for level in (innermost, *innermost.parents):
            yield GROUPS / controllers / level / name
