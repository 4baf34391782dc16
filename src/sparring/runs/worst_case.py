"""The latest measurement of a run's exploitability, with the response that it found."""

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

    def is_of(self, agent: NetworkPlayer) -> bool:
        return self.checksum == _checksum(agent)


def write_worst_case(
    folder: RunFolder, agent: NetworkPlayer, entry: Mapping[str, Any], response: Player
) -> None:
    meta = {key: entry.get(key) for key in Finding.model_fields}
    meta |= {"greedy": agent.deterministic, "checksum": _checksum(agent)}
    if isinstance(response, NetworkPlayer):
        arrays, meta = response.tempered_weights, describe(response.policy_spec, **meta)
    else:
        arrays = to_arrays(response)
    write_tensors(folder.worst_case, "worst_case", arrays, meta)


def read_worst_case(folder: RunFolder) -> tuple[Finding, SavedAgent | TablePlayer]:
    arrays, meta = read_tensors(folder.worst_case, "worst_case")
    with reading(folder.worst_case):
        finding = Finding.model_validate(meta)
        if finding.method == "exact":
            return finding, TablePlayer(arrays["hashes"], arrays["moves"])
        return finding, SavedAgent.checked(meta["blueprint"], arrays, folder.worst_case)


def read_response(folder: RunFolder) -> SavedAgent:
    """`DIR@response`. Its temperature is in its weights."""
    response = read_worst_case(folder)[1] if folder.worst_case.exists() else None
    if not isinstance(response, SavedAgent):
        raise UsageError(
            f"{folder.path} has no trained response. "
            f"Run: {command('eval', folder.path, '--response-steps', '1M')}"
        )
    return response


def _checksum(agent: NetworkPlayer) -> int:
    return zlib.crc32(b"".join(array.tobytes() for _, array in sorted(agent.weights.items())))
