"""A map that is being written, and the names, layers and groups of its new entities."""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bpy.types import ID, Collection, Object

from ...core.arrays import Floats, Ints
from ...core.editors import trenchbroom
from ...core.files.file_system import GameFileSystem
from ...core.formats.map.records import MapFile, Pairs
from ...core.games.profile import GameProfile
from ...core.geometry.rotations import transform
from ...core.identity import GroupId
from ...core.level.entities.game_map import interpret_map
from ...core.level.entities.outliner import ACROSS_LAYERS
from ...core.level.level import Level
from ...core.level.lighting.lights import world_of
from ...core.materials.search import TextureSearch
from ...core.options import ImportOptions
from ...core.reload.manifest import ObjectRecord
from ...core.reload.paint import Layer
from ...core.writing.context import WritingContext, dialect_of, read_entity, with_keys
from ...core.writing.editor import MapEditor
from ...core.writing.entity_edits import LightKeys
from ...core.writing.primitives import Primitives
from ..importer.collections import SET_ASIDE, collection_ids
from ..paths import resolve_paths
from ..preferences import game_folders
from ..stored import read_tag


class Written(NamedTuple):
    """A new object that was written as an entity, or user-made geometry that was rewritten."""

    target: Object
    entity: int
    template: ObjectRecord | None = None  # For a duplicate, the original mesh's record.
    digest: str = ""  # A hash of the user-made mesh or curve, which stays in the scene.


class Draft:
    def __init__(
        self, source: MapFile, game: GameProfile, path: Path, options: ImportOptions, tracks: str
    ) -> None:
        """`path` is the .map file's path. The search for textures starts from there."""
        self.source, self.options, self.tracks = source, options, tracks
        self.game_map, self.editor = interpret_map(source, game), MapEditor(source)
        self.to_map = np.diag([*[1 / options.scale] * 3, 1])  # From the scene's units to the map's.
        self.level: Level | None = None
        self.written: list[Written] = []
        # Imported meshes and duplicates whose move was written to the map.
        self.moved: set[Object] = set()
        # For each mesh, the face corners whose new material or UVs were written to the map.
        self.retextured: dict[Object, dict[Layer, list[int]]] = {}
        # For textures that the game lacks: the size of the image in the Blender material.
        self.image_sizes: dict[str, tuple[int, int]] = {}
        folders = resolve_paths(options.texture_paths)
        files = GameFileSystem.for_map(path, source.worldspawn, folders, game_folders())
        self._search = TextureSearch(files, game, path.stem, source.worldspawn)
        self._known = {name.lower(): name for name in source.textures}
        entities = self.game_map.entities
        self.context = WritingContext(
            game,
            dialect_of(source, game.writing.dialect),
            world_of(entities),
            {each.link_name: each for each in reversed(entities) if each.link_name},
            cache(self._size_of),
        )
        self.lights = LightKeys(self.context, options.light_strength)

    @cached_property
    def primitives(self) -> Primitives:
        assert self.level
        assert self.level.source.brushes
        return Primitives(self.level.source.brushes.hulls, self.game_map, self.context)

    def known_texture(self, name: str) -> str:
        """Return a texture's name as the map spells it, or "" if the map and game both lack it."""
        return self._known.get(name.lower()) or name * self._search.has(name)

    def in_map(self, matrix: Floats) -> Floats:
        """Convert a (4, 4) transform from the scene's units to the map's."""
        return transform(matrix[:3, :3], matrix[:3, 3] / self.options.scale)

    def note(self, target: ID, message: str) -> None:
        self.context.note(target.name, message)

    def primitives_of(self, entities: int | Ints) -> list[int]:
        return list(np.flatnonzero(np.isin(self.primitives.owners, entities)).tolist())

    def _size_of(self, name: str) -> tuple[int, int]:
        (texture,) = self._search.find([name])
        is_new = name.lower() not in self._known and not self._search.has(name)
        return self.image_sizes.get(name, texture.size) if is_new else texture.size


# A sentinel for objects in a collection that spans all layers, such as that of the tool faces. It
# means: leave the entity's layer and group keys unchanged.
_ANY_PARENT: Pairs = (("", ""),)


def add_entity(pairs: Pairs, draft: Draft, texts: Sequence[str] = ()) -> int:
    """Add an entity with a unique id and name, and return its index.

    A copy of worldspawn gets the game's default brush class. A copy of a layer becomes a group.
    """
    entity, rules = read_entity(pairs, draft.context), draft.context.game
    if entity.classname == "worldspawn":
        parent = tuple(pair for pair in pairs if pair[0] in trenchbroom.PARENT_KEYS)
        pairs = (("classname", rules.writing.brush_class), *parent)
    keys = trenchbroom.keys_for_copy(dict(pairs), lambda: draft.editor.unused(""))
    if rules.writing.has_unique_names:
        name = entity.link_name
        if not name or name in draft.context.named:
            stem = name.rstrip("0123456789_") or read_entity(pairs, draft.context).classname
            name = draft.editor.unused(f"{stem}_")
        draft.context.named[name] = entity
        keys |= {rules.entities.name_key: name} | ({"model": name} if texts else {})
    return draft.editor.add_entity(with_keys(pairs, keys), texts)


def parents_by_object(root: Collection, token: str) -> dict[Object, Pairs | None]:
    """Map each object under `root` to its layer or group keys, or to None if in Set Aside."""
    found: dict[Object, Pairs | None] = {}

    def visit(collection: Collection, parent: Pairs | None) -> None:
        path = collection_ids(collection) if read_tag(collection)[0] == token else ()
        if path[-1:] == SET_ASIDE.path:
            parent = None
        elif path and path[-1].is_from_editor and path[-1].key and parent is not None:
            parent = parent_pairs(path[-1])
        elif len(path) == 1 and path[0] in ACROSS_LAYERS:
            parent = _ANY_PARENT
        for child in collection.children:
            visit(child, parent)
        for member in collection.objects:
            found.setdefault(member, parent)

    visit(root, ())
    return found


def parent_pairs(parent: GroupId | None) -> Pairs:
    return tuple((key, value) for key, value in trenchbroom.parent_keys(parent).items() if value)


def with_parent(pairs: Pairs, parent: Pairs) -> Pairs:
    if parent is _ANY_PARENT:
        return pairs
    return with_keys(pairs, dict.fromkeys(trenchbroom.PARENT_KEYS) | dict(parent))


def parent_for_new(parent: Pairs) -> Pairs:
    return () if parent is _ANY_PARENT else parent
