"""Half-Life's .rad files, which list the textures that give light."""

import re
from collections.abc import Mapping, Sequence

from ..formats.text import decode_readable
from .file_system import GameFileSystem

SurfaceStrengths = Mapping[str, Sequence[float]]  # By lower-case name: L, r g b or r g b L.

_ROW = re.compile(
    r"^[ \t]*+(?!//)(\S++)((?:[ \t]++\d{1,9}(?:\.\d*+)?(?![\w.])){1,4})", re.MULTILINE
)


def read_rad_files(files: GameFileSystem, map_name: str) -> SurfaceStrengths:
    """The nearest `lights.rad`, and over it the map's own."""
    strengths: dict[str, list[float]] = {}
    for name in ("lights.rad", f"{map_name}.rad"):
        if file := files.referred_to(files.map_file, name):
            with files.surviving(file.label):
                rows = _ROW.findall(decode_readable(file.read()).lower())
                strengths |= {texture: list(map(float, row.split())) for texture, row in rows}
    return strengths
