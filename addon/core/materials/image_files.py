"""Finds an image and its PBR maps, under every spelling and folder that the games try."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import fields, replace
from functools import cache, partial
from itertools import chain

from ..files.disk import GameFile
from ..files.file_system import GameFileSystem
from ..files.search_paths import SearchPath
from ..formats.images.image import Image
from ..formats.images.image_formats import IMAGE_SUFFIXES, PALETTED_SUFFIXES, read_image
from ..paths import path_parts
from .textures import PbrMaps, Texture

# Texture names may start with a character that is illegal or reserved in a path. These are its
# replacements in file names: `*water` may be `#water.png`, `star_water.png` or `water.png`.
_SPELLINGS = {"*": ("#", "star_", ""), "+": ("plus_",), "-": ("minu_",)}
_RANKS = {suffix: rank for rank, suffix in enumerate(IMAGE_SUFFIXES + PALETTED_SUFFIXES)}

_ALBEDO_ENDINGS = ("_albedo", "_basecolor", "_base_color", "_diffuse")
# The file name endings that DarkPlaces, func_godot, Qodot and Substance Painter use for each kind
# of PBR map.
_ENDINGS = {
    "emission": ("_glow", "_luma", "_emission", "_emissive"),
    "normals": ("_norm", "_normal_opengl", "_normal"),
    "specular": ("_gloss", "_specular"),
    "roughness": ("_roughness",),
    "metallic": ("_metallic",),
    "occlusion": ("_ao", "_mixed_ao", "_ambient_occlusion"),
    "packed": ("_orm", "_occlusionroughnessmetallic"),
}


class ImageFiles:
    def __init__(self, files: GameFileSystem, map_name: str) -> None:
        self._files, self._map_name = files, map_name.lower()
        self._stems = cache(self._list_stems)
        self.find = cache(partial(self.find_in, places=files.search_paths))

    def first(self, paths: Iterable[str]) -> Image | None:
        return next(filter(None, map(self.find, filter(None, paths))), None)

    def candidates(self, path: str) -> Iterator[tuple[SearchPath, GameFile]]:
        """Yield every file that could be the image at `path`, paletted ones too, best first."""
        folder, _, stem = without_suffix("/".join(path_parts(path))).rpartition("/")
        stems = [stem, *(start + stem[1:] for start in _SPELLINGS.get(stem[:1], ()))]
        stems += [f"{each}_fbr" for each in stems]
        for search_path, listing in self._stems(folder):
            for each in stems:
                yield from ((search_path, file) for file in listing.get(each, ()))

    def find_in(self, path: str, places: Container[SearchPath]) -> Image | None:
        for search_path, file in self.candidates(path):
            if file.name.endswith(IMAGE_SUFFIXES) and search_path in places:
                with self._files.reporting_errors(file.label):
                    return read_file(file)
        return None

    def _list_stems(self, folder: str) -> Iterable[tuple[SearchPath, dict[str, list[GameFile]]]]:
        """For each search path that has this folder, list its images by name without extension."""
        if folder:
            usual = [f"textures/{folder}", folder, f"dds/{folder}"]
        else:
            usual = [f"textures/{self._map_name}", "textures"]
        direct = "" if folder == "textures" else folder.removeprefix("textures/")
        flat = dict.fromkeys([*usual, direct])
        return [
            (search_path, _by_stem(listing))
            for search_path in self._files.search_paths
            for inside in (flat if search_path.is_flat else usual)
            if (listing := self._files.listing(search_path, inside))
        ]


def without_suffix(path: str) -> str:
    """Drop an image's extension. The games try every format, whichever one is named."""
    return path.rpartition(".")[0] if path.endswith(IMAGE_SUFFIXES) else path


def texture_of_file(name: str) -> str:
    """Return the texture that an image's file name stands for, or "" for a PBR set's other maps."""
    stem = name.rpartition(".")[0]
    if stem.endswith((*chain(*_ENDINGS.values()), "_bump")):
        return ""
    stem = next((stem.removesuffix(end) for end in _ALBEDO_ENDINGS if stem.endswith(end)), stem)
    for sign, starts in _SPELLINGS.items():
        for each in filter(None, starts):
            stem = sign + stem.removeprefix(each) if stem.startswith(each) else stem
    return stem.removesuffix("_fbr")


def read_file(file: GameFile) -> Image:
    return read_image(file.read(), file.name, None if file.member else file.path)


def _by_stem(listing: dict[str, GameFile]) -> dict[str, list[GameFile]]:
    parts = ((name.rpartition("."), file) for name, file in listing.items())
    ranked = [
        (_RANKS[dot + end], stem, file) for (stem, dot, end), file in parts if dot + end in _RANKS
    ]
    stems: dict[str, list[GameFile]] = {}
    for _, stem, file in sorted(ranked, key=lambda row: row[0]):
        stems.setdefault(stem, []).append(file)
    return stems


def albedo_paths(path: str, has_plain: bool) -> list[str]:
    """List the possible paths of a PBR set's base colour image.

    `has_plain` means that an image exists at `path` itself. `<path>_diffuse` is then excluded.
    """
    paths = _set_paths(path, _ALBEDO_ENDINGS)
    return [each for each in paths if not (has_plain and each == f"{path}_diffuse")]


def _set_paths(path: str, endings: tuple[str, ...]) -> list[str]:
    """List a PBR map's possible paths: for the texture `wall`, `wall_ao` and `wall/wall_ao`."""
    stems = (path, f"{path}/{path.rpartition('/')[2]}")
    return [stem + ending for stem in stems for ending in endings]


def with_pbr_set(texture: Texture, path: str, images: ImageFiles) -> Texture:
    """Fill in the texture's missing PBR maps from the files named after the image at `path`."""
    path = without_suffix(path)
    path = next((path.removesuffix(end) for end in _ALBEDO_ENDINGS if path.endswith(end)), path)

    def find(role: str) -> Image | None:
        return images.first(_set_paths(path, _ENDINGS[role]))

    if not texture.normals and (normals := find("normals")):
        texture = replace(texture, normals=normals, green_is_up=True)
    maps = PbrMaps(*(getattr(texture.maps, f.name) or find(f.name) for f in fields(PbrMaps)))
    return replace(texture, emission=texture.emission or find("emission"), maps=maps)
