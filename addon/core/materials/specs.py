"""Describes the material for each surface type as a `MaterialSpec`, and hashes those specs."""

import colorsys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass, replace
from enum import Enum
from typing import Any, NamedTuple

from ..arrays import Colour
from ..digests import digest
from ..formats.images.image import GAMMA, Image
from ..formats.shaders.records import AlphaTest, BlendMode, Deform, Fog
from ..games.contents import Warp
from ..games.lights import BRIGHTEST, OVERBRIGHT
from ..games.profile import GameProfile
from ..options import ImportOptions
from .fog import fog_thickness
from .layers import scrolled_stages
from .surface_types import SurfaceType
from .textures import NO_MAPS, PbrMaps, Texture, TextureStage

_TOOL_OPACITY = 0.4
_GLASS_OPACITY = 0.3
# Liquids glow a little. The games draw them unlit, so mappers put no lights over them, and they
# would otherwise be dark.
_LIQUID_EMISSION = 0.35
# Each liquid's (opacity, emission), by a word in its name. The last entry matches any name.
_LIQUIDS = {
    "lava": (1.0, 1.0),
    "tele": (1.0, 1.0),
    "slime": (0.8, _LIQUID_EMISSION),
    "": (0.6, _LIQUID_EMISSION),
}
_SKY_BLUE = (0.25, 0.42, 0.75)
# A typical optical depth at the distance where the game's fog is opaque.
_FOG_THICKNESS = 2.5
_NO_FOG = Fog((0.5, 0.5, 0.5), 1e9)
# Marks a field of `MaterialSpec` that earlier releases did not draw. See `without_refinements`.
_REFINEMENT = {"is_refinement": True}


class BakedLight(NamedTuple):
    """The baked light that a material shows, instead of reacting to lamps."""

    # The id (`token`) of the imported map whose light map to use. It is "" for a model's material,
    # which takes its baked light from the object's colour instead.
    light_map: str
    gain: float  # The factor on the texture's colour at a light value of 1.
    peak: float  # The largest factor on the texture's colour.


class GamePicture(NamedTuple):
    """How a surface is drawn under baked light, where it can be drawn as the game does."""

    light: BakedLight
    # If there are stages, they are drawn instead of what the Principled BSDF has.
    stages: tuple[TextureStage, ...] = ()
    hides_back: bool = False  # Cycles too must not show the surface from behind.
    fog: str = ""  # The id of the imported map whose fogs can cover the surface, if it has any.
    scale: float = 0.0  # As in `MaterialSpec`, for these stages.


@dataclass(frozen=True, slots=True)
class MaterialSpec:
    """Everything that a material is built from.

    `material_identity` hashes the fields' names and values in order, and .blend files store the
    hash. So never reorder fields, and give a renamed field its old name as `stored_as`.
    """

    name: str  # The texture's name, as written.
    image: Image | None = field(default=None, metadata={"stored_as": "picture"})
    emission: Image | None = field(default=None, metadata={"stored_as": "glow"})
    normals: Image | None = None
    sky_box: tuple[Image, ...] = ()
    sky: bool = False
    self_lit: float = 0.0  # The fraction of its own colour that the surface emits.
    opacity: float = 1.0
    alpha_test: AlphaTest | None = None
    blend: BlendMode = BlendMode.OPAQUE
    glossy: bool = False
    crisp: bool = False
    one_sided: bool = False
    green_is_up: bool = False
    maps: PbrMaps = NO_MAPS
    # If there are stages, they are drawn instead of `image` and `emission`.
    stages: tuple[TextureStage, ...] = field(default=(), metadata={"stored_as": "layers"})
    # A flat linear colour that replaces all images.
    flat_colour: Colour | None = field(default=None, metadata={"stored_as": "paint"})
    # A sky's stages are projected on a sphere this high, in map units.
    cloud_height: float = 0.0
    fog_density: float = 0.0  # Per Blender unit. A fog's colour is `flat_colour`.
    scale: float = 0.0  # Blender units per map unit. Set only if a stage uses world positions.
    baked: BakedLight | None = None
    casts_shadows: bool = True
    has_light_styles: bool = False  # The light map has styles that flicker or can be switched.
    sky_layers: tuple[Image, ...] = field(default=(), metadata=_REFINEMENT)
    # How a liquid sways, and its texture's width and height in texels.
    warp: tuple[Warp, tuple[int, int]] | None = field(default=None, metadata=_REFINEMENT)
    # The shader's `deformVertexes`, and the Blender units per map unit.
    deforms: tuple[tuple[Deform, ...], float] | None = field(default=None, metadata=_REFINEMENT)
    # For each colour channel, a factor on `fog_density`.
    fog_factors: Colour = field(default=(1.0, 1.0, 1.0), metadata=_REFINEMENT)
    game_picture: GamePicture | None = field(default=None, metadata=_REFINEMENT)

    @property
    def colour(self) -> Colour:
        """The linear colour to show in Solid view, and where there is no image."""
        if self.flat_colour:
            return self.flat_colour
        if self.sky:
            return _SKY_BLUE
        return self.image.colour if self.image else _distinct_colour(self.name)


