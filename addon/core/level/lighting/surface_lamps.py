"""Makes a surface's many lights fit to be lamps: fewer of them, and as bright together."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Floats, Ints, dot, group_sums, lengths, run_heads
from ...games.lights import Falloff, LightKind
from ...geometry.rotations import transform
from .lights import LevelLight

# Surfaces get no more lamps than this, because EEVEE limits shadows.
MAX_SURFACE_LAMPS = 400
# The widths of the cubes, tried in turn, in each of which a texture's lights merge into one lamp.
_MERGE_CELLS = (96.0, 128.0, 160.0, 192.0, 224.0, 256.0, 320.0, 384.0, 512.0)
# A compiler's light brightens the surface that it grazes, and a lamp does not. So a point's lamp
# stands this much further out.
_LIFT = 16.0
# The lamps are made to match their lights this far in front of themselves.
_WALL_DISTANCE = 96.0
_LIGHTS_PER_STEP = 256  # This bounds the table of distances from lights to points.
# Merged lamps have this many strengths in each doubling, so that many can share their data.
_STEPS_PER_DOUBLING = 8


def surface_lamps(lights: Sequence[LevelLight], gamma: float, peak: float) -> list[LevelLight]:
    """Return the lights that become lamps, in place of all the surfaces' `lights`.

    `gamma` converts light to a lamp's brightness. Light beyond `peak` looks no brighter.
    """
    kinds: dict[object, list[LevelLight]] = {}
    for each in lights:
        kind = each.name, each.light.kind, each.light.colour, each.light.falloff, each.light.style
        kinds.setdefault(kind, []).append(each)
    cell = _merge_cell(list(kinds.values())) if len(lights) > MAX_SURFACE_LAMPS else 0
    lamps = []
    for own in kinds.values():
        merged, first = _merged(own, cell) if cell else own, own[0].light
        if first.kind is LightKind.AREA or first.is_minlight:
            lamps += merged
            continue
        lift = transform(None, np.array([min(_LIFT, first.falloff.range / 8), 0, 0]))
        merged = [each._replace(matrix=each.matrix @ lift) for each in merged]
        gains = _gains(own, merged, gamma, peak)
        # Unmerged lamps all get one gain, so that they can still share a light data-block.
        gains = gains if cell else np.full(len(gains), np.median(gains))
        for each, gain in zip(merged, gains.round(2).tolist(), strict=True):
            strength = each.light.strength * gain
            light = replace(each.light, strength=_stepped(strength) if cell else strength)
            lamps.append(each._replace(light=light))
    return lamps


def _stepped(strength: float) -> float:
    """Round a strength to the nearest step on a logarithmic scale."""
    steps = round(math.log2(abs(strength) or 1) * _STEPS_PER_DOUBLING)
    return strength and math.copysign(2 ** (steps / _STEPS_PER_DOUBLING), strength)


def _matrices(lights: Sequence[LevelLight]) -> Floats:
    return np.array([each.matrix for each in lights])


def _groups(matrices: Floats, cell: float) -> Ints:
    keys = np.column_stack([matrices[:, :3, 3] // cell, matrices[:, :3, 0].round()])
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


def _merge_cell(kinds: Sequence[Sequence[LevelLight]]) -> float:
    """Return the smallest cube that leaves few enough lamps, or else the largest."""
    matrices = list(map(_matrices, kinds))
    for cell in _MERGE_CELLS:
        if sum(_groups(each, cell).max() + 1 for each in matrices) <= MAX_SURFACE_LAMPS:
            break
    return cell


def _merged(lights: Sequence[LevelLight], cell: float) -> list[LevelLight]:
    """Merge the lights that share a cube and face the same way."""
    matrices = _matrices(lights)
    origins, groups = matrices[:, :3, 3], _groups(matrices, cell)
    counts = np.bincount(groups)
    gaps = lengths(origins - (group_sums(groups, origins) / counts[:, np.newaxis])[groups])
    spreads = np.sqrt(np.bincount(groups, gaps**2) / counts).round(-1).tolist()
    strengths = np.bincount(groups, [each.light.strength for each in lights]).tolist()
    # The lamp takes the place of the light nearest the middle, which itself may be in a wall.
    order = np.lexsort((gaps, groups))
    merged = []
    for index, strength, spread in zip(
        order[run_heads(groups[order])].tolist(), strengths, spreads, strict=True
    ):
        light = lights[index].light
        if light.kind is LightKind.AREA:
            light = replace(light, strength=strength)
        elif not light.is_minlight:
            # The same light is spread over a wider circle.
            falloff = replace(light.falloff, range=light.falloff.range + spread / 2)
            dilution = (
                (light.falloff.range / falloff.range) ** 2 if math.isfinite(falloff.range) else 1
            )
            light = replace(light, strength=strength * dilution, falloff=falloff)
        merged.append(lights[index]._replace(light=light))
    return merged


def _gains(
    lights: Sequence[LevelLight], lamps: Sequence[LevelLight], gamma: float, peak: float
) -> Floats:
    """Return the factor on each lamp's strength that makes the lamps as bright as the lights.

    The lights add up before `gamma` is applied and the lamps after it, so a crowd of lamps is dim.
    """
    matrices = _matrices(lamps)
    distance = min(_WALL_DISTANCE, lights[0].light.falloff.range / 2)
    points = matrices[:, :3, 3] + distance * matrices[:, :3, 0]
    wanted, found = _light_at(points, lights, 1.0), _light_at(points, lamps, gamma)
    gains: Floats = np.minimum(wanted, peak) / np.minimum(found ** (1 / gamma), peak).clip(min=1e-9)
    return gains


def _light_at(points: Floats, lights: Sequence[LevelLight], power: float) -> Floats:
    """Add up each light's value at the points, raised to a power. Walls and angles are ignored."""
    alike: dict[Falloff, list[LevelLight]] = {}
    for each in lights:
        alike.setdefault(each.light.falloff, []).append(each)
    total = np.zeros(len(points))
    for falloff, own in alike.items():
        for batch in (own[i : i + _LIGHTS_PER_STEP] for i in range(0, len(own), _LIGHTS_PER_STEP)):
            origins = _matrices(batch)[:, :3, 3]
            squares = (
                dot(points, points)[:, np.newaxis] + dot(origins, origins) - 2 * points @ origins.T
            )
            fractions = falloff.at(np.sqrt(squares.clip(min=0)))
            total += fractions**power @ np.abs([each.light.strength for each in batch]) ** power
    return total
