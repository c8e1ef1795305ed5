"""Lights samples in the compilers' order: direct light, dirt, bounces, minlight, and the tone."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, lengths
from ...formats.shaders.records import Floodlight
from ...games.lights import (
    BRIGHTEST,
    STYLES,
    Dirt,
    Light,
    LightKind,
    Tone,
    WorldLight,
    style_levels,
)
from ...geometry.polygons import merge_bounds
from ...progress import progress_range
from ..brushes.atlas import Atlas
from ..light_styles import FIRST_SWITCHED, LightStyle, StyleLight
from .bounce import Gatherer, Reflectors
from .hemispheres import floodlit, occlusion, sky_light
from .light_grid import in_grid
from .lights import LevelLight, Lighting
from .placement import inside_level, out_of_walls
from .samples import Samples
from .scenery import Surfaces
from .shadows import CasterMaker, ShadowCasters
from .texels import Texels
from .tracer import LightTracer

STEADY = LightStyle(0)
_LAST_STYLE = 254
_GATHER_COST = 100  # A sky dome or a floodlight takes about as long as this many other lights.


class BakedTexels(NamedTuple):
    places: Ints
    values: Floats  # The steady light, as light map values.
    styled: Mapping[LightStyle, StyleLight]
    given: Floats | None  # The bounced light that each texel gives off when the level starts.


class _Batch(NamedTuple):
    """What the lights that can be traced together have in common."""

    style: LightStyle
    dirt: Dirt | None
    dirt_origin: tuple[float, ...]  # The light's position, if its dirt has a ramp.
    is_minlight: bool
    is_negative: bool


class _Traced(NamedTuple):
    batch: _Batch
    rows: Ints  # The samples that the batch's lights reach.
    light: Floats


class _Bar:
    """Shares the progress bar out among steps, by their expected costs."""

    def __init__(self, start: float, end: float, total: float) -> None:
        self._at, self._rate = start, (end - start) / max(total, 1)

    def step(self, cost: float) -> AbstractContextManager[None]:
        start, self._at = self._at, self._at + cost * self._rate
        return progress_range(start, self._at)


class LightCompiler:
    def __init__(
        self,
        surfaces: Surfaces,
        atlas: Atlas | None,
        lighting: Lighting,
        make_caster: CasterMaker,
        insides: Floats,
    ) -> None:
        """`insides` are some (n, 3) points that the level encloses if it is sealed."""
        self._insides = insides
        self._surfaces, self._atlas, self._lighting = surfaces, atlas, lighting
        self._world, self._make_caster = lighting.world, make_caster
        self.casters = ShadowCasters(surfaces.walls, surfaces.is_sky, make_caster, surfaces.fences)
        self._reflectors: Reflectors | None = None

    def light_texels(self, texels: Texels) -> BakedTexels:
        assert self._atlas
        surfaces, world, faces = self._surfaces, self._world, texels.faces
        charts = self._atlas.owners[faces]
        samples = Samples(
            texels, self._atlas.lows.take(charts, axis=0), surfaces.two_sided[faces], self.casters
        )
        on_minlight = world.dirt.is_on if world.dirt.on_minlight is None else world.dirt.on_minlight
        has_dirt = world.dirt.is_on or on_minlight or any(each.dirt for each, _ in self._jobs)
        floods = _own_floodlights(surfaces.floodlight, faces) if world.floodlight else []
        gathers = len(floods) + bool(world.floodlight) + 2 * world.bounce.is_on + 3 * has_dirt
        bar = _Bar(
            0.1, 0.98, sum(_cost(lights) for _, lights in self._jobs) + gathers * _GATHER_COST
        )
        traced = list(self._direct(samples, floods, bar))
        if not surfaces.takes_light.all():
            traced = [
                e._replace(light=e.light * surfaces.takes_light[faces[e.rows], np.newaxis])
                for e in traced
            ]
        gatherer = None
        if world.bounce.is_on:
            with bar.step(2 * _GATHER_COST):
                gatherer = self._gatherer(samples, texels.places, surfaces.takes_light[faces])
        minlight = np.maximum(surfaces.minlight, world.minlight).take(faces, axis=0)
        ambient, occluded = np.array(world.ambient), np.zeros(len(faces))
        if has_dirt:
            with bar.step(3 * _GATHER_COST):
                has_floor = (minlight + ambient).any(axis=1)
                occluded = self._dirt(samples, faces, traced, gatherer, has_floor)
        cleanness = _cleanness(occluded, Dirt(True, world.dirt.scale, world.dirt.gain))
        ambient = ambient * cleanness if world.dirt.is_on else ambient
        minlight = minlight * cleanness if on_minlight else minlight

        styled, given = {}, np.zeros((len(faces), 3)) if gatherer else None
        for style in dict.fromkeys([STEADY, *(each.batch.style for each in traced)]):
            own = [each for each in traced if each.batch.style == style]
            bounces = world.bounce.is_on and (style == STEADY or world.bounce.has_styles)
            rows = np.arange(len(faces))
            if not (bounces or style == STEADY):
                rows = np.unique(np.concatenate([each.rows for each in own]))
            light, floor, shade = _summed(own, rows, samples.points, occluded)
            if gatherer and given is not None and bounces:
                reflectivity = surfaces.reflectivity.take(faces, axis=0)
                taken, gives = gatherer.bounced(light, reflectivity, cleanness, world.bounce.passes)
                light += taken
                given += style.start * gives
            if style == STEADY:
                light = np.maximum(light + ambient, minlight)
            styled[style] = StyleLight(rows, toned(np.maximum(light, floor) + shade, world.tone))
            if bounces and style != STEADY:
                rows = np.flatnonzero(styled[style].values.max(axis=1) >= 0.5)
                styled[style] = StyleLight(rows, styled[style].values[rows])
        baked = BakedTexels(texels.places, styled.pop(STEADY).values, styled, given)
        self._light_hidden_texels(samples, faces, baked)
        return baked

    def light_points(self, baked: BakedTexels | None, points: Floats, normals: Floats) -> Floats:
        """Return the light map values at points that are on no lit face, as the level starts."""
        world, rows = self._world, np.arange(len(points))
        # Each point is a chart of its own.
        places = np.column_stack([2 * rows, 0 * rows])
        samples = Samples(
            Texels(places, rows, points, normals), places, lengths(normals) == 0, self.casters
        )
        bar = _Bar(0.99, 0.99, 1)
        traced = [
            e._replace(light=e.light * e.batch.style.start) for e in self._direct(samples, [], bar)
        ]
        light, floor, shade = _summed(traced, rows, samples.points, np.zeros(len(rows)))
        if baked and baked.given is not None:
            with bar.step(0):
                light += self._gatherer(samples, baked.places, rows >= 0).gathered(baked.given)
        light = np.maximum(light + world.ambient, np.maximum(floor, world.minlight))
        return toned(light + shade, world.tone)

    def _dirt(
        self,
        samples: Samples,
        faces: Ints,
        traced: Sequence[_Traced],
        gatherer: Gatherer | None,
        has_minlight: Bools,
    ) -> Floats:
        """Return each texel's ambient occlusion, from 0 in the open to 1."""
        assert self._atlas
        is_lit, charts = has_minlight.copy(), self._atlas.owners[faces]
        for _, rows, light in traced:
            is_lit[rows] |= light.any(axis=1)
        is_lit |= gatherer.sees(is_lit) if gatherer else False
        # Dirt is the slowest step, so the charts that are wholly dark are spared it.
        is_wanted = (np.bincount(charts, is_lit) > 0)[charts] & self._surfaces.takes_dirt[faces]
        return occlusion(samples, self._world.dirt, is_wanted) * is_wanted

    def _light_hidden_texels(self, samples: Samples, faces: Ints, baked: BakedTexels) -> None:
        """Give the parts of a door that are inside a wall the light at the door's centre.

        They would be black, and they show when the door opens. ericw-tools calls this autominlight.
        """
        bodies = self._surfaces.bodies[faces]
        on_bodies = np.flatnonzero(bodies)
        hidden = on_bodies[self.casters.are_in_walls(samples.points[on_bodies])]
        if not len(hidden):
            return
        polygons, (numbers, rows) = (
            self._surfaces.polygons,
            np.unique(bodies[hidden], return_inverse=True),
        )
        lows, highs = merge_bounds(
            *polygons.bounds(), self._surfaces.bodies, self._surfaces.bodies.max() + 1
        )
        centres = (lows[numbers] + highs[numbers]) / 2
        light = in_grid(centres, self.casters, partial(self.light_points, baked))
        baked.values[hidden] = np.maximum(
            baked.values[hidden], toned(light, self._world.tone)[rows]
        )

    @cached_property
    def _jobs(self) -> list[tuple[_Batch, list[LevelLight]]]:
        """The lights that are traced in one go: each sky dome, and the others of each batch."""
        jobs = []
        lights = out_of_walls(self._lighting.lights, self.casters)
        lighting = replace(self._lighting, lights=inside_level(lights, self._insides, self.casters))
        for batch, own in _in_batches(lighting).items():
            jobs += [(batch, [each]) for each in own if each.light.kind is LightKind.DOME]
            if others := [each for each in own if each.light.kind is not LightKind.DOME]:
                jobs.append((batch, others))
        return jobs

    def _direct(
        self, samples: Samples, floods: Sequence[tuple[Floodlight, Bools | None]], bar: _Bar
    ) -> Iterator[_Traced]:
        world, tone, everywhere = self._world, self._world.tone, np.arange(len(samples))
        # The amount of light that raises a dim texel's value by about 1 in 255. With a gamma that
        # brightens the shadows, less light is needed.
        tracer = LightTracer(samples, (16 / BRIGHTEST) ** (1 / tone.gamma - 1) / (tone.scale or 1))
        for batch, lights in self._jobs:
            with bar.step(_cost(lights)):
                if (dome := lights[0].light).kind is LightKind.DOME:
                    fractions = sky_light(samples, lights[0].matrix[:3, :3], dome.angle_scale)
                    yield _Traced(
                        batch, everywhere, np.outer(fractions * dome.strength, dome.colour)
                    )
                else:
                    yield _Traced(batch, *tracer.light_of(lights))
        batch = _Batch(STEADY, _dirt_of(Dirt(), world), (), False, False)
        for flood, is_wanted in [(world.floodlight, None), *floods] if world.floodlight else ():
            with bar.step(_GATHER_COST):
                fractions = floodlit(samples, flood.distance, is_wanted)
            yield _Traced(batch, everywhere, np.outer(fractions, flood.colour))

    def _gatherer(self, samples: Samples, places: Ints, is_wanted: Bools) -> Gatherer:
        assert self._atlas
        if self._reflectors is None:
            self._reflectors = Reflectors(self._surfaces, self._atlas, places, self._make_caster)
        return Gatherer(samples, self._reflectors, self._world.bounce, is_wanted)


