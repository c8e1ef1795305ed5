"""Finds the objects that are not where the user means them to be, because of how Blender works.

Select All does not reach hidden objects, such as triggers, so they stay behind when the level
moves. The members of a linked group stay behind when the group's mesh moves. And Apply All
Transforms puts every empty at the origin, and moves each lift to where it starts in the game.
"""

from collections.abc import Iterable, Set

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.editors import trenchbroom
from ...core.geometry.rotations import is_identity, transform
from ...core.identity import Faces, Part
from ...core.reload.baseline import is_near
from ...core.writing.context import rounded, with_keys
from ...core.writing.linked_groups import linked_copies
from ..reload.scene_reader import MapObject
from .draft import Draft
from .map_objects import MapObjects
from .mesh_reader import BrushObject

# Two moves are the same if they take an object to places within this many map units.
_SAME_PLACE = 0.02
# Two moves rotate and scale alike if their 3x3 parts differ by no more than this rounding error.
_SAME_AXES = 1e-4
# A move with a smaller determinant flattens objects, so other objects must not follow it.
_MIN_DETERMINANT = 1e-9
# The level has moved if more than this fraction of its selectable objects have made one move.
_MOST = 0.5
# A linked group has moved if more than this fraction of its meshes, in effect all, have moved.
_ALL = 0.999
# To save time, at most this many objects' moves are tried as the move that most objects share.
_SAMPLES = 8


