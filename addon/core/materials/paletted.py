"""Converts paletted textures to images, with the game's palette, transparency and fullbrights."""

from dataclasses import replace
from functools import cache

import numpy as np

from ..files.disk import GameFile
from ..files.file_system import GameFileSystem
from ..files.search_paths import NamedBy, SearchPath
from ..formats.images.image import Image
from ..formats.images.image_formats import read_paletted
from ..formats.images.paletted import HOLE, Paletted
from ..formats.images.palettes import (
    QUAKE_PALETTE,
    WAD2_PALETTE_FILES,
    WAL_PALETTE_FILES,
    has_fullbrights,
    read_palette,
)
from ..formats.images.png import image_of_indices
from ..formats.models.records import Skin
from ..formats.shaders.records import AlphaTest, BlendMode, Shader
from ..paths import path_parts
from .pixels import is_layered_sky
from .textures import Texture

_FIRST_FULLBRIGHT = 224


class PalettedTextures:
    def __init__(self, files: GameFileSystem) -> None:
        self._files = files
        self._palette = cache(self._find_palette)

    def read(self, name: str, origin: SearchPath, file: GameFile) -> Texture:
        """Read a paletted texture from `file`, which was found on the search path `origin`."""
        paletted = read_paletted(file.read(), file.name)
        palette_files = WAL_PALETTE_FILES if paletted.wal_flags else WAD2_PALETTE_FILES
        palette = paletted.palette or self._palette(origin, palette_files)
        if paletted.wal_flags and not palette:
            self._files.report(
                f"{palette_files[0]} was not found, so .wal textures have Quake's colours; "
                "add the game's folder to the texture paths"
            )
        stem = "/".join(path_parts(name)).rpartition("/")[2]
        palette = palette or QUAKE_PALETTE
        sky_layers: list[Image] = []
        if _is_wad2(paletted) and is_layered_sky(stem, paletted.size):
            (image, *sky_layers), emission = _sky_images(stem, paletted, palette), None
        else:
            image, emission = _images_of(stem, paletted, palette, is_fence=stem.startswith("{"))
        return Texture(
            name,
            paletted.size,
            wal_flags=paletted.wal_flags,
            image=image,
            emission=emission,
            sky_layers=tuple(sky_layers),
            next_frame=paletted.next_frame,
        )

    def of_skin(self, name: str, skin: Skin, model: GameFile) -> Texture:
        places = self._files.search_paths
        origin = next((each for each in places if model.path.is_relative_to(each.path)), places[0])
        palette = skin.pixels.palette or self._palette(origin, WAD2_PALETTE_FILES) or QUAKE_PALETTE
        stem = name.rpartition("/")[2].replace(".", "_")
        image, emission = _images_of(stem, skin.pixels, palette, is_fence=skin.has_holes)
        if skin.blend is BlendMode.ALPHA:
            image = image_of_indices(stem, skin.pixels.indices, palette, holes=False, ramp=True)
        return Texture(
            name,
            skin.pixels.size,
            Shader(blend=skin.blend, alpha_test=AlphaTest() if skin.has_holes else None),
            image=image,
            emission=None if skin.is_fullbright else emission,
            is_pixel_art=True,
            is_fullbright=skin.is_fullbright,
        )

    def _find_palette(self, origin: SearchPath, paths: tuple[str, ...]) -> bytes | None:
        """Find the palette for a texture that was found on the search path `origin`.

        Looks there first, and then in the search paths most likely to belong to the same game.
        """

        def distance(other: SearchPath) -> tuple[bool, bool, bool, NamedBy]:
            holds_it = origin.path.is_relative_to(other.path)
            return (
                other != origin,
                other.named_by is not NamedBy.OPTION,
                not holds_it,
                other.named_by,
            )

        for other in sorted(self._files.search_paths, key=distance):
            if other != origin and other.path.suffix.lower() == ".wad":
                continue  # Another WAD's palette applies only to that WAD.
            for file in (file for path in paths for file in self._files.find(path, [other])):
                with self._files.reporting_errors(file.label):
                    return read_palette(file.read(), file.name)
        return None


def _is_wad2(paletted: Paletted) -> bool:
    return paletted.palette is None and paletted.wal_flags is None


def _sky_images(name: str, paletted: Paletted, palette: bytes) -> tuple[Image, Image, Image]:
    """Return a sky's clouds over its backdrop, then the backdrop alone and the clouds alone."""
    clouds, backdrop = np.hsplit(paletted.indices, 2)
    is_clear = clouds == 0
    fence = replace(paletted, indices=np.where(is_clear, HOLE, clouds).astype(np.uint8))
    return (
        image_of_indices(name, np.where(is_clear, backdrop, clouds), palette, holes=False),
        image_of_indices(f"{name}_backdrop", backdrop, palette, holes=False),
        _images_of(f"{name}_clouds", fence, palette, is_fence=True)[0],
    )


def _images_of(
    name: str, paletted: Paletted, palette: bytes, *, is_fence: bool
) -> tuple[Image, Image | None]:
    """Make a texture's image, and an image of its fullbright pixels if it has any."""
    indices = paletted.indices
    colours = np.frombuffer(palette, dtype=np.uint8).reshape(-1, 3).copy()
    uses = np.bincount(indices.ravel(), minlength=len(colours))
    holes = bool(uses[HOLE]) and (is_fence or paletted.wal_flags is not None)
    if is_fence:
        # Give transparent pixels the texture's mean colour. The palette has pink or blue there,
        # which texture filtering would bleed into the edges.
        uses[HOLE] = 0
        colours[HOLE] = uses @ colours // max(uses.sum(), 1)
    image = image_of_indices(name, indices, colours.tobytes(), holes=holes)
    if not (_is_wad2(paletted) and uses[_FIRST_FULLBRIGHT:].any() and has_fullbrights(palette)):
        return image, None
    colours[:_FIRST_FULLBRIGHT] = colours[uses == 0] = 0
    return image, image_of_indices(f"{name}_glow", indices, colours.tobytes(), holes=False)
