"""A draft collects the changes to a map's text, and the changes to the scene that follow them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bpy.types import ID, Collection, Object

from ...core.arrays import Floats
from ...core.digests import digest
from ...core.editors import trenchbroom
from ...core.files.file_system import GameFileSystem
from ...core.files.maps import map_bytes
from ...core.formats.map.records import Pairs
from ...core.games.contents import Content
from ...core.games.entities import GameEntity
from ...core.geometry.rotations import transform
from ...core.identity import GroupPath
from ...core.level.entities.game_map import GameMap
from ...core.level.level import Level
from ...core.level.lighting.lights import world_of
from ...core.level.map_source import MapSource
from ...core.materials.search import TextureSearch
from ...core.materials.textures import Texture
from ...core.options import ImportOptions
from ...core.paths import is_compiled
from ...core.problems import BrushworkError
from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.writing.context import WritingContext, dialect_of, read_entity, with_keys
from ...core.writing.editor import MapEditor
from ...core.writing.entity_edits import LightKeys
from ...core.writing.primitives import Primitives
from ..map_import import load
from ..paths import resolve_paths
from ..preferences import game_folders
from ..reload.migration import read_manifest
from ..reload.paint_transfer import Refill
from ..stored import EditedText, StoredMap, own_writes
from .map_file import find_backup

# Two matrices count as equal if they differ by no more than this. It allows for float32 rounding.
SAME_MATRIX = 1e-3


class StaleError(BrushworkError):
    """The file is not the one that the scene was made from, so it has to be reloaded first."""


class Written(NamedTuple):
    """A new object that was written as an entity, or the user's geometry that was written again."""

    target: Object
    entity: int
    template: ObjectRecord | None = None  # For a duplicate, the original mesh's record.
    digest: str = ""  # A hash of the user's own mesh or curve, which stays in the scene.
    matrix: Floats | None = None  # The world matrix as written, if `target` has constraints.


class Draft:
    """Collects the changes to a map's text in `editor`. Nothing here changes the scene."""

    def __init__(self, game_map: GameMap, path: Path, options: ImportOptions, tracks: str) -> None:
        """`path` is the .map file's path. The search for textures starts from there."""
        source, game = game_map.source, game_map.game
        self.source, self.options, self.tracks = source, options, tracks
        self.game_map, self.editor = game_map, MapEditor(source)
        self.to_map = np.diag([*[1 / options.scale] * 3, 1])  # Scales scene units to map units.
        self.level: Level | None = None
        self.file_data = source.data  # The contents of the file that the draft is to replace.
        self.level_move = np.eye(4)  # The move of the whole level, in map units.

        # `WrittenMap` uses the following to update the scene once the text is saved.
        self.written: list[Written] = []
        self.makers: dict[int, str] = {}  # For each new entity, the name of the object it is from.
        self.refills: dict[Object, Refill] = {}  # The meshes to replace with the map's.
        # The world matrices of moved meshes that are not replaced, as they have unwritten edits.
        self.kept: dict[Object, Floats] = {}
        # The user's own meshes that were turned into brushes, and whether each is a trigger.
        self.modelled: dict[Object, bool] = {}
        self.moved_empties: set[Object] = set()  # The empties whose buried brushes were moved.
        # New world matrices for the objects that were left behind when their level or group moved.
        self.placed: dict[Object, Floats] = {}
        # New objects that have only some faces of brushes, with the record of their original.
        self.fragments: list[tuple[Object, ObjectRecord]] = []
        self.collections: dict[Collection, GroupPath] = {}  # Moved or renamed layers and groups.
        # The delta locations that Apply Transforms has cleared, and that are to be restored.
        self.offsets: dict[Object, Sequence[float]] = {}
        self.rides: dict[Object, bytes] = {}  # Each train's `target` and `speed` keys, as JSON.

        # For textures that the game lacks: the size of the image in the Blender material.
        self.image_sizes: dict[str, tuple[int, int]] = {}
        self._path = path
        self._known = {name.lower(): name for name in source.textures}
        self.context = WritingContext(
            game,
            dialect_of(source, game),
            world_of(game_map.entities),
            {each.link_name: each for each in reversed(game_map.entities) if each.link_name},
            cache(self._find_texture),
        )

    @cached_property
    def lights(self) -> LightKeys:
        return LightKeys(self.context, self.options.light_strength)

    @cached_property
    def primitives(self) -> Primitives:
        assert self.level
        assert self.level.source.brushes
        return Primitives(self.level.source.brushes.hulls, self.game_map, self.context)

    @cached_property
    def origin_brushes(self) -> set[int]:
        """The indices of the brushes that only mark an entity's centre of rotation."""
        assert self.level
        assert isinstance(self.level.source, MapSource)
        kinds = self.level.source.geometry.contents.kinds
        return set(np.flatnonzero(kinds == Content.ORIGIN).tolist())

    def entity(self, index: int) -> GameEntity:
        """Read an entity with the keys that it has in the draft."""
        return read_entity(self.editor.pairs[index], self.context)

    def known_texture(self, name: str) -> str:
        """Return a texture's name as the map spells it, or "" if the map and game both lack it."""
        return self._known.get(name.lower()) or (name if self._search.has(name) else "")

    def in_map(self, matrix: Floats) -> Floats:
        """Convert a (4, 4) transform from the scene's units to the map's."""
        return transform(matrix[:3, :3], matrix[:3, 3] / self.options.scale)

    def in_scene(self, matrix: Floats) -> Floats:
        return transform(matrix[:3, :3], matrix[:3, 3] * self.options.scale)

    def is_moved_with_level(self, edits: ObjectEdits) -> bool:
        """Whether an object is where the move of the whole level, if any, would put it."""
        expected = self.in_scene(self.level_move) @ edits.rest
        return np.allclose(edits.state.matrix, expected, atol=SAME_MATRIX)

    def note(self, target: ID, message: str) -> None:
        self.context.note(target.name, message)

    def notes(self) -> list[str]:
        return [f'"{name}" {each}' for name, own in self.context.notes.items() for each in own]

    @cached_property
    def _search(self) -> TextureSearch:
        folders, world = resolve_paths(self.options.texture_paths), self.source.worldspawn
        files = GameFileSystem.for_map(self._path, world, folders, game_folders())
        return TextureSearch(files, self.context.game, self._path.stem, world)

    def _find_texture(self, name: str) -> Texture:
        (texture,) = self._search.find([name])
        is_new = name in self.image_sizes and not self.known_texture(name)
        return replace(texture, size=self.image_sizes[name]) if is_new else texture


