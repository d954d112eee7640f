"""The caps on this process's memory, from `ulimit` or a container. They are read on Linux only.

The numerical libraries abort or hang when an allocation fails, and a container kills without a
word, so a cap has to be met in advance. None of those libraries is imported here.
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

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")

_MB = 10**6
_PER_CORE = 400 * _MB
_MOST_CORES = 8
_M_ARENA_MAX = -8


@dataclass(frozen=True)
class Cap:
    """One limit, in bytes. Each counts memory in its own way."""

    name: str
    size: int
    used: int
    least: int  # what a small run takes on one core, and a margin

    @property
    def room(self) -> int:
        """What is left for data."""
        return max(self.size - max(self.used, self.least), 0)

    def __str__(self) -> str:
        return msg("limit.cap", limit=self.name, size=sized(self.size))


def caps() -> list[Cap]:
    """The caps in force, the one with the least room first."""
    if sys.platform != "linux":
        return []
    return sorted([*_ulimits(), *_containers()], key=lambda cap: cap.room)


def cores() -> int:
    """How many cores a run uses. Each takes buffers and stacks, so a cap can allow fewer."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    afforded = [max((cap.size - cap.least) // _PER_CORE, 1) for cap in caps()]
    return min(own or 1, _MOST_CORES, *afforded)


def respect_caps() -> None:
    """Refuse a cap that no run fits, and fit the libraries to any other. Call before they load."""
    for cap in caps():
        if cap.size < cap.least:
            raise EigenindexError(msg("limit.cap_too_low", cap=str(cap), least=sized(cap.least)))
    if sys.platform == "linux" and _ulimits():
        # These count what is only reserved: 1 GB by Arrow's allocator, 64 MB a thread by glibc's.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, cores())
        for pool in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"):
            os.environ.setdefault(pool, str(cores()))


def _ulimits() -> list[Cap]:
    if sys.platform != "linux":
        return []
    import resource

    data, space = (resource.getrlimit(one)[0] for one in (resource.RLIMIT_DATA, resource.RLIMIT_AS))
    if data == space == resource.RLIM_INFINITY:
        return []
    import psutil

    used = psutil.Process().memory_info()
    limits = [
        Cap("`ulimit -d`", data, used.data, 800 * _MB),
        Cap("`ulimit -v`", space, used.vms, 1300 * _MB),
    ]
    return [cap for cap in limits if cap.size != resource.RLIM_INFINITY]


def _containers() -> Iterator[Cap]:
    """The limits of this process's control group and of those above it, in versions 1 and 2."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers not in ("", "memory"):
            continue
        limit = "memory.limit_in_bytes" if controllers else "memory.max"
        inner = Path(group.lstrip("/"))
        for folder in (GROUPS / controllers / level for level in (inner, *inner.parents)):
            with suppress(OSError, ValueError):  # not visible from here, or "max"
                size = int((folder / limit).read_text())
                # Not the group's whole usage, most of which is cached files that can be dropped.
                stat = (folder / "memory.stat").read_text()
                used = sum(map(int, re.findall(r"^(?:anon|total_rss) (\d+)", stat, re.M)))
                if size < 2**60:  # version 1 writes "no limit" as a number
                    yield Cap(msg("limit.container"), size, used, 200 * _MB)
