"""Repeats the edits to one copy of a TrenchBroom linked group in all its other copies.

TrenchBroom requires the copies to be alike, and pairs their members by their order in the file. So
an edit is described by the position of its member, and in the space that the copies share.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..editors import trenchbroom
from ..formats.map.records import Pairs
from ..geometry.rotations import facing_frame, transformed
from ..identity import GroupId, GroupKind
from ..level.entities.game_map import EntityTable
from .context import WritingContext, read_entity, rounded, with_exact_keys, with_keys
from .editor import MapEditor
from .entity_edits import ANGLE_KEYS, Placement, with_placement
from .primitives import BrushEdit, Primitives
from .side_numbers import EntitySpace

# Two positions or directions are the same if they differ by less than this.
_SAME = 0.01


class LinkedCopy(NamedTuple):
    members: list[int]  # The index of the group's own entity, followed by those of its contents.
    matrix: Floats  # (4, 4) from the space that the copies share into the world.


def linked_copies(table: EntityTable) -> list[list[LinkedCopy]]:
    """List the copies of each linked group, with the innermost groups first."""
    linked = [i for i, entity in enumerate(table.entities) if entity.get(trenchbroom.LINK_KEY)]
    if not linked:
        return []
    members: dict[GroupId, list[int]] = defaultdict(list)
    for index, group in enumerate(table.layers.groups):
        if group:
            for each in group.path:
                members[each].append(index)
    copies, depths = defaultdict(list), dict[str, int]()
    for index in linked:
        entity, group = table.entities[index], table.layers.groups[index]
        if group and group.id == trenchbroom.container_id(entity.get):
            link = entity.get(trenchbroom.LINK_KEY)
            inside = [each for each in members[group.id] if each != index]
            copies[link].append(LinkedCopy([index, *inside], link_matrix(entity.record.pairs)))
            depths[link] = max(depths.get(link, 0), len(group.path))
    outermost_first = sorted(copies, key=lambda link: depths[link])
    return [copies[link] for link in reversed(outermost_first) if len(copies[link]) > 1]


def link_matrix(pairs: Pairs) -> Floats:
    """Read a linked copy's (4, 4) matrix. A missing or unusable matrix gives the identity."""
    try:
        matrix = np.array(dict(pairs)[trenchbroom.LINK_MATRIX_KEY].split(), float).reshape(4, 4)
    except (KeyError, ValueError):
        return np.eye(4)
    return matrix if abs(np.linalg.det(matrix)) > 1e-9 else np.eye(4)


class _Edit(NamedTuple):
    local: tuple[Any, ...]  # The result in the shared space, to compare with other copies' edits.
    value: Any = None  # The brushes' text or the new entity, for edits that `local` cannot repeat.
    matrix: Floats = np.eye(4)  # The matrix of the copy that `value` is from.

    def agrees_with(self, other: "_Edit") -> bool:
        return len(self.local) == len(other.local) and all(map(_is_same, self.local, other.local))


def _is_same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray):
        return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=_SAME)
    return bool(first == second)


