"""Reads `q3map_lightSubdivide`, the size of the pieces into which q3map2 cuts a glowing face."""

from ...formats.shaders.syntax import blocks_of
from ...formats.shaders.values import leading_numbers
from ...materials.shaders import ShaderIndex
from ...materials.textures import Texture

DEFAULT_SUBDIVISION = 999.0


class Subdivisions(ShaderIndex):
    def of(self, texture: Texture) -> float:
        name = texture.name.lower().removeprefix("textures/")
        words = blocks_of(self._text(f"textures/{name}") or self._text(name))[0]
        sizes = leading_numbers(words.after("q3map_lightsubdivide"), 1)
        return max(sizes[0], 1.0) if sizes and sizes[0] > 0 else DEFAULT_SUBDIVISION
