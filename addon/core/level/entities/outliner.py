"""Sorts a level's objects into collections, and compacts the tree so that it is easy to read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from statistics import median
from typing import Any

import numpy as np

from ...editors import trenchbroom
from ...formats.map.records import Entity
from ...geometry.rotations import transform
from ...identity import GroupId, GroupKind, Part, Role
from ...materials.surface_types import SurfaceType
from ..nodes import Group, Mesh, Node
from .game_map import EntityTable

TOOL_FACES = Group(GroupId.category("tools"), "Tool Faces", hidden=True, omitted=True)
COLLISION = Group(GroupId.category("collision"), "Collision", hidden=True, omitted=True)
VOLUME_SHAPES = Group(GroupId.category("volumes"), "Volumes", hidden=True, omitted=True)
LIGHTS_OFF = Group(GroupId.category("off"), "Lights That Start Off", hidden=True, omitted=True)
BAKED_LIGHTS = Group(GroupId.category("baked"), "Baked Lights", hidden=True, omitted=True)
# The ids of the top-level collections that take objects from any TrenchBroom layer or group.
ACROSS_LAYERS = {
    each.id for each in (TOOL_FACES, COLLISION, VOLUME_SHAPES, LIGHTS_OFF, BAKED_LIGHTS)
}

# Each collection's name, and a pattern for the classes that go in it. The first match wins.
_POINT_COLLECTIONS = {
    "Lights": r"light.*|worldspawn",
    "Player Starts": r"info_(player_.*|intermission|teleport_destination)|team_\w*(spawn|player)",
    "Monsters": r"(ms)?monster_.*|npc_.*|atdm:ai_.*",
    "Items": r"(item|weapon|ammo|holdable|key)_.*",
    "Paths": r"path_.*|func_splinemover",
    "Sounds": r"ambient_.*|(target_)?speaker",
    "Logic": r"(trigger|target|logic|game|multi)_.*",
    "Models": r"misc_(model|external_map)|func_static|env_model",
    "Other Entities": r".*",
}
_BRUSH_COLLECTIONS = {
    "": r"worldspawn|func_group",
    "Detail": r"func_detail.*",
    "Brush Entities": r".*",
}

# The Compact outliner makes a collection for a category, such as Lights or Small Groups, only if it
# would have at least this many members.
MIN_CATEGORY_SIZE = 16
SMALL_GROUPS = "Small Groups"


def collection_for(classname: str, group: Group | None, *, has_faces: bool) -> Group | None:
    """Choose the collection for an entity that the mapper put in `group`."""
    name = _kind_of(classname, has_faces=has_faces)
    # A TrenchBroom group is not subdivided: the mapper has already said what belongs together.
    if not name or (group and _is_group(group)):
        return group
    return Group(GroupId.category(name.lower()), name, group)


def stands_on_floor(classname: str) -> bool:
    """Tell whether a point class is one that mappers put where a player can go."""
    kind = _kind_of(classname, has_faces=False)
    return kind in ("Player Starts", "Monsters", "Items") and "intermission" not in classname


@lru_cache(maxsize=1024)
def _kind_of(classname: str, *, has_faces: bool) -> str:
    """Name the collection for a class. The name is empty for worldspawn and `func_group`."""
    patterns = _BRUSH_COLLECTIONS if has_faces else _POINT_COLLECTIONS
    return next(
        name for name, pattern in patterns.items() if re.fullmatch(pattern, classname, re.S)
    )


def compacted(
    nodes: Sequence[Node], table: EntityTable, surface_types: Sequence[SurfaceType]
) -> list[Node]:
    """Rearrange the objects' collections for the Compact outliner option.

    Merges small or same-named TrenchBroom groups, splits large groups into categories such as
    Lights, and names unnamed world meshes.
    """
    # Hashing a group is slow, so gather the nodes by `id(group)` first.
    by_identity: dict[int, list[int]] = defaultdict(list)
    for index, node in enumerate(nodes):
        by_identity[id(node.group)].append(index)
    rows: dict[Group | None, list[int]] = defaultdict(list)
    for indices in by_identity.values():
        rows[nodes[indices[0]].group] += indices
    containers = {each.record for each in table.entities if trenchbroom.container_id(each.get)}
    # A TrenchBroom layer or group without brushes becomes an empty at the world's origin. Find
    # those empties, to move each to the middle of its members later.
    unplaced = {
        index
        for index, node in enumerate(nodes)
        if node.entity in containers and node.content is None and not node.matrix[:3, 3].any()
    }
    members = _members(rows, unplaced)
    tree = _CompactTree({group: len(indices) for group, indices in members.items()})

    changes: dict[int, dict[str, Any]] = defaultdict(dict)
    for group, indices in rows.items():
        target = tree.of(group)
        for index in indices if target != group else ():
            changes[index]["group"] = target
        is_loose = group is None or group.id.is_from_editor
        if is_loose and target not in tree.shared and len(indices) >= 2 * MIN_CATEGORY_SIZE:
            for kind, in_category in _large_categories(nodes, indices, containers).items():
                own = _category(target, kind)
                for index in in_category:
                    changes[index]["group"] = own
    for index in unplaced:
        if around := members.get(nodes[index].group):
            places = (nodes[each].matrix[:3, 3].tolist() for each in around)
            middle = np.array([median(axis) for axis in zip(*places, strict=True)])
            changes[index] |= {"matrix": transform(None, middle), "has_origin": False}
    for index, name in _names(nodes, table, surface_types):
        changes[index]["name"] = name
    return [replace(node, **changes[i]) if i in changes else node for i, node in enumerate(nodes)]


class _CompactTree:
    """Maps each collection of the full tree to its collection in the compact tree."""

    def __init__(self, sizes: dict[Group | None, int]) -> None:
        """`sizes` has the number of objects in each collection, including its subcollections."""
        self._sizes = sizes
        self._children: dict[Group | None, list[Group]] = defaultdict(list)
        for group in filter(None, sizes):
            self._children[group.parent].append(group)
        self._targets: dict[Group | None, Group | None] = {None: None}
        self.shared: set[Group] = set()  # The collections that several groups were merged into.
        self._merge([None], None)

    def of(self, group: Group | None) -> Group | None:
        return self._targets[group]

    def _merge(self, parents: Sequence[Group | None], target: Group | None) -> None:
        """Choose compact collections for the children of `parents`, and for their descendants.

        The `parents` themselves have all been merged into the collection `target`.
        """
        alike: dict[object, list[Group]] = defaultdict(list)
        for child in (child for parent in parents for child in self._children[parent]):
            states = child.hidden, child.omitted, child.locked
            alike[(child.name, states) if _is_group(child) else child.id].append(child)
        small = [copies for copies in alike.values() if self._is_small(copies)]
        if len(small) >= MIN_CATEGORY_SIZE:
            self.shared.add(shared := _category(target, SMALL_GROUPS))
            self._targets |= {each: shared for c in small for top in c for each in self._under(top)}
        for copies in (copies for copies in alike.values() if copies[0] not in self._targets):
            # Give the merged collection the lowest of the groups' ids. Copies added later get
            # higher ids, so the collection's id stays the same.
            first = min(copies, key=lambda each: (len(each.id.key), each.id.key))
            is_kind = target and not first.id.is_from_editor
            own = _category(target, first.name) if is_kind else replace(first, parent=target)
            self._targets |= dict.fromkeys(copies, own)
            self.shared |= {own} if copies[1:] else set()
            self._merge(copies, own)

    def _is_small(self, copies: list[Group]) -> bool:
        inner = [each for top in copies for each in self._under(top)]
        is_plain = not any(each.hidden or each.omitted or each.locked for each in inner)
        return (
            _is_group(copies[0])
            and is_plain
            and sum(map(self._sizes.__getitem__, copies)) < MIN_CATEGORY_SIZE
        )

    def _under(self, group: Group) -> Iterator[Group]:
        yield group
        for child in self._children[group]:
            yield from self._under(child)


def _members(
    rows: dict[Group | None, list[int]], unplaced: set[int]
) -> dict[Group | None, list[int]]:
    """List the nodes in each collection and its subcollections, leaving out the `unplaced` ones."""
    members: dict[Group | None, list[int]] = defaultdict(list)
    for group, indices in rows.items():
        placed = [index for index in indices if index not in unplaced]
        while group:
            members[group] += placed
            group = group.parent
    return members


def _category(parent: Group | None, kind: str) -> Group:
    """Make a collection such as "Lights (Cellar)".

    With the parent's name in it, Blender need not number the collections as "Lights.001".
    """
    return Group(
        GroupId.category(kind.lower()), f"{kind} ({parent.name})" if parent else kind, parent
    )


def _large_categories(
    nodes: Sequence[Node], indices: list[int], containers: set[Entity]
) -> dict[str, list[int]]:
    """Sort nodes into categories such as Lights, keeping those of `MIN_CATEGORY_SIZE` or more."""
    kinds = defaultdict(list)
    for index in indices:
        entity, has_faces = nodes[index].entity, isinstance(nodes[index].content, Mesh)
        if entity and entity not in containers and (name := entity.classname) != "worldspawn":
            kinds[_kind_of(name, has_faces=has_faces) or "Brush Groups"].append(index)
    return {
        kind: in_category
        for kind, in_category in kinds.items()
        if len(in_category) >= MIN_CATEGORY_SIZE
    }


def _names(
    nodes: Sequence[Node], table: EntityTable, surface_types: Sequence[SurfaceType]
) -> Iterator[tuple[int, str]]:
    """Name unnamed world meshes after their main texture. Blender would only number them."""
    parts = compress(table.entities, table.layers.is_world.tolist())
    unnamed = [each for each in parts if each.name == each.get("classname") != "worldspawn"]
    counts = Counter(each.name for each in unnamed)
    alike = {each.record for each in unnamed if counts[each.name] > 1}
    for index, node in enumerate(nodes):
        mesh = node.content
        if node.role == Role(Part.MESH) and node.entity in alike and isinstance(mesh, Mesh):
            slot = np.bincount(mesh.face_slots).argmax() if mesh.surface_types[1:] else 0
            texture = surface_types[mesh.surface_types[slot]].texture.name.rpartition("/")[2]
            yield index, f"{texture} {node.name.removeprefix('func_')}"


def _is_group(group: Group) -> bool:
    return group.id.kind is GroupKind.GROUP
