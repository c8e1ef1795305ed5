"""Writes the brushes that the scene's meshes show, so that each is in the map exactly once.

Every mesh *claims* the brushes that it shows. One claim to a brush takes its place in the file, or
moves it to another entity, and any other claim is a copy. A brush that nothing claims is deleted.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.arrays import Floats
from ...core.formats.map.records import Pairs
from ...core.geometry.rotations import is_identity, transformed
from ...core.identity import Faces, Part
from ...core.writing.context import with_keys
from ...core.writing.entity_edits import keys_after_move
from ...core.writing.mesh_brushes import mesh_brushes
from ...core.writing.primitives import BrushEdit
from ...core.writing.reshaping import STRAY
from ...core.writing.side_numbers import NOISE, EntitySpace, snapped
from ..reload.paint_transfer import Refill
from ..reload.scene_reader import MapObject
from .draft import Draft, Written, add_entity
from .map_objects import MapObjects
from .mesh_reader import BrushObject, MeshReader
from .object_data import is_prop, object_brushes, point_pairs

_FLATTENED = "is scaled to nothing or moved out of the world, so it stays where it was"
_APART = "is moved or reshaped apart from the drawn faces of its brushes, which stay as they are"
_PARTIAL = "has only some faces of a brush, which stays whole"
_ADVICE = ". Edit Brushes shows the brushes whole, to reshape them"


class _Claim(NamedTuple):
    holder: BrushObject | None  # None for a buried brush that only follows the level's move.
    edit: BrushEdit  # Its move includes that of the object.
    is_own: bool  # True if the brush was imported as a part of this very object.


class BrushWriter:
    def __init__(
        self, members: MapObjects, reader: MeshReader, draft: Draft, depsgraph: Depsgraph | None
    ) -> None:
        """Without a `depsgraph` only shapes are written, and no object counts as moved or deleted."""
        self._members, self._reader, self._draft, self._depsgraph = (
            members,
            reader,
            draft,
            depsgraph,
        )
        self._claims: dict[int, list[_Claim]] = defaultdict(list)
        # The brushes whose object is deleted or edited. Each of these needs a claim to stay.
        self._released: set[int] = set()
        self._entity_moves: dict[int, list[Floats]] = defaultdict(list)
        self._moves: dict[Object, Floats] = {}  # The move of each object whose move is written.
        self._reshaped: set[Object] = set()  # The objects that have changed some brush's shape.
        self._refusals: dict[Object, list[str]] = defaultdict(list)
        self._entities: dict[Object, tuple[int, EntitySpace]] = {}  # For new objects.
        self.emptied: set[int] = set()  # The entities that have lost their last brush or object.

    def write(
        self,
        holders: Mapping[Object, BrushObject],
        pairs_of: Callable[[Object], Pairs],
        entity_moves: Mapping[int, Floats] | None = None,
    ) -> None:
        """`pairs_of` gives a new object's keys.

        `entity_moves` has moves for entities' brushes that belong to no object.
        """
        groups, deleted = self._groups(), list[MapObject]()
        for primitives, (leader, *followers) in groups.items():
            if leader.target is None:
                deleted.append(leader)
            elif leader.target in holders:
                self._claim_own(holders[leader.target], primitives, leader, followers, holders)
        covered = {each for primitives in groups for each in primitives}
        for index, move in (entity_moves or {}).items():
            for primitive in set(self._draft.editor.primitives_of(index)) - covered:
                self._released.add(primitive)
                self._claims[primitive].append(_Claim(None, BrushEdit(primitive, move), True))
        # Tool faces come last, to join the entity of the drawn faces that were duplicated with them.
        new = [each for each in holders.values() if each.is_new]
        twins = self._claim_new(
            sorted(new, key=lambda each: each.record.state.role.faces is Faces.TOOLS)
        )
        for member in deleted:
            self._release_deleted(member)

        spaces = self._move_entities()
        for primitive in sorted(self._released | self._claims.keys()):
            self._write_claims(primitive, spaces, pairs_of)
        for holder in (each for each in holders.values() if each.target in self._moves):
            self._write_new_faces(holder, spaces, pairs_of)
        for target, twin in twins.items():
            self._entities |= {target: self._entities[twin]} if twin in self._entities else {}
        editor = self._draft.editor
        owners = (
            set(self._draft.primitives.owners[list(self._released)].tolist())
            if self._released
            else ()
        )
        self.emptied.update(index for index in owners if not editor.texts_of(index))
        for holder in (each for each in holders.values() if each.target in self._moves):
            self._conclude(holder)

    def _groups(self) -> dict[tuple[int, ...], list[MapObject]]:
        """Group the objects by their brushes: the mesh of drawn faces, then that of tool faces.

        An entity whose faces are all buried or skipped has an empty instead.
        """
        groups = defaultdict(list)
        for index, members in self._members.of_entity.items():
            meshes = [each for each in members if each.record.has_brushes]
            meshes = meshes or [
                each for each in members if each.record.state.role.part is Part.EMPTY
            ]
            meshes.sort(key=lambda each: each.record.state.role.faces is Faces.TOOLS)
            for each in meshes if index is not None else ():
                if primitives := tuple(self._members.primitives_of(each.record)):
                    groups[primitives].append(each)
        return groups

    def _edits_of(
        self, holder: BrushObject, primitives: tuple[int, ...], move: Floats
    ) -> list[BrushEdit]:
        """List the brushes that an object shows, with `move` added. Records the move as written."""
        edits = holder.shape.brushes if holder.shape else list(map(BrushEdit, primitives))
        applied = holder.shape.move if holder.shape else np.eye(4)
        used = [each.primitive for each in edits]
        if not (
            is_identity(move @ applied) or self._draft.primitives.survive(used, move @ applied)
        ):
            self._refusals[holder.target].append(_FLATTENED)
            edits, move = [] if holder.is_new else list(map(BrushEdit, primitives)), np.eye(4)
        else:
            self._moves[holder.target] = move
        self._refusals[holder.target] += holder.shape.refusals if holder.shape else []
        for message in self._refusals[holder.target] if holder.target not in self._moves else ():
            self._draft.note(holder.target, message)
        return edits if is_identity(move) else [self._moved(each, move, holder) for each in edits]

    def _moved(self, edit: BrushEdit, move: Floats, holder: BrushObject) -> BrushEdit:
        if is_identity(edit.move):
            return edit.moved(move)
        # Two moves can cancel out, as after Set Origin, so remove the rounding errors of their sum.
        pivot = self._draft.in_map(holder.rest)[:3, 3]
        return edit.moved(move)._replace(move=snapped(move @ edit.move, pivot, NOISE))

    def _matrix_of(self, holder: BrushObject) -> Floats:
        """Return the world matrix to write. A new object is always written where it is."""
        return holder.matrix if self._depsgraph or holder.is_new else holder.rest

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
        draft, move = self._draft, self._move_of(holder)
        if leader.edits and leader.edits.is_converted:
            draft.note(holder.target, "is no longer a mesh, so its brushes stay as they are")
            return
        if (
            holder.record.has_own_geometry
            and not holder.shape
            and self._rewrite_own(holder, leader)
        ):
            return
        for each in (each for each in followers if each.target is None and self._depsgraph):
            draft.context.note(each.record.name, "is deleted, but its drawn entity stays")
        tools = [holders[each.target] for each in followers if each.target in holders]
        tools = [each for each in tools if each.shape or not is_identity(self._move_of(each))]
        owners = np.unique(draft.editor.owners[list(primitives)]).tolist()
        if not (holder.shape or tools) and is_identity(move):
            for index in owners:
                self._entity_moves[index].append(move)
            return
        edits, own = self._edits_of(holder, primitives, move), set(primitives)
        move = self._moves.get(holder.target, np.eye(4))
        applied = holder.shape.move if holder.shape and holder.target in self._moves else np.eye(4)
        for index in owners:
            self._entity_moves[index].append(self._moved(BrushEdit(0, applied), move, holder).move)
        self._released |= own
        for edit in edits:
            self._claims[edit.primitive].append(_Claim(holder, edit, edit.primitive in own))
        if own - {edit.primitive for edit in edits}:
            self._reshaped.add(holder.target)
        for edited in tools:
            self._claim_tools(edited, primitives, holder, move @ applied)

    def _claim_tools(
        self, tools: BrushObject, primitives: tuple[int, ...], drawn: BrushObject, led: Floats
    ) -> None:
        """Add the edits to a mesh of tool faces. `led` is the move of the entity's drawn mesh."""
        mixed = (
            self._reader.shown_brushes(drawn.record)
            if not drawn.record.has_own_geometry
            else set(primitives)
        )
        shown, move = self._reader.shown_brushes(tools.record), self._move_of(tools)
        is_still = is_identity(move) and not (tools.shape and not is_identity(tools.shape.move))
        edits = self._edits_of(tools, primitives, led if is_still else move)
        if is_still and tools.target in self._moves:
            self._draft.placed[tools.target] = self._draft.in_scene(led) @ tools.matrix
        for primitive in shown - mixed:
            del self._claims[primitive][:1]
        if shown - mixed - {edit.primitive for edit in edits}:
            self._reshaped.add(tools.target)
        for edit in (
            each for each in edits if each.primitive in shown or each.primitive not in primitives
        ):
            claims = self._claims[edit.primitive]
            if edit.primitive not in mixed:
                claims.insert(0, _Claim(tools, edit, edit.primitive in shown))
            elif claims and (edit.is_reshaped or not np.allclose(edit.move, led, atol=1e-3)):
                self._refusals[tools.target].append(_APART)
                self._reshaped.update([tools.target] if shown - mixed else [])
            elif claims and edit.parts:
                claims[0] = claims[0]._replace(
                    edit=self._draft.primitives.with_textures(claims[0].edit, edit)
                )
        if _APART in self._refusals[tools.target] and tools.target not in self._reshaped:
            self._draft.note(tools.target, _APART)
            self._moves.pop(tools.target, None)

    def _rewrite_own(self, holder: BrushObject, member: MapObject) -> bool:
        """Write a mesh that the user modelled again, if it has changed. Returns whether it has."""
        draft, target, index = (
            self._draft,
            holder.target,
            self._members.entity_of[holder.record.number],
        )
        editor = draft.editor
        if self._depsgraph is None or not member.edits:
            return True
        if is_prop(editor.pairs[index], draft):
            editor.pairs[index] = point_pairs(
                target, holder.matrix, editor.pairs[index], None, draft
            )
            texts, digest = list[str](), ""
        elif member.edits.is_reshaped:
            space = draft.primitives.space_of(index)
            texts, digest = object_brushes(
                target, holder.matrix, editor.pairs[index], space, draft, self._depsgraph
            )
            if not texts:
                return True
            draft.written.append(Written(target, index, digest=digest))
        else:
            return False
        for number, primitive in enumerate(self._members.primitives_of(holder.record)):
            editor.rewrite(primitive, [] if number else texts)
        return True

    def _claim_new(self, holders: list[BrushObject]) -> dict[Object, Object]:
        """Add new objects' claims. Returns the drawn twin of each duplicated mesh of tool faces."""
        drawn, twins = dict[tuple[float, ...], Object](), {}
        for holder in holders:
            move, primitives = self._move_of(holder), self._members.primitives_of(holder.record)
            edits, place = self._edits_of(holder, (), move), (*primitives, *move.round(3).ravel())
            if holder.record.state.role.faces is not Faces.TOOLS:
                drawn[place] = holder.target
            elif place in drawn:
                twins[holder.target] = drawn[place]
                continue
            for edit in edits:
                self._claims[edit.primitive].append(_Claim(holder, edit, False))
        return twins

    def _release_deleted(self, member: MapObject) -> None:
        primitives = self._members.primitives_of(member.record)
        # Faces that cannot be recognised after a Join are refused as loose, so their brushes stay.
        may_be_joined = any(STRAY in each for each in self._refusals.values())
        if self._depsgraph is None or may_be_joined:
            primitives = [each for each in primitives if each in self._claims]
        self._released.update(primitives)

    def _move_entities(self) -> dict[int, EntitySpace]:
        """Update the keys of the entities whose brushes all move alike. Returns their new spaces."""
        draft, spaces = self._draft, {}
        for index, moves in self._entity_moves.items():
            if not is_identity(moves[0]) and all(np.array_equal(each, moves[0]) for each in moves):
                entity = draft.entity(index)
                keys, spaces[index] = keys_after_move(
                    entity, draft.primitives.space_of(index), moves[0], draft.context
                )
                draft.editor.pairs[index] = with_keys(draft.editor.pairs[index], keys)
        return spaces

    def _write_claims(
        self, primitive: int, spaces: dict[int, EntitySpace], pairs_of: Callable[[Object], Pairs]
    ) -> None:
        draft, claims = self._draft, self._kept_claims(primitive)
        owner = int(draft.primitives.owners[primitive])
        if primitive in self._released and not (claims and claims[0].is_own):
            draft.editor.rewrite(primitive, [])
        for number, (holder, edit, is_own) in enumerate(claims):
            if is_own or holder is None:
                entity, space = owner, spaces.get(owner) or draft.primitives.space_of(owner)
            else:
                entity, space = self._entity_of(holder, spaces, pairs_of)
            texts = draft.primitives.texts(edit, space, holder.target.name if holder else "")
            is_in_place = is_own and number == 0
            if not is_in_place:
                draft.editor.add_primitives(entity, texts, primitive)
            elif texts != [draft.primitives.old_text(primitive)]:
                draft.editor.rewrite(primitive, texts)
                draft.editor.moves |= (
                    {primitive: edit.move} if edit.parts is None and not edit.is_reshaped else {}
                )
            if holder and holder.target in self._moves:
                has_left = not np.array_equal(edit.move, self._moves[holder.target])
                if edit.is_reshaped or has_left or not is_in_place:
                    self._reshaped.add(holder.target)

    def _kept_claims(self, primitive: int) -> list[_Claim]:
        """List the claims to write. The first has the best right to the brush's place in the file.

        A brush cannot be divided between objects. If no mesh has all its faces, it stays with its
        own object, or else goes to the one that has the most of it.
        """
        claims = sorted(
            self._claims.get(primitive, ()),
            key=lambda c: (not c.is_own, -c.edit.shown, c.edit.is_reshaped),
        )
        whole, parts = (
            [c for c in claims if c.edit.shown == 1],
            [c for c in claims if c.edit.shown < 1],
        )
        is_placed = primitive not in self._released or bool(
            whole and (whole[0].is_own or not claims[0].is_own)
        )
        if parts and not is_placed:
            whole.insert(0, parts[0])
        is_together = all(np.array_equal(each.edit.move, parts[0].edit.move) for each in parts)
        if is_placed or not is_together or sum(each.edit.shown for each in parts) < 0.999:
            for holder in filter(None, (each.holder for each in parts)):
                self._refusals[holder.target].append(_PARTIAL)
        return whole

    def _entity_of(
        self,
        holder: BrushObject,
        spaces: dict[int, EntitySpace],
        pairs_of: Callable[[Object], Pairs],
    ) -> tuple[int, EntitySpace]:
        """Return the entity that gets an object's other brushes. For a new object, it is made here.

        A copy of a single brush, with Split at By Brush, stays in its original's entity.
        """
        draft, index = self._draft, self._members.entity_of[holder.record.number]
        if holder.target not in self._entities:
            space = spaces.get(index) or draft.primitives.space_of(index)
            if holder.is_new and not holder.record.state.role.is_primitive:
                assert holder.shape
                pairs, move = (
                    pairs_of(holder.target),
                    self._moves[holder.target] @ holder.shape.move,
                )
                entity = draft.game_map.entities[index]
                keys, space = keys_after_move(
                    entity, draft.primitives.space_of(index), move, draft.context
                )
                index = add_entity(with_keys(pairs, keys), draft, has_brushes=True, original=index)
                draft.makers[index] = holder.target.name
            self._entities[holder.target] = index, space
        return self._entities[holder.target]

    def _write_new_faces(
        self,
        holder: BrushObject,
        spaces: dict[int, EntitySpace],
        pairs_of: Callable[[Object], Pairs],
    ) -> None:
        if not (holder.shape and (mesh := holder.shape.new_mesh)):
            return
        move, (entity, space) = (
            self._moves[holder.target],
            self._entity_of(holder, spaces, pairs_of),
        )
        mesh = mesh._replace(corners=transformed(move, mesh.corners))
        mesh = mesh if np.linalg.det(move) > 0 else mesh.flipped()
        texts = mesh_brushes(mesh, holder.target.name, space, self._draft.context)
        self._draft.editor.add_primitives(entity, texts)
        self._reshaped.update([holder.target] if texts else [])
        self._refusals[holder.target] += [] if texts else ["has new faces that make no brush"]

    def _conclude(self, holder: BrushObject) -> None:
        """Report what was refused, and decide what the reload that follows does with the object."""
        draft, target, shape = self._draft, holder.target, holder.shape
        refusals, is_reshaped = self._refusals[target], target in self._reshaped
        for message in refusals:
            is_advised = self._depsgraph and "which a map cannot hold" not in message
            draft.note(target, message + _ADVICE if is_advised else message)
        if shape and shape.refill.has_modifiers:
            draft.note(target, "has its modifiers switched off, since the map now has their result")
        if holder.is_new:
            if target not in self._entities:
                draft.fragments += [] if refusals else [(target, holder.record)]
                return
            draft.written.append(Written(target, self._entities[target][0], template=holder.record))
        is_moved = not is_identity(self._moves[target])
        is_retextured = shape and any(each.parts for each in shape.brushes)
        matrix = draft.placed.get(target, self._matrix_of(holder))
        if target.type != "MESH":
            draft.moved_empties.add(target)
            return
        if holder.record.has_own_geometry and not shape:
            entity = self._members.entity_of[holder.record.number]
            draft.written += [Written(target, entity, digest=holder.record.written)] * is_moved
        elif is_reshaped or (not refusals and (is_moved or is_retextured)):
            refill = shape.refill if shape else Refill(matrix)
            draft.refills[target] = refill._replace(matrix=matrix, keeps_copy=bool(refusals))
            if refusals:
                draft.note(target, "now shows the map's brushes. A copy of yours is in Set Aside")
        elif is_moved:
            draft.kept[target] = matrix
