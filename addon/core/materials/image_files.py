"""Finds an image by its path, under every spelling and in every folder that the games try."""

from collections.abc import Container, Iterable, Iterator
from functools import cache, partial

from ..files.disk import GameFile
from ..files.file_system import GameFileSystem
from ..files.search_paths import SearchPath
from ..formats.images.decoding import IMAGE_SUFFIXES, PALETTED_SUFFIXES, read_image
from ..formats.images.image import Image
from ..formats.paths import path_parts

# How files spell a first character that file systems refuse or that tools reserve.
_SPELLINGS = {"*": ("#", "star_", ""), "+": ("plus_",), "-": ("minu_",)}
_RANKS = {suffix: rank for rank, suffix in enumerate(IMAGE_SUFFIXES + PALETTED_SUFFIXES)}


class ImageFiles:
    def __init__(self, files: GameFileSystem, map_name: str) -> None:
        self._files, self._map_name = files, map_name.lower()
        self._stems = cache(self._list_stems)
        self.find = cache(partial(self.find_in, places=files.search_paths))

    def first(self, paths: Iterable[str]) -> Image | None:
        return next(filter(None, map(self.find, filter(None, paths))), None)

    def candidates(self, path: str) -> Iterator[tuple[SearchPath, GameFile]]:
        """Every file that could be the image at `path`, paletted ones too, best first."""
        folder, _, stem = without_suffix("/".join(path_parts(path))).rpartition("/")
        stems = [stem, *(start + stem[1:] for start in _SPELLINGS.get(stem[:1], ()))]
        stems += [f"{each}_fbr" for each in stems]
        for search_path, listing in self._stems(folder):
            for each in stems:
                yield from ((search_path, file) for file in listing.get(each, ()))

    def find_in(self, path: str, places: Container[SearchPath]) -> Image | None:
        for search_path, file in self.candidates(path):
            if file.name.endswith(IMAGE_SUFFIXES) and search_path in places:
                with self._files.surviving(file.label):
                    return read_file(file)
        return None

    def _list_stems(self, folder: str) -> Iterable[tuple[SearchPath, dict[str, list[GameFile]]]]:
        """Each place that has images in this folder, with its files by their stem."""
        if folder:
            usual = [f"textures/{folder}", folder, f"dds/{folder}"]
        else:
            usual = [f"textures/{self._map_name}", "textures"]
        flat = dict.fromkeys(
            [*usual, "" if folder == "textures" else folder.removeprefix("textures/")]
        )
        return [
            (search_path, _by_stem(listing))
            for search_path in self._files.search_paths
            for inside in (flat if search_path.is_flat else usual)
            if (listing := self._files.listing(search_path, inside))
        ]


def without_suffix(path: str) -> str:
    """The games try every format, whichever is named."""
    return path.rpartition(".")[0] if path.endswith(IMAGE_SUFFIXES) else path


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
