"""Short hashes that detect changes in data. They are stored in .blend files."""

import hashlib
from typing import Any


def digest(*buffers: Any, length: int = 16) -> str:
    """Hash bytes and contiguous arrays into a hexadecimal string."""
    return hashlib.sha256(b"".join(buffers)).hexdigest()[:length]
