"""Culls the materials' back faces, and hands over their baked light and their sky.

Godot gives a script only the images that a material has. So a light map or a sky's panorama goes
where the occlusion would, which an unlit material does not draw.
"""

from ...formats.gltf import Gltf, Json
from ..scene import SKY, TWO_SIDED, EngineScene, SceneMaterial
from .project import hint

_UNLIT = "KHR_materials_unlit"


def adapt_materials(gltf: Gltf, scene: EngineScene) -> None:
    textures: dict[bytes, int] = {}

    def carry(item: Json, name: str, png: bytes, uvs: int) -> None:
        if png not in textures:
            textures[png] = gltf.add_texture(name, png)
        item["occlusionTexture"] = {"index": textures[png], "texCoord": uvs}

    for item in gltf.items("materials"):
        material = scene.materials.get(item.get("name", ""))
        if material is None or not material.is_ours:
            continue
        specular = item.get("extensions", {}).get("KHR_materials_specular", {})
        hint(item, matte=specular.get("specularFactor") == 0, adds=material.adds)
        is_clear = item.get("alphaMode", "OPAQUE") == "BLEND" or material.adds
        item["doubleSided"] = is_clear or TWO_SIDED in material.words
        if material.adds:
            item["alphaMode"] = "BLEND"
        if SKY in material.words:
            _as_sky(gltf, item)
            if panorama := material.bake_panorama():
                carry(item, f"{item['name']} panorama", panorama, 0)
        elif material.baked:
            _as_baked(gltf, item, material)
            if material.light_map:
                carry(item, "light map", material.light_map.png, 1)


def _as_sky(gltf: Gltf, item: Json) -> None:
    """Blender has it as an emission."""
    hint(item, sky=True)
    surface = {"metallicFactor": 0, "baseColorFactor": [*item.pop("emissiveFactor", (1, 1, 1)), 1]}
    if texture := item.pop("emissiveTexture", None):
        surface["baseColorTexture"] = texture
    item |= {"pbrMetallicRoughness": surface, "extensions": {}}
    item.pop("alphaMode", None)
    gltf.extend(item, _UNLIT)


def _as_baked(gltf: Gltf, item: Json, material: SceneMaterial) -> None:
    assert material.baked
    own = item.get("pbrMetallicRoughness", {}).get("baseColorTexture")
    glow, least = item.get("emissiveTexture"), 0.0
    textures = gltf.items("textures")
    if own and glow and textures[own["index"]] == textures[glow["index"]]:
        # It gives light of its own colour, and so is never darker than that.
        least = max(item.pop("emissiveFactor", [0.0]))
        del item["emissiveTexture"]
    hint(item, baked=True, gain=material.baked.gain, peak=material.baked.peak, least=least)
    item["extensions"] = {}
    gltf.extend(item, _UNLIT)
