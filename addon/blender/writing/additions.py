"""Writes duplicates and new objects as entities."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from bpy.types import Curve, Depsgraph, Object

from ...core.arrays import Floats
from ...core.formats.map.formatter import plain_text
from ...core.formats.map.records import Pairs
from ...core.geometry.rotations import facing
from ...core.identity import Faces, Part, Role
from ...core.reload.diff import diff_keys
from ...core.reload.manifest import ObjectRecord
from ...core.writing.context import read_entity, with_exact_keys, with_keys
from ...core.writing.entity_edits import Placement, keys_after_move, with_placement
from ...core.writing.primitives import PrimitiveEdit
from ...core.writing.side_numbers import EntitySpace
from ..curves.properties import COLLIDER, RIDE_PATH
from ..curves.splines import is_filled, read_splines
from ..importer.models import BOX, MODEL
from ..importer.objects import entity_keys
from ..reload.poses import editor_matrix
from ..reload.scene_reader import read_keys
from ..rna import HAVE_FACES
from ..stored import COLLISION, read_tag
from .chains import add_curve
from .draft import Draft, Written, add_entity, parent_for_new, with_parent
from .map_objects import MapObjects, retextured_sides
from .object_data import key_changes, object_brushes, pairs_of, point_pairs


class AdditionWriter:
    def __init__(self, members: MapObjects | None, draft: Draft, depsgraph: Depsgraph) -> None:
        self._members, self._draft, self._depsgraph = members, draft, depsgraph
        self._keys, self._evaluated = entity_keys(), {each.original for each in depsgraph.objects}
        self._by_pairs: dict[Pairs | None, list[ObjectRecord]] = defaultdict(list)
        for found in members.of_entity.values() if members else ():
            for member in found:
                self._by_pairs[member.record.state.pairs].append(member.record)
        # The index of each new entity, keyed by the duplicated original and the copy's position.
        self._copies: dict[tuple[object, ...], int] = {}

    def write(self, objects: Iterable[tuple[Object, Pairs]]) -> None:
        """Write each object, given with the keys that put its entity in a layer or group."""
        # Write copies of tool faces and of a light's model last, so that they can join the entity
        # made for the main object that was duplicated with them.
        for target, parent in sorted(objects, key=lambda pair: self._is_companion(pair[0])):
            is_made = target.get(COLLIDER) or target.get(RIDE_PATH)
            if not is_made:
                self._add(target, parent)

    def _add(self, target: Object, parent: Pairs) -> None:
        draft, base = self._draft, pairs_of(target)
        is_evaluated = target in self._evaluated
        matrix = np.array(target.matrix_world) if is_evaluated else editor_matrix(target)
        given = self._keys.properties(base or None)
        edited = diff_keys(given, read_keys(target, self._keys.reserved))
        changes = key_changes(target, edited, given, draft)
        pairs = with_parent(with_exact_keys(base, changes), parent)
        classname, rules = read_entity(pairs, draft.context).classname, draft.context.game.writing
        model = target.instance_collection if target.instance_type == "COLLECTION" else None
        is_model = model and not model.get(MODEL, BOX.encode()).startswith(BOX.encode())
        if target.get(COLLISION) is not None and base:
            draft.note(target, "is collision, which comes from the brushes, and is not written")
        elif self._members and target.name in self._members.separated:
            draft.note(target, "is separated from one of the map's meshes, and is not written")
        elif self._add_duplicate(target, pairs):
            pass
        elif target.type == "LIGHT":
            usual = [("classname", "light")]
            self._add_point(target, matrix, pairs if classname else (*usual, *pairs))
        elif (
            target.type == "CURVE"
            and isinstance(target.data, Curve)
            and classname in ("", "path_corner", "path_track")
            and not is_filled(target.data, read_splines(target.data))
        ):
            add_curve(target, matrix, parent_for_new(parent), draft)
        elif target.type in HAVE_FACES or (target.is_instancer and not (classname or is_model)):
            self._add_geometry(target, matrix, pairs)
        elif target.type == "EMPTY":
            usual = [("classname", rules.model_class if is_model else rules.marker_class)]
            usual += [("model", plain_text(model.name))] if model and is_model else []
            self._add_point(target, matrix, pairs if classname else (*usual, *pairs))
        elif target.type == "CAMERA" and not self._members:
            self._add_start(target, matrix)
        else:
            draft.note(target, f"is a {target.type.lower()}, which a map cannot hold")

    def _add_point(self, target: Object, matrix: Floats, pairs: Pairs) -> None:
        """Add a point entity. A duplicate keeps its original's keys, except for those edited."""
        draft, records = self._draft, self._originals(target)
        edits, original = None, next((r for r in records if not r.state.shape), None)
        if self._members and original:
            edits = self._members.reader.compare_duplicate(target, original)
        place = pairs_of(target), *matrix[:3, 3].round(4).tolist()
        if self._is_companion(target) and place in self._copies:
            draft.written.append(Written(target, self._copies[place]))
            return
        self._copies[place] = add_entity(point_pairs(target, matrix, pairs, edits, draft), draft)
        draft.written.append(Written(target, self._copies[place]))

    def _add_start(self, camera: Object, matrix: Floats) -> None:
        draft, ahead = self._draft, -matrix[:2, 2]
        rotation = facing(np.append(ahead, [0]))
        origin = (draft.in_map(matrix)[:3, 3] - [0, 0, draft.context.game.eye_height]).round()
        pairs: Pairs = (("classname", "info_player_start"),)
        pairs = with_placement(pairs, Placement(origin, rotation), camera.name, draft.context)
        add_entity(pairs, draft)

    def _add_geometry(self, target: Object, matrix: Floats, pairs: Pairs) -> None:
        draft, rules = self._draft, self._draft.context.game.writing
        texts, digest = object_brushes(target, matrix, EntitySpace(), draft, self._depsgraph)
        classname = read_entity(pairs, draft.context).classname
        if texts and not self._members and (not pairs or classname == "worldspawn"):
            draft.editor.add_primitives(0, texts)
            draft.editor.pairs[0] = with_exact_keys(draft.editor.pairs[0], dict(pairs))
        elif texts:
            pairs = pairs if classname else (("classname", rules.brush_class), *pairs)
            pairs = with_keys(pairs, dict.fromkeys(("origin", "rotation")))
            draft.written.append(Written(target, add_entity(pairs, draft, texts), digest=digest))

    def _add_duplicate(self, target: Object, pairs: Pairs) -> bool:
        """If `target` duplicates an imported mesh, copy its brushes. Returns whether it did."""
        members, draft = self._members, self._draft
        for record in self._originals(target) if members and target.type == "MESH" else ():
            assert members
            if not (record.sources and record.has_brushes):
                continue
            edits = members.reader.compare_duplicate(target, record)
            move = members.move_of(edits)
            if move.is_reshaped:
                continue
            faces = retextured_sides(target, edits, members.node_of(record), draft)
            edit = PrimitiveEdit(target.name, move.matrix, faces)
            place = (*members.primitives_of(record), *move.matrix.round(3).ravel().tolist())
            if not (self._is_companion(target) and place in self._copies):
                self._copies[place] = self._copy_brushes(record, edit, pairs)
            draft.written.append(Written(target, self._copies[place], template=record))
            draft.moved.add(target)
            return True
        return False

    def _copy_brushes(self, record: ObjectRecord, edit: PrimitiveEdit, pairs: Pairs) -> int:
        """Copy an object's brushes, and return the index of the entity that gets the copies.

        A single brush or patch is copied within its entity. Other objects get a new entity.
        """
        assert self._members
        draft, index = self._draft, self._members.entity_of[record.number]
        primitives, space = self._members.primitives_of(record), draft.primitives.space_of(index)
        if record.state.role.is_primitive:
            texts = [draft.primitives.text(each, edit, space) for each in primitives]
            draft.editor.add_primitives(index, texts)
            draft.editor.removed.discard(index)
            return index
        entity = draft.game_map.entities[index]
        keys, space = keys_after_move(entity, space, edit.move, draft.context)
        texts = [draft.primitives.text(each, edit, space) for each in primitives]
        return add_entity(with_keys(pairs, keys), draft, texts)

    def _originals(self, target: Object) -> list[ObjectRecord]:
        """List the records of the imported objects that `target` may be a duplicate of.

        The record that `target`'s id property (`TAG`) names comes first.
        """
        number, is_lamp = read_tag(target)[1], target.type == "LIGHT"
        alike = self._by_pairs.get(pairs_of(target), ())
        records = [r for r in alike if (r.state.role.part is Part.LIGHT) == is_lamp]
        return sorted(records, key=lambda record: str(record.number) != number)

    def _is_companion(self, target: Object) -> bool:
        """Whether `target` is a copy of an entity's secondary object: its tool faces or model."""
        roles = [record.state.role for record in self._originals(target)[:1]]
        return any(role.faces is Faces.TOOLS or role == Role(Part.MODEL) for role in roles)