def _cost(lights: Sequence[LevelLight]) -> int:
    return _GATHER_COST if lights[0].light.kind is LightKind.DOME else len(lights)


def _own_floodlights(floodlights: Floats, faces: Ints) -> list[tuple[Floodlight, Bools | None]]:
    """Pair the floodlight of each shader that has one with a mask of the texels that it lights."""
    return [
        (Floodlight((own[0], own[1], own[2]), own[3]), (floodlights == own).all(axis=1)[faces])
        for own in np.unique(floodlights[floodlights[:, 3] > 0], axis=0).tolist()
    ]


def _summed(
    traced: Sequence[_Traced], rows: Ints, points: Floats, occluded: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the sum of the lights, the brightest minlight, and what to subtract after that.

    `rows` are the samples to return those for, in ascending order.
    """
    total, floor, shade = np.zeros((3, len(rows), 3))
    for batch, own, light in traced:
        if batch.dirt:
            cleanness = _cleanness(occluded[own], batch.dirt)
            if batch.dirt.ramp:
                off, on = batch.dirt.ramp
                ramp = (lengths(points[own] - batch.dirt_origin) - off) / max(on - off, 1e-3)
                cleanness = 1 - (1 - cleanness) * ramp.clip(0, 1)[:, np.newaxis]
            light = light * cleanness
        own = own if len(rows) == len(points) else np.searchsorted(rows, own)
        if batch.is_minlight:
            floor[own] = np.maximum(floor[own], light)
        else:
            (shade if batch.is_negative else total)[own] += light
    return total, floor, shade


def _in_batches(lighting: Lighting) -> dict[_Batch, list[LevelLight]]:
    batches: dict[_Batch, list[LevelLight]] = {}
    styles: dict[tuple[str, str, bool], LightStyle] = {}
    for each in lighting.lights:
        light, dirt = each.light, _dirt_of(each.light.dirt, lighting.world)
        origin = tuple(each.matrix[:3, 3].tolist()) if dirt and dirt.ramp else ()
        is_negative = light.strength < 0 and lighting.rules.subtracts_last
        batch = _Batch(_style_of(light, styles), dirt, origin, light.is_minlight, is_negative)
        if batch.style.start or batch.style.can_change:
            batches.setdefault(batch, []).append(each)
    return batches


def _style_of(light: Light, switched: dict[tuple[str, str, bool], LightStyle]) -> LightStyle:
    """Return a light's style, numbering the `switched` ones in turn as the compilers do."""
    levels = style_levels(light.style) or (1.0,)
    if not light.switch and light.style in STYLES:
        return LightStyle(STYLES.index(light.style), levels, is_on=light.is_on)
    key, number = (light.switch, light.style, light.is_on), FIRST_SWITCHED + len(switched)
    if key not in switched and number > _LAST_STYLE:
        return LightStyle(0, is_on=light.is_on)
    return switched.setdefault(key, LightStyle(number, levels, light.switch, light.is_on))


def _dirt_of(own: Dirt, world: WorldLight) -> Dirt | None:
    """Complete a light's dirt with worldspawn's values. Returns None if the light has no dirt."""
    if not (world.dirt.is_on if own.is_on is None else own.is_on):
        return None
    return Dirt(True, own.scale or world.dirt.scale, own.gain or world.dirt.gain, own.ramp)


def _cleanness(occluded: Floats, dirt: Dirt) -> Floats:
    """Return the (n, 1) fraction of a light that its dirt lets through."""
    darkening = np.where(occluded > 1e-6, dirt.scale * occluded**dirt.gain, 0)
    return 1 - np.minimum(darkening, 1)[:, np.newaxis]


def toned(light: Floats, tone: Tone) -> Floats:
    """Convert light to light map values. Colours above the peak are scaled down, keeping hue."""
    values = np.maximum(light, 0) * tone.scale
    if tone.gamma != 1:
        values = BRIGHTEST * (values / BRIGHTEST) ** tone.gamma
    brightest = np.maximum(np.maximum(values[..., :1], values[..., 1:2]), values[..., 2:])
    values *= tone.peak / np.maximum(brightest, tone.peak)
    return values
