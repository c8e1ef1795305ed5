"""Finds the texture of each of a model's surfaces."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from ...files.disk import GameFile
from ...files.file_system import GameFileSystem
from ...formats.images.image import Image
from ...formats.images.image_formats import IMAGE_SUFFIXES
from ...formats.images.paletted import read_pcx
from ...formats.models.records import ModelSurface, Skin
from ...formats.text import decode_readable
from ...materials.image_files import read_file, without_suffix
from ...materials.search import TextureFinder, TextureSearch
from ...materials.textures import Texture
from ...paths import path_parts
from .choices import ModelChoice

# Exporters write absolute paths from the author's disk. These patterns extract the part that is
# relative to the game's folder.
_GAME_FOLDER = re.compile(r"(?:^|/)((?:models|textures)/.*)")
_BASE_FOLDER = re.compile(r"(?:^|/)base/(.*)")
_SKIN_LINE = re.compile(
    r'^[ \t]*+(?:replace[ \t]++)?"?([^\s,"]++)"?[ \t,]++"?([^\s"]++)', re.MULTILINE
)


class ModelSkins:
    def __init__(
        self,
        files: GameFileSystem,
        search: TextureSearch,
        find: TextureFinder,
        map_names: Sequence[str],
        *,
        implies_folder: bool,
    ) -> None:
        """`implies_folder` is true if the map writes `textures/a` as `a`."""
        self._files, self._search, self._find = files, search, find
        self._folder = "textures/" if implies_folder else ""
        self._as_written = {"/".join(path_parts(name)): name for name in map_names}

    def textures(
        self, surfaces: Sequence[ModelSurface], choice: ModelChoice, file: GameFile
    ) -> list[Texture | None]:
        """Return each surface's texture, or None for a surface that the .skin file omits."""
        by_surface = self._skin_file(surfaces, choice)
        textures: list[Texture | None] = []
        for surface in surfaces:
            names = (by_surface[surface.name],) if surface.name in by_surface else surface.textures
            if by_surface and surface.name not in by_surface:
                textures.append(None)
            elif surface.skin and not self._remapped(names, choice):
                textures.append(self._search.of_skin(names[0], surface.skin, file))
            else:
                textures.append(self._texture(names, choice, file))
        return textures

    def shader(self, name: str, choice: ModelChoice) -> Texture | None:
        """Find the game texture that an OBJ material's name refers to, if there is one."""
        paths = self._paths(self._remapped([name], choice) or [name], "")
        found = next(filter(self._search.has, paths), None)
        return self._find([found])[0] if found else None

    def named(self, names: Sequence[str], choice: ModelChoice, file: GameFile) -> Texture | None:
        """Find a texture or PCX skin by any of `names`, in the game or beside the model."""
        # If the surface names no texture, look for an image named after the model, as editors do.
        for path in self._wanted(names, choice) or [choice.name.rpartition(".")[0]]:
            name = path.removesuffix(".pcx")
            if self._search.has(name):
                return self._find([name])[0]
            for image in self._files.find(path) if name != path else ():
                with self._files.reporting_errors(image.label):
                    return self._search.of_skin(name, Skin(read_pcx(image.read())), file)
        return None

    def image(self, paths: Sequence[str], choice: ModelChoice, file: GameFile) -> Image | None:
        """Find an image that an OBJ, glTF or FBX names, under any image format's extension.

        As in TrenchBroom, a path is relative to the model's folder, or else to the game's. A path
        from the author's disk is tried with its leading folders removed one by one, and finally
        as a bare file name beside the model.
        """
        folder, beside = choice.name.rpartition("/")[0], partial(self._files.beside, file)

        def read(find: Callable[[str], GameFile | None], names: Iterable[str]) -> Iterator[Image]:
            for name in names:
                others = (without_suffix(name.lower()) + suffix for suffix in IMAGE_SUFFIXES)
                for found in filter(None, map(find, (name, *others))):
                    with self._files.reporting_errors(found.label):
                        yield read_file(found)

        in_game = [f"{folder}/{path}" for path in paths] + _game_paths(paths)
        images = chain(
            read(beside, paths),
            filter(None, map(self._search.images.find, in_game)),
            read(self._files.by_tail, paths),
            read(beside, (name for path in paths for name in path_parts(path)[-1:])),
        )
        return next(images, None)

    def is_see_through(self, image: Image) -> bool:
        return self._search.transparency(image) is not None

    def _texture(self, names: Sequence[str], choice: ModelChoice, file: GameFile) -> Texture:
        """Find a texture by any of `names`. Failing that, the first name is reported as missing."""
        missing = [*self._wanted(names, choice), ""][0].removesuffix(".pcx")
        return self.named(names, choice, file) or self._find([missing])[0]

    def _wanted(self, names: Sequence[str], choice: ModelChoice) -> list[str]:
        return self._paths(self._remapped(names, choice) or names, choice.name.rpartition("/")[0])

    def _paths(self, names: Sequence[str], folder: str) -> list[str]:
        """List the texture paths that the names could mean, best first, spelled as in the map."""
        paths = _game_paths(names)
        relative = [path for path in paths if path.startswith("../")]
        beside = [*relative, *(path.rpartition("/")[2] for path in paths)] if folder else []
        paths += ["/".join(path_parts(f"{folder}/{path}")) for path in beside]
        short = (path.removeprefix(self._folder) for path in paths)
        return [self._as_written.get(path, path) for path in dict.fromkeys(short)]

    def _remapped(self, names: Sequence[str], choice: ModelChoice) -> tuple[str, ...]:
        paths = _game_paths(names) or [""]
        for old, new in choice.remaps:
            old = without_suffix(old.replace("\\", "/"))
            if any(p.endswith(old[1:]) if old.startswith("*") else p == old for p in paths):
                return (new,)
        return ()

    def _skin_file(self, surfaces: Sequence[ModelSurface], choice: ModelChoice) -> dict[str, str]:
        """Read the model's .skin file, if it has one, into shader names by surface name."""
        if not any(surface.name for surface in surfaces):
            return {}
        name, stem = choice.name, choice.name.rpartition(".")[0]
        skin = choice.skin_name or choice.variant.skin
        paths = [choice.skin_name, f"{name}_{skin}.skin", f"{stem}_{skin}.skin", f"{name}_0.skin"]
        if not any(name for surface in surfaces for name in surface.textures):
            paths.append(f"{stem}_default.skin")
        skin_paths = (path for path in paths if path.endswith(".skin"))
        for file in chain.from_iterable(map(self._files.find, skin_paths)):
            with self._files.reporting_errors(file.label):
                text = decode_readable(file.read()).lower()
                found = dict(_SKIN_LINE.findall(text))
                return found if any(surface.name in found for surface in surfaces) else {}
        return {}


def _game_paths(names: Sequence[str]) -> list[str]:
    paths = [without_suffix("/".join(words)) for words in map(path_parts, names) if words]
    inner = (_GAME_FOLDER.search(path) or _BASE_FOLDER.search(path) for path in paths)
    return [match[1] for match in inner if match] + paths
