"""Writes which layer or group each entity is in, and the names of the layers and groups."""

from collections import defaultdict
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Collection, Object

from ...core.arrays import lengths
from ...core.editors import trenchbroom
from ...core.formats.map.formatter import plain_text
from ...core.formats.map.records import Pairs
from ...core.identity import GroupId, GroupKind, GroupPath, path_from_text, path_to_text
from ...core.level.entities.outliner import ACROSS_LAYERS
from ...core.reload.manifest import Manifest
from ...core.writing.context import with_keys
from ..importer.collections import SET_ASIDE, collection_ids
from ..reload.poses import editor_matrix
from ..reload.scene_reader import MapObject
from ..stored import StoredMap, key_getter, read_tag
from .draft import Draft
from .map_objects import MapObjects

# Stands for "leave the entity's layer and group keys unchanged". Objects get this value in a
# collection that spans all layers, such as the collection of tool faces.
_ANY_PARENT: Pairs = (("", ""),)


class Outline(NamedTuple):
    """Where the user has put things in the Outliner."""

    # The layer or group keys for each object under the map's collection. None means Set Aside.
    parents: dict[Object, Pairs | None]
    # For each collection of a layer or a group: the layers and groups that it is in now.
    paths: dict[Collection, GroupPath]


def read_outline(stored: StoredMap) -> Outline:
    outline = Outline({}, {})
    token = stored.token

    def visit(collection: Collection, above: GroupPath, parent: Pairs | None) -> None:
        path = collection_ids(collection) if read_tag(collection)[0] == token else ()
        if path[-1:] == SET_ASIDE.path:
            parent = None
        elif path and path[-1].is_from_editor and parent is not None:
            outline.paths.setdefault(collection, above)
            above = (*above, path[-1])
            parent = _parent_pairs(path[-1]) or parent
        elif len(path) == 1 and path[0] in ACROSS_LAYERS:
            parent = _ANY_PARENT
        for child in collection.children:
            visit(child, above, parent)
        for member in collection.objects:
            outline.parents.setdefault(member, parent)

    visit(stored.root, (), ())
    return outline


def write_outline(outline: Outline, members: MapObjects, manifest: Manifest, draft: Draft) -> None:
    """Write the moves of objects and collections between layers and groups, and new names.

    Several groups can share one collection. A duplicate left in such a collection gets the group of
    its original, and `outline.parents` is updated to say so.
    """
    _write_moved_objects(outline, members, draft)
    _keep_groups_of_duplicates(outline, members, draft)
    containers = _containers_by_path(members, draft)
    for collection, above in outline.paths.items():
        _write_collection(collection, above, containers, manifest, draft)


def _write_moved_objects(outline: Outline, members: MapObjects, draft: Draft) -> None:
    """Put each entity into the layer or group to whose collection its object has been moved."""
    for index, (first, *_) in members.of_entity.items():
        pairs = outline.parents.get(first.target)
        if index is None or pairs is None or pairs in (_imported_parent(first), _ANY_PARENT):
            continue
        entity = draft.source.entities[index]
        own = trenchbroom.container_id(entity.get)
        if entity.classname == "worldspawn" or (own and _encloses(own, pairs, draft)):
            draft.note(
                first.target,
                "is a layer's or a group's own object, so its brushes stay in that layer or group",
            )
        else:
            draft.editor.pairs[index] = with_parent(draft.editor.pairs[index], pairs)


def _keep_groups_of_duplicates(outline: Outline, members: MapObjects, draft: Draft) -> None:
    """Give a duplicate its original's layer or group, if it is in its original's collection."""
    # For each entity: the keys that its collection stands for, and its actual layer or group.
    imported = {
        (_imported_parent(first), trenchbroom.parent_id(draft.source.entities[index].get))
        for index, (first, *_) in members.of_entity.items()
        if index is not None
    }
    for target, pairs in outline.parents.items():
        parent = trenchbroom.parent_id(key_getter(target))
        own = trenchbroom.container_id(key_getter(target))
        is_new_group = _is_group(own) and target not in members.objects
        if (pairs, parent) in imported and (is_new_group or _is_group(parent)):
            outline.parents[target] = _parent_pairs(parent)


