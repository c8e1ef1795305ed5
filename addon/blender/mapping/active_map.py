"""Makes or finds the map that a tool works on, and lists what its game offers."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Collection, Object

from ...core.formats.map.records import Entity, Pairs
from ...core.games.detection import profile_of
from ...core.mapping.catalogue import Catalogue
from ...core.mapping.new_map import new_map_text
from ...core.options import ImportOptions, UserPaths
from ...core.problems import BrushworkError
from ..entities import keys_of
from ..importer.collections import SET_ASIDE, collection_ids
from ..map_import import import_level, load, user_paths
from ..stored import StoredMap, editable_maps, map_holding
from ..tools import decode
from ..writing.map_file import save_map

# The keys of each map's worldspawn, by the map's token, with the digest of the text that had them.
_worlds: dict[str, tuple[str, Pairs]] = {}


def active_map(context: Any, collection: str = "") -> StoredMap:
    """Return the map with this collection, or with the active object or collection in it."""
    maps = [each for each in editable_maps(context.scene) if collection in ("", each.root.name)]
    if len(maps) > 1:
        holder = context.active_object and map_holding(context.active_object, maps)
        chosen = [each for each in maps if _has_collection(each, context.collection)]
        maps = [holder] if holder else chosen or maps
    if len(maps) != 1:
        named = f' named "{collection}"' if collection else ""
        several = "this scene has several maps: select an object of one"
        raise BrushworkError(several if maps else f"this scene has no imported .map{named}")
    return maps[0]


def new_map(path: Path, options: ImportOptions) -> StoredMap:
    """Write a map with one room, and import it. An existing file is never replaced."""
    if path.exists():
        raise BrushworkError(f"{path.name} exists already: import it, or choose another name")
    data = new_map_text(path, profile_of(options.game), user_paths(options))
    save_map(path, data, {})
    return StoredMap(import_level(load(path, options), bpy.context).collection)


def _has_collection(stored: StoredMap, collection: Collection | None) -> bool:
    return collection == stored.root or collection in stored.root.children_recursive


def add_to_map(added: Object, stored: StoredMap) -> None:
    """Link a new object to the active collection if that is in the map, and select it alone."""
    context: Any = bpy.context
    active = context.collection
    is_usable = _has_collection(stored, active) and collection_ids(active) != SET_ASIDE.path
    (active if is_usable else stored.root).objects.link(added)
    context.view_layer.update()
    select_only(added)


def select_only(target: Object) -> None:
    layer: Any = bpy.context.view_layer
    for each in list(layer.objects.selected):
        each.select_set(False)
    if layer.objects.get(target.name) == target:
        target.select_set(True)
        layer.objects.active = target


def world_objects(stored: StoredMap) -> list[Object]:
    """List worldspawn's meshes or its empty, with those of drawn faces first."""
    own = (each for each in stored.root.all_objects if each.type in ("MESH", "EMPTY"))
    found = [each for each in own if str(each.get("classname")).lower() == "worldspawn"]
    return sorted(found, key=lambda each: (not each.visible_get(), len(each.name)))


def catalogue_of(stored: StoredMap) -> Catalogue:
    """Return the map's catalogue, which is kept until its settings or its worldspawn change."""
    if "game" not in stored.values:
        raise BrushworkError(f"an earlier Brushwork imported {stored.path.name}: reload it first")
    digest = stored.values.get("digest", "")
    if _worlds.get(stored.token, (None,))[0] != digest:
        keys = next(map(keys_of, world_objects(stored)), {})
        _worlds[stored.token] = digest, tuple(keys.items())
    chosen = UserPaths._make(map(tuple, user_paths(stored.options)))
    return _catalogue(stored.path, stored.values["game"], _worlds[stored.token][1], chosen)


def forget_catalogues() -> None:
    """Have the game's files and each worldspawn's keys read again when they are next needed."""
    _worlds.clear()
    _catalogue.cache_clear()


@lru_cache(maxsize=4)
def _catalogue(path: Path, game: str, world: Pairs, chosen: UserPaths) -> Catalogue:
    return Catalogue(path, profile_of(game), Entity(0, world), chosen, decode)
