"""Fits a physical volume to Quake 3's fog.

The game covers a surface with the fraction `sqrt(distance / depth)` of the fog's colour, in gamma
space. A volume covers it with `1 - exp(-thickness * distance / depth)`, in linear light. No one
thickness suits all colours: a dark fog needs several times that of a bright one.
"""

from functools import cache

import numpy as np

from ..formats.images.image import GAMMA

_THICKNESSES = np.geomspace(1, 16, 65)[:, np.newaxis, np.newaxis]
# The fit is made over these distances, as fractions of the fog's depth, and over walls of these
# gamma-encoded brightnesses, which are typical of the games' levels.
_DISTANCES = np.linspace(0.05, 1.1, 22)[:, np.newaxis] ** 2
_WALLS = np.array([0.05, 0.1, 0.2, 0.3, 0.5])


@cache
def fog_thickness(channel: float) -> float:
    """Return the best thickness for one gamma-encoded channel of a fog's colour."""
    channel = min(max(channel, 0.0), 1.0)
    wanted = _WALLS + (channel - _WALLS) * np.sqrt(_DISTANCES).clip(max=1)
    clear = np.exp(-_THICKNESSES * _DISTANCES)
    shown = (clear * _WALLS**GAMMA + (1 - clear) * channel**GAMMA) ** (1 / GAMMA)
    return round(float(_THICKNESSES.flat[((shown - wanted) ** 2).sum(axis=(1, 2)).argmin()]), 2)
