"""Finds each of a map's textures: its shader, its images and its size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from ..files.disk import GameFile
from ..files.file_system import GameFileSystem
from ..files.search_paths import SearchPath
from ..formats.images.decoding import IMAGE_SUFFIXES, PALETTED_SUFFIXES, read_image
from ..formats.images.image import Image
from ..formats.map.records import Entity
from ..formats.paths import path_parts
from ..games.profile import GameProfile
from .paletted import PalettedTextures
from .shaders import ShaderIndex
from .stages import colour_paths, emission_paths, normal_paths
from .textures import DEFAULT_SIZE, SKY_BOX_FACES, Texture

# How files spell a first character that file systems refuse or that tools reserve.
_SPELLINGS = {"*": ("#", "star_", ""), "+": ("plus_",), "-": ("minu_",)}
_EMISSION_ENDINGS = ("_glow", "_luma")
_SKY_KEYS = ("sky", "_sky", "skyname", "_skybox")
_SKY_FOLDERS = ("env", "gfx/env")
# TrenchBroom's name for a face that has no texture.
_NO_TEXTURE = "__tb_empty"
_MAX_LISTED = 200


def find_textures(
    names: Sequence[str],
    files: GameFileSystem,
    game: GameProfile,
    map_name: str,
    worldspawn: Entity,
) -> list[Texture]:
    """A texture for each name, found or not. What goes wrong is reported to `files`."""
    search = _Search(files, game, map_name.lower())
    textures = [search.texture(name) for name in names]
    sky = next(filter(None, map(worldspawn.get, _SKY_KEYS)), "")
    if sky and (box := search.sky_box(f"{folder}/{sky}" for folder in _SKY_FOLDERS)):
        textures = [replace(texture, sky_box=texture.sky_box or box) for texture in textures]
    if missing := [texture.name for texture in textures if _is_missing(texture)]:
        files.report(_missing_report(missing, len(names), files))
    return textures


class _Search:
    def __init__(self, files: GameFileSystem, game: GameProfile, map_name: str) -> None:
        self._files, self._game, self._map_name = files, game, map_name
        self._shaders, self._paletted = ShaderIndex(files), PalettedTextures(files)
        self._image = cache(self._find_image)

    def texture(self, name: str) -> Texture:
        path = "/".join(path_parts(name))
        # A name with no folder is nearly always a WAD's, and scripts are costly to index.
        if self._game.has_shaders or "/" in path:
            return self._scripted(name, path) or self._plain(name, path) or Texture(name)
        return self._plain(name, path) or self._scripted(name, path) or Texture(name)

    def sky_box(self, paths: Iterable[str]) -> tuple[Image, ...]:
        for path in paths:
            for joint in ("_", ""):
                faces = [self._image(f"{path}{joint}{face}") for face in SKY_BOX_FACES]
                if all(faces):
                    return tuple(filter(None, faces))
        return ()

    def _scripted(self, name: str, path: str) -> Texture | None:
        shader = self._shaders.find(path)
        if shader is None:
            return None
        image = self._first_image(colour_paths(shader))
        measure = self._first_image(shader.sized_by) or image
        return Texture(
            name,
            shader.size or (measure.size if measure else DEFAULT_SIZE),
            shader,
            image=image,
            emission=self._first_image(emission_paths(shader)),
            normals=self._first_image(normal_paths(shader)),
            sky_box=self.sky_box([shader.sky_box]) if shader.sky_box else (),
            light=shader.light,
        )

    def _plain(self, name: str, path: str) -> Texture | None:
        """A texture that is just an image, which may replace one in the game's own format."""
        original = replacement = None
        for search_path, file in self._candidates(path, IMAGE_SUFFIXES + PALETTED_SUFFIXES):
            with self._files.surviving(file.label):
                if file.name.endswith(PALETTED_SUFFIXES):
                    original = self._paletted.read(name, search_path, file)
                    break
                replacement = replacement or _read(file)
        if replacement is None:
            return original
        emission = self._first_image(path + ending for ending in _EMISSION_ENDINGS)
        return replace(
            original or Texture(name, replacement.size), image=replacement, emission=emission
        )

    def _first_image(self, paths: Iterable[str]) -> Image | None:
        return next(filter(None, map(self._image, filter(None, paths))), None)

    def _find_image(self, path: str) -> Image | None:
        for _, file in self._candidates("/".join(path_parts(path)), IMAGE_SUFFIXES):
            with self._files.surviving(file.label):
                return _read(file)
        return None

    def _candidates(
        self, path: str, suffixes: tuple[str, ...]
    ) -> Iterator[tuple[SearchPath, GameFile]]:
        """Every file that could be the image at `path`, best first."""
        folder, _, stem = path.rpartition("/")
        if stem.endswith(IMAGE_SUFFIXES):
            stem = stem.rpartition(".")[0]  # The games try every format, whichever is named.
        stems = [stem, *(start + stem[1:] for start in _SPELLINGS.get(stem[:1], ()))]
        names = [
            stem + ending + end for ending in ("", "_fbr") for stem in stems for end in suffixes
        ]
        if folder:
            usual = [f"textures/{folder}", folder, f"dds/{folder}"]
        else:
            usual = [f"textures/{self._map_name}", "textures"]
        flat = [*usual, "" if folder == "textures" else folder.removeprefix("textures/")]
        for search_path in self._files.search_paths:
            for inside in flat if search_path.is_flat else usual:
                if listing := self._files.listing(search_path, inside):
                    yield from ((search_path, listing[name]) for name in names if name in listing)


def _read(file: GameFile) -> Image:
    return read_image(file.read(), file.name, None if file.member else file.path)


def _is_missing(texture: Texture) -> bool:
    parms = texture.shader.surface_parms or frozenset()
    needs_none = "nodraw" in parms or ("sky" in parms and texture.sky_box)
    return not (texture.image or needs_none or texture.name.lower() in ("", _NO_TEXTURE))


def _missing_report(missing: list[str], total: int, files: GameFileSystem) -> str:
    looked_in = _listed(
        list(dict.fromkeys(str(search_path.path) for search_path in files.search_paths))
    )
    report = f"{len(missing)} of {total} textures not found: {_listed(missing)}. "
    absent = f". Could not find {_listed(files.absent)}" if files.absent else ""
    return f"{report}Looked in {looked_in}{absent}"


def _listed(items: list[str]) -> str:
    rest = len(items) - _MAX_LISTED
    return ", ".join(items[:_MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")
