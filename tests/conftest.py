"""Most of the suite's time is compilation, so programs are compiled cheaply and only once."""

import gc
import os
import tempfile
from importlib.metadata import version

gc.set_threshold(50_000)  # as in the command; by default, collecting takes a tenth of the time

# Through the environment, so that the commands that tests start get the same.
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
if version("jaxlib").startswith("0.10."):  # XLA aborts on a flag that it does not know
    os.environ.setdefault(
        "XLA_FLAGS",
        "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1",
    )
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.3")
if "JAX_COMPILATION_CACHE_DIR" not in os.environ:  # or commands would write to the user's home
    _cache = tempfile.TemporaryDirectory(prefix="sparring-tests-")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _cache.name
