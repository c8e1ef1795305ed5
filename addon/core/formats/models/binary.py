"""Reads the tables of a binary file. What lies past its end raises `ValueError`."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def table(data: bytes, row: DTypeLike, count: int, offset: int) -> NDArray[Any]:
    """`count` and `offset` are read as unsigned, so that neither can lead backward."""
    return np.frombuffer(data, np.dtype(row), int(count), int(offset))
