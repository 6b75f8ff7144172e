"""Describe a sandbox from within, so that a forked one can be held to what bubblewrap makes."""

import posix
import sys

from jurybox.produce.sandbox.inside.canonical import canonical
from jurybox.produce.sandbox.inside.driver import Channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Not CapBnd, which a fork always cuts down to what it holds, and bubblewrap does not for root.
_CAPABILITIES = ("CapInh", "CapPrm", "CapEff", "CapAmb")
_RIGHTS = ("Uid", "Gid", "Groups", *_CAPABILITIES, "NoNewPrivs", "Seccomp", "Umask", "SigBlk", "SigIgn")


def run(job: "dict[str, Any]", channel: Channel) -> None:
    facts = {
        "modules": sorted(name for name in sys.modules if not name.startswith("jurybox.")),
        "environment": sorted(map(repr, posix.environ.items())),
        "host": posix.uname().nodename,
        "processes": sorted(filter(str.isdigit, posix.listdir("/proc"))),
        "rights": [[line for line in _lines(f"/proc/{pid}/status") if line.startswith(_RIGHTS)] for pid in (1, "self")],
        "security label": _lines("/proc/self/attr/current"),
        "limits": _lines("/proc/self/limits"),
        "control groups": _lines("/proc/self/cgroup"),
        "open files": sorted(posix.listdir("/proc/self/fd")),
        "interfaces": sorted(line.partition(":")[0] for line in _lines("/proc/net/dev")),
        "addresses": sorted(set(_lines("/proc/net/fib_trie"))),
        "mounts": _mounts(),
        "scratch": [posix.listdir("."), posix.stat(".").st_mode, posix.statvfs(".").f_blocks],
    }
    channel.send("result", canonical(facts, sys.maxsize))


def _mounts() -> "dict[str, Any]":
    """What is uppermost at each place: its source folder, its file system, and flags such as read-only."""
    mounts = {}
    for line in _lines("/proc/self/mountinfo"):
        source, point = line.split()[3:5]
        point = point.encode().decode("unicode_escape").encode("latin-1").decode()  # A space is written as \040.
        mounts[point] = [source, line.partition(" - ")[2].split()[0], posix.statvfs(point).f_flag]
    return mounts


def _lines(path: str) -> "list[str]":
    """Empty for a file that this kernel lacks."""
    try:
        with open(path, encoding="utf-8") as file:  # noqa: PTH123
            return file.read().splitlines()
    except OSError:
        return []
