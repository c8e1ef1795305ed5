"""The table of the .bsp format's versions. A file of any other version is named in the error."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...problems import DamageError
from .records import BspFile, Family
from .version29 import read_quake
from .version38 import read_quake2
from .version46 import read_quake3


class _BspVersion(NamedTuple):
    signature: bytes  # The file's first bytes.
    name: str
    family: Family
    # Takes the file, its .lit file or b"", and the two fields above.
    read: Callable[[bytes, bytes, Family, str], BspFile]
    namesake: str = ""  # A game that has a different format under the same signature.


BSP_VERSIONS = (
    _BspVersion(b"\x1d\0\0\0", "Quake BSP 29", Family.QUAKE, read_quake),
    _BspVersion(b"BSP2", "Quake BSP2", Family.QUAKE, read_quake),
    _BspVersion(b"2PSB", "Quake 2PSB", Family.QUAKE, read_quake),
    _BspVersion(b"\x1e\0\0\0", "Half-Life BSP 30", Family.HALF_LIFE, read_quake),
    _BspVersion(b"IBSP\x26\0\0\0", "Quake 2 BSP 38", Family.QUAKE2, read_quake2),
    _BspVersion(b"QBSP\x26\0\0\0", "Quake 2 Qbism BSP", Family.QUAKE2, read_quake2),
    _BspVersion(
        b"IBSP\x2e\0\0\0", "Quake 3 BSP 46", Family.QUAKE3, read_quake3, "Soldier of Fortune"
    ),
    _BspVersion(b"IBSP\x2f\0\0\0", "Quake 3 BSP 47", Family.QUAKE3, read_quake3),
    _BspVersion(b"RBSP\x01\0\0\0", "Raven BSP", Family.QUAKE3, read_quake3, "SiN"),
    _BspVersion(b"FBSP\x01\0\0\0", "Qfusion BSP", Family.QUAKE3, read_quake3),
)
# A pattern for the start of the file, and whose level it is then.
_OTHER_GAMES = {
    rb"VBSP|PSBV": "the Source engine",
    rb"rBSP": "Titanfall or Apex Legends",
    rb"IBSP[\x04\x16\x1f\x3a\x3b]\0\0\0": "Call of Duty",
    rb"IBSP\x29\0\0\0": "Daikatana",
    rb"2015|EALA": "Medal of Honor",
    rb"FAKK": "Heavy Metal: F.A.K.K. 2 or Alice",
    rb"EF2!": "Elite Force 2",
    rb" 46Q": "Quake 64",
    rb"[\x17-\x1c]\0\0\0": "a Quake from before its release",
    rb"\x2a\0\0\0": "James Bond 007: Nightfire",
}


def read_bsp(data: bytes, lit: bytes = b"") -> BspFile:
    """Parse a compiled level, with the colours of its .lit file. Raises `DamageError`."""
    version = next((each for each in BSP_VERSIONS if data.startswith(each.signature)), None)
    if version is None:
        raise DamageError(_what_else(data))
    try:
        # A damaged number may be anything, and is checked after it has been widened.
        with np.errstate(all="ignore"):
            return version.read(data, lit, version.family, version.name)
    except DamageError as error:
        if version.namesake and "odd size" in str(error):
            other = f"; or it is a level of {version.namesake}, which is not supported"
            raise DamageError(f"{error}{other}") from error
        raise


def _what_else(data: bytes) -> str:
    if game := next((game for start, game in _OTHER_GAMES.items() if re.match(start, data)), ""):
        return f"is a level of {game}, which is not supported"
    if len(data) < 8:
        return "is cut short in its header" if data else "is empty"
    if re.match(rb"[A-Z]BSP", data):
        number = int.from_bytes(data[4:8], "little")
        return f"is a level in version {number} of {data[:4].decode()}, which is not supported"
    if re.match(rb"(?:\xef\xbb\xbf)?\s*(?:\{|//|Version)", data[:2048]):
        return "is text, not a compiled level: if it is a map, rename it to end in .map"
    return f"is no compiled level of a known kind: it starts with {ascii(data[:8])[1:]}"
