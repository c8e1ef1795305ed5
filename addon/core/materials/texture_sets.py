"""The images that go with a texture's own, by the endings of their names."""

from dataclasses import fields, replace

from ..formats.images.image import Image
from .image_files import ImageFiles, without_suffix
from .textures import PbrMaps, Texture

_ALBEDO_ENDINGS = ("_albedo", "_basecolor", "_base_color", "_diffuse")
# The endings of DarkPlaces, func_godot, Qodot and Substance Painter. These normals have green up.
_ENDINGS = {
    "emission": ("_glow", "_luma", "_emission", "_emissive"),
    "normals": ("_norm", "_normal_opengl", "_normal"),
    "specular": ("_gloss", "_specular"),
    "roughness": ("_roughness",),
    "metallic": ("_metallic",),
    "occlusion": ("_ao", "_mixed_ao", "_ambient_occlusion"),
    "packed": ("_orm", "_occlusionroughnessmetallic"),
}


def albedo_paths(path: str, has_plain: bool) -> list[str]:
    """Where a set's colour image may be. Beside `wall`, a `wall_diffuse` may be another texture."""
    paths = _set_paths(path, _ALBEDO_ENDINGS)
    return [each for each in paths if not (has_plain and each == f"{path}_diffuse")]


def _set_paths(path: str, endings: tuple[str, ...]) -> list[str]:
    """Beside the texture `wall`, and in a folder of its name: `wall_ao` and `wall/wall_ao`."""
    stems = (path, f"{path}/{path.rpartition('/')[2]}")
    return [stem + ending for stem in stems for ending in endings]


def with_set(texture: Texture, path: str, images: ImageFiles) -> Texture:
    """With those of the images that go with the one at `path` that it does not have yet."""
    path = without_suffix(path)
    path = next((path.removesuffix(end) for end in _ALBEDO_ENDINGS if path.endswith(end)), path)

    def find(role: str) -> Image | None:
        return images.first(_set_paths(path, _ENDINGS[role]))

    if not texture.normals and (normals := find("normals")):
        texture = replace(texture, normals=normals, green_is_up=True)
    maps = PbrMaps(*(getattr(texture.maps, f.name) or find(f.name) for f in fields(PbrMaps)))
    return replace(texture, emission=texture.emission or find("emission"), maps=maps)
