"""Checkpoints of format version 1, converted as they are read."""

import numpy as np

from sparring.store.tensors import Arrays, Meta

# Old and new parts of array names. Each is whole path segments, such as "/old/".
_RENAMED_ARRAYS = {"/games/tables/": "/games/rollout/", "/decisions/notes/": "/decisions/extras/"}
_MOVED_ARRAYS = {"bench/": "suspended/", "evaluation/nash/": "nash/"}  # by the start of the name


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
    for old, new in _MOVED_ARRAYS.items():
        if name.startswith(old):
            name = new + name.removeprefix(old)
    name = f"/{name}/"
    for old, new in _RENAMED_ARRAYS.items():
        name = name.replace(old, new, 1)
    return name[1:-1]
