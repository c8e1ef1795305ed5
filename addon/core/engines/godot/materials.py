"""Adapts materials to Godot: back-face culling, baked light and the sky.

An import script can only get at images that a material uses. So a light map or a sky's panorama is
stored as the occlusion texture, which an unlit material does not draw.
"""

from ...formats.gltf import Gltf, Json
from ..scene import SKY, TWO_SIDED, EngineScene, SceneMaterial
from .project import hint

_UNLIT = "KHR_materials_unlit"


def adapt_materials(gltf: Gltf, scene: EngineScene) -> None:
    textures: dict[bytes, int] = {}

    def set_occlusion(item: Json, name: str, png: bytes, uvs: int) -> None:
        if png not in textures:
            textures[png] = gltf.add_texture(name, png)
        item["occlusionTexture"] = {"index": textures[png], "texCoord": uvs}

    for item in gltf.items("materials"):
        material = scene.materials.get(item.get("name", ""))
        if material is None or not material.is_imported:
            continue
        specular = item.get("extensions", {}).get("KHR_materials_specular", {})
        hint(item, matte=specular.get("specularFactor") == 0, adds=material.is_additive)
        is_translucent = item.get("alphaMode", "OPAQUE") == "BLEND" or material.is_additive
        item["doubleSided"] = is_translucent or TWO_SIDED in material.flags
        if material.is_additive:
            item["alphaMode"] = "BLEND"
        if SKY in material.flags:
            _as_sky(gltf, item)
            if panorama := material.bake_panorama():
                set_occlusion(item, f"{item['name']} panorama", panorama, 0)
        elif material.baked:
            _as_baked(gltf, item, material)
            if material.light_map:
                set_occlusion(item, "light map", material.light_map.png, 1)


def _as_sky(gltf: Gltf, item: Json) -> None:
    """Turn a sky's emission, which is how Blender draws it, into an unlit base colour."""
    hint(item, sky=True)
    surface = {"metallicFactor": 0, "baseColorFactor": [*item.pop("emissiveFactor", (1, 1, 1)), 1]}
    if texture := item.pop("emissiveTexture", None):
        surface["baseColorTexture"] = texture
    item |= {"pbrMetallicRoughness": surface, "extensions": {}}
    item.pop("alphaMode", None)
    gltf.extend(item, _UNLIT)


def _as_baked(gltf: Gltf, item: Json, material: SceneMaterial) -> None:
    """Make a material unlit, and store in its extras how the import script is to light it."""
    assert material.baked
    base = item.get("pbrMetallicRoughness", {}).get("baseColorTexture")
    glow, minlight = item.get("emissiveTexture"), 0.0
    textures = gltf.items("textures")
    if base and glow and textures[base["index"]] == textures[glow["index"]]:
        # The emission texture is the base texture, so treat the emission as a minimum light level.
        minlight = max(item.pop("emissiveFactor", [0.0]))
        del item["emissiveTexture"]
    hint(item, baked=True, gain=material.baked.gain, peak=material.baked.peak, least=minlight)
    item["extensions"] = {}
    gltf.extend(item, _UNLIT)
