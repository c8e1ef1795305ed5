"""Valid files of each texture format, and what must hold however they are then damaged."""

import math

from brushwork.core.formats.images.image import MAX_IMAGE_SIDE

from .archives import GREYS, indices, pak, pk3, search, tga, wad, wal, write

_PIXELS = indices([[1, 230, 255, 0] * 4], (16, 8))
_SHADER = """textures/a { // wall
qer_editorimage b.tga q3map_textureSize 8 8 surfaceparm sky cull none /* sun */
q3map_sun 1 1 1 90 20 30 q3map_surfacelight 5 skyparms env/b - - implicitMask b
{ animMap 2 b b alphaFunc GE128 } { map $lightmap blendFunc filter } { map b blendFunc add } }"""
_MATERIAL = """table t { { 0, 1 } } material textures/a { translucent twoSided diffusemap b
bumpmap addnormals(b, heightmap(b, 2))
{ if (parm4) blend gl_one, gl_one map "b" alphaTest 0.5 } }"""

# By format: where the file goes, and its content.
SEEDS = {
    "wad2": ("level.wad", wad({"a": _PIXELS, "{a": _PIXELS, "sky1": _PIXELS}, palette=GREYS)),
    "wad3": ("level.wad", wad({"a": _PIXELS, "{a": _PIXELS}, palette=GREYS, version=3)),
    "wal": ("textures/a.wal", wal(_PIXELS)),
    "image": ("textures/a.tga", tga((2, 2))),
    "pak": ("pak0.pak", pak({"textures/a.wal": wal(_PIXELS), "pics/colormap.pcx": GREYS})),
    "pk3": ("pak0.pk3", pk3({"textures/a.tga": tga(), "scripts/a.shader": _SHADER})),
    "shader": ("scripts/a.shader", _SHADER.encode()),
    "material": ("materials/a.mtr", _MATERIAL.encode()),
}


def search_damaged(folder, kind, data):
    """Look for textures with `data` as the file of this kind. Returns whether one was found."""
    write(folder, {SEEDS[kind][0]: data, "b.tga": tga()})
    textures, _ = search(folder / "level.map", "a", "{a", "sky1")
    for texture in textures:
        assert 0 < min(texture.size) <= max(texture.size) <= MAX_IMAGE_SIDE
        assert math.isfinite(texture.light)
        assert isinstance(hash(texture), int)
    return textures[0].image is not None
