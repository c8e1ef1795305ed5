"""Writes the user's edits to imported objects, and reports edits that a .map cannot store."""

import numpy as np
from bpy.types import Depsgraph, Material

from ...core.arrays import Floats
from ...core.editors import trenchbroom
from ...core.identity import Faces, Part
from ...core.reload.diff import ObjectEdits
from ...core.reload.snapshot import MATERIALS, UVS
from ...core.writing.context import with_exact_keys, with_keys
from ...core.writing.entity_edits import keys_after_move
from ...core.writing.primitives import PrimitiveEdit, Retexture
from ..importer.objects import entity_keys
from ..materials.edits import is_unedited
from ..reload.scene_reader import MapObject
from ..stored import IDENTITY
from .draft import Draft, Written
from .map_objects import MapObjects, Move, retextured_sides
from .object_data import LIGHT_SETTINGS, key_changes, object_brushes, point_pairs

# Moves are written for these kinds of object, as well as for meshes made from brushes.
_PLACED = (Part.LIGHT, Part.EMPTY, Part.PATH)


def note_unwritten(members: MapObjects, draft: Draft) -> None:
    materials = set[Material | None]()
    for index, found in members.of_entity.items():
        for record, target, edits in found if index not in draft.editor.removed else ():
            can_move = record.has_brushes or record.state.role.part in _PLACED
            is_placed = index is not None and can_move
            if edits is None and not is_placed:
                draft.context.note(record.name, "is deleted, but the map still generates it")
            elif edits and not record.has_own_geometry:
                materials.update(slot.material for slot in target.material_slots)
                if lost := _unwritten(edits, is_placed, members):
                    draft.note(target, f"has edits that a map cannot hold: {', '.join(lost)}")
    for material in materials:
        if material and material.get(IDENTITY) and not is_unedited(material):
            draft.note(material, "is a material that has been edited, but a map has only its name")


def _unwritten(edits: ObjectEdits, is_placed: bool, members: MapObjects) -> list[str]:
    record, state, move = edits.record, edits.state, members.move_of(edits)
    is_written = is_placed and bool(record.state.shape or not members.is_container(record))
    found = {
        "its name": edits.is_renamed,
        "modifiers": state.has_modifiers,
        "keyframes or constraints": state.is_animated,
        "its place or shape": not is_written and (move.is_reshaped or not move.is_still),
        "its model": edits.has_other_model,
    }
    lost = [name for name, is_edited in found.items() if is_edited]
    lost += [name for name in edits.settings if not (is_placed and name in LIGHT_SETTINGS)]
    if record.has_brushes:
        lost += [layer.name for layer in edits.painted if layer not in (MATERIALS, UVS)]
    # Changing a lamp's type or setting a parent also changes other settings. Don't report those.
    is_explained = lost or "type" in edits.settings or state.parent_matrix is not None
    return ["its settings"] if state.has_other_settings and not is_explained else lost


_JOINED = "is joined to another of the map's meshes, so its brushes stay as they are"
_RESHAPED = "is reshaped, and is not written: the map's brushes can only be moved and retextured"
_APART = "is moved or reshaped separately from its entity, and is not written"


