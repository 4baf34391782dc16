import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from sparring.rollout.callbacks import Callbacks

RECORDS = np.zeros(2, [("sum", "i4")])

ADDING = """
import sys, jax, numpy as np
from sparring.rollout.callbacks import Callbacks

jax.monitoring.register_event_listener(lambda event, **_: print(event))
callbacks, like, amount = Callbacks(), np.zeros(2, "i4"), int(sys.argv[1])
add = jax.jit(lambda numbers: callbacks.call("add", lambda each: each + amount, like, numbers))
print(add(np.array([1, 2], "i4")).tolist())
"""


def adding(callbacks, amount):
    def add(numbers, empty):
        return (numbers + amount + empty.size).view(RECORDS.dtype)

    return jax.jit(lambda *given: callbacks.call("add", add, RECORDS, *given)["sum"])


def test_a_second_start_reads_the_program_from_the_cache_and_calls_its_own_function(tmp_path):
    cache = {
        "JAX_ENABLE_COMPILATION_CACHE": "true",
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    first, second = (
        subprocess.check_output([sys.executable, "-c", ADDING, n], env=os.environ | cache).decode()
        for n in ("10", "20")
    )
    assert "cache_hits" not in first and first.splitlines()[-1] == "[11, 12]"
    assert "cache_hits" in second and second.splitlines()[-1] == "[21, 22]"


def test_two_runtimes_keep_their_calls_apart():
    given = np.array([1, 2], "i4"), np.zeros((2, 0))
    programs = [adding(Callbacks(), amount) for amount in (10, 20)]
    assert [each(*given).tolist() for each in programs * 2] == [[11, 12], [21, 22]] * 2


def test_a_function_that_raises_stops_the_program_with_its_message():
    with pytest.raises(Exception, match="unsupported operand"):
        adding(Callbacks(), None)(np.array([1, 2], "i4"), np.zeros(0)).block_until_ready()
