"""Field names as ML-Agents spells them, for each observation and each reward signal."""

__all__ = [
    "advantages",
    "baselines",
    "group_obs",
    "next_group_obs",
    "next_obs",
    "obs",
    "returns",
    "rewards",
    "value_estimates",
]


def obs(index: int) -> str:
    """Return `obs:INDEX`."""
    return f"obs:{index}"


def next_obs(index: int) -> str:
    """Return `next_obs:INDEX`."""
    return f"next_obs:{index}"


def group_obs(index: int) -> str:
    """Return `group_obs:INDEX`."""
    return f"group_obs:{index}"


def next_group_obs(index: int) -> str:
    """Return `next_group_obs:INDEX`."""
    return f"next_group_obs:{index}"


def rewards(signal: str) -> str:
    """Return `rewards:SIGNAL`."""
    return f"rewards:{signal}"


def value_estimates(signal: str) -> str:
    """Return `value_estimates:SIGNAL`."""
    return f"value_estimates:{signal}"


def returns(signal: str) -> str:
    """Return `returns:SIGNAL`."""
    return f"returns:{signal}"


def advantages(signal: str) -> str:
    """Return `advantage:SIGNAL`, which ML-Agents spells in the singular."""
    return f"advantage:{signal}"


def baselines(signal: str) -> str:
    """Return `baselines:SIGNAL`."""
    return f"baselines:{signal}"
