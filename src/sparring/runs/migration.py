"""Checkpoints of format version 1, converted as they are read."""

import re

import numpy as np

from sparring.store.tensors import Arrays, Meta

_RENAMED_ARRAYS = {  # by a pattern of the old name
    "^bench/": "suspended/",
    "^evaluation/nash/": "nash/",
    "^members/games/tables/": "members/games/rollout/",
    r"/decisions/notes\b": "/decisions/extras",
}


def from_version_1(arrays: Arrays, meta: Meta) -> tuple[Arrays, Meta]:
    clock, evaluation = dict(meta["clock"]), dict(meta["evaluation"])
    if schedule := clock.pop("rota", None):
        names = {"stretches": "phases", "seated": "in_engine"}
        schedule = {names.get(key, key): value for key, value in schedule.items()}
    nash = evaluation.pop("nash", {"ids": [], "considered": [], "affordable_from": 0})
    # Ratings were on another scale, so the members count as not yet measured.
    evaluation |= {
        "ladder": {"steps": [], "rules": None},
        "members": [],
        "measured_round": -1,
        "measured_steps": 0,
        "affordable_from": 0,
        "champion": None,
    }
    changes = {
        "clock": clock,
        "partner_schedule": schedule,
        "nash": nash,
        "evaluation": evaluation,
        "league": {"stakes": [0, 0], "with_itself": []} | meta["league"],
        "fixed": {"the set of learner.signals": ["extrinsic"]} | meta["fixed"],
        "replay": {_renamed(name): ring for name, ring in meta.get("replay", {}).items()},
    }
    arrays = {_renamed(name): array for name, array in arrays.items()}
    if (sums := arrays.get("nash/payoffs")) is not None:  # add the finished and the cut games
        arrays["nash/payoffs"] = np.concatenate([sums, sums[:1], 0 * sums[:1]])
    return arrays, meta | changes


def _renamed(name: str) -> str:
    for old, new in _RENAMED_ARRAYS.items():
        name = re.sub(old, new, name, count=1)
    return name
