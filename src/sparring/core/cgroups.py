"""Linux's control groups, by which containers and job schedulers limit a process."""

import contextlib
from pathlib import Path, PurePosixPath

ROOT = Path("/")


def folders(controller: str) -> list[Path]:
    """This process's group and each above it, in versions 1 and 2. All their limits apply."""
    groups = {}
    for line in read(ROOT / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    found = []
    for line in read(ROOT / "proc/self/mountinfo").splitlines():
        mount, _, system = (part.split(" ") for part in line.partition(" - "))
        kind, options = system[0], system[-1].split(",")
        if kind in groups and (kind == "cgroup2" or controller in options):
            # In a container, the mount shows only the groups from its own down.
            top, group = ROOT / mount[4].lstrip("/"), groups[kind]
            with contextlib.suppress(ValueError):
                below = group.relative_to(mount[3])
                found += [top / each for each in (below, *below.parents)]
    return found


def read(path: Path) -> str:
    """Empty where the system has no such file."""
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""


def numbers(path: Path) -> list[int]:
    """Empty where there is no limit, which is written as `max` or -1."""
    words = read(path).split()
    return [int(word) for word in words] if all(map(str.isdigit, words)) else []
