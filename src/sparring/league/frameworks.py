"""Arrays of any library to NumPy, and NumPy to PyTorch. PyTorch is imported only on request."""

import sys
from typing import Any

import ml_dtypes
import numpy as np

from sparring.core.errors import UsageError


def to_numpy(value: Any) -> np.ndarray:
    """`value` with its dtype kept. The result may share its memory."""
    torch = sys.modules.get("torch")  # if nobody imported it, this is not a tensor
    if torch is None or not isinstance(value, torch.Tensor):
        return np.asarray(value)
    name = str(value.dtype).removeprefix("torch.")
    if not _is_extension(name):
        return value.numpy(force=True)
    bits = value.detach().view(getattr(torch, f"int{8 * value.element_size()}"))
    return bits.numpy(force=True).view(getattr(ml_dtypes, name))


def to_torch(array: np.ndarray) -> Any:
    """A copy of `array` as a tensor on the CPU."""
    try:
        import torch
    except ImportError as error:
        raise UsageError('framework="torch" needs PyTorch: pip install torch') from error
    name = array.dtype.name
    if not _is_extension(name):
        return torch.from_numpy(array.copy())
    return torch.from_numpy(array.copy().view(f"i{array.itemsize}")).view(getattr(torch, name))


def _is_extension(dtype: str) -> bool:
    """PyTorch and NumPy cannot hand each other these, so they cross as integers of equal size."""
    return dtype == "bfloat16" or dtype.startswith("float8_")
