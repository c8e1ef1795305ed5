"""Lists what a game offers to a map: its textures and its entity classes."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from ..editors import trenchbroom
from ..files.classes import ClassLibrary
from ..files.disk import Disk
from ..files.file_system import GameFileSystem
from ..files.search_paths import SearchPath, SearchPaths
from ..formats.definitions.records import ClassKind, EntityClass
from ..formats.images.image_formats import IMAGE_SUFFIXES, PALETTED_SUFFIXES
from ..formats.map.records import Entity
from ..games import classes as stock_classes
from ..games.contents import Content
from ..games.detection import game_of
from ..games.entities import KeyValues
from ..games.profile import GameProfile, TextureSource
from ..materials.image_files import texture_of_file
from ..materials.pixels import Decoder, no_decoder
from ..materials.search import TextureSearch
from ..materials.surface_types import EntityTraits, SurfaceType, classify_side
from ..options import UserPaths

_TEXTURES = "textures"
_NO_CLASS = EntityClass()


class Catalogue:
    """Reads no image and no script until it is asked for one."""

    def __init__(
        self,
        path: Path,
        game: GameProfile,
        world: Entity,
        chosen: UserPaths,
        decode: Decoder = no_decoder,
    ) -> None:
        """`path` is the map's file, which need not exist, and `world` is its worldspawn."""
        self.path, self.game, self.world, self._chosen = path, game, world, chosen
        self.files = GameFileSystem.for_map(path, world, chosen.texture_paths, chosen.game_folders)
        self.search = TextureSearch(self.files, game, path.stem, world, decode)
        self.entity_class = cache(self._find_class)

    @cached_property
    def textures(self) -> list[str]:
        """The names of the game's textures, as a map spells them, in alphabetical order."""
        source, names = self.game.mapping.texture_source, set[str]()
        if source is TextureSource.WADS:
            wads = (each for each in self.files.search_paths if each.path.suffix.lower() == ".wad")
            files = (name for wad in wads for name in self.files.listing(wad, ""))
            names = {each.rpartition(".")[0] for each in files if each.endswith(PALETTED_SUFFIXES)}
        if not names and source is not TextureSource.MATERIALS:
            names = {name for each in self.files.search_paths for name in self._image_names(each)}
        if self.game.has_shaders:
            shaders = (each for each in self.search.shader_names() if each.startswith("textures/"))
            prefix = "" if source is TextureSource.MATERIALS else "textures/"
            names |= {each.removeprefix(prefix) for each in shaders}
        return sorted(names)

    def surface_type(self, texture: str, classname: str = "worldspawn") -> SurfaceType:
        """Describe how the game draws a texture on an entity of this class."""
        traits = EntityTraits(is_world=classname in self.game.contents.world_classes)
        return classify_side(
            self.search.find([texture])[0], None, traits, self.game.contents
        ).surface

    def wad_key_with(self, texture: str, wads: str) -> str:
        """Return worldspawn's `wad` value, with the WAD that has this texture added if need be."""
        entries = [each for each in wads.split(";") if each.strip()]
        listed = {re.split(r"[\\/]", each)[-1].strip().lower() for each in entries}
        wad = self.search.wad_of(texture)
        if wad is None or not listed.isdisjoint({wad.name.lower(), wad.stem.lower()}):
            return wads
        return ";".join([*entries, _relative_if_near(wad, self.path.parent)])

    @cached_property
    def classes(self) -> dict[str, ClassKind]:
        """The classes that can be added. The built-in ones count only without definitions."""
        found = self._definitions.kinds()
        if not found:
            own = self.game.models.classes.items()
            found = {n: ClassKind.POINT if each.box else ClassKind.BRUSH for n, each in own}
            found |= self._stock.kinds()
        wanted = (name for name in found if name != "worldspawn" and not name.endswith("_"))
        return {name: found[name] for name in sorted(wanted)}

    def is_trigger(self, classname: str) -> bool:
        entity = KeyValues(Entity(0, (("classname", classname),)))
        return self.game.collision.content_of(entity) is Content.TRIGGER

    def _find_class(self, classname: str) -> EntityClass:
        """Describe a class by the game's definitions, or else by the built-in ones."""
        if defined := self._definitions.find(classname):
            return defined
        rules, prefix = self.game.models, classname.partition("_")[0] + "_"
        keys = self._stock.find(classname) or self._stock.find(prefix) or _NO_CLASS
        shared = EntityClass(flags=rules.every_class.flags if classname != "worldspawn" else {})
        return keys.inheriting(rules.classes.get(classname, _NO_CLASS).inheriting(shared))

    @cached_property
    def _definitions(self) -> ClassLibrary:
        named = self.world.get(trenchbroom.DEFINITIONS_KEY)
        return ClassLibrary(self.files, self._chosen.definitions, named)

    @cached_property
    def _stock(self) -> ClassLibrary:
        folder = Path(stock_classes.__file__).parent
        names = (game_of(self.game).lower(), "common")
        nowhere = GameFileSystem(SearchPaths([], self.path, [], []), Disk())
        return ClassLibrary(nowhere, [str(folder / f"{each}.fgd") for each in names], "")

    def _image_names(self, search_path: SearchPath) -> Iterator[str]:
        """Yield the textures that are image files, without the extra maps of a PBR set."""
        folders = [(f, f.removeprefix(_TEXTURES)) for f in self.files.walk(search_path, _TEXTURES)]
        # The map's own folder may have images directly in it, but those are often screenshots.
        if search_path.is_flat and not self.path.is_relative_to(search_path.path):
            inner = search_path.is_game and search_path.path.name.lower() == _TEXTURES
            walked = self.files.walk(search_path, "") if inner else [""]
            folders += [(each, each) for each in walked if search_path.is_game]
        for folder, prefix in folders:
            files = self.files.listing(search_path, folder)
            images = (each for each in files if each.endswith(IMAGE_SUFFIXES + PALETTED_SUFFIXES))
            for name in filter(None, map(texture_of_file, images)):
                yield f"{prefix}/{name}".strip("/")


def _relative_if_near(file: Path, folder: Path) -> str:
    """Write a path from `folder` if the file is in the same game or project, else in full."""
    for steps, above in enumerate([folder, *folder.parents][:3]):
        if file.is_relative_to(above):
            return "../" * steps + file.relative_to(above).as_posix()
    return file.as_posix()