def baked_light(game: GameProfile, options: ImportOptions, light_map: str) -> BakedLight:
    gain, peak = (
        round(options.light_strength * each**GAMMA, 4)
        for each in (BRIGHTEST / game.lights.full, OVERBRIGHT)
    )
    return BakedLight(light_map, gain, peak)


def material_spec(
    surface: SurfaceType,
    options: ImportOptions,
    baked: BakedLight | None = None,
    *,
    has_fog: bool = False,
) -> MaterialSpec:
    """`has_fog` says that the level has fogs."""
    fog_of = baked.light_map if baked and has_fog else ""
    if baked and surface.on_model:
        baked = baked._replace(light_map="")
    texture, image, shader = surface.texture, surface.texture.image, surface.texture.shader
    crisp = options.crisp_pixels and texture.is_pixel_art
    playable = options.surfaces == "PLAYABLE"
    picture = _game_picture(texture, baked, fog_of, options.scale) if baked else None
    if surface.sky:
        # Only Quake's WAD2 sky textures are pictures of the sky. In other games the texture is just
        # a label for the editor, and is not shown.
        is_label = texture.name.lower() == "sky" or texture.wal_flags or texture.sky_box
        sky = MaterialSpec(texture.name, sky=True, sky_box=texture.sky_box, one_sided=playable)
        sky = replace(sky, game_picture=picture)
        if shader.cloud_height and texture.stages:
            return replace(
                sky, image=image, stages=texture.stages, cloud_height=shader.cloud_height
            )
        if is_label:
            return sky
        return replace(sky, image=image, crisp=crisp, sky_layers=texture.sky_layers)

    spec = MaterialSpec(texture.name, image, crisp=crisp)
    if surface.tool:
        return replace(spec, opacity=_TOOL_OPACITY if options.tool_faces == "HIDE" else 1.0)
    if shader.is_volume:
        fog = shader.fog or _NO_FOG
        density = _FOG_THICKNESS / (fog.depth * options.scale)
        flat_colour = _linear(fog.colour)
        red, green, blue = (round(fog_thickness(c) / _FOG_THICKNESS, 3) for c in fog.colour)
        return MaterialSpec(
            texture.name,
            opacity=0.0,
            flat_colour=flat_colour,
            fog_density=density,
            fog_factors=(red, green, blue),
            game_picture=picture and picture._replace(hides_back=True),
        )
    if surface.colour:
        opacity, flat_colour = surface.opacity or 1.0, _linear(surface.colour)
        return MaterialSpec(texture.name, self_lit=1.0, opacity=opacity, flat_colour=flat_colour)

    scrolls = surface.scroll and image
    stages = scrolled_stages(texture, surface.scroll) if scrolls else texture.stages
    opacity, self_lit = surface.opacity or 1.0, float(texture.is_fullbright)
    # Guess a liquid's opacity and glow from its name, unless its shader defines how it looks.
    is_guessed = surface.liquid and not (shader.translucent or (stages and shader.stages))
    if is_guessed:
        words = " ".join([texture.name.lower(), *(shader.surface_parms or ())])
        usual, self_lit = next(kind for word, kind in _LIQUIDS.items() if word in words)
        opacity = surface.opacity or texture.liquid_opacity or usual
    elif shader.translucent and not image:
        opacity = min(opacity, _GLASS_OPACITY)
    blend = shader.blend if image and not is_guessed else BlendMode.OPAQUE
    blend = BlendMode.ADD if surface.adds else blend
    alpha_test = shader.alpha_test or (AlphaTest() if surface.cut_out else None)
    is_lamp = max(surface.light, texture.light) > 0 and not texture.emission
    self_lit = 1.0 if blend is BlendMode.ADD or is_lamp else self_lit
    see_through = opacity < 1 or surface.liquid or alpha_test or shader.translucent or surface.adds
    baked = None if blend in (BlendMode.ADD, BlendMode.MULTIPLY) else baked
    one_sided = playable and not see_through and not shader.two_sided
    if picture:
        picture = picture._replace(hides_back=not shader.two_sided if picture.stages else one_sided)
    return replace(
        spec,
        emission=None if self_lit == 1 and blend is not BlendMode.ADD else texture.emission,
        normals=texture.normals,
        green_is_up=texture.green_is_up,
        maps=texture.maps,
        stages=stages,
        scale=options.scale * any(each.effects.needs_position for each in stages),
        self_lit=self_lit,
        baked=baked,
        game_picture=picture if picture and (baked or picture.stages) else None,
        opacity=opacity,
        alpha_test=alpha_test if image else None,
        blend=blend,
        casts_shadows=bool(picture) or not (surface.liquid and image),
        glossy=is_guessed and opacity < 1,
        one_sided=one_sided,
        warp=(surface.warp, texture.size) if surface.warp and image else None,
        deforms=(shader.deforms, round(options.scale, 7)) if shader.deforms else None,
    )