class Placements:
    def __init__(
        self, members: MapObjects, holders: dict[Object, BrushObject], draft: Draft
    ) -> None:
        self._members, self._holders, self._draft = members, holders, draft
        self._entities = range(len(draft.source.entities))
        self._reset: set[Object] = set()  # The empties that Apply Transforms has put at the origin.

    def correct(self, selectable: Set[Object], selected: Set[Object]) -> dict[int, Floats]:
        """Record where each misplaced object belongs.

        Returns the move of each entity that has moved with the whole level or with a linked group.
        """
        draft = self._draft
        self._reset = self._reset_empties(selected)
        for member in self._movable(self._entities):
            self._take_out_start_offset(member)
        moves = self._follow_level(selectable)
        for member in self._movable(self._entities):
            if member.target in self._reset:
                assert member.edits
                self._place(member, draft.in_scene(draft.level_move) @ member.edits.rest)
                message = "was moved to the origin by Apply Transforms, and keeps its place"
                draft.note(member.target, message)
        return moves | self._follow_linked_groups(selectable)

    def _follow_level(self, selectable: Set[Object]) -> dict[int, Floats]:
        """If the whole level has moved, move the objects that Select All could not reach too."""
        members = self._movable(self._entities)
        reached = [each for each in members if each.target in selectable]
        world = [each for each in reached if self._is_worldspawn(each)]
        move = self._common_move(reached, _MOST)
        if move is None or (world and self._common_move(world, _MOST) is None):
            return {}
        self._draft.level_move = move
        self._follow([each for each in members if each.target not in selectable], move)
        self._put_back_derived(move)
        return dict.fromkeys(self._entities, move)

    def _follow_linked_groups(self, selectable: Set[Object]) -> dict[int, Floats]:
        """Move the members of each moved linked group with it, and update the group's matrix."""
        pairs = self._draft.editor.pairs
        moves: dict[int, Floats] = {}
        for copies in reversed(linked_copies(self._draft.game_map)):
            for copy in copies:
                group, *contents = copy.members
                meshes = [each for each in self._movable([group]) if each.record.has_brushes]
                meshes = [each for each in meshes if each.target in selectable] or meshes
                others = [each for each in self._movable(contents) if each.target in selectable]
                move = self._common_move(meshes or others, _ALL)
                if move is not None:
                    self._follow(self._movable(copy.members), move)
                    moves |= dict.fromkeys(copy.members, move)
                    matrix = rounded((move @ copy.matrix).ravel(), 1e-9)
                    pairs[group] = with_keys(pairs[group], {trenchbroom.LINK_MATRIX_KEY: matrix})
        return moves

    def _movable(self, entities: Iterable[int]) -> list[MapObject]:
        """List these entities' objects, except those whose moves are never written."""
        found = (each for index in entities for each in self._members.of_entity.get(index, ()))
        return [each for each in found if each.edits and is_move_written(each)]

    def _is_worldspawn(self, member: MapObject) -> bool:
        entity = self._draft.game_map.entities[self._members.entity_of[member.record.number]]
        return bool(member.record.state.pairs) and entity.classname == "worldspawn"

    def _move_of(self, member: MapObject) -> Floats:
        """Return an object's move in map units, including any that was applied to its mesh."""
        assert member.edits
        if member.edits.state.is_animated:
            return np.eye(4)
        move = self._members.move_between(member.edits.rest, member.edits.state.matrix)
        holder = self._holders.get(member.target)
        return move @ holder.shape.move if holder and holder.shape else move

    def _common_move(self, members: list[MapObject], fraction: float) -> Floats | None:
        """Find a move that more than this fraction of the objects have made, or return None."""
        unplaced = self._reset - self._draft.placed.keys()
        members = [each for each in members if each.target not in unplaced]
        members = [each for each in members if each.record.state.role.part is not Part.PATH]
        moved = [m for m in members if m.edits and (m.edits.is_moved or m.edits.is_reshaped)]
        needed = fraction * len(members)
        if len(moved) <= needed:
            return None
        # Try the meshes first, because their moves have the smallest rounding errors.
        moved.sort(key=lambda each: not each.record.has_brushes)
        moves = np.array([self._move_of(each) for each in moved])
        tolerances = [_SAME_AXES, _SAME_AXES, _SAME_AXES, _SAME_PLACE]
        for move in moves[:: len(moves) // _SAMPLES + 1]:
            alike = (np.abs(moves - move) <= tolerances).all(axis=(1, 2)).sum()
            has_volume = abs(np.linalg.det(move)) > _MIN_DETERMINANT
            if alike > needed and not is_identity(move) and has_volume:
                return np.asarray(move)
        return None

    def _follow(self, members: Iterable[MapObject], move: Floats) -> None:
        """Give `move` to those of the objects that are neither moved nor animated."""
        for member in members:
            assert member.edits
            if is_identity(self._move_of(member)) and not member.edits.state.is_animated:
                self._place(member, self._draft.in_scene(move) @ member.edits.rest)

    def _put_back_derived(self, move: Floats) -> None:
        """Undo the level's move on the camera and lamps that the import generates by itself."""
        for member in self._members.all():
            is_derived = member.record.state.role.part in (Part.DERIVED_LIGHT, Part.CAMERA)
            if not (is_derived and member.edits):
                continue
            if np.allclose(self._move_of(member), move, atol=_SAME_PLACE):
                self._place(member, member.edits.rest)

    def _place(self, member: MapObject, matrix: Floats) -> None:
        self._members.place(member, matrix)
        if member.target in self._holders:
            self._holders[member.target] = self._holders[member.target]._replace(matrix=matrix)

    def _take_out_start_offset(self, member: MapObject) -> None:
        """Undo Apply Transforms on a lift's delta location, which shows where the lift starts."""
        record, target, edits = member
        offset = record.state.settings.get("delta_location")
        is_zeroed = offset and not any(target.delta_location) and not any(target.location)
        if edits and offset and is_zeroed and (edits.is_reshaped or edits.is_moved):
            self._place(member, transform(None, -np.array(offset)) @ edits.state.matrix)
            self._draft.offsets[target] = offset

    def _reset_empties(self, selected: Set[Object]) -> set[Object]:
        """Find the empties that Apply Transforms, and not the user, has moved to the origin.

        A single empty at the origin is taken as intended, unless it has also lost its rotation or
        some mesh shows signs of Apply Transforms.
        """
        at_origin = [
            (target, edits)
            for _, target, edits in self._members.all()
            if edits and target.type == "EMPTY" and not edits.state.matrix[:3, 3].any()
        ]
        zeroed = [edits for _, edits in at_origin if edits.rest[:3, 3].any()]
        applied = [
            each
            for each in self._holders.values()
            if each.record.has_brushes and not each.is_new and is_identity(each.matrix)
            if any(each.record.state.location) or each.target in selected
        ]
        has_lost_rotation = any(
            is_identity(edits.state.matrix) and not is_near(edits.rest[:3, :3], np.eye(3))
            for edits in zeroed
        )
        is_accident = len(zeroed) > 1 or applied or has_lost_rotation
        return {target for target, edits in at_origin if edits.is_moved and is_accident}


def is_move_written(member: MapObject) -> bool:
    """Whether a map can hold a move of this kind of object. False for collision and the camera."""
    role = member.record.state.role
    return member.record.has_brushes or (
        role.faces is Faces.DRAWN and role.part in (Part.LIGHT, Part.EMPTY, Part.PATH)
    )
