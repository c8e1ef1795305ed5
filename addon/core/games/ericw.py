"""Reads Quake and Quake 2 lights as ericw-tools does. Any key may have a leading underscore."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..arrays import Colour, Floats
from ..formats.map.formatter import number, numbers
from ..geometry.rotations import euler, facing
from .entities import GameEntity, KeyValues
from .lights import (
    BRIGHTEST,
    DEFAULT_STRENGTH,
    DOWN,
    LAMP_DISTANCE,
    MIN_FADE,
    UP,
    Bounce,
    Dirt,
    EntityLight,
    Falloff,
    Light,
    LightKind,
    LightRules,
    PlacedLight,
    SurfaceLights,
    Tone,
    WorldDirt,
    WorldLight,
    as_spot,
    as_sun,
    bytes_or_fractions,
    colour_of,
    dome_key,
    find_key,
    linear,
    pitched_rotation,
    scale_colour,
    strength_and_colour,
    with_switch_and_style,
)
from .profile import Keys

_FORMULAS = ("linear", "inverse", "inverse2", "infinite", "localmin", "inverse2a")
_UNIT = 128.0
_MAX_BOUNCES = 16  # More would add nothing that shows.
# The spellings of the keys for the strength, the colour and the direction of worldspawn's lights.
_SUN_NAMES = ("sunlight", "sun", "sun_light")
_WORLD_KEYS = {
    "Sun": (
        _SUN_NAMES[::2],
        tuple(f"{name}_color" for name in _SUN_NAMES),
        tuple(f"{name}_{word}" for name in _SUN_NAMES for word in ("mangle", "angle")),
    ),
    "Second Sun": (("sun2",), ("sun2_color",), ("sun2_mangle", "sun2_angle")),
    "Sky": (("sunlight2",), ("sunlight2_color", "sunlight_color2"), ()),
    "Lower Sky": (("sunlight3",), ("sunlight3_color", "sunlight_color3"), ()),
    "Ambient": (("minlight", "light", "ambient"), ("minlight_color", "mincolor"), ()),
}
_DOMES = {"_sunlight2": ("Sky", DOWN), "_sunlight3": ("Lower Sky", UP)}


@dataclass(frozen=True, slots=True)
class EricwLights:
    """ericw-tools' lighting defaults, which differ by game. The values here are Quake's."""

    scale: float = 0.5
    cone: float = 40.0
    angle_is_cone: bool = True  # If False, `angle` is the cone only of a light that is aimed.
    read_colour: Callable[[Sequence[float]], Colour] = bytes_or_fractions
    minlight_is_fraction: bool = False  # If True, a minlight of 2 or less is multiplied by 128.
    radiates: bool = False
    liquids_need_textures: bool = True
    bounces: int = 0
    bounce_scale: float = 1.0
    bounce_colour_scale: float = 0.0
    bounces_styles: bool = False

    def rules(self, exposure: float) -> LightRules:
        return LightRules(
            read=self.read,
            read_world=self.read_world,
            world_keys=self.world_keys,
            # 1 / distance in the light map is nearly 1 / distance ** 2 in linear light.
            plain_falloff=lambda _: {"delay": "1"},
            fade_key="wait",
            casts_shadows=_casts_shadows,
            liquids_need_textures=self.liquids_need_textures,
            glass_tints=True,
            smooths_by_area=True,
            subtracts_last=True,
            read_brush_entity=self.read_brush_entity,
            surfaces=SurfaceLights(
                gain=0.65,
                angle_scale=0.5,
                sky_gain=1.6,
                sky_shines_evenly=True,
                radiates=self.radiates,
                two_sided=True,
                nearest=16.0,
            ),
            exposure=exposure,
        )

    def read(self, entity: GameEntity, world: KeyValues) -> PlacedLight:
        numbers = entity.numbers("light") or entity.numbers("_light")
        strength, colour = strength_and_colour(numbers, DEFAULT_STRENGTH)
        colour = colour_of(entity, find_key(entity, "color"), self.read_colour, colour)
        angle_scale, dirt = _angle_scale(entity, world), _dirt(entity)
        light = Light(LightKind.POINT, strength, colour, angle_scale=angle_scale, dirt=dirt)
        if key := dome_key(entity):
            return PlacedLight(replace(light, kind=LightKind.DOME), _DOMES[key][1])
        light, offset = with_switch_and_style(light, entity), entity.offset_to_target()
        rotation = entity.rotation if offset is None else facing(offset)
        is_aimed = offset is not None or any(entity.numbers("mangle"))
        if _number(entity, "sun") or entity.classname == "light_environment":
            if entity.get("pitch"):
                rotation, is_aimed = pitched_rotation(entity), True
            sun = as_sun(light, _number(entity, "deviance"))
            return PlacedLight(sun, rotation if is_aimed else DOWN)

        light = _with_falloff(light, entity, world)
        if is_aimed or entity.classname == "light_spot" or entity.number("_surface_spotlight"):
            is_cone = is_aimed or self.angle_is_cone
            cone = 2 * _number(entity, "cone") or entity.number("angle") * is_cone
            light = as_spot(light, cone if cone > 0 else self.cone, _number(entity, "softangle"))
        return PlacedLight(light, rotation)

    def read_world(self, world: KeyValues) -> WorldLight:
        scale = max(world.number(find_key(world, "range"), self.scale), 0)
        gamma = 1 / min(max(_number(world, "gamma") or 1, 0.1), 10)
        peak = min(max(_number(world, "maxlight") * scale, 0) or BRIGHTEST, BRIGHTEST)
        minlight = self._minlight(world, *_WORLD_KEYS["Ambient"][0])
        found = WorldLight(
            Tone(scale, gamma, peak),
            tuple(self._suns_and_domes(world)),
            dirt=_world_dirt(world),
            bounce=self._bounce(world),
        )
        if _number(world, "addmin"):
            return found._replace(ambient=minlight)
        return found._replace(minlight=minlight)

    def shape_keys(self, entity: GameEntity, kind: LightKind, cone: float) -> Keys:
        """Return the key changes that make a light a point, spot or sun. `cone` is in degrees."""
        keys: dict[str, str | None] = {"sun": None, "_sun": "1" if kind is LightKind.SUN else None}
        if kind is LightKind.POINT:
            return keys | {"mangle": None}
        if not entity.get("target") and not any(entity.numbers("mangle")):
            keys["mangle"] = "0 -90 0"
        if kind is LightKind.SPOT and self.angle_is_cone and not _number(entity, "cone"):
            keys["angle"] = number(round(cone, 2))
        elif kind is LightKind.SPOT:
            keys["_cone"] = number(round(cone / 2, 2))
        return keys

    def world_keys(
        self,
        world: KeyValues,
        name: str,
        strength: float,
        hue: Colour | None,
        direction: Floats | None,
    ) -> Keys:
        strengths, colours, aims = _WORLD_KEYS[name]

        def spelled(names: Sequence[str]) -> str:
            key = find_key(world, *names)
            return key if world.get(key) else f"_{key}"

        if name == "Ambient" and self.minlight_is_fraction and strength <= 2 * _UNIT:
            strength = round(strength / _UNIT, 4)
        keys = {spelled(strengths): number(strength) if strength else None}
        if hue:
            keys[spelled(colours)] = numbers(round(each, 4) for each in hue)
        if direction is not None and aims:
            x, y, z = direction.tolist()
            angles = math.atan2(y, x) % math.tau, math.atan2(z, math.hypot(x, y)), 0
            keys[spelled(aims)] = numbers(round(math.degrees(each), 3) for each in angles)
        return keys

    def read_brush_entity(self, entity: GameEntity) -> EntityLight:
        if entity.classname == "worldspawn":  # Its keys of these names are for the whole level.
            return EntityLight()
        return EntityLight(
            self._minlight(entity, "minlight"),
            takes_light=not _number(entity, "lightignore"),
            takes_dirt=_number(entity, "dirt") >= 0,
            bounces=_number(entity, "bounce") >= 0,
        )

    def _bounce(self, world: KeyValues) -> Bounce:
        count = int(world.number(find_key(world, "bounce"), self.bounces))
        scale = max(world.number(find_key(world, "bouncescale"), self.bounce_scale), 0)
        colour_scale = world.number(find_key(world, "bouncecolorscale"), self.bounce_colour_scale)
        return Bounce(
            is_on=count > 0,
            passes=min(max(count, 1), _MAX_BOUNCES),
            # A face adds half of `light * area * cosines / distance ** 2`, and the sum of
            # `area * cosines / distance ** 2` over a hemisphere is pi.
            gain=min(scale, 100) * math.pi / 2,
            colour_scale=min(max(colour_scale, 0), 1),
            nearest=_UNIT,
            has_styles=bool(world.number(find_key(world, "bouncestyled"), self.bounces_styles)),
            # A liquid takes light at any angle, where the mean cosine would be a half.
            liquid_gain=2.0,
            off_lights=False,
        )

    def _minlight(self, entity: KeyValues, *names: str) -> Colour:
        minlight = max(_number(entity, *names), 0)
        colour = colour_of(entity, find_key(entity, "minlight_color", "mincolor"), self.read_colour)
        return scale_colour(
            colour, minlight * _UNIT if self.minlight_is_fraction and minlight <= 2 else minlight
        )

    def _suns_and_domes(self, world: KeyValues) -> Iterator[tuple[str, PlacedLight]]:
        def light(name: str, dirt_key: str) -> Light:
            strengths, colours, _ = _WORLD_KEYS[name]
            return Light(
                LightKind.DOME,
                _number(world, *strengths),
                colour_of(world, find_key(world, *colours), self.read_colour),
                angle_scale=_angle_scale(world, world),
                dirt=Dirt(_switch(world, dirt_key)),
            )

        for name in ("Sun", "Second Sun"):
            sun, aim = light(name, "sunlight_dirt"), find_key(world, *_WORLD_KEYS[name][2])
            yaw, pitch, *_ = [*(world.numbers(aim) or [0.0, -90.0]), 0.0]
            if sun.strength:
                sun = as_sun(sun, _number(world, "sunlight_penumbra"))
                yield name, PlacedLight(sun, euler(-pitch, yaw, 0))
        for name, rotation in _DOMES.values():
            if (dome := light(name, "sunlight2_dirt")).strength:
                yield name, PlacedLight(dome, rotation)


def _number(entity: KeyValues, *names: str) -> float:
    return entity.number(find_key(entity, *names))


def _switch(entity: KeyValues, name: str) -> bool | None:
    """Read a key that turns something on or off, and is otherwise left to worldspawn."""
    key = find_key(entity, name)
    return entity.number(key) > 0 if entity.get(key) else None


def _dirt(light: GameEntity) -> Dirt:
    if not any("dirt" in key for key, _ in light.record.pairs):
        return Dirt()
    setting, scale, gain = (_number(light, name) for name in ("dirt", "dirtscale", "dirtgain"))
    off, on = (find_key(light, name) for name in ("dirt_off_radius", "dirt_on_radius"))
    ramp = (light.number(off), light.number(on)) if light.get(off) and light.get(on) else None
    return Dirt(setting > 0 if setting else None, max(scale, 0), max(gain, 0), ramp)


def _world_dirt(world: KeyValues) -> WorldDirt:
    def read(name: str, default: float, low: float, high: float) -> float:
        return min(max(world.number(find_key(world, name), default), low), high)

    usual = WorldDirt()
    return WorldDirt(
        is_on=_number(world, "dirt", "dirty") > 0,
        scale=read("dirtscale", usual.scale, 0, 100),
        gain=read("dirtgain", usual.gain, 0, 100),
        depth=read("dirtdepth", usual.depth, 1, math.inf),
        angle=read("dirtangle", usual.angle, 1, 90),
        on_minlight=_switch(world, "minlight_dirt"),
    )


def _angle_scale(*owners: KeyValues) -> float:
    found = (each.number(find_key(each, "anglescale", "anglesense"), -1) for each in owners)
    return next((fraction for fraction in found if 0 <= fraction <= 1), 0.5)


def _with_falloff(light: Light, entity: GameEntity, world: KeyValues) -> Light:
    """Set a light's falloff from its `delay` (the formula), `wait` and `_falloff` keys."""
    key = find_key(entity, "delay")
    formula = entity.get(key).lower()
    if formula not in _FORMULAS:
        index = int(entity.number(key))
        if not 0 <= index < len(_FORMULAS):
            entity.report(key, "which is not a known falloff; read as 0")
        formula = _FORMULAS[index if 0 <= index < len(_FORMULAS) else 0]
    wait, distance = (max(n, 0) or 1.0 for n in (_number(entity, "wait"), _number(world, "dist")))
    fade, light_range = max(wait * distance, MIN_FADE), _number(entity, "falloff")
    falloffs = {
        "linear": Falloff(max(light_range, 1)) if light_range > 0 else linear(light.strength, fade),
        "inverse": Falloff(power=1, unit=_UNIT / fade),
        "inverse2": Falloff(power=2, unit=_UNIT / fade),
        "inverse2a": Falloff(power=2, unit=_UNIT / fade, offset=_UNIT / fade),
    }
    if formula == "localmin":
        return replace(light, is_minlight=True, angle_scale=0.0)
    falloff = falloffs.get(formula, Falloff())
    if falloff.power and (distance := entity.number(LAMP_DISTANCE)):
        falloff = replace(falloff, lamp_distance=distance)
    return replace(light, falloff=falloff)


def _casts_shadows(entity: GameEntity, is_world: bool) -> bool:
    if setting := _number(entity, "shadow", "switchableshadow", "shadowworldonly"):
        return setting > 0
    return is_world and entity.classname != "func_detail_illusionary"
