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


class Placements:
    def __init__(
        self, members: MapObjects, holders: dict[Object, BrushObject], draft: Draft
    ) -> None:
        self._members, self._holders, self._draft = members, holders, draft
        self._reset: set[Object] = (
            set()
        )  # The empties that Apply Transforms has moved to the origin.

    def correct(self, selectable: Set[Object], selected: Set[Object]) -> dict[int, Floats]:
        """Put the objects that stayed behind in place. Returns the move of each entity concerned."""
        draft, entities = self._draft, range(len(self._draft.source.entities))
        self._reset = self._reset_empties(selected)
        for member in self._of(entities):
            self._take_out_start_offset(member)
        reached = [each for each in self._of(entities) if each.target in selectable]
        world = [
            e for e in reached if (e.record.state.pairs and self._classname(e) == "worldspawn")
        ]
        move = self._common_move(reached, 0.5)
        if move is not None and world and self._common_move(world, 0.5) is None:
            move = None
        moves = {}
        if move is not None:
            draft.level_move, moves = move, dict.fromkeys(entities, move)
            self._follow(
                (each for each in self._of(entities) if each.target not in selectable), move
            )
            self._put_back_derived(move)
        for member in (each for each in self._of(entities) if each.target in self._reset):
            assert member.edits
            self._place(member, draft.in_scene(draft.level_move) @ member.edits.rest)
            draft.note(
                member.target, "was moved to the origin by Apply Transforms, and keeps its place"
            )
        for copy in (each for copies in linked_copies(draft.game_map)[::-1] for each in copies):
            inside = self._of(copy.members)
            meshes = [each for each in self._of(copy.members[:1]) if each.record.has_brushes]
            meshes = [each for each in meshes if each.target in selectable] or meshes
            others = [each for each in self._of(copy.members[1:]) if each.target in selectable]
            # With Split at By Brush, a group has only moved if all of its brushes have.
            move = self._common_move(meshes or others, 0.999)
            if move is not None:
                self._follow(inside, move)
                moves |= dict.fromkeys(copy.members, move)
                keys = {trenchbroom.LINK_MATRIX_KEY: rounded((move @ copy.matrix).ravel(), 1e-9)}
                draft.editor.pairs[copy.members[0]] = with_keys(
                    draft.editor.pairs[copy.members[0]], keys
                )
        return moves

    def _of(self, entities: Iterable[int]) -> list[MapObject]:
        """List the objects whose moves are written for these entities."""
        found = (each for index in entities for each in self._members.of_entity.get(index, ()))
        return [each for each in found if each.edits and is_written_moved(each)]

    def _classname(self, member: MapObject) -> str:
        return self._draft.game_map.entities[
            self._members.entity_of[member.record.number]
        ].classname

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
        members = [
            each
            for each in members
            if each.target not in self._reset or each.target in self._draft.placed
        ]
        members = [each for each in members if each.record.state.role.part is not Part.PATH]
        moved = [m for m in members if m.edits and (m.edits.is_moved or m.edits.is_reshaped)]
        if len(moved) <= fraction * len(members):
            return None
        # A mesh's move is the most exact, and the world's is usually the first.
        moves = np.array(
            [self._move_of(each) for each in sorted(moved, key=lambda m: not m.record.has_brushes)]
        )
        for move in moves[:: len(moves) // 8 + 1]:
            is_alike = (np.abs(moves - move) <= [1e-4, 1e-4, 1e-4, _SAME_PLACE]).all(axis=(1, 2))
            if (
                not is_identity(move)
                and is_alike.sum() > fraction * len(members)
                and abs(np.linalg.det(move)) > 1e-9
            ):
                return np.asarray(move)
        return None

    def _follow(self, members: Iterable[MapObject], move: Floats) -> None:
        for member in members:
            assert member.edits
            if is_identity(self._move_of(member)) and not member.edits.state.is_animated:
                self._place(member, self._draft.in_scene(move) @ member.edits.rest)

    def _put_back_derived(self, move: Floats) -> None:
        """Undo the level's move on the lamps and the camera that the import derives from the map."""
        for member in self._members.all():
            is_derived = member.record.state.role.part in (Part.DERIVED_LIGHT, Part.CAMERA)
            if (
                is_derived
                and member.edits
                and np.allclose(self._move_of(member), move, atol=_SAME_PLACE)
            ):
                self._place(member, member.edits.rest)

    def _place(self, member: MapObject, matrix: Floats) -> None:
        self._members.place(member, matrix)
        if member.target in self._holders:
            self._holders[member.target] = self._holders[member.target]._replace(matrix=matrix)

    def _take_out_start_offset(self, member: MapObject) -> None:
        """Undo what Apply Transforms does to a lift: it bakes the delta location into the mesh."""
        record, target, edits = member
        offset = record.state.settings.get("delta_location")
        is_zeroed = offset and not any(target.delta_location) and not any(target.location)
        if edits and offset and is_zeroed and (edits.is_reshaped or edits.is_moved):
            self._place(member, transform(None, -np.array(offset)) @ edits.state.matrix)
            self._draft.offsets[target] = offset

    def _reset_empties(self, selected: Set[Object]) -> set[Object]:
        """Find the empties that are at the origin by accident.

        One empty there may be meant. It is not if other objects show signs of Apply Transforms too,
        if it has also lost its rotation, or if it is selected along with a mesh.
        """
        empties = [
            (e.target, e.edits) for e in self._members.all() if e.edits and e.target.type == "EMPTY"
        ]
        at_origin = [
            (target, edits) for target, edits in empties if not edits.state.matrix[:3, 3].any()
        ]
        zeroed = [(target, edits) for target, edits in at_origin if edits.rest[:3, 3].any()]
        applied = [
            each
            for each in self._holders.values()
            if each.record.has_brushes and not each.is_new and is_identity(each.matrix)
            if any(each.record.state.location) or each.target in selected
        ]
        has_lost_rotation = any(
            is_identity(edits.state.matrix) and not is_near(edits.rest[:3, :3], np.eye(3))
            for _, edits in zeroed
        )
        is_accident = len(zeroed) > 1 or applied or has_lost_rotation
        return {target for target, edits in at_origin if edits.is_moved and is_accident}


def is_written_moved(member: MapObject) -> bool:
    """Whether Write Back writes this kind of object's move. It does not for collision or a camera."""
    role = member.record.state.role
    return member.record.has_brushes or (
        role.faces is Faces.DRAWN and role.part in (Part.LIGHT, Part.EMPTY, Part.PATH)
    )
