"""Reads and sets many of Blender's properties at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def read_array(
    items: Any, name: str, width: int = 1, dtype: DTypeLike = np.float32
) -> NDArray[Any]:
    """One property of every item of a Blender collection: (n,), or (n, width)."""
    values = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values if width == 1 else values.reshape(-1, width)


def set_attributes(owner: Any, values: Mapping[str, object]) -> None:
    for name, value in values.items():
        setattr(owner, name, value)
