"""Keeps the level that each map was last made from, so that a small edit reloads quickly.

A reload then amends that level, and updates only the objects of the entities that have changed.
"""

import os
import re
from collections.abc import Set
from pathlib import Path
from typing import NamedTuple

import bpy

from ...core.digests import digest
from ...core.files.maps import map_bytes
from ...core.formats.map.records import Entity
from ...core.level.amendment import amended_level, can_amend
from ...core.level.level import Level
from ...core.options import UserPaths
from ...core.reload.manifest import Manifest
from ..assets import gather_assets
from ..importer.meshes import id_attributes
from ..paths import resolve_paths
from ..stored import StoredMap, last_loads
from .face_ids import find_borrowers
from .members import originals, token_for, users_objects
from .mesh_layers import mesh_of

_MAX_MAPS = 2
# What editors, compilers and Blender write beside a map, under its name. No level reads these.
_BY_PRODUCTS = r"(?i:\.(?:map|bak|autosave|darkradiant|blend|bsp|lit|log|prt|pts|lin|srf).*)"


class _LastLoad(NamedTuple):
    level: Level
    manifest: Manifest
    record: bytes  # The manifest as it was stored. An undo, or another .blend, has a different one.
    stamps: dict[str, object]  # Of the textures, models and other files that the level uses.


class QuickLoad(NamedTuple):
    level: Level
    manifest: Manifest
    changed: Set[Entity | None] | None  # None if all the objects must be updated.


def remember_load(stored: StoredMap, level: Level, manifest: Manifest) -> None:
    """Call this once the scene shows `level`, and `manifest` has been stored."""
    for token, last in list(last_loads.items()):
        if token == stored.token or last.level.path == level.path or len(last_loads) >= _MAX_MAPS:
            del last_loads[token]
    if can_amend(level):
        stamps = level.stages.loaded.resources.files.disk.stamps()
        last_loads[stored.token] = _LastLoad(level, manifest, stored.values["record"], stamps)


def amend_last_load(stored: StoredMap, chosen: UserPaths, data: bytes | None) -> QuickLoad | None:
    """Load a map's file, or `data` in its place, unless it needs a full load."""
    last: _LastLoad | None = last_loads.pop(stored.token, None)
    if not (last and _is_current(last, stored, chosen)):
        return None
    # Reloading a map that has not changed is a way to bring everything up to date.
    data = map_bytes(stored.path) if data is None else data
    if digest(data) == last.level.source.digest or not (amended := amended_level(last.level, data)):
        return None
    lines = {each.line for each in amended.changed if each}
    has_meshes = any(each.has_brushes and each.line in lines for each in last.manifest.records)
    is_partial = not (has_meshes and _has_borrowed_faces(stored, last.manifest))
    return QuickLoad(amended.level, last.manifest, amended.changed if is_partial else None)


def _has_borrowed_faces(stored: StoredMap, manifest: Manifest) -> bool:
    """Whether Join, Separate or Duplicate has put faces in other meshes, which must follow too."""
    objects = originals(stored, manifest)
    others = (each for each in set(bpy.data.objects) - set(objects.values()) if each.type == "MESH")
    has_others = any(id_attributes(mesh_of(each)) for each in others)
    added = users_objects(stored, objects) if has_others else ()
    return bool(find_borrowers(manifest, objects, added))


def _is_current(last: _LastLoad, stored: StoredMap, chosen: UserPaths) -> bool:
    """Whether the scene still shows the last load, and only the map's own text may have changed."""
    level, options = last.level, stored.options
    is_shown = last.record == stored.values.get("record") and token_for(stored) == stored.token
    if not is_shown or stored.report.conflicts:
        return False
    assets = gather_assets(bpy.context.scene, resolve_paths(options.assets))[0]
    path = Path(os.path.normpath(level.path.absolute()))
    inputs = path, level.options, level.stages.chosen, level.assets
    if inputs != (stored.path, options, chosen, assets):
        return False
    stamps = level.stages.loaded.resources.files.disk.afresh().stamps()
    by_products = re.compile(re.escape(str(stored.path.with_suffix(""))) + _BY_PRODUCTS)
    return all(by_products.fullmatch(path) for path, _ in stamps.items() ^ last.stamps.items())
