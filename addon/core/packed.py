"""A map inside an archive has a path that leads through it: `baseq3/pak0.pk3/maps/q3dm1.map`."""

import os
from pathlib import Path

GAME_ARCHIVES = (".pak", ".pk3", ".pk4", ".dpk")


def on_disk(path: Path) -> Path:
    """The archive that a path leads through, or else the path itself."""
    archives = (each for each in path.parents if each.suffix.lower() in GAME_ARCHIVES)
    return next(filter(os.path.isfile, archives), path)