def refuse_if_compiled(stored: StoredMap) -> None:
    if is_compiled(stored.path):
        raise BrushworkError(
            f"{stored.path.name} is a compiled level, so its brushes cannot be edited or written "
            "back: import the .map that it was compiled from"
        )


def open_draft(stored: StoredMap, tracks: str = "NONE") -> tuple[Manifest, Draft]:
    """Start a draft from the text that the scene shows.

    Raises `StaleError` if the file has changed since it was read.
    """
    refuse_if_compiled(stored)
    manifest = read_manifest(stored)
    name = stored.path.name
    text = text_of_scene(stored)
    data = text.edited if text else None
    level = load(stored.path, stored.options_of(manifest), bakes=False, is_again=True, data=data)
    if "digest" not in stored.values:
        raise StaleError(f"an earlier Brushwork imported {name}: reload it first")
    if stored.values["digest"] != level.source.digest:
        raise StaleError(f"{name} has changed since it was read: reload it first")
    if stored.report.conflicts:
        raise BrushworkError(f"your edits conflict with {name}: settle the conflicts first")
    draft = draft_of(level, tracks)
    draft.file_data = text.unedited if text else draft.source.data
    return manifest, draft


def text_of_scene(stored: StoredMap) -> EditedText | None:
    """Return the text that the scene shows and the file that it is to replace, if they differ.

    They differ after Edit Brushes, and after an undo of Write Back.
    """
    text = stored.edited_text
    writes = own_writes.get(stored.token, [])
    known = digest(text.unedited) if text and writes else stored.values.get("digest")
    is_undone = known in writes[:-1] and known != writes[-1]
    if is_undone and digest(file := map_bytes(stored.path)) == writes[-1]:
        shown = text.edited if text else find_backup(stored.path, known)
        return EditedText(file, shown) if shown else None
    return text


def draft_of(level: Level, tracks: str = "NONE") -> Draft:
    assert isinstance(level.source, MapSource)
    draft = Draft(level.source.game_map, level.path, level.options, tracks)
    draft.level = level
    return draft


def add_entity(
    pairs: Pairs,
    draft: Draft,
    texts: Sequence[str] = (),
    *,
    has_brushes: bool = False,
    original: int | None = None,
) -> int:
    """Add an entity with a unique id and name, and return its index.

    A copy of worldspawn gets the game's default brush class. A copy of a layer becomes a group.
    Pass `has_brushes` if its brushes are added later, and `original` for a copy of an entity.
    """
    rules = draft.context.game
    entity = read_entity(pairs, draft.context)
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
        keys[rules.entities.name_key] = name
        if texts or has_brushes:
            keys["model"] = name
    return draft.editor.add_entity(with_keys(pairs, keys), texts, original)