def _game_picture(texture: Texture, light: BakedLight, fog: str, scale: float) -> GamePicture:
    stages = texture.overbright_stages
    # The game puts no fog on the surface of a fog or of its liquid.
    fog = "" if texture.shader.fog else fog
    needs_scale = any(each.effects.needs_position for each in stages)
    return GamePicture(light, stages, fog=fog, scale=round(scale, 7) * needs_scale)


def _linear(colour: Colour) -> Colour:
    red, green, blue = (min(max(value, 0.0), 1.0) ** GAMMA for value in colour)
    return red, green, blue


def _distinct_colour(name: str) -> Colour:
    """Derive a colour from a name, the same in every map and on every machine."""
    bits = zlib.crc32(name.lower().encode(errors="replace"))
    hue, saturation, value = (bits & 0xFFFF) / 0xFFFF, (bits >> 16 & 0xFF) / 255, (bits >> 24) / 255
    # Keep the colour as dark as the games' textures, which the lights are tuned for.
    return colorsys.hsv_to_rgb(hue, 0.4 + 0.4 * saturation, 0.07 + 0.13 * value)


def without_refinements(spec: MaterialSpec) -> MaterialSpec:
    """Return the spec that an earlier release made for the same surface."""
    refinements = (each for each in fields(spec) if each.metadata.get("is_refinement"))
    defaults: dict[str, Any] = {each.name: each.default for each in refinements}
    return replace(spec, **defaults)


def material_identity(spec: MaterialSpec, image_identity: Callable[[Image], str]) -> str:
    """Hash a spec, so that its material can be recognised in a later import or a saved file.

    Fields at their default are left out, so that adding a field changes no stored hash.
    """

    def text_of(value: Any) -> str:
        if isinstance(value, Image):
            return image_identity(value)
        if isinstance(value, Enum):
            return str(value.value)
        if is_dataclass(value):
            value = tuple(getattr(value, each.name) for each in fields(value))
        return f"({', '.join(map(text_of, value))})" if isinstance(value, tuple) else repr(value)

    lines = [spec.name]
    for each in fields(spec)[1:]:
        value = getattr(spec, each.name)
        if value == each.default:
            continue
        for item in (value or [()]) if isinstance(value, tuple) else [value]:
            # Round numbers, so that the hash is the same whether or not an option was stored in one
            # of Blender's 32-bit float properties.
            text = f"{item:.5g}" if isinstance(item, int | float) else text_of(item)
            lines.append(f"{each.metadata.get('stored_as', each.name)}={text}")
    return digest("\n".join(lines).encode(errors="replace"), length=24)
