"""The simple sources that a level's lights are traced as."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, lengths
from ...games.lights import Falloff, Light, LightKind
from .lights import LevelLight

_DOME_RINGS, _DOME_SPOKES, _PENUMBRA_SUNS = 4, 16, 12
# From this far away, the pieces of a surface in a cell this wide count as one.
_FAR, _CELL = 768.0, 512.0


class Shell(NamedTuple):
    """The space between two spheres."""

    centre: Floats
    inner: float = 0.0
    outer: float = math.inf


class Source(NamedTuple):
    light: Light  # No dome, and no sun with a penumbra.
    way: Floats
    origin: Floats
    shell: Shell | None = None  # It lights only this.
    is_sample: bool = False  # One of many suns, whose errors even out.


def sources_of(lights: Sequence[LevelLight]) -> Iterator[Source]:
    cells: dict[object, list[LevelLight]] = {}
    for each in (each for each in lights if each.light.is_on):
        if each.light.kind is LightKind.AREA:
            cell = *(each.matrix[:3, 3] // _CELL), *each.matrix[:3, 0].round()
            cells.setdefault((each.name, *cell), []).append(each)
        else:
            yield from _parts(each)
    for pieces in cells.values():
        origins = np.array([each.matrix[:3, 3] for each in pieces])
        # Their very middle may be in a wall.
        index = lengths(origins - origins.mean(axis=0)).argmin()
        strength = sum(each.light.strength for each in pieces)
        whole = pieces[index]._replace(light=replace(pieces[index].light, strength=strength))
        yield from _parts(whole, Shell(origins[index], inner=_FAR))
        for piece in pieces:
            yield from _parts(piece, Shell(origins[index], outer=_FAR))


def _parts(placed: LevelLight, shell: Shell | None = None) -> Iterator[Source]:
    """As the compilers take it apart."""
    light, axes, origin = placed.light, placed.matrix[:3, :3], placed.matrix[:3, 3]
    if light.kind is LightKind.DOME:
        rings, spokes = np.divmod(np.arange(_DOME_RINGS * _DOME_SPOKES), _DOME_SPOKES)
        tilts = np.append(np.pi / 2 * (1 - (rings + 0.5) / (_DOME_RINGS + 1)), 0)
        turns = np.append(2 * np.pi * (spokes + rings / _DOME_RINGS) / _DOME_SPOKES, 0)
    elif light.kind is LightKind.SUN and light.cone:
        steps = np.arange(_PENUMBRA_SUNS)
        tilts = math.radians(light.cone / 2) * np.sqrt((steps + 0.5) / _PENUMBRA_SUNS)
        turns = steps * np.pi * (3 - 5**0.5)
    else:
        yield Source(light, axes[:, 0], origin, shell)
        share, distance = light.backsplash
        if share:
            point = Light(LightKind.POINT, light.strength * share, light.colour, Falloff(power=2))
            yield Source(point, axes[:, 0], origin + axes[:, 0] * distance, shell)
        return
    sun = replace(light, kind=LightKind.SUN, strength=light.strength / len(tilts))
    ways = np.column_stack([np.cos(tilts), *(np.sin(tilts) * f(turns) for f in (np.cos, np.sin))])
    is_dome = light.kind is LightKind.DOME
    yield from (Source(sun, way, origin, is_sample=is_dome) for way in ways @ axes.T)
