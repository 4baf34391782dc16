"""A copy of metrics.jsonl that TensorBoard reads."""

import math
import struct
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sparring.core.extras import require_extra
from sparring.runs.folder import RunFolder
from sparring.store.atomic import append
from sparring.store.documents import plain
from sparring.store.lines import Lines
from sparring.training.monitoring.events import Observer, Relay

# The x axis, the name of the TensorBoard run, and a table with new keys every round.
_NOT_CHARTED = ("steps", "member", "opponents")


class TensorBoardWriter(Relay):
    """Each member is one of TensorBoard's runs."""

    def __init__(self, observer: Observer) -> None:
        require_extra("tensorboard=true", "tensorboardX", "tensorboardx>=2.6")
        super().__init__(observer)
        self._began: dict[Path, float] = {}  # each run's start time, as if it had never stopped

    def logged(self, folder: Path, records: list[dict[str, Any]]) -> None:
        super().logged(folder, records)
        run = RunFolder(folder)
        if folder not in self._began:
            # Written anew, as a resume drops the rounds after its checkpoint.
            records = Lines(run.metrics, "metrics").read()
            run.delete_charts()
            self._began[folder] = time.time() - records[-1]["seconds"]
        began = self._began[folder]
        for record in plain(records):
            append(run.chart(record["member"], began), _event(record, began))


def _event(record: Mapping[str, Any], began: float) -> bytes:
    """One TFRecord. A SummaryWriter would hold a thread and an open file for every member."""
    from tensorboardX.proto.event_pb2 import Event
    from tensorboardX.record_writer import masked_crc32c

    event = Event(step=record["steps"], wall_time=began + record["seconds"])
    for tag, value in _numbers({key: record[key] for key in record if key not in _NOT_CHARTED}):
        event.summary.value.add(tag=tag, simple_value=value)
    data = event.SerializeToString()
    parts = (struct.pack("<Q", len(data)), data)
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)


def _numbers(entries: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in entries.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{key}/")
        elif isinstance(value, int | float) and math.isfinite(value):
            yield f"{prefix}{key}", value
