"""Gives a paletted texture its game's colours, its holes and its fullbrights."""

from functools import cache

import numpy as np

from ..files.disk import GameFile
from ..files.file_system import GameFileSystem
from ..files.search_paths import NamedBy, SearchPath
from ..formats.images.decoding import read_paletted
from ..formats.images.image import Image
from ..formats.images.paletted import HOLE, Paletted
from ..formats.images.palettes import (
    QUAKE_PALETTE,
    WAD2_PALETTE_FILES,
    WAL_PALETTE_FILES,
    has_fullbrights,
    read_palette,
)
from ..formats.images.png import image_of_indices
from ..formats.paths import path_parts
from .textures import Texture

_FIRST_FULLBRIGHT = 224


class PalettedTextures:
    def __init__(self, files: GameFileSystem) -> None:
        self._files = files
        self._palette = cache(self._find_palette)

    def read(self, name: str, home: SearchPath, file: GameFile) -> Texture:
        """`file` is on the search path `home`."""
        paletted = read_paletted(file.read(), file.name)
        palette_files = WAL_PALETTE_FILES if paletted.wal_flags else WAD2_PALETTE_FILES
        palette = paletted.palette or self._palette(home, palette_files)
        if paletted.wal_flags and not palette:
            self._files.report(
                f"{palette_files[0]} was not found, so .wal textures have Quake's colours; "
                "add the game's folder to the texture paths"
            )
        stem = "/".join(path_parts(name)).rpartition("/")[2]
        image, emission = _images_of(stem, paletted, palette or QUAKE_PALETTE)
        return Texture(
            name,
            paletted.size,
            wal_flags=paletted.wal_flags,
            image=image,
            emission=emission,
            next_frame=paletted.next_frame,
        )

    def _find_palette(self, home: SearchPath, paths: tuple[str, ...]) -> bytes | None:
        """The palette for the textures in `home`: its own, else that of the likeliest game."""

        def distance(other: SearchPath) -> tuple[bool, bool, bool, NamedBy]:
            holds_it = home.path.is_relative_to(other.path)
            return other != home, other.named_by is not NamedBy.OPTION, not holds_it, other.named_by

        for other in sorted(self._files.search_paths, key=distance):
            if other != home and other.path.suffix.lower() == ".wad":
                continue  # Its palette is for its own textures.
            for file in (file for path in paths for file in self._files.find(path, [other])):
                with self._files.surviving(file.label):
                    return read_palette(file.read(), file.name)
        return None


def _images_of(name: str, paletted: Paletted, palette: bytes) -> tuple[Image, Image | None]:
    """The image of the texture `name`, and that of its fullbright pixels if it has any."""
    indices = paletted.indices
    is_fence = name.startswith("{")
    is_wad2 = paletted.palette is None and paletted.wal_flags is None
    if is_wad2 and name.startswith("sky") and paletted.size[0] == 2 * paletted.size[1]:
        clouds, backdrop = np.hsplit(indices, 2)
        sky = np.where(clouds == 0, backdrop, clouds)
        return image_of_indices(name, sky, palette, holes=False), None

    colours = np.frombuffer(palette, dtype=np.uint8).reshape(-1, 3).copy()
    uses = np.bincount(indices.ravel(), minlength=len(colours))
    holes = bool(uses[HOLE]) and (is_fence or paletted.wal_flags is not None)
    if is_fence:
        # Filtering blends a hole's colour into its edge, and that colour is pink or blue.
        uses[HOLE] = 0
        colours[HOLE] = uses @ colours // max(uses.sum(), 1)
    image = image_of_indices(name, indices, colours.tobytes(), holes=holes)
    if not (is_wad2 and uses[_FIRST_FULLBRIGHT:].any() and has_fullbrights(palette)):
        return image, None
    colours[:_FIRST_FULLBRIGHT] = colours[uses == 0] = 0
    return image, image_of_indices(f"{name}_glow", indices, colours.tobytes(), holes=False)
