"""Writes the brushes that the scene's meshes show, so that each is in the map exactly once.

Every mesh *claims* the brushes that it shows. One claim keeps the brush's place in the file, or
moves the brush to another entity. Any further claim is written as a copy, and a brush that nothing
claims is deleted. A *primitive* is a brush or a patch, and a *holder* is an object that shows them.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.formats.map.records import Pairs
from ...core.geometry.rotations import is_identity, transformed
from ...core.identity import Faces, Part
from ...core.writing.context import with_keys
from ...core.writing.entity_edits import keys_after_move
from ...core.writing.mesh_brushes import mesh_brushes
from ...core.writing.primitives import BrushEdit
from ...core.writing.reshaping import DIVIDED, STRAY
from ...core.writing.side_numbers import NOISE, EntitySpace, snapped
from ..reload.paint_transfer import Refill
from ..reload.scene_reader import MapObject
from .draft import SAME_MATRIX, Draft, Written, add_entity
from .map_objects import MapObjects
from .mesh_reader import EXTRA_SHAPE, SHAPES_ONLY, BrushObject, MeshReader
from .modifiers import SWITCHED_OFF
from .object_data import is_prop, object_brushes, point_pairs

_FLATTENED = "is scaled to nothing or moved out of the world, so it stays where it was"
_APART = "is moved or reshaped apart from the drawn faces of its brushes, which stay as they are"
_PARTIAL = "has only some faces of a brush, which stays whole"
_ADVICE = ". Edit Brushes shows the brushes whole, to reshape them"
_BEYOND_ADVICE = (DIVIDED, EXTRA_SHAPE)  # The refusals that Edit Brushes would not help with.
REPLACED = "now shows the map's brushes. A copy of yours is in Set Aside"

# Fractions of a brush's area that add up to this are the whole brush, allowing for rounding.
_WHOLE_AREA = 0.999


class _Claim(NamedTuple):
    """One copy of a brush that the scene shows, and the object that shows it."""

    holder: BrushObject | None  # None for a brush with no object, moved with its level or group.
    edit: BrushEdit  # `edit.move` includes the object's move.
    is_own: bool  # True if the brush was imported as a part of this same object.


class BrushWriter:
    def __init__(
        self,
        members: MapObjects,
        reader: MeshReader,
        draft: Draft,
        pairs_for: Callable[[Object], Pairs],
    ) -> None:
        """`pairs_for` gives the entity keys of a new object.

        If `reader` reads shapes only, no imported object counts as moved or deleted.
        """
        self._members, self._reader, self._draft = members, reader, draft
        self._pairs_for = pairs_for
        self._claims: dict[int, list[_Claim]] = defaultdict(list)
        # The brushes whose object is deleted or edited. They are deleted unless a mesh claims them.
        self._released: set[int] = set()
        self._entity_moves: dict[int, list[Floats]] = defaultdict(list)
        self._moved_spaces: dict[int, EntitySpace] = {}  # The new space of each moved entity.
        self._moves: dict[Object, Floats] = {}  # The move of each object whose edits are written.
        self._reshaped: set[Object] = set()  # The objects that have changed some brush's shape.
        self._refusals: dict[Object, list[str]] = defaultdict(list)
        self._entities: dict[Object, tuple[int, EntitySpace]] = {}  # Caches `_entity_of`.
        self.emptied: set[int] = set()  # The entities that have lost their last brush.

    def write(
        self,
        holders: Mapping[Object, BrushObject],
        entity_moves: Mapping[int, Floats] | None = None,
    ) -> None:
        """Put the brushes that `holders` show into the draft.

        `entity_moves` gives, by entity, the move of any brushes that no object shows.
        """
        groups = self._objects_by_brushes()
        for primitives, (leader, *followers) in groups.items():
            if leader.target in holders:
                self._claim_own(holders[leader.target], primitives, leader, followers, holders)
        covered = {each for primitives in groups for each in primitives}
        self._claim_uncovered(covered, entity_moves or {})
        drawn_twins = self._claim_new([each for each in holders.values() if each.is_new])
        for leader, *_ in groups.values():
            if leader.target is None:
                self._release_deleted(leader)

        self._move_entities()
        for primitive in sorted(self._released | self._claims.keys()):
            self._write_claims(primitive)
        edited = [each for each in holders.values() if each.target in self._moves]
        for holder in edited:
            self._write_new_faces(holder)
        for tools, drawn in drawn_twins.items():
            if drawn in self._entities:
                self._entities[tools] = self._entities[drawn]
        owners = {int(self._draft.primitives.owners[each]) for each in self._released}
        self.emptied.update(index for index in owners if not self._draft.editor.texts_of(index))
        for holder in edited:
            self._report(holder)
            self._plan_reload(holder)

    def _objects_by_brushes(self) -> dict[tuple[int, ...], list[MapObject]]:
        """Group the imported objects that were made from the same brushes.

        A group's first object, its leader, is the mesh of drawn faces. The mesh of tool faces
        follows. An entity whose faces are all buried or skipped has an empty as its leader.
        """
        groups = defaultdict(list)
        for index, members in self._members.of_entity.items():
            if index is None:
                continue
            meshes = [each for each in members if each.record.has_brushes]
            meshes.sort(key=_has_tool_faces)
            empties = [each for each in members if each.record.state.role.part is Part.EMPTY]
            for each in meshes or sorted(empties, key=_has_tool_faces):
                if primitives := tuple(self._members.primitives_of(each.record)):
                    groups[primitives].append(each)
        return groups

    def _edits_of(
        self, holder: BrushObject, primitives: tuple[int, ...], move: Floats
    ) -> list[BrushEdit]:
        """List the brushes that an object shows, moved by `move`, and record that move.

        A move that would destroy the brushes is refused. An imported object then keeps its
        `primitives` unedited, and a new object gets no brushes.
        """
        target, shape = holder.target, holder.shape
        unedited = [BrushEdit(each) for each in primitives]
        edits = shape.brushes if shape else unedited
        total = move @ holder.applied_move
        used = [each.primitive for each in edits]
        if is_identity(total) or self._draft.primitives.survive(used, total):
            self._moves[target] = move
        else:
            self._refusals[target].append(_FLATTENED)
            edits = [] if holder.is_new else unedited
            move = np.eye(4)
        if shape:
            self._refusals[target] += shape.refusals
        if target not in self._moves:
            for message in self._refusals[target]:
                self._draft.note(target, message)
        if is_identity(move):
            return edits
        return [each._replace(move=self._combined(each.move, move, holder)) for each in edits]

    def _combined(self, first: Floats, second: Floats, holder: BrushObject) -> Floats:
        """Return the move `first` followed by the move `second`."""
        if is_identity(first):
            return second @ first
        # Two moves can cancel out, as after Set Origin, so remove their product's rounding errors.
        pivot = self._draft.in_map(holder.rest)[:3, 3]
        return snapped(second @ first, pivot, NOISE)

    def _matrix_of(self, holder: BrushObject) -> Floats:
        """Return the world matrix to write. A new object is always written where it is."""
        return holder.rest if self._reader.shapes_only and not holder.is_new else holder.matrix

    def _move_of(self, holder: BrushObject) -> Floats:
        return self._members.move_between(holder.rest, self._matrix_of(holder))

    def _claim_own(
        self,
        holder: BrushObject,
        primitives: tuple[int, ...],
        leader: MapObject,
        followers: list[MapObject],
        holders: Mapping[Object, BrushObject],
    ) -> None:
        """Add the claims of the imported objects that were made from `primitives`."""
        draft, move = self._draft, self._move_of(holder)
        if leader.edits and leader.edits.is_converted:
            draft.note(holder.target, "is no longer a mesh, so its brushes stay as they are")
            return
        is_modelled = holder.record.has_own_geometry and not holder.shape
        if is_modelled and self._rewrite_modelled(holder, leader):
            return
        for follower in followers:
            if follower.target is None and not self._reader.shapes_only:
                draft.context.note(follower.record.name, "is deleted, but its drawn entity stays")
        tools = [holders[each.target] for each in followers if each.target in holders]
        tools = [each for each in tools if each.shape or not is_identity(self._move_of(each))]
        owners = np.unique(draft.editor.owners[list(primitives)]).tolist()
        if not (holder.shape or tools) and is_identity(move):
            for index in owners:
                self._entity_moves[index].append(move)
            return
        edits = self._edits_of(holder, primitives, move)
        applied = holder.applied_move
        if holder.target not in self._moves:  # `_edits_of` has refused the move.
            move = applied = np.eye(4)
        for index in owners:
            self._entity_moves[index].append(self._combined(applied, move, holder))
        own = set(primitives)
        self._released |= own
        for edit in edits:
            self._claims[edit.primitive].append(_Claim(holder, edit, edit.primitive in own))
        if own - {edit.primitive for edit in edits}:
            self._reshaped.add(holder.target)
        for edited in tools:
            self._claim_tools(edited, primitives, holder, move @ applied)

    def _claim_tools(
        self,
        tools: BrushObject,
        primitives: tuple[int, ...],
        drawn: BrushObject,
        drawn_move: Floats,
    ) -> None:
        """Add the claims of a mesh of tool faces. `drawn` is its entity's mesh of drawn faces.

        A brush with both kinds of face gets its shape from `drawn`. `tools` only retextures it.
        """
        target = tools.target
        if drawn.record.has_own_geometry:
            in_drawn = set(primitives)
        else:
            in_drawn = self._reader.shown_brushes(drawn.record)
        in_tools = self._reader.shown_brushes(tools.record)
        only_in_tools = in_tools - in_drawn
        move = self._move_of(tools)
        follows_drawn = is_identity(move) and is_identity(tools.applied_move)
        edits = self._edits_of(tools, primitives, drawn_move if follows_drawn else move)
        if follows_drawn and target in self._moves:
            self._draft.placed[target] = self._draft.in_scene(drawn_move) @ tools.matrix
        # Withdraw the drawn mesh's claims to the brushes that have only tool faces.
        for primitive in only_in_tools:
            del self._claims[primitive][:1]
        if only_in_tools - {edit.primitive for edit in edits}:
            self._reshaped.add(target)
        for edit in edits:
            if edit.primitive in primitives and edit.primitive not in in_tools:
                continue
            claims = self._claims[edit.primitive]
            is_apart = edit.is_reshaped or not np.allclose(edit.move, drawn_move, atol=SAME_MATRIX)
            if edit.primitive not in in_drawn:
                claims.insert(0, _Claim(tools, edit, edit.primitive in in_tools))
            elif claims and is_apart:
                self._refusals[target].append(_APART)
                if only_in_tools:
                    self._reshaped.add(target)
            elif claims and edit.parts:
                retextured = self._draft.primitives.with_textures(claims[0].edit, edit)
                claims[0] = claims[0]._replace(edit=retextured)
        if _APART in self._refusals[target] and target not in self._reshaped:
            self._draft.note(target, _APART)
            self._moves.pop(target, None)

    def _rewrite_modelled(self, holder: BrushObject, member: MapObject) -> bool:
        """Replace the brushes of a mesh that the user modelled and has written before.

        Returns False if the mesh's shape is unchanged, so that its old brushes only need moving.
        """
        draft, target = self._draft, holder.target
        depsgraph = self._reader.depsgraph
        if depsgraph is SHAPES_ONLY or not member.edits:
            return True
        index = self._members.entity_of[holder.record.number]
        pairs = draft.editor.pairs[index]
        texts: list[str] = []
        if is_prop(pairs, draft):
            draft.editor.pairs[index] = point_pairs(target, holder.matrix, pairs, None, draft)
        elif member.edits.is_reshaped:
            space = draft.primitives.space_of(index)
            texts, digest = object_brushes(target, holder.matrix, pairs, space, draft, depsgraph)
            if not texts:
                return True
            draft.written.append(Written(target, index, digest=digest))
        else:
            return False
        for number, primitive in enumerate(self._members.primitives_of(holder.record)):
            draft.editor.rewrite(primitive, texts if number == 0 else [])
        return True

    def _claim_uncovered(self, covered: set[int], entity_moves: Mapping[int, Floats]) -> None:
        """Give each brush that is not `covered` by any object the move of its entity."""
        for index, move in entity_moves.items():
            for primitive in set(self._draft.editor.primitives_of(index)) - covered:
                self._released.add(primitive)
                self._claims[primitive].append(_Claim(None, BrushEdit(primitive, move), True))

    def _claim_new(self, holders: list[BrushObject]) -> dict[Object, Object]:
        """Add the claims of new objects, such as duplicates.

        A mesh of tool faces claims nothing if its mesh of drawn faces was duplicated with it.
        Returns that drawn mesh for each such mesh of tool faces.
        """
        drawn_at: dict[tuple[float, ...], Object] = {}
        drawn_twins = {}
        for holder in sorted(holders, key=_has_tool_faces):
            move = self._move_of(holder)
            edits = self._edits_of(holder, (), move)
            place = (*self._members.primitives_of(holder.record), *move.round(3).ravel())
            if not _has_tool_faces(holder):
                drawn_at[place] = holder.target
            elif place in drawn_at:
                drawn_twins[holder.target] = drawn_at[place]
                continue
            for edit in edits:
                self._claims[edit.primitive].append(_Claim(holder, edit, False))
        return drawn_twins

    def _release_deleted(self, member: MapObject) -> None:
        primitives = self._members.primitives_of(member.record)
        # Join deletes an object too. If some mesh has unrecognised faces, they may be this
        # object's, so keep its unclaimed brushes in the map.
        may_be_joined = any(STRAY in each for each in self._refusals.values())
        if self._reader.shapes_only or may_be_joined:
            primitives = [each for each in primitives if each in self._claims]
        self._released.update(primitives)

    def _move_entities(self) -> None:
        """Update the keys, such as `origin`, of each entity whose brushes all make one move."""
        draft = self._draft
        for index, (move, *others) in self._entity_moves.items():
            if not is_identity(move) and all(np.array_equal(each, move) for each in others):
                keys, self._moved_spaces[index] = keys_after_move(
                    draft.entity(index), draft.primitives.space_of(index), move, draft.context
                )
                draft.editor.pairs[index] = with_keys(draft.editor.pairs[index], keys)

    def _space_of(self, entity: int) -> EntitySpace:
        return self._moved_spaces.get(entity) or self._draft.primitives.space_of(entity)

    def _write_claims(self, primitive: int) -> None:
        draft, claims = self._draft, self._kept_claims(primitive)
        owner = int(draft.primitives.owners[primitive])
        if primitive in draft.origin_brushes:
            claims = self._one_for_each_entity(claims, owner)
        if primitive in self._released and not (claims and claims[0].is_own):
            draft.editor.rewrite(primitive, [])
        for number, (holder, edit, is_own) in enumerate(claims):
            if is_own or holder is None:
                entity, space = owner, self._space_of(owner)
            else:
                entity, space = self._entity_of(holder)
            texts = draft.primitives.texts(edit, space, holder.target.name if holder else "")
            is_in_place = is_own and number == 0
            if not is_in_place:
                draft.editor.add_primitives(entity, texts, primitive)
            elif texts != [draft.primitives.old_text(primitive)]:
                draft.editor.rewrite(primitive, texts)
                if edit.parts is None and not edit.is_reshaped:
                    draft.editor.moves[primitive] = edit.move
            if holder and holder.target in self._moves:
                has_own_move = not np.array_equal(edit.move, self._moves[holder.target])
                if edit.is_reshaped or has_own_move or not is_in_place:
                    self._reshaped.add(holder.target)

    def _one_for_each_entity(self, claims: list[_Claim], owner: int) -> list[_Claim]:
        """Keep an origin brush once in its entity, and once in each copy of that entity."""
        kept: dict[Object | None, _Claim] = {}
        for claim in claims:
            holder = claim.holder
            if claim.is_own or holder is None:
                kept.setdefault(None, claim)
            elif holder.is_new and self._members.entity_of[holder.record.number] == owner:
                kept.setdefault(holder.target, claim)
        return list(kept.values())

    def _kept_claims(self, primitive: int) -> list[_Claim]:
        """List the claims to write, starting with the one that may keep the brush's place.

        A brush cannot be divided between objects. If no mesh has all its faces, the brush stays
        with its own object, or else goes to the mesh that has most of its area.
        """
        claims = sorted(
            self._claims.get(primitive, ()),
            key=lambda claim: (not claim.is_own, -claim.edit.shown, claim.edit.is_reshaped),
        )
        whole = [each for each in claims if each.edit.shown == 1]
        partial = [each for each in claims if each.edit.shown < 1]
        if not partial:
            return whole
        is_taken_whole = bool(whole) and (whole[0].is_own or not claims[0].is_own)
        is_placed = primitive not in self._released or is_taken_whole
        is_together = all(np.array_equal(each.edit.move, partial[0].edit.move) for each in partial)
        if is_placed or not is_together or sum(each.edit.shown for each in partial) < _WHOLE_AREA:
            for claim in partial:
                if claim.holder:
                    self._refusals[claim.holder.target].append(_PARTIAL)
        return whole if is_placed else [partial[0], *whole]

    def _entity_of(self, holder: BrushObject) -> tuple[int, EntitySpace]:
        """Return the entity for the brushes that an object has gained, and that entity's space.

        A new object gets a new entity. The exception is a copy of a single brush, with Split at
        By Brush, which stays in its original's entity.
        """
        draft, target = self._draft, holder.target
        if target in self._entities:
            return self._entities[target]
        index = self._members.entity_of[holder.record.number]
        space = self._space_of(index)
        if holder.is_new and not holder.record.state.role.is_primitive:
            pairs = self._pairs_for(target)
            move = self._moves[target] @ holder.applied_move
            original, old_space = draft.game_map.entities[index], draft.primitives.space_of(index)
            keys, space = keys_after_move(original, old_space, move, draft.context)
            index = add_entity(with_keys(pairs, keys), draft, has_brushes=True, original=index)
            draft.makers[index] = target.name
        self._entities[target] = index, space
        return index, space

    def _write_new_faces(self, holder: BrushObject) -> None:
        """Make brushes of the mesh's faces that come from no brush of the map."""
        if not (holder.shape and (mesh := holder.shape.new_mesh)):
            return
        move = self._moves[holder.target]
        entity, space = self._entity_of(holder)
        mesh = mesh._replace(corners=transformed(move, mesh.corners))
        mesh = mesh if np.linalg.det(move) > 0 else mesh.flipped()
        texts = mesh_brushes(mesh, holder.target.name, space, self._draft.context)
        self._draft.editor.add_primitives(entity, texts)
        if texts:
            self._reshaped.add(holder.target)
        else:
            self._refusals[holder.target].append("has new faces that make no brush")

    def _report(self, holder: BrushObject) -> None:
        """Tell the user which of an object's edits were refused, and about its modifiers."""
        draft, target = self._draft, holder.target
        for message in self._refusals[target]:
            is_advised = not self._reader.shapes_only and message not in _BEYOND_ADVICE
            draft.note(target, message + _ADVICE if is_advised else message)
        if holder.shape and holder.shape.refill.has_modifiers:
            draft.note(target, SWITCHED_OFF)

    def _plan_reload(self, holder: BrushObject) -> None:
        """Record in the draft whether the reload after the write keeps or replaces the mesh."""
        draft, target, shape = self._draft, holder.target, holder.shape
        refusals = self._refusals[target]
        if holder.is_new:
            if target not in self._entities:
                if not refusals:
                    draft.fragments.append((target, holder.record))
                return
            draft.written.append(Written(target, self._entities[target][0], template=holder.record))
        if target.type != "MESH":
            draft.moved_empties.add(target)
            return
        is_moved = not is_identity(self._moves[target])
        is_retextured = shape and any(each.parts for each in shape.brushes)
        matrix = draft.placed.get(target, self._matrix_of(holder))
        if holder.record.has_own_geometry and not shape:
            if is_moved:
                entity = self._members.entity_of[holder.record.number]
                draft.written.append(Written(target, entity, digest=holder.record.written))
        elif target in self._reshaped or (not refusals and (is_moved or is_retextured)):
            refill = shape.refill if shape else Refill(matrix)
            draft.refills[target] = refill._replace(matrix=matrix, keeps_copy=bool(refusals))
            if refusals:
                draft.note(target, REPLACED)
        elif is_moved:
            draft.kept[target] = matrix


def _has_tool_faces(each: MapObject | BrushObject) -> bool:
    return each.record.state.role.faces is Faces.TOOLS
