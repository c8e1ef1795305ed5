"""Reads Quake and Quake 2 lights as ericw-tools does. Any key may have a leading underscore."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..arrays import Colour
from ..formats.map.formatter import number
from ..geometry.rotations import euler, facing
from .entities import GameEntity, KeyValues
from .lights import (
    BRIGHTEST,
    DEFAULT_STRENGTH,
    DOWN,
    MIN_FADE,
    UP,
    Falloff,
    Light,
    LightKind,
    LightRules,
    PlacedLight,
    SurfaceLights,
    Tone,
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
_DOMES = {"_sunlight2": ("Sky", DOWN), "_sunlight3": ("Lower Sky", UP)}


@dataclass(frozen=True, slots=True)
class EricwLights:
    """ericw-tools' lighting defaults, which differ by game. The values here are Quake's."""

    scale: float = 0.5
    cone: float = 40.0
    angle_is_cone: bool = True
    read_colour: Callable[[Sequence[float]], Colour] = bytes_or_fractions
    minlight_is_fraction: bool = False  # If True, a minlight of 2 or less is multiplied by 128.
    radiates: bool = False
    liquids_need_textures: bool = True

    def rules(self, exposure: float) -> LightRules:
        return LightRules(
            read=self.read,
            read_world=self.read_world,
            casts_shadows=_casts_shadows,
            liquids_need_textures=self.liquids_need_textures,
            minlight_of=self.minlight_of,
            surfaces=SurfaceLights(
                gain=0.65, angle_scale=0.5, sky_gain=1.6, radiates=self.radiates
            ),
            exposure=exposure,
        )

    def read(self, entity: GameEntity, world: KeyValues) -> PlacedLight:
        numbers = entity.numbers("light") or entity.numbers("_light")
        strength, colour = strength_and_colour(numbers, DEFAULT_STRENGTH)
        colour = colour_of(entity, find_key(entity, "color"), self.read_colour, colour)
        light = Light(LightKind.POINT, strength, colour, angle_scale=_angle_scale(entity, world))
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
            cone = 2 * _number(entity, "cone") or self.angle_is_cone * entity.number("angle")
            light = as_spot(light, cone if cone > 0 else self.cone, _number(entity, "softangle"))
        return PlacedLight(light, rotation)

    def read_world(self, world: KeyValues) -> WorldLight:
        scale = max(world.number(find_key(world, "range"), self.scale), 0)
        gamma = 1 / min(max(_number(world, "gamma") or 1, 0.1), 10)
        peak = min(max(_number(world, "maxlight") * scale, 0) or BRIGHTEST, BRIGHTEST)
        minlight = self._minlight(world, "minlight", "light", "ambient")
        found = WorldLight(Tone(scale, gamma, peak), tuple(self._suns_and_domes(world)))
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

    def minlight_of(self, entity: GameEntity) -> Colour:
        return self._minlight(entity, "minlight")

    def _minlight(self, entity: KeyValues, *names: str) -> Colour:
        minlight = max(_number(entity, *names), 0)
        colour = colour_of(entity, find_key(entity, "minlight_color", "mincolor"), self.read_colour)
        return scale_colour(
            colour, minlight * _UNIT if self.minlight_is_fraction and minlight <= 2 else minlight
        )

    def _suns_and_domes(self, world: KeyValues) -> Iterator[tuple[str, PlacedLight]]:
        def light(keys: Sequence[str], *colour_keys: str) -> Light:
            colour = colour_of(world, find_key(world, *colour_keys), self.read_colour)
            strength, angle_scale = _number(world, *keys), _angle_scale(world, world)
            return Light(LightKind.DOME, strength, colour, angle_scale=angle_scale)

        for name, keys in (("Sun", ("sunlight", "sun", "sun_light")), ("Second Sun", ("sun2",))):
            sun = light(keys[::2], *(f"{key}_color" for key in keys))
            aims = (f"{key}_{word}" for key in keys for word in ("mangle", "angle"))
            yaw, pitch, *_ = [*(world.numbers(find_key(world, *aims)) or [0.0, -90.0]), 0.0]
            if sun.strength:
                sun = as_sun(sun, _number(world, "sunlight_penumbra"))
                yield name, PlacedLight(sun, euler(-pitch, yaw, 0))
        for key, (name, rotation) in _DOMES.items():
            dome = light([key[1:]], f"{key[1:]}_color", f"sunlight_color{key[-1]}")
            if dome.strength:
                yield name, PlacedLight(dome, rotation)


def _number(entity: KeyValues, *names: str) -> float:
    return entity.number(find_key(entity, *names))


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
    return replace(light, falloff=falloffs.get(formula, Falloff()))


def _casts_shadows(entity: GameEntity, is_world: bool) -> bool:
    if setting := _number(entity, "shadow", "switchableshadow", "shadowworldonly"):
        return setting > 0
    return is_world and entity.classname != "func_detail_illusionary"
