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
from ..stored import StoredMap, key_getter, read_tag
from .draft import Draft
from .map_objects import MapObjects

# A sentinel for objects in a collection that spans all layers, such as that of the tool faces. It
# means: leave the entity's layer and group keys unchanged.
_ANY_PARENT: Pairs = (("", ""),)


class Outline(NamedTuple):
    """Where the user has put things in the Outliner."""

    # The layer or group keys for each object under the map's collection. None means Set Aside.
    parents: dict[Object, Pairs | None]
    # For each collection of a layer or a group: the layers and groups that it is in now.
    paths: dict[Collection, GroupPath]


def read_outline(stored: StoredMap) -> Outline:
    outline, token = Outline({}, {}), stored.token

    def visit(collection: Collection, above: GroupPath, parent: Pairs | None) -> None:
        path = collection_ids(collection) if read_tag(collection)[0] == token else ()
        if path[-1:] == SET_ASIDE.path:
            parent = None
        elif path and path[-1].is_from_editor and parent is not None:
            outline.paths.setdefault(collection, above)
            above, parent = (*above, path[-1]), _parent_pairs(path[-1]) or parent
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
    editor, shared, containers = draft.editor, set(), dict[str, list[int]]()
    for index, (first, *_) in members.of_entity.items():
        if index is None:
            continue
        entity = draft.source.entities[index]
        path = _editor_groups(path_from_text(first.record.state.collection))
        given, own = _parent_pairs(path[-1] if path else None), trenchbroom.container_id(entity.get)
        shared.add((given, trenchbroom.parent_id(entity.get)))
        if (pairs := outline.parents.get(first.target)) is None or pairs in (given, _ANY_PARENT):
            continue
        if entity.classname == "worldspawn" or (own and _encloses(own, pairs, draft)):
            draft.note(
                first.target,
                "is a layer's or a group's own object, so its brushes stay in that layer or group",
            )
        else:
            editor.pairs[index] = with_parent(editor.pairs[index], pairs)
    for target, pairs in outline.parents.items():
        parent = trenchbroom.parent_id(key_getter(target))
        container = trenchbroom.container_id(key_getter(target))
        is_group = container and container.kind is GroupKind.GROUP
        is_beside = is_group and (pairs, parent) in shared and target not in members.objects
        if is_beside or (parent and parent.kind is GroupKind.GROUP and (pairs, parent) in shared):
            outline.parents[target] = _parent_pairs(parent)

    for index, group in enumerate(draft.game_map.layers.groups):
        if group and group.id == trenchbroom.container_id(draft.source.entities[index].get):
            found = members.of_entity.get(index)
            path = _editor_groups(path_from_text(found[0].record.state.collection)) if found else ()
            # Groups with one name share the collection of the oldest.
            is_shared = path and len(path) == len(group.path)
            containers.setdefault(path_to_text(path if is_shared else group.path), []).append(index)
    for collection, above in outline.paths.items():
        _write_collection(collection, above, containers, manifest, draft)


def regroup_duplicates(members: MapObjects, draft: Draft) -> None:
    """Put the members that were duplicated along with a group into the new group."""
    editor, shifts = draft.editor, {}
    for each in (each for each in draft.written if each.entity in editor.originals):
        original = members.of_entity[editor.originals[each.entity]][0]
        before = original.edits.state.matrix if original.edits else np.eye(4)
        shifts[each.entity] = (editor_matrix(each.target) - before)[:3, 3]
    copies: dict[GroupId | None, list[int]] = defaultdict(list)
    for index in shifts:
        group = trenchbroom.container_id(draft.source.entities[editor.originals[index]].get)
        if group and group.kind is GroupKind.GROUP:
            copies[group].append(index)
    for index, shift in shifts.items():
        if groups := copies.get(trenchbroom.parent_id(draft.entity(index).get)):
            nearest = groups[
                int(lengths(np.array([shifts[each] for each in groups]) - shift).argmin())
            ]
            parent = _parent_pairs(trenchbroom.container_id(draft.entity(nearest).get))
            editor.pairs[index] = with_parent(editor.pairs[index], parent)


def _write_collection(
    collection: Collection,
    above: GroupPath,
    containers: dict[str, list[int]],
    manifest: Manifest,
    draft: Draft,
) -> None:
    text, path, editor = read_tag(collection)[1], collection_ids(collection), draft.editor
    record, entities = manifest.collections.get(text), containers.get(text, [])
    is_copy = record and collection.name != record.name and record.name in bpy.data.collections
    if not record or (
        is_copy and read_tag(bpy.data.collections[record.name]) == read_tag(collection)
    ):
        return
    keys: dict[str, str | None] = {}
    if collection.name != record.name:
        keys[trenchbroom.NAME_KEY] = plain_text(collection.name)
    if above[-1:] != _editor_groups(path[:-1])[-1:] and path[-1].kind is GroupKind.LAYER:
        draft.note(collection, "is a layer, which cannot be inside another layer or a group")
    elif above[-1:] != _editor_groups(path[:-1])[-1:]:
        keys |= trenchbroom.parent_keys(above[-1] if above and above[-1].key else None)
    for index in entities:
        editor.pairs[index] = with_keys(editor.pairs[index], keys)
    if keys and entities:
        draft.collections[collection] = (
            path if path[-1].kind is GroupKind.LAYER else (*above, path[-1])
        )


def _encloses(container: GroupId, pairs: Pairs, draft: Draft) -> bool:
    """Whether `container` is a layer, or holds the layer or group that `pairs` name."""
    parent = trenchbroom.parent_id(lambda key: dict(pairs).get(key, ""))
    groups = (each for each in draft.game_map.layers.groups if each and each.id == parent)
    return container.kind is GroupKind.LAYER or any(container in each.path for each in groups)


def _editor_groups(path: GroupPath) -> GroupPath:
    return tuple(each for each in path if each.is_from_editor)


def _parent_pairs(parent: GroupId | None) -> Pairs:
    return tuple((key, value) for key, value in trenchbroom.parent_keys(parent).items() if value)


def with_parent(pairs: Pairs, parent: Pairs) -> Pairs:
    if parent is _ANY_PARENT:
        return pairs
    return with_keys(pairs, dict.fromkeys(trenchbroom.PARENT_KEYS) | dict(parent))
