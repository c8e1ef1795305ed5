"""Reads Half-Life's .rad files, which list the textures that emit light."""

import re
from collections.abc import Mapping, Sequence

from ..formats.text import decode_readable
from .file_system import GameFileSystem

# Maps a lower-case texture name to its light: `brightness`, `r g b` or `r g b brightness`.
SurfaceStrengths = Mapping[str, Sequence[float]]

_LINE = re.compile(
    r"^[ \t]*+(?!//)(\S++)((?:[ \t]++\d{1,9}(?:\.\d*+)?(?![\w.])){1,4})", re.MULTILINE
)


def read_rad_files(files: GameFileSystem, map_name: str) -> SurfaceStrengths:
    """Read the nearest `lights.rad`, and then the map's own .rad, which overrides it."""
    strengths: dict[str, list[float]] = {}
    for name in ("lights.rad", f"{map_name}.rad"):
        if file := files.referred_to(files.map_file, name):
            with files.reporting_errors(file.label):
                lines = _LINE.findall(decode_readable(file.read()).lower())
                strengths |= {
                    texture: list(map(float, numbers.split())) for texture, numbers in lines
                }
    return strengths