def _containers_by_path(members: MapObjects, draft: Draft) -> dict[str, list[int]]:
    """List the entities of the layers and groups by the path of the collection that shows them."""
    containers = defaultdict(list)
    for index, group in enumerate(draft.game_map.layers.groups):
        if group and group.id == trenchbroom.container_id(draft.source.entities[index].get):
            found = members.of_entity.get(index)
            path = _imported_path(found[0]) if found else ()
            # Groups with the same name share the collection of the oldest of them.
            is_shared = path and len(path) == len(group.path)
            containers[path_to_text(path if is_shared else group.path)].append(index)
    return containers


def regroup_duplicates(members: MapObjects, draft: Draft) -> None:
    """Put the members that were duplicated along with a group into the new group."""
    editor = draft.editor
    shifts = {}  # For each duplicated entity, its offset from its original.
    for each in draft.written:
        if each.entity in editor.originals:
            original = members.of_entity[editor.originals[each.entity]][0]
            before = original.edits.state.matrix if original.edits else np.eye(4)
            shifts[each.entity] = (editor_matrix(each.target) - before)[:3, 3]
    copies: dict[GroupId | None, list[int]] = defaultdict(list)
    for index in shifts:
        group = trenchbroom.container_id(draft.source.entities[editor.originals[index]].get)
        if _is_group(group):
            copies[group].append(index)
    for index, shift in shifts.items():
        if groups := copies.get(trenchbroom.parent_id(draft.entity(index).get)):
            distances = lengths(np.array([shifts[each] for each in groups]) - shift)
            nearest = groups[int(distances.argmin())]
            parent = _parent_pairs(trenchbroom.container_id(draft.entity(nearest).get))
            editor.pairs[index] = with_parent(editor.pairs[index], parent)


def _write_collection(
    collection: Collection,
    above: GroupPath,
    containers: dict[str, list[int]],
    manifest: Manifest,
    draft: Draft,
) -> None:
    """Write a layer's or a group's new name and parent. `above` is the path that it is in now."""
    tag, path = read_tag(collection), collection_ids(collection)
    record = manifest.collections.get(tag[1])
    if not record:
        return
    keys: dict[str, str | None] = {}
    if collection.name != record.name:
        original = bpy.data.collections.get(record.name)
        if original is not None and read_tag(original) == tag:
            return  # The collection is a duplicate of `original`, and has not been renamed.
        keys[trenchbroom.NAME_KEY] = plain_text(collection.name)
    is_layer = path[-1].kind is GroupKind.LAYER
    is_moved = above[-1:] != _editor_groups(path[:-1])[-1:]
    if is_moved and is_layer:
        draft.note(collection, "is a layer, which cannot be inside another layer or a group")
    elif is_moved:
        keys |= trenchbroom.parent_keys(above[-1] if above and above[-1].key else None)
    entities = containers.get(tag[1], [])
    for index in entities:
        draft.editor.pairs[index] = with_keys(draft.editor.pairs[index], keys)
    if keys and entities:
        draft.collections[collection] = path if is_layer else (*above, path[-1])


def _encloses(container: GroupId, pairs: Pairs, draft: Draft) -> bool:
    """Whether `container` is a layer, or holds the layer or group that `pairs` name."""
    parent = trenchbroom.parent_id(lambda key: dict(pairs).get(key, ""))
    groups = (each for each in draft.game_map.layers.groups if each and each.id == parent)
    return container.kind is GroupKind.LAYER or any(container in each.path for each in groups)


def _is_group(container: GroupId | None) -> bool:
    return container is not None and container.kind is GroupKind.GROUP


def _imported_path(member: MapObject) -> GroupPath:
    """Return the layer and the groups in whose collections an object was imported."""
    return _editor_groups(path_from_text(member.record.state.collection))


def _imported_parent(member: MapObject) -> Pairs:
    path = _imported_path(member)
    return _parent_pairs(path[-1] if path else None)


def _editor_groups(path: GroupPath) -> GroupPath:
    return tuple(each for each in path if each.is_from_editor)


def _parent_pairs(parent: GroupId | None) -> Pairs:
    return tuple((key, value) for key, value in trenchbroom.parent_keys(parent).items() if value)


def with_parent(pairs: Pairs, parent: Pairs) -> Pairs:
    """Replace the layer and group keys among an entity's `pairs` with `parent`."""
    if parent is _ANY_PARENT:
        return pairs
    return with_keys(pairs, dict.fromkeys(trenchbroom.PARENT_KEYS) | dict(parent))
