"""Short texts that change whenever some data does. They are stored in .blend files."""

import hashlib
from typing import Any


def digest(*buffers: Any, length: int = 16) -> str:
    """Of bytes and contiguous arrays."""
    return hashlib.sha256(b"".join(buffers)).hexdigest()[:length]