class EditWriter:
    def __init__(self, members: MapObjects, draft: Draft, depsgraph: Depsgraph) -> None:
        self._members, self._draft, self._depsgraph = members, draft, depsgraph
        self._keys, self._with_brushes = entity_keys(), draft.source.entities_with_geometry()
        # For each moved brush or patch: its object's name, and the (4, 4) matrix of the move.
        self._moves: dict[int, tuple[str, Floats]] = {}
        self._faces: dict[int, Retexture] = {}
        self._gone: set[int] = set()

    def write(self) -> None:
        draft, emptied = self._draft, []
        for index, members in self._members.of_entity.items():
            if index is None:
                continue
            self._write_keys(index, members)
            if index in self._with_brushes or any(each.record.has_brushes for each in members):
                emptied += [index] * self._write_brushes(index, members)
            elif draft.game_map.layers.is_world[index]:
                emptied += [index] * (members[0].target is None)
            else:
                self._write_point(index, members)
        self._rewrite_primitives()
        self._remove(emptied)

    def _write_keys(self, index: int, members: list[MapObject]) -> None:
        draft, pairs = self._draft, self._draft.source.entities[index].pairs
        for _, target, edits in members:
            changes = edits and key_changes(target, edits.keys, self._keys.properties(pairs), draft)
            if changes and draft.source.is_clipboard and index == len(draft.source.entities) - 1:
                draft.note(target, "has keys, but its brushes stand outside any entity")
            elif changes:
                draft.editor.pairs[index] = with_exact_keys(draft.editor.pairs[index], changes)

    def _write_point(self, index: int, members: list[MapObject]) -> None:
        editor = self._draft.editor
        points = (m for m in members if m.record.state.role.part in (Part.LIGHT, Part.EMPTY))
        _, target, edits = next(points, members[0])
        if edits is None:
            editor.removed.add(index)
        elif not edits.state.is_animated:
            matrix, pairs = edits.state.matrix, editor.pairs[index]
            editor.pairs[index] = point_pairs(target, matrix, pairs, edits, self._draft)

    def _write_brushes(self, index: int, members: list[MapObject]) -> bool:
        """Write the edits to an entity's meshes. Returns whether all of them are deleted."""
        meshes = [each for each in members if each.record.has_brushes]
        meshes = meshes or [each for each in members if each.record.state.role.part is Part.EMPTY]
        # Brushes can have two objects: one for drawn faces and one for tool faces. The drawn
        # object, if there is one, is the leader: it decides how the brushes move.
        leaders: dict[tuple[int, ...], MapObject] = {}
        for each in sorted(meshes, key=lambda each: each.record.state.role.faces is Faces.TOOLS):
            leaders.setdefault(tuple(self._members.primitives_of(each.record)), each)
        moves = {}
        for primitives, leader in leaders.items():
            if leader.target is None and leader.record.number in self._members.joined:
                self._draft.context.note(leader.record.name, _JOINED)
                moves[primitives] = Move()
            elif leader.target is None:
                self._gone.update(primitives)
            else:
                moves[primitives] = self._write_mesh(index, leader, primitives)
        for each in (each for each in meshes if each not in leaders.values()):
            self._write_follower(each, moves.get(tuple(self._members.primitives_of(each.record))))
        return not moves

    def _write_mesh(self, index: int, member: MapObject, primitives: tuple[int, ...]) -> Move:
        draft, target = self._draft, member.target
        assert member.edits
        move = self._members.move_of(member.edits)
        if member.record.has_own_geometry and move.is_reshaped and target.type == "MESH":
            space, matrix = draft.primitives.space_of(index), member.edits.state.matrix
            texts, digest = object_brushes(target, matrix, space, draft, self._depsgraph)
            if texts:
                self._gone.update(primitives)
                draft.editor.add_primitives(index, texts)
                draft.written.append(Written(target, index, digest=digest))
        elif move.is_reshaped:
            draft.note(target, _RESHAPED)
        else:
            self._write_faces(member)
            if not move.is_still:
                self._moves |= dict.fromkeys(primitives, (target.name, move.matrix))
                draft.moved.add(target)
                if member.record.has_own_geometry:
                    draft.written.append(Written(target, index, digest=member.record.written))
            return move
        return Move()

    def _write_follower(self, member: MapObject, led: Move | None) -> None:
        """Write the edits to an object of tool faces whose brushes also have a drawn object.

        `led` is the drawn object's move, or None if that object was deleted.
        """
        if led is None:
            return
        if member.edits is None:
            self._draft.context.note(member.record.name, "is deleted, but its drawn entity stays")
            return
        move = self._members.move_of(member.edits)
        goes_along = move.is_still or np.allclose(move.matrix, led.matrix, atol=1e-3)
        if move.is_reshaped or not goes_along:
            self._draft.note(member.target, _APART)
            return
        self._write_faces(member)
        if not move.is_still:
            self._draft.moved.add(member.target)

    def _write_faces(self, member: MapObject) -> None:
        if member.record.sources and member.edits:
            node = self._members.node_of(member.record)
            self._faces |= retextured_sides(member.target, member.edits, node, self._draft)

    def _rewrite_primitives(self) -> None:
        draft, sides = self._draft, self._draft.source.sides
        if not (self._moves or self._faces or self._gone):
            return
        owners, brush_count = draft.primitives.owners, len(draft.source.brushes.lines)
        of_side = np.r_[sides.brushes, np.arange(brush_count, len(owners))]
        touched = {*self._moves, *of_side[list(self._faces)].tolist()} - self._gone
        for index in np.unique(owners[list(touched)]).tolist():
            own = [each for each in draft.primitives_of(index) if each not in self._gone]
            entity = draft.game_map.entities[index]
            moves = [self._moves.get(each, (entity.name, np.eye(4))) for each in own]
            space = draft.primitives.space_of(index)
            if all((matrix == moves[0][1]).all() for _, matrix in moves):
                keys, space = keys_after_move(entity, space, moves[0][1], draft.context)
                draft.editor.pairs[index] = with_keys(draft.editor.pairs[index], keys)
            for primitive, (name, matrix) in zip(own, moves, strict=True):
                if primitive in touched:
                    edit = PrimitiveEdit(name, matrix, self._faces)
                    draft.editor.rewrite(primitive, draft.primitives.text(primitive, edit, space))
        for primitive in self._gone:
            draft.editor.rewrite(primitive, None)

    def _remove(self, emptied: list[int]) -> None:
        """Remove emptied entities, except the world and any layer or group that has members."""
        draft = self._draft
        editor, entities = draft.editor, draft.game_map.entities
        merged = draft.primitives.owners[list(self._gone)].tolist() if self._gone else []
        merged = [index for index in set(merged) if index not in self._members.of_entity]
        waiting = {i for i in (*emptied, *merged) if entities[i].classname != "worldspawn"}
        while True:
            left = (e for i, e in enumerate(entities) if i not in editor.removed)
            used = {each.get(key) for each in left for key in trenchbroom.PARENT_KEYS} - {""}
            waiting -= editor.removed
            free = {i for i in waiting if entities[i].get(trenchbroom.ID_KEY) not in used}
            if not free:
                return
            editor.removed |= free
