"""The latest measurement of a run's exploitability, with the response that it found."""

import contextlib
import zlib
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel

from sparring.agents.saved import SavedAgent, describe
from sparring.agents.weights import to_arrays
from sparring.core.errors import UsageError, command
from sparring.evaluation.best_response import Origin
from sparring.players import NetworkPlayer, Player
from sparring.players.table import TablePlayer
from sparring.runs.folder import RunFolder
from sparring.store.damage import reading
from sparring.store.tensors import read_tensors, write_tensors


class Finding(BaseModel):
    """What readers use of an entry of `eval --exploitability`."""

    method: Literal["exact", "lower_bound"]
    value: float
    response: Origin | None
    response_steps: int | None
    response_score: float | None
    greedy: bool  # how the agent played
    checksum: int  # of its weights
    is_clear: bool = True  # False if the value may be luck

    def is_of(self, agent: NetworkPlayer) -> bool:
        return self.checksum == _checksum(agent)


def write_worst_case(
    folder: RunFolder, agent: NetworkPlayer, entry: Mapping[str, Any], response: Player
) -> None:
    meta = {key: entry.get(key) for key in Finding.model_fields}
    meta |= {"greedy": agent.deterministic, "checksum": _checksum(agent)}
    meta["is_clear"] = entry["ci95"] is None or bool(entry["ci95"][0] > 0)
    if isinstance(response, NetworkPlayer):
        arrays, meta = response.tempered_weights, describe(response.policy_spec, **meta)
    else:
        arrays = to_arrays(response)
        with contextlib.suppress(UsageError):  # a table cannot replace it in a league
            trained, meta["trained"] = read_response(folder), _response_finding(folder).model_dump()
            arrays, meta = arrays | trained.weights, describe(trained.policy_spec, **meta)
    write_tensors(folder.worst_case, "worst_case", arrays, meta)


def has_longer_response(folder: RunFolder, agent: NetworkPlayer, steps: int) -> bool:
    """Whether the stored response trained against this agent, for more than so many steps."""
    with contextlib.suppress(UsageError):
        finding = _response_finding(folder)
        is_same = finding.is_of(agent) and finding.greedy == agent.deterministic
        return is_same and (finding.response_steps or 0) > steps
    return False


def read_worst_case(folder: RunFolder) -> tuple[Finding, SavedAgent | TablePlayer]:
    arrays, meta = read_tensors(folder.worst_case, "worst_case")
    with reading(folder.worst_case):
        finding = Finding.model_validate(meta)
        if finding.method == "exact":
            return finding, TablePlayer(arrays["hashes"], arrays["moves"])
    return finding, read_response(folder)


def read_response(folder: RunFolder) -> SavedAgent:
    """`DIR@response`. Its temperature is in its weights."""
    path = folder.worst_case
    arrays, meta = read_tensors(path, "worst_case") if path.exists() else ({}, {})
    with reading(path):
        if "blueprint" in meta:
            weights = {name: arrays[name] for name in arrays if name not in ("hashes", "moves")}
            return SavedAgent.checked(meta["blueprint"], weights, path)
    raise UsageError(
        f"{folder.path} has no trained response. "
        f"Run: {command('eval', folder.path, '--response-steps', '1M')}"
    )


def _response_finding(folder: RunFolder) -> Finding:
    """The one that came with the trained response, even if an exact figure has followed."""
    meta = read_tensors(folder.worst_case, "worst_case")[1]
    with reading(folder.worst_case):
        return Finding.model_validate(meta.get("trained", meta))


def _checksum(agent: NetworkPlayer) -> int:
    return zlib.crc32(b"".join(array.tobytes() for _, array in sorted(agent.weights.items())))
