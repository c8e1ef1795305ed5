"""Writes new objects as entities. `brush_writer.py` writes the copies of the map's meshes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import bpy
import numpy as np
from bpy.types import Curve, Depsgraph, Object

from ...core.arrays import Floats
from ...core.formats.map.formatter import plain_text
from ...core.formats.map.records import Pairs
from ...core.games.entities import PATH_CLASSES
from ...core.geometry.rotations import facing
from ...core.identity import Part, Role
from ...core.reload.diff import diff_keys
from ...core.reload.manifest import ObjectRecord
from ...core.writing.context import read_entity, rounded, with_exact_keys, with_keys
from ...core.writing.entity_edits import Placement, with_placement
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
from .draft import Draft, Written, add_entity
from .groups import with_parent
from .map_objects import MapObjects
from .modifiers import fills_a_hole
from .object_data import is_prop, key_changes, object_brushes, pairs_of, point_pairs, rotates


class AdditionWriter:
    def __init__(
        self, members: MapObjects | None, draft: Draft, parents: Mapping[Object, Pairs | None]
    ) -> None:
        """`members` is None for a new map. `parents` has each object's layer or group keys."""
        self._members, self._draft, self._parents = members, draft, parents
        self._keys = entity_keys()
        self._by_pairs: dict[Pairs | None, list[ObjectRecord]] = defaultdict(list)
        if members:
            for record, _, _ in members.all():
                self._by_pairs[record.state.pairs].append(record)
        # The index of each new point entity, by its original's keys and its own position.
        self._copies: dict[tuple[object, ...], int] = {}

    def wanted(self, objects: Iterable[Object]) -> list[Object]:
        """Leave out the objects that are disabled in renders, or look like a Boolean's cutter.

        An object with a `classname` is always wanted.
        """
        shown = []
        for target in objects:
            if not target.get("classname") and (target.hide_render or self._is_cutter(target)):
                message = 'is hidden or shown as a wire, and is not written without a "classname"'
                self._draft.note(target, message)
            else:
                shown.append(target)
        return shown

    def _is_cutter(self, target: Object) -> bool:
        assert bpy.context.view_layer
        in_layer = target.name in bpy.context.view_layer.objects
        if target.type != "MESH":
            return False
        is_hidden = target.hide_viewport or (in_layer and target.hide_get())
        if is_hidden and (not target.active_material or fills_a_hole(target, self._parents)):
            return True
        return target.display_type in ("WIRE", "BOUNDS")

    def pairs_for(self, target: Object) -> Pairs:
        """Return a new object's keys: those of its original, with the user's changes."""
        base = pairs_of(target)
        given = self._keys.properties(base or None)
        edited = diff_keys(given, read_keys(target, self._keys.reserved))
        changes = key_changes(target, edited, given, self._draft)
        if base and "classname" in changes and not changes["classname"]:
            del changes["classname"]
        return with_parent(with_exact_keys(base, changes), self._parents[target] or ())

    def write(self, objects: Iterable[Object], depsgraph: Depsgraph) -> None:
        # Write copies of a light's model last, so that they can join the entity that is made for
        # the lamp that was duplicated with them.
        for target in sorted(objects, key=self._is_companion):
            if not (target.get(COLLIDER) or target.get(RIDE_PATH)):
                first = len(self._draft.editor.pairs)
                self._add(target, depsgraph)
                for index in range(first, len(self._draft.editor.pairs)):
                    self._draft.makers[index] = target.name

    def _add(self, target: Object, depsgraph: Depsgraph) -> None:
        draft, pairs = self._draft, self.pairs_for(target)
        matrix = np.array(target.evaluated_get(depsgraph).matrix_world)
        classname = read_entity(pairs, draft.context).classname
        rules = draft.context.game.writing
        model = target.instance_collection if target.instance_type == "COLLECTION" else None
        is_model = model and not model.get(MODEL, BOX.encode()).startswith(BOX.encode())
        if target.get(COLLISION) is not None and pairs_of(target):
            draft.note(target, "is collision, which comes from the brushes, and is not written")
        elif target.type == "LIGHT":
            defaults = [("classname", "light")]
            self._add_point(target, matrix, pairs if classname else (*defaults, *pairs))
        elif classname in ("", *PATH_CLASSES) and _is_unfilled_curve(target):
            add_curve(target, matrix, pairs, draft)
        elif target.type == "MESH" and is_prop(pairs, draft):
            self._add_point(target, matrix, pairs)
        elif target.type in HAVE_FACES or (target.is_instancer and not (classname or is_model)):
            self._add_geometry(target, matrix, pairs, depsgraph)
        elif target.type == "EMPTY":
            defaults = [("classname", rules.model_class if is_model else rules.marker_class)]
            if model and is_model:
                defaults.append(("model", plain_text(model.name)))
            self._add_point(target, matrix, pairs if classname else (*defaults, *pairs))
        elif target.type == "CAMERA" and not self._members:
            self._add_start(target, matrix)
        else:
            draft.note(target, f"is a {target.type.lower()}, which a map cannot hold")

    def _add_point(self, target: Object, matrix: Floats, pairs: Pairs) -> None:
        """Add a point entity. A duplicate keeps its original's keys, except for those edited."""
        draft = self._draft
        edits = original_entity = None
        original = next((each for each in self._originals(target) if not each.state.shape), None)
        if self._members and original:
            edits = self._members.reader.compare_duplicate(target, original)
            original_entity = self._members.entity_of.get(original.number)
        place = pairs_of(target), *matrix[:3, 3].round(4).tolist()
        if not (self._is_companion(target) and place in self._copies):
            pairs = point_pairs(target, matrix, pairs, edits, draft)
            self._copies[place] = add_entity(pairs, draft, original=original_entity)
        draft.written.append(Written(target, self._copies[place]))

    def _add_start(self, camera: Object, matrix: Floats) -> None:
        """Add a player's start whose eyes are at the camera."""
        draft = self._draft
        ahead = -matrix[:2, 2]
        rotation = facing(np.append(ahead, [0]))
        origin = (draft.in_map(matrix)[:3, 3] - [0, 0, draft.context.game.eye_height]).round()
        pairs: Pairs = (("classname", "info_player_start"),)
        pairs = with_placement(pairs, Placement(origin, rotation), camera.name, draft.context)
        add_entity(pairs, draft)

    def _add_geometry(
        self, target: Object, matrix: Floats, pairs: Pairs, depsgraph: Depsgraph
    ) -> None:
        draft, rules = self._draft, self._draft.context.game.writing
        classname = read_entity(pairs, draft.context).classname
        space = EntitySpace()
        keys: dict[str, str | None] = {"origin": None, "rotation": None}
        if rotates(pairs, draft) and not rules.origin_texture:
            space = EntitySpace(draft.in_map(matrix)[:3, 3].round(3))
            keys["origin"] = rounded(space.origin, 1e-9)
        texts, digest = object_brushes(target, matrix, pairs, space, draft, depsgraph)
        if texts and not self._members and (not pairs or classname == "worldspawn"):
            draft.editor.add_primitives(0, texts)
            draft.editor.pairs[0] = with_exact_keys(draft.editor.pairs[0], dict(pairs))
        elif texts:
            pairs = pairs if classname else (("classname", rules.brush_class), *pairs)
            index = add_entity(with_keys(pairs, keys), draft, texts)
            constrained = matrix if target.constraints else None
            draft.written.append(Written(target, index, digest=digest, matrix=constrained))

    def _originals(self, target: Object) -> list[ObjectRecord]:
        """List the records of the imported objects that `target` may be a duplicate of.

        If `target` still carries its original's record number, that record comes first.
        """
        number = read_tag(target)[1]
        is_lamp = target.type == "LIGHT"
        alike = self._by_pairs.get(pairs_of(target), ())
        records = [r for r in alike if (r.state.role.part is Part.LIGHT) == is_lamp]
        return sorted(records, key=lambda record: str(record.number) != number)

    def _is_companion(self, target: Object) -> bool:
        """Whether `target` is a copy of a model that accompanies another object, such as a lamp."""
        parent = target.parent
        if parent and parent.type == "LIGHT" and pairs_of(target) == pairs_of(parent) != ():
            return target.type == "EMPTY"
        return any(each.state.role == Role(Part.MODEL) for each in self._originals(target)[:1])


def name_new_targets(objects: Iterable[Object], draft: Draft) -> None:
    """Let lights aim at the empties that are new, or that the user has just named."""
    context = draft.context
    if context.game.writing.has_unique_names:
        return  # `add_entity` would take each of these names for another entity's.
    for target in (each for each in objects if each.type == "EMPTY"):
        name = str(target.get(context.game.entities.name_key, ""))
        if name and name not in context.named:
            origin = rounded(draft.in_map(editor_matrix(target))[:3, 3], 1e-3)
            context.named[name] = read_entity((("origin", origin),), context)


def _is_unfilled_curve(target: Object) -> bool:
    if target.type != "CURVE" or not isinstance(target.data, Curve):
        return False
    return not is_filled(target.data, read_splines(target.data))