class LinkedGroupWriter:
    def __init__(self, editor: MapEditor, table: EntityTable, context: WritingContext) -> None:
        self._editor, self._table, self._context = editor, table, context

    def write(self) -> None:
        for copies in linked_copies(self._table):
            kept = [each for each in copies if each.members[0] not in self._editor.removed]
            self._write_group(kept)

    def _write_group(self, copies: list[LinkedCopy]) -> None:
        merged: dict[Hashable, _Edit] = {}
        still_linked = []
        for copy in copies:
            own = dict(self._edits_of(copy))
            is_unlike = bool(own) and self._layout(copy) != self._layout(copies[0])
            disagrees = any(key in merged and not merged[key].agrees_with(own[key]) for key in own)
            if is_unlike or disagrees or self._gives_brushes_away(copy):
                self._unlink(copy.members[0])
            else:
                merged = own | merged
                still_linked.append((copy, own))
        for copy, own in still_linked:
            if self._layout(copy) == self._layout(copies[0]):
                for key, edit in merged.items():
                    if key not in own:
                        self._repeat(key, edit, copy)

    def _unlink(self, group: int) -> None:
        removed = dict.fromkeys((trenchbroom.LINK_KEY, trenchbroom.LINK_MATRIX_KEY))
        self._editor.pairs[group] = with_keys(self._editor.pairs[group], removed)
        name = self._table.entities[group].name
        self._context.note(name, "differs from its linked copies, so it is unlinked")

    def _gives_brushes_away(self, copy: LinkedCopy) -> bool:
        """Whether the group has lost all its own brushes, or any were joined to another entity."""
        editor, group = self._editor, copy.members[0]
        own = {primitive for each in copy.members for primitive in editor.primitives_of(each)}
        is_emptied = editor.primitives_of(group) and not editor.texts_of(group)
        return bool(is_emptied or own & editor.transferred())

    def _layout(self, copy: LinkedCopy) -> list[tuple[str, int]]:
        """List each member's class, and its number of brushes and patches."""
        entities, editor = self._table.entities, self._editor
        return [(entities[i].classname, len(editor.primitives_of(i))) for i in copy.members]

    def _edits_of(self, copy: LinkedCopy) -> Iterator[tuple[Hashable, _Edit]]:
        """Yield the copy's edits, each keyed by its kind and the position of what it changes."""
        editor, entities = self._editor, self._table.entities
        matrix = link_matrix(editor.pairs[copy.members[0]])
        whole_move, groups = matrix @ np.linalg.inv(copy.matrix), self._groups_of(copy)
        for position, index in enumerate(copy.members):
            parent = self._parent_of(index)
            if index in editor.removed or (position and parent not in groups):
                yield ("removed", position), _Edit(())
                continue
            if editor.pairs[index] != entities[index].record.pairs:
                yield from self._key_edits(position, index, matrix, whole_move)
            for number, primitive in enumerate(editor.primitives_of(index)):
                move, texts = editor.moves.get(primitive), editor.rewritten.get(primitive)
                if texts is not None and (move is None or not _is_same(move, whole_move)):
                    yield ("primitive", position, number), self._brush_edit(texts, matrix)
            if texts := editor.added_to(index):
                yield ("added", position), self._brush_edit(texts, matrix)
        others = (i for i in editor.changed_entities() if i not in copy.members)
        for number, index in enumerate(i for i in others if self._parent_of(i) in groups):
            entity = read_entity(editor.pairs[index], self._context)
            if trenchbroom.container_id(entity.get):
                continue
            brushes = self._brush_edit(editor.texts_of(index), matrix)
            origin = np.zeros(3)
            if entity.get("origin"):
                origin = transformed(np.linalg.inv(matrix), entity.origin)
            local = entity.classname, origin, *brushes.local
            value = editor.pairs[index], brushes.value, groups.index(self._parent_of(index))
            yield ("entity", number), _Edit(local, value, matrix)

    def _key_edits(
        self, position: int, index: int, matrix: Floats, whole_move: Floats
    ) -> Iterator[tuple[Hashable, _Edit]]:
        """Yield the changes to a member's keys, except those that only follow the group's move."""
        old = self._table.entities[index]
        new = read_entity(self._editor.pairs[index], self._context)
        to_shared = np.linalg.inv(matrix)
        is_turned = not _is_same(old.rotation, new.rotation)
        turned_with_group = facing_frame(whole_move[:3, :3] @ old.rotation)
        if is_turned and not _is_same(turned_with_group, new.rotation):
            yield ("rotation", position), _Edit((facing_frame(to_shared[:3, :3] @ new.rotation),))
        if new.get("origin") and not _is_same(transformed(whole_move, old.origin), new.origin):
            yield ("origin", position), _Edit((transformed(to_shared, new.origin),))
        old_matrix, new_matrix = link_matrix(old.record.pairs), link_matrix(new.record.pairs)
        is_nested_link = position > 0 and new.get(trenchbroom.LINK_KEY)
        if is_nested_link and not _is_same(whole_move @ old_matrix, new_matrix):
            yield ("matrix", position), _Edit((to_shared @ new_matrix,))
        before, after = dict(old.record.pairs), dict(new.record.pairs)
        placing = ("origin", *ANGLE_KEYS) if is_turned else ("origin",)
        for key in {**before, **after}:
            is_shared = key.lower() not in placing and trenchbroom.is_shared_by_copies(key, new.get)
            if is_shared and before.get(key) != after.get(key):
                yield ("key", position, key), _Edit((after.get(key),))

    def _brush_edit(self, texts: list[str], matrix: Floats) -> _Edit:
        if not texts:
            return _Edit((), texts, matrix)
        parsed = Primitives.of_texts(texts, self._context)
        patches = [each.points[..., :3].reshape(-1, 3) for each in parsed.source.patches]
        corners = np.vstack([parsed.hulls.polygons.corners, *patches])
        points = transformed(np.linalg.inv(matrix), corners)
        textures = sorted(parsed.texture_of(side).lower() for side in range(len(parsed.of_side)))
        return _Edit((np.sort(points, axis=0), textures), texts, matrix)

    def _repeat(self, key: Any, edit: _Edit, copy: LinkedCopy) -> None:
        """Make another copy's edit in `copy`. `key` and `edit` come from `_edits_of`."""
        editor, context, kind = self._editor, self._context, key[0]
        name = self._table.entities[copy.members[0]].name
        matrix = link_matrix(editor.pairs[copy.members[0]])
        move = matrix @ np.linalg.inv(edit.matrix)
        if kind == "entity":
            self._repeat_entity(edit, move, copy)
            return
        index = copy.members[key[1]]
        pairs = editor.pairs[index]
        if kind == "removed":
            editor.removed.add(index)
        elif kind == "primitive":
            editor.rewrite(editor.primitives_of(index)[key[2]], self._moved(edit.value, move, name))
        elif kind == "added":
            editor.add_primitives(index, self._moved(edit.value, move, name))
        elif kind == "origin":
            place = Placement(origin=transformed(matrix, edit.local[0]))
            editor.pairs[index] = with_placement(pairs, place, name, context)
        elif kind == "matrix":
            text = rounded((matrix @ edit.local[0]).ravel(), 1e-9)
            editor.pairs[index] = with_keys(pairs, {trenchbroom.LINK_MATRIX_KEY: text})
        elif kind == "rotation":
            place = Placement(rotation=facing_frame(matrix[:3, :3] @ edit.local[0]))
            editor.pairs[index] = with_placement(pairs, place, name, context)
        elif trenchbroom.is_shared_by_copies(key[2], read_entity(pairs, context).get):
            editor.pairs[index] = with_exact_keys(pairs, {key[2]: edit.local[0]})

    def _repeat_entity(self, edit: _Edit, move: Floats, copy: LinkedCopy) -> None:
        pairs, texts, group = edit.value
        entity = read_entity(pairs, self._context)
        pairs = with_keys(pairs, trenchbroom.parent_keys(self._groups_of(copy)[group]))
        # Lights and brush entities face a direction only if a key says so.
        always_faces = not (texts or entity.classname.startswith("light"))
        has_direction = always_faces or any(map(entity.get, ANGLE_KEYS))
        place = Placement(
            transformed(move, entity.origin) if entity.get("origin") else None,
            facing_frame(move[:3, :3] @ entity.rotation) if has_direction else None,
        )
        pairs = with_placement(pairs, place, entity.name, self._context)
        self._editor.add_entity(pairs, self._moved(texts, move, entity.name))

    def _moved(self, texts: list[str], move: Floats, name: str) -> list[str]:
        # TrenchBroom's matrices have rounding errors, which would take points off the grid.
        move = np.where(np.abs(move - move.round()) < 1e-6, move.round(), move)
        parsed = [Primitives.of_texts([text], self._context) for text in texts]
        return [each.texts(BrushEdit(0, move), EntitySpace(), name)[0] for each in parsed]

    def _groups_of(self, copy: LinkedCopy) -> list[GroupId | None]:
        """List the ids of a copy's group and of the groups inside it."""
        found = (trenchbroom.container_id(self._table.entities[each].get) for each in copy.members)
        return [each for each in found if each and each.kind is GroupKind.GROUP]

    def _parent_of(self, index: int) -> GroupId | None:
        keys = dict(self._editor.pairs[index])
        return trenchbroom.parent_id(lambda key: keys.get(key, ""))
