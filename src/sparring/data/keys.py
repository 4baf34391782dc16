"""Names of the fields that come in numbers: one for each observation, or each reward signal.

They are spelt as in ML-Agents' buffer files.
"""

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
    return f"obs:{index}"


def next_obs(index: int) -> str:
    return f"next_obs:{index}"


def group_obs(index: int) -> str:
    return f"group_obs:{index}"


def next_group_obs(index: int) -> str:
    return f"next_group_obs:{index}"


def rewards(signal: str) -> str:
    return f"rewards:{signal}"


def value_estimates(signal: str) -> str:
    return f"value_estimates:{signal}"


def returns(signal: str) -> str:
    return f"returns:{signal}"


def advantages(signal: str) -> str:
    return f"advantage:{signal}"


def baselines(signal: str) -> str:
    return f"baselines:{signal}"
